from pairsmith.native.types cimport *

cdef enum:
    NO_TOKEN = 0x1FFFFF
    NO_RANK = 0x3FFFFF

# A token inside a piece, in a linked list. `start` and `end` count bytes of the piece.
cdef struct Symbol:
    u32 id
    u32 previous
    u32 next
    u32 start
    u32 end
ctypedef Symbol* p_Symbol

# A token of a document: its characters in the original text, and the number of its piece.
cdef struct Located:
    u32 id
    u32 start
    u32 end
    u32 word
ctypedef Located* p_Located
