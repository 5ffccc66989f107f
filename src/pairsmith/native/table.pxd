cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef u64 hash_bytes(p_u8 key, i64 size, u64 seed) noexcept nogil
cdef bint same_bytes(p_u8 one, p_u8 other, i64 size) noexcept nogil

# The room that a key takes in a Record: its head and tail at least, and whole 64-bit words.
cdef inline i64 padded_size(i64 key_size) noexcept nogil:
    return max((key_size + 7) & ~7, 16)

cdef inline p_u8 key_of(p_Record record) noexcept nogil:
    return <p_u8>&record.head

cdef inline p_u32 value_of(p_Record record) noexcept nogil:
    return <p_u32>(key_of(record) + padded_size(record.key_size))

# The value of a record in a table of counts.
cdef inline u64 count_of(p_Record record) noexcept nogil:
    return (<p_u64>value_of(record))[0]


@cython.final
cdef class Table:
    cdef Buffer index
    cdef p_u64 slots
    cdef Buffer arena
    cdef Buffer lookups
    cdef u64 seed
    cdef i64 slot_count
    cdef readonly i64 count
    cdef readonly i64 longest

    cdef int clear(self) except -1 nogil
    cdef int trim(self, i64 limit) except -1 nogil
    cpdef i64 memory(self) noexcept nogil
    cdef p_Record following(self, p_Record record) noexcept nogil
    cdef p_Record find(self, p_u8 key, i64 size) noexcept nogil
    cdef p_u32 insert(self, p_u8 key, i64 size, i64 words) except NULL nogil
    cdef int add(self, p_u8 key, i64 size, u64 amount) except -1 nogil
    cdef int read(self, p_Keys keys, p_u64 counts) except -1 nogil
    cdef int tally(self, p_Keys keys, p_u64 amounts) except -1 nogil

    cdef p_Lookup _prepare(self, p_Keys keys) except NULL nogil
    cdef p_Record _probe(self, p_u8 key, i64 size, u64 hashed) noexcept nogil
    cdef p_u32 _insert(self, p_u8 key, i64 size, u64 hashed, i64 words) except NULL nogil
    cdef void _link(self, u64 hashed, p_Record record) noexcept nogil
    cdef int _reindex(self, i64 slot_count) except -1 nogil
