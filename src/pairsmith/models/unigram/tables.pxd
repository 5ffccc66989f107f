cimport cython
from pairsmith.models.unigram.steps cimport unranked
from pairsmith.models.trie cimport Trie
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.strings cimport Strings
from pairsmith.native.types cimport *


@cython.final
cdef class UnigramTables:
    cdef readonly Trie trie
    cdef Strings texts
    cdef Buffer entries
    cdef Buffer memory
    cdef double* scores
    cdef double largest_score
    cdef u32 no_token
    cdef bint bytewise
    cdef bint is_single_precision
    cdef bint follows_tokenizers
    cdef i64 unknown_id
    cdef Strings fallbacks

    cdef i64 read_unknown(self, p_u8 text, i64 available, p_u32 step) noexcept nogil
    cdef int append_text(self, p_u32 steps, i64 count, Buffer text) except -1 nogil

    cdef inline i64 size_of(self, u32 token) noexcept nogil:
        return self.texts.size(self.entries.as_u32()[token])

    # Any unknown step is above `no_token`.
    cdef inline double score_of(self, u32 step) noexcept nogil:
        return self.scores[min(unranked(step), self.no_token)]
