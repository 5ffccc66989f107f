cimport cython
from pairsmith.encoding.locator cimport Locator
from pairsmith.encoding.parts cimport PartEncoder
from pairsmith.encoding.survey cimport Survey
from pairsmith.models.segmenter cimport Segmenter
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.draft cimport Draft
from pairsmith.native.shared_cache cimport CacheHandle
from pairsmith.native.types cimport *
from pairsmith.splitting.splitter cimport Splitter


@cython.final
cdef class Encoder:
    cdef Splitter splitter
    cdef CacheHandle cache
    cdef Draft draft
    cdef Keys span_keys
    cdef Segmenter segmenter
    cdef bint has_every_symbol
    cdef PartEncoder parts
    cdef readonly Locator locator
    cdef Buffer is_simple
    cdef Buffer segmented
    cdef Buffer segmented_ends
    cdef public Buffer out
    cdef Buffer ends
    cdef readonly i64 unknown_tokens
    cdef readonly Buffer unknown_symbols

    cdef int add_document(self, bint continued, bint special_as_text) except -1 nogil
    cdef int flush(self) except -1 nogil
    cdef bint has_marks(self, Buffer ids) noexcept nogil
    cdef i64 remove_marks(self, p_i64 first_lost) except -1 nogil

    cdef int _add_segment(self, p_u8 text, i64 size) except -1 nogil
    cdef int _answer(self) except -1 nogil
    cdef bint _hand_on(self, p_u8 span, i64 size) except -1 nogil
