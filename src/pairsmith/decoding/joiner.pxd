cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef enum:
    LONGEST_SHORT = 15
    CHUNK = 256  # ids that are read from a list at a time
    RUN = 4096  # ids for which room is made at a time

ctypedef u32 IdChunk[CHUNK]

# The bits of an entry's tag. That of an ordinary short token is just its size.
cdef enum:
    SIZE_BITS = 0x0F
    IS_LONG = 0x20
    IS_SPECIAL = 0x40
    IS_HOLE = 0x80  # no token has this id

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


@cython.final
cdef class Joiner:
    cdef Buffer memory
    cdef p_TokenEntry entries
    cdef Buffer long_tokens
    cdef i64 count
    cdef list spare

    cdef int _join_array(self, object ids, bint skip_special, Buffer out) except -1
    cdef int _join_list(self, list ids, bint skip_special, Buffer out) except -1
    cdef i64 _append(self, p_u32 ids, i64 count, bint skip_special, Buffer out) except -1 nogil
