cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class Lists:
    cdef list integers
    cdef list idle
    cdef Buffer before
    cdef Buffer after
    cdef bint only_match

    cdef list _list(self, p_u32 ids, i64 count)
