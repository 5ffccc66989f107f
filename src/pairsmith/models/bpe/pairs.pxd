cimport cython
from pairsmith.models.bpe.batch cimport MergeBatch
from pairsmith.models.bpe.candidates cimport Candidates
from pairsmith.models.bpe.cells cimport *
from pairsmith.models.bpe.hands cimport Hands
from pairsmith.models.bpe.pair_index cimport PairIndex
from pairsmith.models.bpe.words cimport Words
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef enum:
    FLOOR_STEP = 8  # the floor is divided by this when it is reached
    CELLS_FOR_A_GAP = 3  # gaps are closed when there is one unused position for so many cells
    CELLS_FOR_A_WAITING_POSITION = 16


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

    # The merges that wait.
    cdef MergeBatch batch
    cdef i64 waiting  # their positions
    cdef Hands hands

    cdef p_Pair pop(self) except? NULL nogil
    cdef void pass_over(self, p_Pair pair) noexcept nogil
    cdef int merge(self, p_Pair pair) except -1 nogil
    cdef int merge_now(self, u64 key) except -1 nogil
    cdef int catch_up(self) except -1 nogil
    cdef bint _may_wait(self, p_Pair pair) noexcept nogil
    cdef int _add_token(self, u64 key) except -1 nogil
    cdef void _close_gaps(self) noexcept nogil
    cdef int _search(self) except -1
