from pairsmith.native.types cimport *

cdef i64 write_character(p_u8 target, u32 point) noexcept nogil
cdef i64 transcode(p_TextView view, p_u8 target) noexcept nogil
cdef bint is_valid(p_u8 text, i64 size) noexcept nogil
