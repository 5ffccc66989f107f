cimport cython
from pairsmith.models.bpe.batch cimport MergeBatch
from pairsmith.models.bpe.cells cimport *
from pairsmith.models.bpe.neighbours cimport Neighbours
from pairsmith.models.bpe.pair_index cimport PairIndex
from pairsmith.models.bpe.words cimport Words
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class Hand:
    cdef Words words
    cdef Neighbours neighbours
    cdef Buffer merges
    cdef Buffer places  # the positions of all its merges, one after another
    cdef Buffer losses

    # What the batch leaves.
    cdef Buffer new_pairs  # their starts count in `new_positions`
    cdef Buffer new_positions
    cdef u64 tokens_saved  # weighted
    cdef i64 positions_freed

    cdef int rewrite(self, p_u32 positions) except -1 nogil
    cdef int recount(self, MergeBatch batch, PairIndex index, u64 floor) except -1 nogil
    cdef p_u32 _rewrite_one(self, p_Merge merge, p_u32 places, p_u32 kept) noexcept nogil
    cdef inline i64 merge_count(self) noexcept nogil
