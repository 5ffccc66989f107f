# Walking a precompiled charsmap. spec/charsmap.py describes its layout, and checks that no walk leaves it.

from pairsmith.native.types cimport *

cdef inline bint has_label(u32 unit, u8 byte) noexcept nogil:
    return unit & 0x800000FFU == byte

cdef inline bint ends_key(u32 unit) noexcept nogil:
    return unit & 0x100 != 0

cdef inline u32 offset_of(u32 unit) noexcept nogil:
    return (unit >> 10) << (8 if unit & 0x200 else 0)

cdef inline u32 replacement_start(u32 unit) noexcept nogil:
    return unit & 0x7FFFFFFF
