cimport cython
from pairsmith.models.bpe.cells cimport *
from pairsmith.models.bpe.pairs cimport Pairs
from pairsmith.models.bpe.vocabulary cimport Vocabulary
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef struct Language:
    void* training  # both are Pairs
    void* parallel
    i64 chosen  # merges
    bint is_exhausted
ctypedef Language* p_Language


@cython.final
cdef class FairMerges:
    cdef Vocabulary vocabulary
    cdef Pairs mix
    cdef dict owned  # each language's two Pairs, by its name
    cdef Buffer memory
    cdef p_Language languages
    cdef i64 language_count
    cdef Buffer exhausted  # the numbers of those that ran out, in that order
    cdef double share
    cdef double fair_merges_owed
    cdef u64 min_frequency
    cdef u64 min_frequency_in_mix

    cdef int _merge_everywhere(self, u64 key) except -1 nogil
    cdef p_Pair _choose(self) except? NULL nogil
    cdef p_Pair _choose_ordinary(self) except? NULL nogil
    cdef p_Pair _choose_fair(self) except? NULL nogil
    cdef p_Language _worst_off(self) noexcept nogil
