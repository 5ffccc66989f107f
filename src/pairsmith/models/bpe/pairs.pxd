cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *
from pairsmith.models.bpe.cells cimport *
from pairsmith.models.bpe.words cimport Words

cdef enum:
    FIRST_SLOT_COUNT = 1 << 12
    GRID_IDS = 512  # with fewer ids than this, the first count needs no hash table
    GRID_CELLS = 1024  # but with no more cells than this, a grid is not worth clearing
    FLOOR_STEP = 8  # the floor is divided by this when it is reached
    CELLS_AHEAD = 32  # how far ahead the positions of a pair are prefetched
    SLOTS_AHEAD = 16  # and how far ahead the slots of its neighbours
    NEW_PAIRS_ROOM = 1 << 23  # bytes; untouched memory is free, and moving it would break up huge pages


@cython.final
@cython.no_gc_clear
cdef class Pairs:
    cdef Words words
    cdef readonly u64 tokens
    cdef Buffer lengths  # how many cells each token covers
    cdef bint merged_any

    # The hash table of pairs.
    cdef Buffer table
    cdef p_Pair slots
    cdef u64 slot_count
    cdef u64 used

    # Counts that divide the pairs: minimum <= floor <= tier.
    cdef u64 minimum  # a rarer pair is never offered
    cdef u64 floor  # a rarer pair is not tracked
    cdef u64 tier  # a rarer pair is not in the heap
    cdef Buffer heap

    # What the current merge has made.
    cdef Buffer new_pairs  # a NewPair for each possible number; all are zero between merges
    cdef Buffer new_numbers  # the numbers of those that occur
    cdef Buffer occurrences

    cdef int _next_tier(self) except -1
    cdef int _rewrite(self, p_Pair pair, u32 left, u32 right, u32 token) except -1
    cdef int _recount(self, u32 left, u32 right, u32 token) except -1
    cdef void _list_new_positions(self) noexcept
    cdef int _index(self) except -1
    cdef int _index_in_table(self) except -1
    cdef i64 _count_pairs(self, i64 at, i64 stop) except -1
    cdef i64 _list_positions(self, i64 at, i64 stop) noexcept
    cdef int _index_in_grid(self) except -1
    cdef p_u32 _enter(self, u64 key, p_NewPair new) except NULL
    cdef p_u32 _track(self, p_Pair pair) except NULL
    cdef p_Pair _slot(self, u64 key) noexcept
    cdef p_Pair _find_or_add(self, u64 key) except NULL
    cdef int _resize(self, u64 slot_count) except -1
    cdef void _forget_all(self) noexcept
    cdef int _make_room(self, u64 token) except -1
