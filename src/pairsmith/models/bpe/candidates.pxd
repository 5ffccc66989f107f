cimport cython
from pairsmith.models.bpe.cells cimport *
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef extern from *:
    int count_leading_zeros "__builtin_clzll"(u64) noexcept nogil

cdef enum:
    TIER_BITS = 5  # a count's tier is told by its first bit and so many after it
    TIER_COUNT = 64 << TIER_BITS
    NO_PAIR = 0x7FFFFFFF  # it ends a tier's list

# A pair in the heap, with the count that it had when it was pushed.
cdef struct Candidate:
    u64 count
    u64 key
    i64 number  # its place among all pairs
ctypedef Candidate* p_Candidate


@cython.final
cdef class Candidates:
    cdef Buffer pairs
    cdef u32 first_in_tier[TIER_COUNT]  # each tier is a linked list of pairs' numbers
    cdef Buffer next_in_tier
    cdef i64 open_tier  # the pairs of this tier, and of any above, are in the heap
    cdef Buffer heap
    cdef i64 heap_size

    cdef int add_new_pairs(self) except -1 nogil
    cdef p_Pair pop(self) except? NULL nogil
    cdef int _place(self, i64 number) except -1 nogil
    cdef int _open_next_tier(self) except -1 nogil
    cdef int _heap_push(self, Candidate new) except -1 nogil
    cdef Candidate _heap_pop(self) noexcept nogil

    # The first place has the pair that will probably be popped next; places 1 and 2 have the one after it; and so on.
    cdef inline p_Pair upcoming(self, i64 place) noexcept nogil:
        return pairs_in(self.pairs) + (<p_Candidate>self.heap.data)[place].number
