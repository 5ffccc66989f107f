cimport cython
from pairsmith.models.bpe.batch cimport MergeBatch
from pairsmith.models.bpe.cells cimport *
from pairsmith.models.bpe.words cimport Words
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

# A neighbour's id and its side give it a number. Walls have the first numbers.
cdef enum:
    ON_LEFT = 0
    ON_RIGHT = 1
    SIDES = 2

cdef inline u32 number_of(u32 cell, u32 side) noexcept nogil:
    return SIDES * ((token_in(cell) + 1) & WALL) + side

cdef inline bint is_wall(u32 number) noexcept nogil:
    return number < <u32>SIDES

cdef inline u32 token_of(u32 number) noexcept nogil:
    return (number >> 1) - 1

cdef inline u32 side_of(u32 number) noexcept nogil:
    return number & 1

cdef struct Neighbour:
    u64 count  # how often it was met, weighted
    u32 size  # at how many positions; later the cursor's step
    u32 cursor  # where the next of them goes
ctypedef Neighbour* p_Neighbour

cdef struct Meeting:
    u32 position
    u32 number
ctypedef Meeting* p_Meeting

# Where a loop writes down what it meets. The loop has its own copy, which can stay in registers.
cdef struct Ledger:
    p_Neighbour by_number
    p_u32 next_number
    p_Meeting next_meeting
ctypedef Ledger* p_Ledger


@cython.final
cdef class Neighbours:
    cdef Words words
    cdef Buffer by_number  # all are zero once the pairs are made
    cdef Buffer numbers  # of those that were met
    cdef Buffer meetings

    cdef int meet_after(self, p_u32 positions, i64 size, i64 id_count) except -1 nogil
    cdef u64 meet_around(self, p_Merge merge, p_u32 positions, MergeBatch batch) except? 0 nogil
    cdef int list_losses(self, u64 merged_key, MergeBatch batch, Buffer losses) except -1 nogil
    cdef i64 make_pairs(self, u32 token, u64 floor, Buffer pairs, p_u32 positions, i64 start) except -1 nogil
    cdef i64 meeting_count(self) noexcept nogil
    cdef int _open(self, p_Ledger ledger, i64 id_count, i64 most_meetings) except -1 nogil
    cdef void _close(self, Ledger ledger) noexcept nogil
    cdef void _hand_out(self, p_u32 positions) noexcept nogil
