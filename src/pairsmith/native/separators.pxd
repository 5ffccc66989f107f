from pairsmith.native.types cimport *

cdef enum:
    LF = 10
    CR = 13

# The bytes from `start` up to `end`.
cdef struct Stretch:
    p_u8 start
    p_u8 end

cdef p_u8 find_byte(p_u8 start, p_u8 end, u8 byte) noexcept nogil
cdef Stretch next_separator(p_u8 start, p_u8 end, p_u8 separator, i64 size) noexcept nogil
