cimport cython
from pairsmith.models.bpe.cells cimport *
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

# A token's flags: the side on which it stands in a merge of this batch, and in a pair that was ever passed over.
cdef enum:
    MERGED_AS_LEFT = 1
    MERGED_AS_RIGHT = 2
    PASSED_AS_LEFT = 4
    PASSED_AS_RIGHT = 8
    PASSED = PASSED_AS_LEFT | PASSED_AS_RIGHT


@cython.final
cdef class MergeBatch:
    cdef Buffer keys  # of its merges, in order
    cdef u32 first_token  # the one that the first merge makes
    cdef Buffer flags  # a byte for each token
    cdef bint is_closed

    cdef bint admits(self, u64 key) noexcept nogil
    cdef int add(self, u64 key) except -1 nogil
    cdef void pass_over(self, u64 key) noexcept nogil
    cdef void clear(self) noexcept nogil

    cdef inline i64 merge_count(self) noexcept nogil:
        return self.keys.count_u64()

    cdef inline u32 next_token(self) noexcept nogil:
        return self.first_token + self.merge_count()

    # Of the merge that makes one of its tokens.
    cdef inline u64 key_of(self, u32 token) noexcept nogil:
        return self.keys.as_u64()[token - self.first_token]
