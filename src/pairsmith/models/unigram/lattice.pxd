cimport cython
from pairsmith.models.unigram.edges cimport EdgeFinder
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.strings cimport Strings
from pairsmith.native.types cimport *

cdef enum:
    LONGEST_PIECE = 1 << 16  # in bytes; a longer one is cut up, so that a weight has room and scratch memory is small
    BATCH_BYTES = 1 << 18
    TOKEN_BITS = 17  # a path's weight has its cost above its number of tokens
    TOKEN_MASK = (1 << TOKEN_BITS) - 1
    NO_TOKEN = 0
    AHEAD = 8  # symbols

# The longest candidate that is left among one candidate and those that it starts with.
cdef struct Choice:
    u32 token
    u32 length  # in symbols
    u32 cost
    u32 shorter  # the longest candidate that `token` starts with, or NO_TOKEN
ctypedef Choice* p_Choice

cdef inline i64 weight_of(p_Choice choice) noexcept nogil:
    return (<i64>choice.cost << TOKEN_BITS) + 1

cdef inline i64 tokens_on(i64 weight) noexcept nogil:
    return weight & TOKEN_MASK


@cython.final
cdef class Lattice:
    cdef Strings texts
    cdef Buffer counts
    cdef Buffer longest  # a candidate for each symbol
    cdef Buffer bounds  # of each piece, in symbols

    cdef int _keep_longest(self, EdgeFinder finder) except -1 nogil


@cython.final
cdef class Usage:
    cdef object table
    cdef p_Choice choices
    cdef readonly object uses, extra_tokens
    cdef p_u64 use_counts
    cdef p_u64 extra_counts
    cdef Buffer scratch
    cdef p_i64 to_end  # the weight of the best path from each place to the end
    cdef p_i64 from_start
    cdef p_u32 best  # the choice that the best path from each place starts with

    cdef void _go_backwards(self, p_u32 longest, i64 length) noexcept nogil
    cdef void _prefetch_before(self, p_u32 longest) noexcept nogil
    cdef void _count_path(self, i64 length, u64 count) noexcept nogil
    cdef void _count_detours(self, p_u32 longest, i64 length, u64 count) noexcept nogil
    cdef void _offer(self, i64 start, u32 number, u32 left_out) noexcept nogil
