# The table that decoding reads, with an entry for each id.

from pairsmith.native.types cimport u8, u32

cdef enum:
    LONGEST_SHORT = 15

# The bits of an entry's tag.
cdef enum:
    SIZE_BITS = 0x0F
    BEYOND_ASCII = 0x10
    IS_LONG = 0x20
    IS_SPECIAL = 0x40
    IS_HOLE = 0x80  # no token has this id
    UNUSUAL = IS_LONG | IS_SPECIAL | IS_HOLE

# A token in 16 bytes, which one instruction copies.
cdef struct TokenEntry:
    u8 text[LONGEST_SHORT]
    u8 tag
ctypedef TokenEntry* p_TokenEntry

# What the entry of a long token has in place of its text: where that lies in `long_tokens`.
cdef struct LongToken:
    u32 offset
    u32 size
ctypedef LongToken* p_LongToken
