# The bit fields and structs of words.py and pairs.py.

from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

# A cell has 32 bits: a token's id, and below it the code of its word's weight. words.py explains the codes.
cdef enum:
    CODE_BITS = 11
    CODE_COUNT = 1 << CODE_BITS
    WALL = (1 << (32 - CODE_BITS)) - 1  # the highest id, which stands between words

cdef inline u32 make_cell(u32 token, u32 code) noexcept nogil:
    return token << CODE_BITS | code

cdef inline u32 token_in(u32 cell) noexcept nogil:
    return cell >> CODE_BITS

cdef inline u32 code_in(u32 cell) noexcept nogil:
    return cell & (CODE_COUNT - 1)

cdef enum:
    NO_PAIR = 0  # the key of an empty slot

# A pair's key has its left id above its right id. One is added, so that no pair has the key NO_PAIR.
cdef inline u64 pair_key(u64 left, u64 right) noexcept nogil:
    return (left << 32 | right) + 1

cdef inline u32 left_of(u64 key) noexcept nogil:
    return (key - 1) >> 32

cdef inline u32 right_of(u64 key) noexcept nogil:
    return <u32>(key - 1)

# A slot in the hash table of pairs.
cdef struct Pair:
    u64 key
    u64 count  # its occurrences, weighted
    p_u32 positions  # ascending, and some are stale; NULL if the pair is not tracked
    u64 size  # the number of positions
ctypedef Pair* p_Pair

# An entry of the heap: a pair, with the count that it had when it was pushed.
cdef struct Candidate:
    u64 count
    u64 key
ctypedef Candidate* p_Candidate

cdef inline p_Candidate candidates_in(Buffer heap) noexcept nogil:
    return <p_Candidate>heap.data

cdef inline i64 candidate_count(Buffer heap) noexcept nogil:
    return <u64>heap.size // sizeof(Candidate)

# A pair that has been found and has no slot yet.
cdef struct NewPair:
    u64 count
    u64 size
    p_u32 cursor  # where its next position goes
ctypedef NewPair* p_NewPair

cdef inline p_NewPair new_pairs_in(Buffer buffer) noexcept nogil:
    return <p_NewPair>buffer.data

# Each new pair of a merge is the new token with a neighbour on one side. Those two give the pair a number.
cdef enum:
    ON_LEFT = 0
    ON_RIGHT = 1
    SIDES = 2

cdef inline u32 pair_number(u32 neighbour, u32 side) noexcept nogil:
    return SIDES * neighbour + side

cdef inline u32 neighbour_in(u32 number) noexcept nogil:
    return number >> 1

cdef inline u32 side_in(u32 number) noexcept nogil:
    return number & 1

# One place where a new pair stands.
cdef struct Occurrence:
    u32 position
    u32 number
ctypedef Occurrence* p_Occurrence

cdef inline p_Occurrence occurrences_in(Buffer buffer) noexcept nogil:
    return <p_Occurrence>buffer.data

cdef inline i64 occurrence_count(Buffer buffer) noexcept nogil:
    return <u64>buffer.size // sizeof(Occurrence)

# Where a merge writes down the new pairs that it makes.
cdef struct Ledger:
    p_NewPair new_pairs  # by number
    p_u32 next_number
    p_Occurrence next_occurrence
ctypedef Ledger* p_Ledger
