cimport cython
from pairsmith.native.cache cimport Cache
from pairsmith.native.key_batch cimport KeyBatch
from pairsmith.native.table cimport Table
from pairsmith.native.types cimport *
from pairsmith.splitting.splitter cimport Splitter

# A short span's count lies in the first two words of its slot.
cdef inline p_u64 count_in(p_Slot slot) noexcept nogil:
    return <p_u64>slot.words


@cython.final
cdef class Counter:
    cdef Splitter splitter
    cdef Keys window
    cdef Cache short_spans
    cdef Table other_spans
    cdef KeyBatch waiting_spans
    cdef readonly Table pieces
    cdef KeyBatch waiting_pieces

    cdef int _count_document(self, bint continued) except -1 nogil
    cdef int _count_segment(self, p_u8 text, i64 size) except -1 nogil
    cdef int _count_spans(self, p_Keys spans) except -1 nogil
    cdef int _count_new_span(self, p_Keys spans, i64 index) except -1 nogil
    cdef int _split_short_spans(self) except -1 nogil
    cdef int _split_other_spans(self) except -1 nogil
    cdef int _count_pieces(self, p_u8 span, i64 size, u64 count) except -1 nogil
