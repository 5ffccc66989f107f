"""Bytes to a str.

Python's decoder guesses that a text is ASCII, and allocates again when it must widen and when it shrinks to fit. Here
the characters go into a buffer at 16 bits each, and the str is made once. Python still takes the rare texts: those
with characters beyond 16 bits, such as emoji, and those that are not UTF-8.
"""

from typing import Any

import cython
from cython import cast
from cython.cimports.cpython.unicode import PyUnicode_DATA, PyUnicode_DecodeUTF8, PyUnicode_FromKindAndData
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.decoding.text import PyUnicode_New
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u8, p_u16, trailing_zeros, u8, u16, u64
from cython.cimports.pairsmith.native.utf8 import (
    FIRST_NON_ASCII,
    point_of_three,
    point_of_two,
    starts_with_three,
    starts_with_two,
)

_HIGH_BITS = cython.declare(u64, 0x8080_8080_8080_8080)
_LONGEST_WIDENED = cython.declare(i64, 1 << 20)  # so that the buffer stays small


def is_ascii(data: p_u8, size: i64) -> cython.bint:
    bits: u8 = 0
    at: i64
    for at in range(size):
        bits |= data[at]
    return bits < FIRST_NON_ASCII


def text_of_ascii(data: p_u8, size: i64) -> Any:
    text = PyUnicode_New(size, FIRST_NON_ASCII - 1)
    memcpy(PyUnicode_DATA(text), data, size)
    return text


def text_of_utf8(data: p_u8, size: i64, points: Buffer, errors: bytes) -> Any:
    """The data must lie in a Buffer. `errors` names the handler of bytes that are not UTF-8."""
    if size <= _LONGEST_WIDENED:
        count: i64 = _widen(data, data + size, cast(p_u16, points.reserve(size * cython.sizeof(u16))))
        if count >= 0:
            return PyUnicode_FromKindAndData(cython.sizeof(u16), points.data, count)
    return PyUnicode_DecodeUTF8(cast(cython.p_char, data), size, errors)


@cython.cfunc
@cython.exceptval(check=False)
def _widen(text: p_u8, end: p_u8, points: p_u16) -> i64:
    """Write each character as 16 bits, and return how many there are; or -1 if that cannot be done."""
    target: p_u16 = points
    while text < end:
        if text[0] < FIRST_NON_ASCII:
            count: i64 = min(_widen_ascii(text, target), end - text)
            text += count
            target += count
        elif starts_with_two(text, end - text):
            target[0] = point_of_two(text)
            text += 2
            target += 1
        elif starts_with_three(text, end - text):
            target[0] = point_of_three(text)
            text += 3
            target += 1
        else:
            return -1
    return target - points


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _widen_ascii(text: p_u8, target: p_u16) -> i64:
    """Write 16 bytes as a character each, and return how many of them, from the first on, are ASCII."""
    narrow = cython.declare(u8[16])  # local arrays of a fixed size are moved with vector instructions
    words = cython.declare(u64[2])
    memcpy(narrow, text, 16)
    memcpy(words, text, 16)
    at: i64
    for at in range(16):
        target[at] = narrow[at]
    if words[0] & _HIGH_BITS:
        return trailing_zeros(words[0] & _HIGH_BITS) // 8
    if words[1] & _HIGH_BITS:
        return 8 + trailing_zeros(words[1] & _HIGH_BITS) // 8
    return 16
