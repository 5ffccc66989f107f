from pairsmith.native.types cimport *

cdef enum:
    ID_BITS = 21
    NO_TOKEN = (1 << ID_BITS) - 1  # the id of a wall between two pieces
    RANK_BITS = 22
    NO_RANK = (1 << RANK_BITS) - 1  # the rank of a pair that no merge joins
    UNRANKED = NO_RANK + 1  # that of a pair that has not been looked up

# A piece's symbols are `count` from the position `first` on, with a wall on each side.
cdef struct Piece:
    u32 first
    u32 count
    # How many of its characters or bytes had no token, by what became of them.
    u32 lost
    u32 unknown
    u32 fused
ctypedef Piece* p_Piece

# The bytes of its piece that a symbol covers.
cdef struct Extent:
    u32 start
    u32 end
ctypedef Extent* p_Extent

# The symbols of many pieces, as a linked list. chain.py has a picture.
cdef struct Links:
    p_u32 ids
    p_u32 ranks  # of the pair that starts at each position
    p_u32 next
    p_u32 previous

# Make one token of the symbols from a position to before the `following` one.
cdef inline void join(Links links, u32 position, u32 following, u32 token) noexcept nogil:
    links.ids[position], links.next[position], links.previous[following] = token, following, position
