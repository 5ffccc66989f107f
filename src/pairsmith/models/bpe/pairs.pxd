cimport cython
from pairsmith.models.bpe.candidates cimport Candidates
from pairsmith.models.bpe.cells cimport *
from pairsmith.models.bpe.neighbours cimport Neighbours
from pairsmith.models.bpe.pair_index cimport PairIndex
from pairsmith.models.bpe.words cimport Words
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef enum:
    FLOOR_STEP = 8  # the floor is divided by this when it is reached
    CELLS_FOR_A_GAP = 4  # gaps are closed when there is one unused position for so many cells
    PLACES_IN_THREE_LEVELS = 7  # of a binary heap


@cython.final
cdef class Pairs:
    cdef Words words
    cdef readonly u64 token_total
    cdef object threads
    cdef Buffer lengths  # how many cells each token covers
    cdef u64 minimum  # a rarer pair is never offered
    cdef u64 floor  # a rarer pair is not tracked; it is at least `minimum`

    cdef Buffer pairs  # in the order in which they were found
    cdef Buffer positions  # those of all pairs, in the same order
    cdef i64 unused  # how many of them belong to pairs that are no longer tracked
    cdef PairIndex index
    cdef Candidates candidates

    # For the current merge.
    cdef Neighbours neighbours
    cdef Buffer losses

    cdef p_Pair pop(self) except? NULL nogil
    cdef int merge(self, u64 key, u32 token) except -1 nogil
    cdef void _prefetch_upcoming(self) noexcept nogil
    cdef int _track_new_pairs(self, u32 token) except -1 nogil
    cdef void _close_gaps(self) noexcept nogil
    cdef int _search(self) except -1
