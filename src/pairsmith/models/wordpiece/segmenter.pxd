cimport cython
from pairsmith.models.segmenter cimport Segmenter
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.table cimport Table
from pairsmith.native.types cimport *


@cython.final
cdef class WordPieceSegmenter(Segmenter):
    cdef Table first_tokens
    cdef Table inner_tokens
    cdef i64 unknown_id
    cdef i64 longest_word
    cdef bint byte_level
    cdef Buffer tokens
    cdef Buffer ids
    cdef Buffer ends

    cdef bint _match(self, p_u8 text, i64 size, Buffer tokens) except -1 nogil
    cdef i64 _symbols(self, p_u8 text, i64 size) noexcept nogil
