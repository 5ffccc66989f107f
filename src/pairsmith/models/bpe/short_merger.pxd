cimport cython
from pairsmith.models.bpe.ranks cimport Ranks, RankTable, Unranked
from pairsmith.models.bpe.symbols cimport *
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef enum:
    PLACE_BITS = 8
    LONGEST_SHORT = 1 << PLACE_BITS  # symbols
    VECTOR = 8  # ranks that are compared at once
    WIDEST = LONGEST_SHORT // VECTOR
    LANES = 64

ctypedef u32 Row[2 * LONGEST_SHORT]

# A choice has a pair's rank above its place in its piece. So the least is the lowest rank, and of equals the leftmost.

cdef inline u32 make_choice(u32 rank, u32 place) noexcept nogil:
    return rank << PLACE_BITS | place

cdef inline u32 rank_chosen(u32 choice) noexcept nogil:
    return choice >> PLACE_BITS

cdef inline u32 place_chosen(u32 choice) noexcept nogil:
    return choice & (LONGEST_SHORT - 1)

# A piece that is being merged.
cdef struct Lane:
    u32 first
    u32 pairs  # how many it had at the start
    u32 choice
ctypedef Lane* p_Lane


@cython.final
cdef class ShortMerger:
    cdef Buffer order
    cdef Lane lanes[LANES]
    cdef Unranked new_pairs[2 * LANES]

    cdef int merge(self, Links links, Ranks ranks, p_Piece pieces, i64 count) except -1 nogil
    cdef i64 _choose(self, p_u32 ranks, i64 busy) noexcept nogil
    cdef i64 _join(self, Links links, RankTable table, i64 busy) noexcept nogil
