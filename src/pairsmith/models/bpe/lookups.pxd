cimport cython
from pairsmith.models.bpe.ranks cimport Ranks
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.table cimport Table
from pairsmith.native.types cimport *

# Which affixes a symbol has: the row of `Lookups.symbols` to look in.
cdef enum:
    WITH_PREFIX = 1
    WITH_SUFFIX = 2


@cython.final
cdef class Lookups:
    cdef Ranks ranks
    cdef Ranks all_ranks
    cdef object tables
    cdef Buffer symbols
    cdef i64 symbols_in_a_row
    cdef Buffer byte_ranks
    cdef Buffer seams
    cdef Buffer characters
    cdef Buffer prefix
    cdef Buffer suffix
    cdef Buffer fallbacks
    cdef Buffer byte_symbols
    cdef bint byte_level
    cdef bint has_affixes
    cdef i64 unknown_id
    cdef bint fuse_unknown
    cdef Table plain_parts

    cdef Ranks ranks_for_dropout(self)
    cdef int append_plain(self, Buffer ids, u32 id_) except -1 nogil
    cdef u64 merge_character(self, p_u8 character, i64 size) noexcept nogil

# The place of two neighbouring bytes in `byte_ranks` and `seams`.
cdef inline u32 byte_pair(p_u8 first) noexcept nogil:
    return first[0] << 8 | first[1]

# An entry of `characters` is one word, so that threads can race to store it: the highest rank that the character's
# merges use, and its token's id plus one.
cdef inline u64 character_entry(u32 highest_rank, u32 id_plus_one) noexcept nogil:
    return <u64>highest_rank << 32 | id_plus_one

cdef inline u32 highest_rank_of(u64 entry) noexcept nogil:
    return entry >> 32

cdef inline u32 id_plus_one_of(u64 entry) noexcept nogil:
    return <u32>entry
