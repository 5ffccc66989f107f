cimport cython
from pairsmith.encoding.locator cimport Locator
from pairsmith.models.segmenter cimport Segmenter
from pairsmith.encoding.survey cimport Survey
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.cache cimport Cache
from pairsmith.native.table cimport Table
from pairsmith.native.types cimport *
from pairsmith.splitting.splitter cimport Splitter


@cython.final
cdef class Encoder:
    cdef Splitter splitter
    cdef Segmenter segmenter
    cdef Segmenter lone_segmenter
    cdef readonly Locator locator
    cdef Table whole
    cdef Buffer seams
    cdef Cache spans
    cdef Cache parts
    cdef Keys span_keys
    cdef Keys part_keys
    cdef Keys seam_keys
    cdef Buffer part_text
    cdef Buffer merged
    cdef Buffer merged_ends
    cdef Buffer answers
    cdef Buffer answer_ends
    cdef public Buffer out
    cdef Buffer ends
    cdef readonly i64 unknown_tokens
    cdef readonly Buffer unknown_symbols

    cdef int add_document(self, bint continued, int special) except -1 nogil
    cdef int flush(self) except -1 nogil
    cdef bint has_marks(self) noexcept nogil
    cdef i64 remove_marks(self, p_i64 first_lost) except -1 nogil

    cdef int _segment(self, p_u8 text, i64 size) except -1 nogil
    cdef p_Record _whole_token(self, p_u8 text, i64 size) noexcept nogil
    cdef int _piece(self, p_u8 text, i64 size) except -1 nogil
    cdef int _part(self, p_u8 text, i64 size) except -1 nogil
    cdef int _look_up_parts(self) except -1 nogil
    cdef int _merge_parts(self) except -1 nogil
