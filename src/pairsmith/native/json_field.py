r"""One string field of each record of JSON Lines, read without the GIL.

    data     {"id": 7, "text": "One\ntwo"}    A first pass marks each quotation mark, backslash and control byte.
    marks    .1..1.....1....1..1...1....1.    Inside a string, all up to the next mark is copied at once.
    out      One⏎two                          Every string is written here, and only the field's value stays.

This takes only what is plainly right: on each line one object of strict JSON in valid UTF-8, which has the field once.
It refuses all else, and corpus/json_records.py then reads the same data again, to repair it or to say what is wrong.
"""

from typing import Any

import cython
from cython import address, cast
from cython.cimports.libc.string import memcmp, memcpy, strlen
from cython.cimports.pairsmith.native.buffer import Buffer, memory_of
from cython.cimports.pairsmith.native.json_field import DEEPEST, ELSEWHERE, END, GROUP, REACH
from cython.cimports.pairsmith.native.texts import Texts
from cython.cimports.pairsmith.native.types import i64, p_TextView, p_u8, trailing_zeros, u8, u32, u64
from cython.cimports.pairsmith.native.utf8 import is_surrogate, is_valid, write_character

from pairsmith.native.lending import lend

_GATHER = cython.declare(u64, 0x0102_0408_1020_4080)
"""Times a word of eight bytes that are 0 or 1, this has those as the bits of its top byte."""
_UNESCAPED = cython.declare(u8[256])
"""By the byte after a backslash; 0 for `u`, and for what JSON does not allow."""
_HEX_DIGITS = cython.declare(u32[256])
_INVALID = cython.declare(u32, 0xFFFF_FFFF)
_ESCAPE_SIZE = cython.declare(i64, len(r"\u0000"))
_HIGH_SURROGATES = cython.declare(u32, 0xD800)
_LOW_SURROGATES = cython.declare(u32, 0xDC00)
_SURROGATES_OF_A_KIND = cython.declare(u32, 0x400)


@cython.cfunc
def _fill_tables() -> cython.void:
    for letter, meaning in zip(b'"\\/bfnrt', b'"\\/\b\f\n\r\t', strict=True):
        _UNESCAPED[letter] = meaning
    for byte in range(256):
        _HEX_DIGITS[byte] = int(chr(byte), 16) if chr(byte) in "0123456789abcdefABCDEF" else _INVALID


