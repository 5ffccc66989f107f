cimport cython
from cpython.pythread cimport PyThread_type_lock
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.table cimport Table
from pairsmith.native.types cimport *

cdef enum:
    FEWEST_PARTS = 4
    MOST_PARTS = 128
    OUTBOX_SIZE = 4096  # keys; each lock that is taken then serves dozens

# A table takes the high half of a hash, so the part is told by the low half.
cdef inline i64 part_of(u64 hashed, u64 part_count) noexcept nogil:
    return <u32>hashed * part_count >> 32


@cython.final
cdef class CountTable:
    cdef readonly list parts
    cdef readonly object threads
    cdef i64 part_count
    cdef u64 seed
    cdef u64 bytes_used  # atomic

    # For code without the GIL. A lock guards its part's entry in both.
    cdef void* tables[MOST_PARTS]
    cdef PyThread_type_lock locks[MOST_PARTS]

    cdef Table _exchange(self, i64 part, Table table)
    cdef void _lock(self, i64 part) noexcept


@cython.final
cdef class Outbox:
    cdef CountTable table
    cdef Buffer pushed
    cdef Buffer by_part  # the same lookups, while they are sent
    cdef i64 starts[MOST_PARTS]  # of those for each part that have yet to be delivered
    cdef i64 ends[MOST_PARTS]

    cdef int push(self, p_u8 key, i64 size, u64 count) except -1 nogil
    cdef int send(self) except -1 nogil
    cdef int _sort_by_part(self) except -1 nogil
    cdef int _deliver(self, i64 part, int waiting) except -1 nogil
    cdef int _add_to(self, i64 part, Table table) except -1 nogil
