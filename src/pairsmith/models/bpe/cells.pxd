from pairsmith.native.types cimport *

# A cell is `token << CODE_BITS | code of its word's weight`. WALL stands between words.
cdef enum:
    CODE_BITS = 11
    CODE_MASK = 0x7FF
    WALL = 0x1FFFFF
    GRID = 512  # up to this many ids, the first count needs no hash table

cdef struct Pair:
    u64 key  # left << 32 | right, plus one; 0 is an empty slot
    u64 count
    p_u32 positions  # ascending; some are stale. NULL if the pair is not tracked
    u64 size
ctypedef Pair* p_Pair

cdef struct Candidate:
    u64 count
    u64 key
ctypedef Candidate* p_Candidate

# What one merge did beside one neighbour.
cdef struct Change:
    u64 count
    u64 size
    p_u32 cursor
ctypedef Change* p_Change
