from pairsmith.native.types cimport *

cdef enum:
    FIRST_NON_ASCII = 0x80
    STRAY_BYTES = 0xDC00  # a byte that is part of no character is read as this code point plus its value
    STRETCH = 128  # bytes that are checked at once
    CONTEXT = 3  # bytes before those, which decide what they may be
    WITH_CONTEXT = CONTEXT + STRETCH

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
cdef inline u32 _payload(u32 byte) noexcept nogil:
    return byte ^ 0x80

# The parts of `read_character` for a byte that is not ASCII, for loops that cannot afford a call.

cdef inline i64 size_beyond_ascii(p_u8 text, i64 left) noexcept nogil:
    return 2 if starts_with_two(text, left) else 3 if starts_with_three(text, left) else _four_or_one(text, left)

cdef inline u32 point_beyond_ascii(p_u8 text, i64 size) noexcept nogil:
    return point_of_two(text) if size == 2 else point_of_three(text) if size == 3 else _rare_point(text, size)

# Whether a text starts with a whole character of so many bytes, which has no shorter spelling.

cdef inline bint starts_with_two(p_u8 text, i64 left) noexcept nogil:
    return 0xC2 <= text[0] < 0xE0 and _payload(text[1]) < 64 and left >= 2

cdef inline bint starts_with_three(p_u8 text, i64 left) noexcept nogil:
    return 0xE0 <= text[0] < 0xF0 and _two_continue(text + 1) and left >= 3 and _takes_three(point_of_three(text))

cdef inline bint starts_with_four(p_u8 text, i64 left) noexcept nogil:
    return text[0] >= 0xF0 and _three_continue(text + 1) and left >= 4 and 0x10000 <= point_of_four(text) <= 0x10FFFF

cdef inline u32 point_of_two(p_u8 text) noexcept nogil:
    return (text[0] & 0x1F) << 6 | _payload(text[1])

cdef inline u32 point_of_three(p_u8 text) noexcept nogil:
    return (text[0] & 0x0F) << 12 | _payload(text[1]) << 6 | _payload(text[2])

cdef inline u32 point_of_four(p_u8 text) noexcept nogil:
    return (text[0] & 0x0F) << 18 | _payload(text[1]) << 12 | _payload(text[2]) << 6 | _payload(text[3])

cdef inline i64 _four_or_one(p_u8 text, i64 left) noexcept nogil:
    return 4 if starts_with_four(text, left) else 1

cdef inline u32 _rare_point(p_u8 text, i64 size) noexcept nogil:
    return point_of_four(text) if size == 4 else STRAY_BYTES + text[0]

cdef inline bint _two_continue(p_u8 text) noexcept nogil:
    return (_payload(text[0]) | _payload(text[1])) < 64

cdef inline bint _three_continue(p_u8 text) noexcept nogil:
    return _two_continue(text) and is_continuation(text[2])

cdef inline bint _takes_three(u32 point) noexcept nogil:
    return point >= 0x800 and not is_surrogate(point)
