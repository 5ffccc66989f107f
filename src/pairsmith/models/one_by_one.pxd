from pairsmith.models.segmenter cimport Segmenter
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


cdef class OneByOneSegmenter(Segmenter):
    cdef i64 unknown_id
    cdef bint byte_level
    cdef Buffer tokens
    cdef Buffer ids
    cdef Buffer ends

    cdef int cut(self, p_u8 text, i64 size, Buffer tokens) except -1 nogil
    cdef i64 symbols(self, p_u8 text, i64 size) noexcept nogil
    cdef int _add_marks(self, p_u8 text) except -1 nogil
