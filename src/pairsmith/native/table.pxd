cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.key_batch cimport KeyBatch
from pairsmith.native.types cimport *

cdef enum:
    SHORT_KEY = 16  # bytes of a key that a Record's head and tail hold
    COUNT_WORDS = 2  # a 64-bit count, in 32-bit words

cdef u64 hash_bytes(p_u8 key, i64 size, u64 seed) noexcept nogil
cdef void hash_all(p_Lookup lookups, i64 count, u64 seed) noexcept nogil
cdef bint same_bytes(p_u8 one, p_u8 other, i64 size) noexcept nogil

# The room that a key takes in a Record: its head and tail at least, and whole 64-bit words.
cdef inline i64 padded_size(i64 key_size) noexcept nogil:
    return max((key_size + 7) & ~7, SHORT_KEY)

# The room that a whole Record takes: its two sizes, its key, and its value in whole 64-bit words.
cdef inline i64 record_size(i64 key_size, i64 words) noexcept nogil:
    return 2 * sizeof(u32) + padded_size(key_size) + ((words + 1) & ~1) * sizeof(u32)

cdef inline p_u8 key_of(p_Record record) noexcept nogil:
    return <p_u8>&record.head

cdef inline p_u32 value_of(p_Record record) noexcept nogil:
    return <p_u32>(key_of(record) + padded_size(record.key_size))

# The value of a record in a table of counts.
cdef inline u64 count_of(p_Record record) noexcept nogil:
    return (<p_u64>value_of(record))[0]

cdef inline void add_to_count(p_Record record, u64 amount) noexcept nogil:
    (<p_u64>value_of(record))[0] += amount

# An entry of the index has a hash's high half, and below it a record's offset in the arena, in 64-bit words.

cdef inline u64 index_entry(u64 hashed, u64 offset) noexcept nogil:
    return hashed >> 32 << 32 | offset

cdef inline u32 entry_offset(u64 entry) noexcept nogil:
    return <u32>entry

cdef inline bint entry_has_hash(u64 entry, u64 hashed) noexcept nogil:
    return (entry ^ hashed) >> 32 == 0

# Where the search for a key starts, by its hash or its entry. The slot is even, so the next is in the same cache line.
cdef inline u64 home_slot(u64 hashed, u64 slot_count) noexcept nogil:
    return hashed >> 32 & (slot_count - 2)


@cython.final
cdef class Table:
    cdef Buffer index
    cdef p_u64 slots
    cdef Buffer arena
    cdef u64 seed
    cdef i64 slot_count
    cdef readonly i64 count
    cdef i64 removed
    cdef readonly i64 longest

    cdef int clear(self) except -1 nogil
    cdef int trim(self, i64 limit) except -1 nogil
    cpdef i64 memory(self) noexcept nogil
    cdef p_Record following(self, p_Record record) noexcept nogil
    cdef void remove(self, p_Record record) noexcept nogil
    cdef p_Record find(self, p_u8 key, i64 size) noexcept nogil
    cdef p_u32 insert(self, p_u8 key, i64 size, i64 words) except NULL nogil
    cdef int add_batch(self, KeyBatch batch) except -1 nogil
    cdef int add_hashed(self, p_Lookup lookups, i64 count) except -1 nogil
    cdef int read_batch(self, KeyBatch batch, Buffer counts) except -1 nogil

    cdef void _guess_records(self, p_Lookup lookups, i64 count, p_u32 guesses) noexcept nogil
    cdef p_Record _probe(self, p_u8 key, i64 size, u64 hashed) noexcept nogil
    cdef p_Record _insert(self, p_u8 key, i64 size, u64 hashed, i64 words) except NULL nogil
    cdef void _link(self, u64 entry) noexcept nogil
    cdef int _grow_index(self) except -1 nogil
    cdef int _new_index(self, i64 slot_count) except -1 nogil
