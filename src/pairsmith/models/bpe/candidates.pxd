cimport cython
from pairsmith.models.bpe.cells cimport *
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef extern from *:
    int count_leading_zeros "__builtin_clzll"(u64) noexcept nogil

cdef enum:
    TIER_BITS = 5  # a count's tier is told by its first bit and so many after it
    PAIRS_AHEAD = 16  # how far ahead the pairs of a tier are prefetched

# A pair in the heap, with the count that it had when it was pushed.
cdef struct Candidate:
    u64 count
    u64 key
    i64 number  # its place among all pairs
ctypedef Candidate* p_Candidate


@cython.final
cdef class Candidates:
    cdef Buffer pairs
    cdef list tiers  # a Buffer of numbers for each
    cdef i64 open_tier  # the pairs of this tier, and of any above, are in the heap
    cdef Buffer heap
    cdef i64 heap_size

    cdef int offer(self, i64 number) except -1
    cdef p_Pair pop(self) except? NULL
    cdef int _open_next_tier(self) except -1
    cdef int _heap_push(self, Candidate new) except -1
    cdef Candidate _heap_pop(self) noexcept

    # The first place has the pair that will probably be popped next; places 1 and 2 have the one after it; and so on.
    cdef inline p_Pair upcoming(self, i64 place) noexcept:
        return pairs_in(self.pairs) + (<p_Candidate>self.heap.data)[place].number