_fill_tables()


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _mark(data: p_u8, size: i64, marks: p_u8) -> cython.void:
    """A bit for each byte, in whole groups. The compiler turns the first inner loop into vector instructions."""
    flags = cython.declare(u8[GROUP])
    eight_flags = cython.declare(u64)
    end: p_u8 = data + size
    at: i64
    while data < end:
        for at in range(GROUP):
            flags[at] = (data[at] == ord('"')) | (data[at] == ord("\\")) | (data[at] < ord(" "))
        for at in range(GROUP // 8):
            memcpy(address(eight_flags), flags + 8 * at, 8)
            marks[at] = eight_flags * _GATHER >> 56
        data += GROUP
        marks += GROUP // 8


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _unmarked_from(marks: p_u8, at: u64) -> i64:
    """How many bytes lie before the next mark, or REACH if that is fewer."""
    word = cython.declare(u64)
    memcpy(address(word), marks + at // 8, 8)
    return trailing_zeros(word >> at % 8 | cast(u64, 1) << REACH)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _code_unit(escape: p_u8, left: i64) -> u32:
    r"""The number in an escape such as \u00e9. Anything else gives more than 16 bits."""
    if left < _ESCAPE_SIZE or escape[0] != ord("\\") or escape[1] != ord("u"):
        return _INVALID
    high: u32 = _HEX_DIGITS[escape[2]] << 12 | _HEX_DIGITS[escape[3]] << 8
    return high | _HEX_DIGITS[escape[4]] << 4 | _HEX_DIGITS[escape[5]]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _from_surrogates(high: u32, low: u32) -> u32:
    """The code point that two code units stand for, or _INVALID."""
    upper_bits: u32 = high - _HIGH_SURROGATES
    lower_bits: u32 = low - _LOW_SURROGATES
    if upper_bits >= _SURROGATES_OF_A_KIND or lower_bits >= _SURROGATES_OF_A_KIND:
        return _INVALID
    return 0x10000 + upper_bits * _SURROGATES_OF_A_KIND + lower_bits


def read_field(data: Any, field: str) -> Texts | None:
    """The value of a field such as `text` or `meta.text` in each record, or None if anything is unusual."""
    keys = field.encode(errors="surrogatepass").split(b".")
    if not all(keys):
        return None
    if not isinstance(getattr(data, "obj", None), Buffer):  # whole groups are read, which takes a Buffer's slack
        data = memoryview(Buffer(data))
    return FieldReader(Texts(keys)).read(data)


class FieldReader:
    """Each method that is named for a part of JSON passes over one from `at` on, and returns whether it found that."""

    def __init__(self, keys: Texts) -> None:
        self.keys, self.found = keys, Texts()

    def read(self, data: memoryview) -> Texts | None:
        self.data, self.size, self.at = cast(p_u8, memory_of(data)), len(data), 0
        room: i64 = self.size + GROUP  # no string grows when it is unescaped
        memory = lend(room + room // 8)
        self.found.owners.append(memory)
        self.out = cast(p_u8, memory_of(memory))
        self.marks = self.out + room
        with cython.nogil:
            _mark(self.data, self.size, self.marks)
            is_plain: cython.bint = is_valid(self.data, self.size) and self._records()
        return self.found if is_plain else None

    def _records(self) -> cython.bint:
        while True:
            self._skip_spaces()
            if self._peek() == ord("{") and not self._value(0, 0):
                return False
            if not (self._sign(ord("\n")) or self._take(ord("\r"))):
                return self._peek() == END

    def _value(self, step: i64, depth: i64) -> cython.bint:
        """`step` keys of the field's name have led here."""
        if step == self.keys.count:
            if not self._string():
                return False
            self.found._push(self.out, self.string_size)
            self.out += self.string_size
            return True
        self._skip_spaces()
        first: cython.int = self._peek()
        if first == ord("{"):
            return depth < DEEPEST and self._object(step, depth + 1)
        if step != ELSEWHERE:
            return False
        if first == ord("["):
            return depth < DEEPEST and self._list(depth + 1)
        if first == ord('"'):
            return self._string()
        if first == ord("n"):
            return self._word(b"null")
        if first == ord("t"):
            return self._word(b"true")
        if first == ord("f"):
            return self._word(b"false")
        return self._number()

    def _object(self, step: i64, depth: i64) -> cython.bint:
        self._take(ord("{"))
        if self._sign(ord("}")):
            return step == ELSEWHERE
        times_found: i64 = 0
        while True:
            if not self._string() or not self._sign(ord(":")):
                return False
            leads_on: cython.bint = step != ELSEWHERE and self._is_key(step)
            times_found += leads_on
            if not self._value(step + 1 if leads_on else ELSEWHERE, depth):
                return False
            if not self._sign(ord(",")):
                return self._take(ord("}")) and (step == ELSEWHERE or times_found == 1)

    def _list(self, depth: i64) -> cython.bint:
        self._take(ord("["))
        if self._sign(ord("]")):
            return True
        while self._value(ELSEWHERE, depth):
            if not self._sign(ord(",")):
                return self._take(ord("]"))
        return False

    def _is_key(self, step: i64) -> cython.bint:
        """Whether the last string is that part of the field's name."""
        key: p_TextView = self.keys.view(step)
        return key.length == self.string_size and memcmp(key.data, self.out, key.length) == 0

    def _string(self) -> cython.bint:
        """Its content is written from `out` on, and has `string_size` bytes."""
        if not self._sign(ord('"')):
            return False
        data: p_u8 = self.data
        marks: p_u8 = self.marks
        size: i64 = self.size
        at: i64 = self.at
        out: p_u8 = self.out
        while at < size:
            unmarked: i64 = _unmarked_from(marks, at)
            memcpy(out, data + at, GROUP)
            at += unmarked
            out += unmarked
            if unmarked == REACH or at >= size:
                continue
            if data[at] != ord("\\"):
                self.at, self.string_size = at + 1, out - self.out
                return data[at] == ord('"')
            if _UNESCAPED[data[at + 1]]:
                out[0] = _UNESCAPED[data[at + 1]]
                at += 2
                out += 1
                continue
            point: u32 = _code_unit(data + at, size - at)
            if point > 0xFFFF:
                return False
            while point <= 0xFFFF:  # some scripts are escaped from end to end
                at += _ESCAPE_SIZE
                if is_surrogate(point):
                    point = _from_surrogates(point, _code_unit(data + at, size - at))
                    at += _ESCAPE_SIZE
                    if point == _INVALID:
                        return False
                out += write_character(out, point)
                point = _code_unit(data + at, size - at)
        return False

    def _number(self) -> cython.bint:
        self._take(ord("-"))
        if not (self._take(ord("0")) or self._digits()):
            return False
        if self._take(ord(".")) and not self._digits():
            return False
        if self._take(ord("e")) or self._take(ord("E")):
            if not self._take(ord("+")):
                self._take(ord("-"))
            return self._digits()
        return True

    def _digits(self) -> cython.bint:
        start: i64 = self.at
        at: i64 = start
        while at < self.size and ord("0") <= self.data[at] <= ord("9"):
            at += 1
        self.at = at
        return at > start

    def _word(self, word: cython.p_const_char) -> cython.bint:
        size: i64 = strlen(word)
        if self.size - self.at < size or memcmp(self.data + self.at, word, size) != 0:
            return False
        self.at += size
        return True

    def _sign(self, byte: cython.int) -> cython.bint:
        """Like `_take`, after any spaces."""
        if self._take(byte):
            return True
        self._skip_spaces()
        return self._take(byte)

    def _take(self, byte: cython.int) -> cython.bint:
        if self._peek() != byte:
            return False
        self.at += 1
        return True

    def _skip_spaces(self) -> cython.void:
        while self._peek() == ord(" ") or self._peek() == ord("\t"):
            self.at += 1

    def _peek(self) -> cython.int:
        if self.at >= self.size:
            return END
        return self.data[self.at]
