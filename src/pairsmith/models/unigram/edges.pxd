cimport cython
from pairsmith.models.unigram.trie cimport Trie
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

# A walk down the trie from the start of one symbol.
cdef struct Walk:
    u32 at  # the next byte
    u32 limit  # the end of its piece
    u32 base
    u32 symbol

cdef struct Find:
    u32 symbol
    u32 token
    u32 end
ctypedef Find* p_Find


@cython.final
cdef class EdgeFinder:
    cdef Trie trie
    cdef u32 unknown
    cdef bint bytewise
    cdef i64 room
    cdef i64 count
    cdef u32 starts[MOST_SYMBOLS]
    cdef u32 ends[MOST_SYMBOLS]
    cdef u32 places[MOST_SYMBOLS]
    cdef Walk walks[MOST_SYMBOLS]
    cdef Buffer finds
    cdef Buffer edges

    cdef i64 add(self, p_u8 text, i64 start, i64 end) noexcept nogil
    cdef i64 find(self, p_u8 text) except -1 nogil

    cdef i64 _walk(self, p_u8 text) except -1 nogil
    cdef i64 _sort(self, i64 found) except -1 nogil

    cdef inline bint is_full(self) noexcept nogil:
        return self.count == self.room

    cdef inline p_Edge first_edge(self) noexcept nogil:
        return <p_Edge>self.edges.data
