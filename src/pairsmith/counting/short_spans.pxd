cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.count_table cimport Outbox
from pairsmith.native.probes cimport *
from pairsmith.native.types cimport *

cdef enum:
    LINE_BYTES = 64
    FIRST_SLOT_BITS = 10
    GROWTH_BITS = 3
    EVICTED_AT_ONCE = 4096

# A CacheSlot, with the words as this table uses them. A free slot is all zeros.
cdef struct CountSlot:
    u64 head
    u64 tail
    u64 count
    u64 old_count  # so much of the count no longer speaks for keeping the span
ctypedef CountSlot* p_CountSlot

cdef inline p_CountSlot line_of(p_KeyProbe probe) noexcept nogil:
    return <p_CountSlot>(<u64>probe.home & ~<u64>(LINE_BYTES - 1))

cdef inline bint holds(p_CountSlot slot, p_KeyProbe probe) noexcept nogil:
    return (slot.head ^ probe.head) | (slot.tail ^ probe.tail) == 0

cdef inline u64 recent_count(p_CountSlot slot) noexcept nogil:
    return slot.count - slot.old_count


@cython.final
cdef class ShortSpans:
    cdef Buffer memory
    cdef Homes homes
    cdef i64 slot_bits
    cdef i64 most_slot_bits
    cdef i64 evictions
    cdef Buffer evicted  # slots that have yet to be sent
    cdef Outbox outbox
    cdef KeyProbe probes[WINDOW + 1]

    cdef i64 count(self, p_Keys spans, p_u32 long_spans) except -1 nogil
    cdef int send_all(self) except -1 nogil
    cdef p_CountSlot _slot_for(self, p_KeyProbe probe, p_CountSlot* next_evicted) noexcept nogil
    cdef int _send_evicted(self) except -1 nogil
    cdef int _send(self, p_CountSlot slots, i64 count) except -1 nogil
    cdef int _start_afresh(self, i64 slot_bits) except -1 nogil
