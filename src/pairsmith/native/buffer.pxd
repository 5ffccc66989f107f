# The inline methods are compiled into each kernel that uses them. The others are in buffer.py.

cimport cython
from libc.string cimport memcpy
from pairsmith.native.types cimport *

cdef enum:
    STRIDE = 48  # bytes that `append_padded` may read and write, however few it appends

cdef void* memory_of(object array) except? NULL


@cython.final
cdef class Buffer:
    cdef p_u8 data
    cdef public i64 size
    cdef readonly i64 capacity
    cdef i64 exports

    cdef p_u8 extend(self, i64 extra) except NULL nogil
    cdef p_u8 append(self, const void* source, i64 size) except NULL nogil
    cdef p_u8 zeroed(self, i64 size) except NULL nogil
    cdef p_u8 fresh(self, i64 size) except NULL nogil
    cdef p_u8 resize(self, i64 capacity) except NULL nogil
    cdef p_u8 _grow(self, i64 extra) except NULL nogil

    cdef inline void clear(self) noexcept nogil:
        self.size = 0

    cdef inline p_u8 end(self) noexcept nogil:
        return self.data + self.size

    # Count everything before a place in the buffer as in use.
    cdef inline void set_end(self, const void* end) noexcept nogil:
        self.size = <p_u8>end - self.data

    cdef inline bint has_room(self, i64 extra) noexcept nogil:
        return self.size + extra <= self.capacity

    # Make room for more bytes, and return where they go. Pointers into the buffer become stale.
    cdef inline p_u8 reserve(self, i64 extra) except NULL nogil:
        return self._grow(extra) if unlikely(not self.has_room(extra)) else self.end()

    # Like `append`, but quicker for a few bytes. The source must lie in a Buffer, whose slack can be read.
    cdef inline int append_padded(self, const void* source, i64 size) except -1 nogil:
        self.set_end(self._copy_to(self.reserve(size), source, size) + size)

    cdef inline p_u8 _copy_to(self, p_u8 place, const void* source, i64 size) noexcept nogil:
        return <p_u8>(memcpy(place, source, STRIDE) if size <= STRIDE else memcpy(place, source, size))

    # The buffer as an array of one type. Counts are in items, not in bytes.

    cdef inline p_u32 as_u32(self) noexcept nogil:
        return <p_u32>self.data

    cdef inline i64 count_u32(self) noexcept nogil:
        return <u64>self.size // sizeof(u32)

    cdef inline void set_count_u32(self, i64 count) noexcept nogil:
        self.size = count * sizeof(u32)

    cdef inline p_u32 reserve_u32(self, i64 count) except NULL nogil:
        return <p_u32>self.reserve(count * sizeof(u32))

    cdef inline p_u32 extend_u32(self, i64 count) except NULL nogil:
        return <p_u32>self.extend(count * sizeof(u32))

    cdef inline p_u32 zeroed_u32(self, i64 count) except NULL nogil:
        return <p_u32>self.zeroed(count * sizeof(u32))

    cdef inline int push_u32(self, u32 value) except -1 nogil:
        self.reserve_u32(1)[0], self.size = value, self.size + sizeof(u32)

    cdef inline p_i64 as_i64(self) noexcept nogil:
        return <p_i64>self.data

    cdef inline i64 count_i64(self) noexcept nogil:
        return <u64>self.size // sizeof(i64)

    cdef inline void set_count_i64(self, i64 count) noexcept nogil:
        self.size = count * sizeof(i64)

    cdef inline p_i64 reserve_i64(self, i64 count) except NULL nogil:
        return <p_i64>self.reserve(count * sizeof(i64))

    cdef inline p_i64 extend_i64(self, i64 count) except NULL nogil:
        return <p_i64>self.extend(count * sizeof(i64))

    cdef inline p_i64 zeroed_i64(self, i64 count) except NULL nogil:
        return <p_i64>self.zeroed(count * sizeof(i64))

    cdef inline int push_i64(self, i64 value) except -1 nogil:
        self.reserve_i64(1)[0], self.size = value, self.size + sizeof(i64)

    cdef inline p_u64 as_u64(self) noexcept nogil:
        return <p_u64>self.data

    cdef inline i64 count_u64(self) noexcept nogil:
        return <u64>self.size // sizeof(u64)

    cdef inline void set_count_u64(self, i64 count) noexcept nogil:
        self.size = count * sizeof(u64)

    cdef inline p_u64 reserve_u64(self, i64 count) except NULL nogil:
        return <p_u64>self.reserve(count * sizeof(u64))

    cdef inline p_u64 extend_u64(self, i64 count) except NULL nogil:
        return <p_u64>self.extend(count * sizeof(u64))

    cdef inline p_u64 zeroed_u64(self, i64 count) except NULL nogil:
        return <p_u64>self.zeroed(count * sizeof(u64))

    cdef inline int push_u64(self, u64 value) except -1 nogil:
        self.reserve_u64(1)[0], self.size = value, self.size + sizeof(u64)
