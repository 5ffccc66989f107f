"""Reading, writing and checking UTF-8 without the GIL, which Python's codecs would hold."""

import cython
from cython import address, cast
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.pairsmith.native.types import i64, p_TextView, p_u8, p_u16, p_u32, u8, u32, u64
from cython.cimports.pairsmith.native.utf8 import (
    CONTEXT,
    FIRST_NON_ASCII,
    STRETCH,
    WITH_CONTEXT,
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


def is_valid(text: p_u8, size: i64) -> cython.bint:
    """Each byte is judged by the three before it, so that the compiler can turn the loop into vector instructions."""
    edge = cython.declare(u8[WITH_CONTEXT])
    at: i64 = 0
    while at <= size:
        if at > 0 and at + STRETCH <= size:
            if _has_fault(text + at):
                return False
        else:  # ASCII stands in for what lies before the start and after the end
            start: i64 = max(at - CONTEXT, 0)
            memset(edge, 0, WITH_CONTEXT)
            memcpy(edge + CONTEXT + start - at, text + start, min(at + STRETCH, size) - start)
            if _has_fault(edge + CONTEXT):
                return False
        at += STRETCH
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _has_fault(stretch: p_u8) -> cython.bint:
    word = cython.declare(u64)
    all_bits: u64 = stretch[-1] | stretch[-2] | stretch[-3]
    at: i64
    for at in range(0, STRETCH, 8):
        memcpy(address(word), stretch + at, 8)
        all_bits |= word
    if not all_bits & _HIGH_BITS:
        return False
    faults: u8 = 0
    for at in range(STRETCH):
        faults |= _is_fault(stretch[at], stretch[at - 1], stretch[at - 2], stretch[at - 3])
    return faults


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_fault(byte: u8, last: u8, second_last: u8, third_last: u8) -> u8:
    """Masks take fewer vector instructions here than comparisons would."""
    must_continue: u8 = (last & 0xC0 == 0xC0) | (second_last & 0xE0 == 0xE0) | (third_last & 0xF0 == 0xF0)
    is_misplaced: u8 = must_continue ^ is_continuation(byte)
    never_occurs: u8 = (byte & 0xFE == 0xC0) | (byte > 0xF4)
    # Four first bytes allow only some second bytes.
    bad_start_of_three: u8 = 0xED if byte & 0x20 else 0xE0  # a surrogate; or what two bytes can spell
    bad_start_of_four: u8 = 0xF4 if byte & 0x30 else 0xF0  # past U+10FFFF; or what three bytes can spell
    return is_misplaced | never_occurs | (last == bad_start_of_three) | (last == bad_start_of_four)
