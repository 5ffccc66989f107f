cimport cython
from pairsmith.models.bpe.cells cimport *
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef extern from *:
    int count_leading_zeros "__builtin_clzll"(u64) noexcept nogil

cdef enum:
    TIER_BITS = 5  # a count's tier is told by its first bit and so many after it
    TIER_COUNT = 64 << TIER_BITS
    CHUNK = 16  # words of 32 bits
    PAIRS_AHEAD = 32

# A pair in the heap, with the count that it had when it was pushed.
cdef struct Candidate:
    u64 count
    u64 key
    i64 number  # its place among all pairs
ctypedef Candidate* p_Candidate


@cython.final
cdef class Candidates:
    cdef Buffer pairs
    cdef i64 taken  # the pairs before this number have been placed
    cdef Buffer chunks
    cdef i64 tier_ends[TIER_COUNT]  # where the numbers end in each tier's last chunk; 0 for an empty tier
    cdef Buffer opened  # the numbers of the tier that is being opened
    cdef i64 open_tier  # the pairs of this tier, and of any above, are in the heap
    cdef Buffer heap
    cdef i64 heap_size

    cdef int add_new_pairs(self) except -1 nogil
    cdef p_Pair pop(self) except? NULL nogil
    cdef int put_back(self, p_Pair pair) except -1 nogil
    cdef int _place(self, i64 number) except -1 nogil
    cdef int _open_next_tier(self) except -1 nogil
    cdef int _heap_push(self, Candidate new) except -1 nogil
    cdef Candidate _heap_pop(self) noexcept nogil
