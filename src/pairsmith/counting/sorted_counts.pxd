cimport cython
from pairsmith.counting.entries cimport p_Counted
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class Checker:
    cdef bint utf8
    cdef Buffer last
    cdef readonly u64 pieces
    cdef readonly u64 bytes

    cdef bint _accept(self, p_Counted entry) except -1 nogil
