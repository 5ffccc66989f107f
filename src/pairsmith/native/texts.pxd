cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef enum:
    UTF8 = 0  # the width of a TextView that holds bytes, not code points

cdef int view_text(object text, p_TextView view) except -1
cdef bint copy_text(p_TextView view, Buffer target) except -1 nogil


@cython.final
cdef class Texts:
    cdef Buffer views
    cdef list owners
    cdef readonly i64 count
    cdef readonly i64 length
    cdef public i64 bytes_read

    cdef p_TextView view(self, i64 index) noexcept nogil
    cdef int _push(self, p_u8 data, i64 size) except -1 nogil
    cdef int _push_view(self, p_TextView view) except -1 nogil
    cdef int _push_lines(self, p_u8 start, p_u8 end) except -1 nogil
    cdef int _push_separated(self, p_u8 start, p_u8 end, p_u8 separator, i64 size) except -1 nogil
    cdef int load(self, i64 index, Buffer target) except -1 nogil
