cimport cython
from pairsmith.models.trie cimport Trie
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef enum:
    MOST_SYMBOLS = 512  # in one round of `find`

# A token that matches the text between two places.
cdef struct Edge:
    u32 start
    u32 token
    u32 end
ctypedef Edge* p_Edge

cdef struct Symbol:
    u32 start
    u32 token
    u32 end
    u32 bytes_after  # in its piece

# A walk that is under way, or a token that one has found, is one word: a base or a token, above a symbol's number.
cdef inline u64 paired(u64 value, u64 symbol) noexcept nogil:
    return value << 32 | symbol

cdef inline u32 value_in(u64 pair) noexcept nogil:
    return pair >> 32

cdef inline u32 symbol_in(u64 pair) noexcept nogil:
    return <u32>pair


@cython.final
cdef class EdgeFinder:
    cdef Trie trie
    cdef u32 unknown
    cdef bint bytewise
    cdef i64 room
    cdef i64 count
    cdef Symbol symbols[MOST_SYMBOLS]
    cdef u64 walks[MOST_SYMBOLS]
    cdef u32 places[MOST_SYMBOLS]
    cdef Buffer finds
    cdef Buffer rounds
    cdef Buffer edges

    cdef i64 add(self, p_u8 text, i64 start, i64 end) noexcept nogil
    cdef i64 find(self, p_u8 text) except -1 nogil

    cdef i64 _step(self, p_u8 text, u32 taken, i64 walking) except -1 nogil
    cdef i64 _sort(self) except -1 nogil

    cdef inline bint is_full(self) noexcept nogil:
        return self.count == self.room

    cdef inline p_Edge first_edge(self) noexcept nogil:
        return <p_Edge>self.edges.data
