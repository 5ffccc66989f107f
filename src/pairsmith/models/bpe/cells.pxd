# The bit fields and structs that the kernels of training share.

from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

# A cell has 32 bits: a token's id, and below it the code of its word's weight. words.py explains the codes.
cdef enum:
    CODE_BITS = 11
    CODE_COUNT = 1 << CODE_BITS
    WALL = (1 << (32 - CODE_BITS)) - 1  # the highest id, which stands between words
    CELLS_AHEAD = 32  # how far ahead in a list of positions the cells are prefetched

cdef inline u32 make_cell(u32 token, u32 code) noexcept nogil:
    return token << CODE_BITS | code

cdef inline u32 token_in(u32 cell) noexcept nogil:
    return cell >> CODE_BITS

cdef inline u32 code_in(u32 cell) noexcept nogil:
    return cell & (CODE_COUNT - 1)

# A pair's key has its left id above its right id, so keys sort as ties are broken.
cdef inline u64 pair_key(u64 left, u64 right) noexcept nogil:
    return left << 32 | right

cdef inline u32 left_of(u64 key) noexcept nogil:
    return key >> 32

cdef inline u32 right_of(u64 key) noexcept nogil:
    return <u32>key

cdef struct Pair:
    u64 key
    u64 count  # its occurrences, weighted; 0 once it is no longer tracked
    u64 start  # where its positions lie among those of all pairs; they ascend, and some are stale
    u64 size  # how many they are
ctypedef Pair* p_Pair

# A pair that is being merged.
cdef struct Merge:
    u64 key
    u64 start
    u64 size  # of its positions; once the cells are rewritten, of those that were not stale
    u32 token  # the new one
    u32 left_length  # in cells
    u32 right_length
ctypedef Merge* p_Merge

cdef inline p_Pair pairs_in(Buffer buffer) noexcept nogil:
    return <p_Pair>buffer.data

cdef inline i64 pair_count(Buffer buffer) noexcept nogil:
    return <u64>buffer.size // sizeof(Pair)
