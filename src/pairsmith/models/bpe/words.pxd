cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class Words:
    cdef Buffer cells
    cdef u64 weights[2048]
    cdef readonly u64 tokens

    cdef int _finish_word(self, i64 size, u64 count) except -1
