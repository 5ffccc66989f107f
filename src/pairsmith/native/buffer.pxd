cimport cython
from pairsmith.native.types cimport i64, p_u8


@cython.final
cdef class Buffer:
    cdef p_u8 data
    cdef public i64 size
    cdef readonly i64 capacity
    cdef i64 exports

    cdef p_u8 reserve(self, i64 extra) except NULL nogil
    cdef p_u8 extend(self, i64 extra) except NULL nogil
    cdef p_u8 append(self, const void* source, i64 size) except NULL nogil
    cdef p_u8 zeroed(self, i64 size) except NULL nogil
    cdef p_u8 fresh(self, i64 size) except NULL nogil
    cdef p_u8 resize(self, i64 capacity) except NULL nogil
