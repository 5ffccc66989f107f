cimport cython
from pairsmith.counting.short_spans cimport ShortSpans
from pairsmith.native.count_table cimport Outbox
from pairsmith.native.key_batch cimport KeyBatch
from pairsmith.native.table cimport Table
from pairsmith.native.types cimport *
from pairsmith.splitting.splitter cimport Splitter


@cython.final
cdef class Counter:
    cdef Splitter splitter
    cdef Keys window
    cdef u32 long_ones[WINDOW + 1]
    cdef ShortSpans short_spans
    cdef Table long_spans
    cdef i64 room_for_long
    cdef KeyBatch waiting
    cdef Outbox outbox

    cdef int _count_document(self, bint continued) except -1 nogil
    cdef int _count_segment(self, p_u8 text, i64 size) except -1 nogil
    cdef int _count_spans(self, p_Keys spans) except -1 nogil
    cdef int _send_long_spans(self) except -1 nogil
