cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.probes cimport *
from pairsmith.native.types cimport *

cdef enum:
    # A slot's state is the top three bits of its tail. Up to IN_SLOT, it is the number of the value's words.
    IN_SLOT = 4
    IN_ARENA = 5
    LONGEST_KEPT = 256  # bytes of a key
    FARTHEST = 4  # slots that are tried for a key, from its home on

# The words of a slot whose value is IN_ARENA.
cdef enum:
    ARENA_OFFSET
    ARENA_COUNT

# A slot's state if its tail is that of the probe. Rotating brings the state down, and any other difference above it.
cdef inline u64 state_for(u64 tail, p_KeyProbe probe) noexcept nogil:
    return (tail ^ probe.tail) << (64 - KEY_BITS) | (tail ^ probe.tail) >> KEY_BITS

cdef inline u64 with_state(u64 tail, u64 state) noexcept nogil:
    return tail | state << KEY_BITS

cdef inline u64 without_state(u64 tail) noexcept nogil:
    return tail & ((<u64>1 << KEY_BITS) - 1)

# Keys of two kinds can have the same bytes and different values. A short key's kind is 0 or 1.
cdef inline u64 kind_tag(u64 kind) noexcept nogil:
    return kind << (KEY_BITS - 1)

cdef inline u64 hashed_tail(u64 size, u64 kind) noexcept nogil:
    return (kind + 1) << 32 | size

cdef inline bint is_hashed(u64 tail) noexcept nogil:
    return (tail >> SIZE_SHIFT) & LONGEST_IN_SLOT == 0

# Other threads may be writing beside it, so it must be read in no larger steps than IN_SLOT words.
cdef struct Value:
    p_u32 words  # NULL if there is none
    i64 count

cdef struct Entry:
    KeyProbe probe
    i64 start  # of the key, among the keys that come with the entries
    i64 size
    Value value
ctypedef Entry* p_Entry


@cython.final
cdef class Arena:
    cdef Buffer memory
    cdef p_u32 words
    cdef u64 capacity
    cdef u64 _apart[16]  # so that no cache line has both the fields that all read and the one that all write
    cdef u64 used


@cython.final
cdef class Generation:
    cdef Buffer memory
    cdef Homes homes
    cdef u64 slot_count
    cdef Arena arena
    cdef u64 seed
    cdef u64 _apart[16]
    cdef u64 offered
    cdef u64 handed_over

    cdef void probe_hashed(self, p_u8 key, i64 size, u64 kind, p_KeyProbe probe) noexcept nogil
    cdef Value find(self, p_KeyProbe probe) noexcept nogil
    cdef void keep(self, p_Entry entries, i64 count, p_u8 keys) noexcept nogil
    cdef void take_over(self, Generation older) noexcept nogil

    cdef p_CacheSlot _claim(self, p_KeyProbe probe) noexcept nogil
    cdef u64 _copy_slice(self, Generation older, u64 start, u64 end) noexcept nogil


@cython.final
cdef class SharedCache:
    cdef Generation current
    cdef u64 most_slots
    cdef u64 arena_bytes
    cdef tuple seeds

    cdef int replace(self, Generation full) except -1


@cython.final
cdef class CacheHandle:
    cdef SharedCache cache
    cdef Generation generation

    cdef int keep_up(self) except -1 nogil
    cdef int _move_on(self) except -1

    cdef inline void open(self) noexcept:
        self.generation = self.cache.current

    cdef inline void close(self) noexcept:
        self.generation = None
