# A step of a path is one 32-bit word:
#
#     bits 0-20     a token's id, or an unknown symbol: its code point or, in a byte-level model, its byte
#     bit 21        IS_UNKNOWN
#     bits 22-27    its rank, in a step that is to be replayed; see replay.py

from pairsmith.native.types cimport *

cdef enum:
    IS_UNKNOWN = 1 << 21
    VALUE_MASK = IS_UNKNOWN - 1
    RANK_SHIFT = 22

cdef enum:
    NO_STEP  # the rank of an id that is not the model's, such as an added token's
    UNSURE  # of the first step of a word that must be searched again after any sum
    INNER  # of a step that is not its word's first
    OPENING  # of the first step of a piece, at which the sum starts from zero
    LIMITED  # any other word's first step has this or a higher one
    RANKS = 64

cdef inline u32 rank_of(u32 step) noexcept nogil:
    return step >> RANK_SHIFT

cdef inline u32 unranked(u32 step) noexcept nogil:
    return step & (1 << RANK_SHIFT) - 1

cdef inline u32 ranked(u32 step, u32 rank) noexcept nogil:
    return step | rank << RANK_SHIFT
