"""Reading, writing and checking UTF-8 without the GIL, which Python's codecs would hold."""

import cython
from cython import address, cast
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.native.types import i64, p_TextView, p_u8, p_u16, p_u32, u32, u64
from cython.cimports.pairsmith.native.utf8 import (
    FIRST_NON_ASCII,
    is_continuation,
    is_surrogate,
    point_beyond_ascii,
    size_beyond_ascii,
)

_HIGH_BITS = cython.declare(u64, 0x8080_8080_8080_8080)


def read_character(text: p_u8, available: i64, point: p_u32) -> i64:
    """Put the first character's code point in `point`, and return its size. A stray byte counts as a character."""
    if text[0] < FIRST_NON_ASCII:
        point[0] = text[0]
        return 1
    size: i64 = size_beyond_ascii(text, available)
    point[0] = point_beyond_ascii(text, size)
    return size


def previous_character(text: p_u8, start: i64, position: i64) -> i64:
    """Where the character that ends at `position` begins. It begins no earlier than `start`."""
    point = cython.declare(u32)
    lead: i64 = position - 1
    while lead > start and position - lead < 4 and is_continuation(text[lead]):
        lead -= 1
    is_whole: cython.bint = read_character(text + lead, position - lead, address(point)) == position - lead
    return lead if is_whole else position - 1


def write_character(target: p_u8, point: u32) -> i64:
    """Write a code point as UTF-8, and return its size."""
    if point < FIRST_NON_ASCII:
        target[0] = point
        return 1
    if point < 0x800:
        target[0] = 0xC0 | point >> 6
        target[1] = _continuation(point)
        return 2
    if point < 0x10000:
        target[0] = 0xE0 | point >> 12
        target[1] = _continuation(point >> 6)
        target[2] = _continuation(point)
        return 3
    target[0] = 0xF0 | point >> 18
    target[1] = _continuation(point >> 12)
    target[2] = _continuation(point >> 6)
    target[3] = _continuation(point)
    return 4


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _continuation(bits: u32) -> u32:
    """The byte that carries the lowest six bits."""
    return 0x80 | bits & 0x3F


# The spelling of each code point below 0x10000 is one word: up to three bytes of UTF-8, and a fourth that has their
# number in its low bits, and its top bit set for a surrogate.
_SPELLINGS = cython.declare(u32[0x10000])


@cython.cfunc
def _fill_spellings() -> cython.void:
    point: u32
    for point in range(0x10000):
        spelling: p_u8 = cast(p_u8, address(_SPELLINGS[point]))
        spelling[3] = write_character(spelling, point)
        if is_surrogate(point):
            spelling[3] |= 0x80


_fill_spellings()


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _spelled_size(spelling: u32) -> u32:
    return spelling >> 24 & 3


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _spells_surrogate(spelling: u32) -> cython.bint:
    return spelling >> 31


def transcode(view: p_TextView, target: p_u8) -> i64:
    """Write a str's code points as UTF-8 and return the size, or -1 if one is a surrogate."""
    start: p_u8 = target
    length: i64 = view.length
    data: p_u8 = view.data
    width: i64 = view.width
    all_spellings: u32 = 0  # their bits together, so that one test at the end finds a surrogate
    at: i64 = 0
    while at < length:
        stop: i64 = min(at + 16, length)
        if stop - at == 16 and _copy_16_if_ascii(data + at * width, width, target):
            at, target = stop, target + 16
        while at < stop:
            point: u32 = _point_at(data, width, at)
            if point < 0x10000:
                spelling: u32 = _SPELLINGS[point]
                memcpy(target, address(spelling), 4)
                target += _spelled_size(spelling)
                all_spellings |= spelling
            else:
                target += write_character(target, point)
            at += 1
    return -1 if _spells_surrogate(all_spellings) else target - start


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _point_at(data: p_u8, width: i64, index: i64) -> u32:
    if width == 2:
        return cast(p_u16, data)[index]
    if width == 1:
        return data[index]
    return cast(p_u32, data)[index]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _copy_16_if_ascii(data: p_u8, width: i64, target: p_u8) -> cython.bint:
    """Write 16 code points as a byte each, and say whether all were ASCII. If not, `target` holds rubbish.

    Each width works on local arrays of a fixed size, which the compiler turns into vector instructions.
    """
    if width == 1:
        return _copy_16_of_width_1(data, target)
    if width == 4:
        return _copy_16_of_width_4(data, target)
    return _copy_16_of_width_2(data, target)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _copy_16_of_width_1(data: p_u8, target: p_u8) -> cython.bint:
    words = cython.declare(u64[2])
    memcpy(words, data, 16)
    memcpy(target, words, 16)
    return not (words[0] | words[1]) & _HIGH_BITS


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _copy_16_of_width_2(data: p_u8, target: p_u8) -> cython.bint:
    words = cython.declare(u64[4])
    memcpy(words, data, 32)
    if (words[0] | words[1] | words[2] | words[3]) & cast(u64, 0xFF80_FF80_FF80_FF80):
        return False
    points = cython.declare(cython.ushort[16])
    memcpy(points, data, 32)
    at: i64
    for at in range(16):
        target[at] = cast(cython.uchar, points[at])
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _copy_16_of_width_4(data: p_u8, target: p_u8) -> cython.bint:
    points = cython.declare(u32[16])
    narrow = cython.declare(cython.uchar[16])
    memcpy(points, data, 64)
    all_points: u32 = 0
    at: i64
    for at in range(16):
        all_points |= points[at]
        narrow[at] = cast(cython.uchar, points[at])
    memcpy(target, narrow, 16)
    return all_points < FIRST_NON_ASCII


