cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

# The key of a slot that `claim` gave. A free slot has the size 0.

cdef inline p_u8 claimed_key(p_Slot slot) noexcept nogil:
    return <p_u8>slot

cdef inline i64 claimed_key_size(p_Slot slot) noexcept nogil:
    return slot.tail >> 56

cdef inline bint is_claimed_by(p_Slot slot, p_Probe probe) noexcept nogil:
    return (slot.head ^ probe.head) | (slot.tail ^ probe.tail) == 0

# The slot of its line in which a key is, if it is there at all. It takes no branch, which could not be predicted.
cdef inline p_Slot likely_slot(p_Probe probe) noexcept nogil:
    return probe.line + (probe.line.head != probe.head)


@cython.final
cdef class Cache:
    cdef Buffer memory
    cdef p_Slot slots
    cdef u64 line_bits
    cdef u64 most_line_bits
    cdef u64 inserted
    cdef Buffer arena
    cdef i64 most_arena
    cdef u64 seeds[3]
    cdef Probe probes[WINDOW + 1]
    cdef Fetch fetches[WINDOW + 1]
    cdef i64 fetching
    cdef Buffer draft
    cdef Buffer holes
    cdef Buffer questions
    cdef Buffer texts
    cdef i64 asked

    cdef int look_up(self, p_Keys keys) except -1 nogil
    cdef int mark(self) except -1 nogil
    cdef int fill(self, Buffer out, Buffer marks) except -1 nogil

    # For a caller that keeps values of its own in the slots' words, and never uses the three above.
    cdef void probe(self, p_Keys keys) noexcept nogil
    cdef p_Slot claim(self, p_Probe probe) noexcept nogil
    cdef int grow_if_crowded(self) except -1 nogil

    cdef inline i64 slot_count(self) noexcept nogil:
        return <i64>2 << self.line_bits

    cdef int _copy_values(self, p_Keys keys) except -1 nogil
    cdef int _look_closely(self, p_Keys keys, i64 at) except -1 nogil
    cdef bint _fetch(self, p_Keys keys) noexcept nogil
    cdef int _ask(self, p_Probe probe, p_Slot present, p_u8 key, i64 size) except -1 nogil
    cdef int _store(self, p_Question question, i64 number) except -1 nogil
    cdef int _rebuild(self, u64 line_bits, bint keep_arena) except -1
