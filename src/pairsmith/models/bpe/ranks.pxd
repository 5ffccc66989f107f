cimport cython
from pairsmith.models.bpe.symbols cimport *
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef struct Merge:
    u32 left
    u32 right
    u32 rank
ctypedef Merge* p_Merge

cdef struct Bucket:
    u8 pilot
    u8 sieve  # has the `sieve_bit` of each of its pairs
ctypedef Bucket* p_Bucket

# All that a look-up reads. A loop takes a copy, which then stays in registers.
cdef struct RankTable:
    u64 factor
    u64 bucket_count
    p_Bucket buckets
    u64 slot_count
    p_u64 slots  # each an entry
    p_u32 results  # the token that each rank makes; NULL if that is the rank itself

cdef inline u64 pair_key(u64 left, u64 right) noexcept nogil:
    return left << ID_BITS | right

cdef inline u64 make_entry(u64 key, u64 rank) noexcept nogil:
    return key << RANK_BITS | rank

cdef inline u64 key_in(u64 entry) noexcept nogil:
    return entry >> RANK_BITS

# The rank in an entry, or NO_RANK if it is another pair's. Only an equal key cancels the high bits.
cdef inline u32 rank_in(u64 entry, u64 key) noexcept nogil:
    return min(entry ^ make_entry(key, 0), <u64>NO_RANK)

# A hash, read as a fraction, times `count`.
cdef inline u64 scaled(u64 hashed, u64 count) noexcept nogil:
    return <u128>hashed * count >> 64

# One is added, since no factor would move a 0.
cdef inline u64 hash_of(RankTable table, u64 key) noexcept nogil:
    return (key + 1) * table.factor

cdef inline u64 bucket_of(RankTable table, u64 key) noexcept nogil:
    return scaled(hash_of(table, key), table.bucket_count)

# The bits of the hash that did not go into choosing the bucket. Pairs that share a bucket differ in these.
cdef inline u64 rest_of_hash(RankTable table, u64 key) noexcept nogil:
    return hash_of(table, key) * table.bucket_count

cdef inline u64 slot_by_pilot(RankTable table, u64 key, u64 pilot) noexcept nogil:
    return scaled(rest_of_hash(table, key) * pilot, table.slot_count)

cdef inline u64 sieve_bit(RankTable table, u64 key) noexcept nogil:
    return rest_of_hash(table, key) >> 61

# A pair that the sieve turns away gets slot 0, which is always at hand.
cdef inline u64 slot_in(RankTable table, u64 key, Bucket bucket) noexcept nogil:
    return slot_by_pilot(table, key, bucket.pilot * (bucket.sieve >> sieve_bit(table, key) & 1))

cdef inline u64 slot_of(RankTable table, u64 key) noexcept nogil:
    return slot_in(table, key, table.buckets[bucket_of(table, key)])

cdef inline u32 rank_of(RankTable table, u64 left, u64 right) noexcept nogil:
    return rank_in(table.slots[slot_of(table, pair_key(left, right))], pair_key(left, right))

cdef inline u32 result_of(RankTable table, u32 rank) noexcept nogil:
    return rank if table.results == NULL else table.results[rank]

# A pair whose rank is wanted at a position.
cdef struct Unranked:
    u64 key
    u32 position
    u32 slot
ctypedef Unranked* p_Unranked



@cython.final
cdef class Ranks:
    cdef RankTable table
    cdef Buffer buckets
    cdef Buffer slots
    cdef object results

    cdef void rank_all(self, p_Unranked pairs, i64 count, p_u32 ranks) noexcept nogil

    cdef bint _build(self, p_Merge merges, i64 count) except -1
    cdef bint _place(self, p_u64 entries, i64 count, p_Bucket bucket, p_u8 taken) noexcept