# Checking is a state machine. A byte's row has six bits for each state, which hold the state after that byte. A state
# is named by where its bits lie in a row, so one shift takes a step.
_BROKEN, _BETWEEN, _ONE_MORE, _TWO_MORE, _THREE_MORE, _AFTER_E0, _AFTER_ED, _AFTER_F0, _AFTER_F4 = range(0, 54, 6)
# From a state, the bytes from one to another lead to a state. All other bytes lead to _BROKEN, which is 0.
_MOVES = [
    (_BETWEEN, 0x00, 0x7F, _BETWEEN),
    (_BETWEEN, 0xC2, 0xDF, _ONE_MORE),
    (_BETWEEN, 0xE0, 0xE0, _AFTER_E0),
    (_BETWEEN, 0xE1, 0xEC, _TWO_MORE),
    (_BETWEEN, 0xED, 0xED, _AFTER_ED),
    (_BETWEEN, 0xEE, 0xEF, _TWO_MORE),
    (_BETWEEN, 0xF0, 0xF0, _AFTER_F0),
    (_BETWEEN, 0xF1, 0xF3, _THREE_MORE),
    (_BETWEEN, 0xF4, 0xF4, _AFTER_F4),
    (_ONE_MORE, 0x80, 0xBF, _BETWEEN),
    (_TWO_MORE, 0x80, 0xBF, _ONE_MORE),
    (_THREE_MORE, 0x80, 0xBF, _TWO_MORE),
    (_AFTER_E0, 0xA0, 0xBF, _ONE_MORE),  # not what two bytes can spell
    (_AFTER_ED, 0x80, 0x9F, _ONE_MORE),  # no surrogates
    (_AFTER_F0, 0x90, 0xBF, _TWO_MORE),  # not what three bytes can spell
    (_AFTER_F4, 0x80, 0x8F, _TWO_MORE),  # nothing past U+10FFFF
]
_ROWS = cython.declare(u64[256])
_WHOLE = cython.declare(u64, _BETWEEN)


@cython.cfunc
def _fill_rows() -> cython.void:
    byte: i64
    for state, low, high, following in _MOVES:
        for byte in range(low, high + 1):
            _ROWS[byte] |= following << state


_fill_rows()


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _state_in(shifted_row: u64) -> u64:
    return shifted_row & 0x3F


def is_valid(text: p_u8, size: i64) -> cython.bint:
    whole: u64 = _WHOLE
    row: u64 = whole
    words = cython.declare(u64[4])
    at: i64 = 0
    step: i64
    while at + 32 <= size:
        memcpy(words, text + at, 32)
        is_ascii: cython.bint = not (words[0] | words[1] | words[2] | words[3]) & _HIGH_BITS
        if not is_ascii or _state_in(row) != whole:
            for step in range(32):
                row = _ROWS[text[at + step]] >> _state_in(row)
        at += 32
    for step in range(at, size):
        row = _ROWS[text[step]] >> _state_in(row)
    return _state_in(row) == whole
