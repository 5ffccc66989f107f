cimport cython
from pairsmith.models.bpe.ranks cimport RankTable
from pairsmith.models.bpe.symbols cimport *
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef enum:
    CHILDREN = 8  # of an entry of the tree

# An entry has a pair's rank above its position. So the least is the lowest rank, and of equals the leftmost.

cdef inline u64 tree_entry(u64 rank, u32 position) noexcept nogil:
    return rank << 32 | position

cdef inline u32 entry_rank(u64 entry) noexcept nogil:
    return entry >> 32

cdef inline u32 entry_position(u64 entry) noexcept nogil:
    return <u32>entry


@cython.final
cdef class LongMerger:
    cdef Buffer tree
    cdef i64 first_leaf
    cdef u32 wall
    cdef Buffer skipped
    cdef double dropout
    cdef u64 random

    cdef int merge(self, Links links, RankTable table, p_Piece piece) except -1 nogil
    cdef int _plant(self, p_u32 ranks, p_Piece piece) except -1 nogil
    cdef void _set_rank(self, u32 position, u32 rank) noexcept nogil
    cdef int _skip(self, u64 entry) except -1 nogil
    cdef void _bring_back_skipped(self) noexcept nogil
    cdef bint _drops(self) noexcept nogil
