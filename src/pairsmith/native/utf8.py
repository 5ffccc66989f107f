"""Reading, writing and checking UTF-8 without the GIL, which Python's codecs would hold."""

import cython
from cython import address, cast
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.native.types import i64, p_TextView, p_u8, p_u16, p_u32, u32, u64
from cython.cimports.pairsmith.native.utf8 import (
    FIRST_NON_ASCII,
    STRAY_BYTES,
    is_continuation,
    payload,
    point_of_three,
    point_of_two,
    starts_with_three,
    starts_with_two,
)

_HIGH_BITS = cython.declare(u64, 0x8080_8080_8080_8080)


def read_character(text: p_u8, available: i64, point: p_u32) -> i64:
    """Put the first character's code point in `point`, and return its size. A stray byte counts as a character."""
    lead: u32 = text[0]
    if lead < FIRST_NON_ASCII:
        point[0] = lead
        return 1
    if starts_with_two(text, available):
        point[0] = point_of_two(text)
        return 2
    if starts_with_three(text, available):
        point[0] = point_of_three(text)
        return 3
    if lead >= 0xF0 and available >= 4 and (payload(text[1]) | payload(text[2]) | payload(text[3])) < 64:
        point[0] = (lead & 0x0F) << 18 | payload(text[1]) << 12 | payload(text[2]) << 6 | payload(text[3])
        if 0x10000 <= point[0] <= 0x10FFFF:
            return 4
    point[0] = STRAY_BYTES + lead
    return 1


def previous_character(text: p_u8, start: i64, position: i64) -> i64:
    """Where the character that ends at `position` begins. It begins no earlier than `start`."""
    point = cython.declare(u32)
    lead: i64 = position - 1
    while lead > start and position - lead < 4 and is_continuation(text[lead]):
        lead -= 1
    is_whole: cython.bint = read_character(text + lead, position - lead, address(point)) == position - lead
    return lead if is_whole else position - 1


def write_character(target: p_u8, point: u32) -> i64:
    if point < 0x80:
        target[0] = point
        return 1
    if point < 0x800:
        target[0], target[1] = 0xC0 | point >> 6, 0x80 | point & 63
        return 2
    if point < 0x10000:
        target[0], target[1], target[2] = 0xE0 | point >> 12, 0x80 | point >> 6 & 63, 0x80 | point & 63
        return 3
    target[0], target[1] = 0xF0 | point >> 18, 0x80 | point >> 12 & 63
    target[2], target[3] = 0x80 | point >> 6 & 63, 0x80 | point & 63
    return 4


# For each code point below 0x10000: its UTF-8 bytes, and their number in the top byte. A surrogate has 0x80 there.
_SPELLINGS = cython.declare(u32[0x10000])


@cython.cfunc
def _fill_spellings() -> cython.void:
    point: u32
    for point in range(0x10000):
        size: u32 = write_character(cast(p_u8, address(_SPELLINGS[point])), point)
        _SPELLINGS[point] |= (size | (0x80 if 0xD800 <= point < 0xE000 else 0)) << 24


_fill_spellings()


def transcode(view: p_TextView, target: p_u8) -> i64:
    """Write a str's code points as UTF-8 and return the size, or -1 if one is a surrogate."""
    start: p_u8 = target
    length: i64 = view.length
    data: p_u8 = view.data
    width: i64 = view.width
    seen: u32 = 0
    at: i64 = 0
    while at < length:
        stop: i64 = min(at + 16, length)
        if stop - at == 16 and _narrow_ascii(data + at * width, width, target):
            at, target = stop, target + 16
        while at < stop:
            point: u32 = cast(p_u16, data)[at] if width == 2 else data[at] if width == 1 else cast(p_u32, data)[at]
            if point < 0x10000:
                spelling: u32 = _SPELLINGS[point]
                memcpy(target, address(spelling), 4)
                target += spelling >> 24 & 3
                seen |= spelling
            else:
                target += write_character(target, point)
            at += 1
    return -1 if seen >> 31 else target - start


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _narrow_ascii(data: p_u8, width: i64, target: p_u8) -> cython.bint:
    """Copy 16 code points if all are ASCII."""
    words = cython.declare(u64[4])
    points = cython.declare(cython.ushort[16])
    at: i64
    if width == 1:
        memcpy(words, data, 16)
        memcpy(target, words, 16)
        return not (words[0] | words[1]) & _HIGH_BITS
    if width == 4:
        wide = cython.declare(u32[16])
        narrow = cython.declare(cython.uchar[16])
        memcpy(wide, data, 64)
        seen: u32 = 0
        for at in range(16):
            seen |= wide[at]
            narrow[at] = cast(cython.uchar, wide[at])
        memcpy(target, narrow, 16)
        return seen < 0x80
    memcpy(words, data, 32)
    if (words[0] | words[1] | words[2] | words[3]) & cast(u64, 0xFF80_FF80_FF80_FF80):
        return False
    memcpy(points, data, 32)
    for at in range(16):
        target[at] = cast(cython.uchar, points[at])
    return True


def _validator_row(byte: int) -> int:
    """For one byte, the next state of each state, six bits each; a state is its own shift.

    States: 0 broken, 1 between characters, 2 to 4 that many bytes less one to go, 5 to 8 after E0, ED, F0 and F4.
    """
    leads = [(0, 0x7F, 1), (0xC2, 0xDF, 2), (0xE0, 0xE0, 5), (0xED, 0xED, 6), (0xE1, 0xEF, 3)]
    leads += [(0xF0, 0xF0, 7), (0xF4, 0xF4, 8), (0xF1, 0xF3, 4)]
    moves = [[], leads, [(0x80, 0xBF, 1)], [(0x80, 0xBF, 2)], [(0x80, 0xBF, 3)]]
    moves += [[(0xA0, 0xBF, 2)], [(0x80, 0x9F, 2)], [(0x90, 0xBF, 3)], [(0x80, 0x8F, 3)]]
    targets = [[to for low, high, to in ranges if low <= byte <= high] for ranges in moves]
    return sum([6 * to[0] << 6 * state for state, to in enumerate(targets) if to])


_VALIDATOR = cython.declare(u64[256], [_validator_row(byte) for byte in range(256)])


def is_valid(text: p_u8, size: i64) -> cython.bint:
    state: u64 = 6
    words = cython.declare(u64[4])
    at: i64 = 0
    step: i64
    while at + 32 <= size:
        memcpy(words, text + at, 32)
        if (words[0] | words[1] | words[2] | words[3]) & _HIGH_BITS or state & 63 != 6:
            for step in range(32):
                state = _VALIDATOR[text[at + step]] >> (state & 63)
        at += 32
    for step in range(at, size):
        state = _VALIDATOR[text[step]] >> (state & 63)
    return state & 63 == 6
