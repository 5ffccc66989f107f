from pairsmith.native.types cimport *

cdef enum:
    FIRST_NON_ASCII = 0x80
    STRAY_BYTES = 0xDC00  # a byte that is part of no character is read as this code point plus its value

cdef i64 read_character(p_u8 text, i64 available, p_u32 point) noexcept nogil
cdef i64 previous_character(p_u8 text, i64 start, i64 position) noexcept nogil
cdef i64 write_character(p_u8 target, u32 point) noexcept nogil
cdef i64 transcode(p_TextView view, p_u8 target) noexcept nogil
cdef bint is_valid(p_u8 text, i64 size) noexcept nogil

cdef inline bint is_continuation(u8 byte) noexcept nogil:
    return byte & 0xC0 == 0x80

cdef inline bint is_surrogate(u32 point) noexcept nogil:
    return 0xD800 <= point < 0xE000

# The six bits that a continuation byte carries. Any other byte gives 64 or more.
cdef inline u32 payload(u8 byte) noexcept nogil:
    return byte ^ 0x80

# The parts of `read_character`, for a loop that cannot afford a call for each character.

cdef inline u32 point_of_two(p_u8 text) noexcept nogil:
    return (text[0] & 0x1F) << 6 | payload(text[1])

cdef inline u32 point_of_three(p_u8 text) noexcept nogil:
    return (text[0] & 0x0F) << 12 | payload(text[1]) << 6 | payload(text[2])

cdef inline bint starts_with_two(p_u8 text, i64 available) noexcept nogil:
    return 0xC2 <= text[0] < 0xE0 and payload(text[1]) < 64 and available >= 2

cdef inline bint starts_with_three(p_u8 text, i64 available) noexcept nogil:
    return 0xE0 <= text[0] < 0xF0 and _carry_payloads(text + 1) and available >= 3 and _takes_three(point_of_three(text))

cdef inline bint _carry_payloads(p_u8 two_bytes) noexcept nogil:
    return (payload(two_bytes[0]) | payload(two_bytes[1])) < 64

cdef inline bint _takes_three(u32 point) noexcept nogil:
    return point >= 0x800 and not is_surrogate(point)
