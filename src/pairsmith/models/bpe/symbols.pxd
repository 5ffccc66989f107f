from pairsmith.native.types cimport *

cdef enum:
    NO_TOKEN = 0x1FFFFF
    NO_RANK = 0x3FFFFF
    UNRANKED = 0x400000  # not looked up yet

# A token inside a piece, in a linked list. `start` and `end` count bytes of the piece.
cdef struct Symbol:
    u32 id
    u32 previous
    u32 next
    u32 start
    u32 end
    u32 rank  # of the pair that starts here, before any merge
ctypedef Symbol* p_Symbol

# A piece's symbols are `count` after the sentinel at `first`; another sentinel follows them.
cdef struct Piece:
    i64 first
    i64 count
    i64 lost
    i64 first_lost
    u32 unknown
    u32 fused
ctypedef Piece* p_Piece

# A piece that is being merged, stopped between two reads of slow memory.
cdef struct Lane:
    p_Symbol symbols
    p_u32 tree
    p_u32 leaves
    u32 rank
    u32 before
    u32 at
    u32 gone
    u64 keys[2]
    p_u64 buckets[2]
ctypedef Lane* p_Lane

# Pairs to ranks: buckets of four slots.
cdef struct Ranks:
    p_u64 slots
    u64 bucket_count
ctypedef Ranks* p_Ranks
