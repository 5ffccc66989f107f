cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class Joiner:
    cdef Buffer entries
    cdef Buffer spellings
    cdef i64 count
    cdef list spare

    cdef Buffer _scratch(self)
    cdef int _join(self, object ids, bint skip_special, Buffer out) except -1
    cdef i64 _append(self, p_u32 ids, i64 count, bint skip_special, Buffer out) except -1 nogil
