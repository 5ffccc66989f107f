cimport cython
from pairsmith.models.bpe.cells cimport *
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef enum:
    FIRST_SLOT_COUNT = 1 << 8
    KEYS_AT_ONCE = 64

# A slot has 32 bits of a key's hash, and the number of its pair plus one. An empty slot has 0 there.
cdef struct IndexSlot:
    u32 hashed
    u32 place
ctypedef IndexSlot* p_IndexSlot

# What a pair loses in a merge.
cdef struct Loss:
    u64 key
    u64 count
ctypedef Loss* p_Loss


@cython.final
cdef class PairIndex:
    cdef Buffer pairs
    cdef i64 entered  # the pairs before this number have been entered
    cdef Buffer memory
    cdef p_IndexSlot slots
    cdef u64 slot_count
    cdef u64 used

    cdef p_Pair find(self, u64 key) noexcept nogil
    cdef i64 subtract(self, p_Loss losses, i64 size, u64 floor) noexcept nogil
    cdef int enter_new_pairs(self) except -1 nogil
    cdef int _start_afresh(self) except -1 nogil
    cdef p_IndexSlot _home(self, u64 hashed) noexcept nogil
    cdef p_IndexSlot _after(self, p_IndexSlot slot) noexcept nogil
