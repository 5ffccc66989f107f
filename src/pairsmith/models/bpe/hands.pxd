from pairsmith.models.bpe.batch cimport MergeBatch
from pairsmith.models.bpe.cells cimport *
from pairsmith.models.bpe.hand cimport Hand
from pairsmith.models.bpe.pair_index cimport PairIndex
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.crew cimport LARGEST_CREW, Crew
from pairsmith.native.types cimport *

cdef enum:
    COST_OF_A_MERGE = 8  # in positions, besides its own


cdef class Hands(Crew):
    cdef list owned
    cdef void* hands[LARGEST_CREW]  # the same, for code without the GIL
    cdef i64 loads[LARGEST_CREW]
    cdef Buffer positions
    cdef MergeBatch batch

    # For the present round.
    cdef bint is_rewritten
    cdef void* index
    cdef u64 floor

    # Of the last batch.
    cdef u64 tokens_saved  # weighted
    cdef i64 positions_freed

    cdef int deal(self, Merge merge) except -1 nogil
    cdef int play(self, PairIndex index, u64 floor) except -1 nogil
    cdef int do_part(self, i64 part) except -1 nogil
    cdef int _collect(self, Hand hand, Buffer pairs) except -1 nogil
