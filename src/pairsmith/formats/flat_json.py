"""The usual vocabularies and merges of JSON files, read straight into flat buffers.

    {"h": 7, "he": 9}                                  becomes   h, he   and   7, 9
    ["h e", "he y"]   or   [["h", "e"], ["he", "y"]]   becomes   h, e, he, y
    [["h", -1.5], ["he", -2]]                          becomes   h, he   and   -1.5, -2.0

The text must be known to be valid JSON. Anything unusual in it is left to the caller, which can say what is wrong.
"""

from typing import Any

import cython
import msgspec
from cython import NULL, address, cast
from cython.cimports.libc.string import memchr, memmove
from cython.cimports.pairsmith.native.buffer import Buffer, memory_of
from cython.cimports.pairsmith.native.strings import Strings
from cython.cimports.pairsmith.native.types import i64, p_u8, u8, u64

_QUOTE = cython.declare(u8, ord('"'))
_BACKSLASH = cython.declare(u8, ord("\\"))
_OPENING_BRACKET = cython.declare(u8, ord("["))
_CLOSING_BRACKET = cython.declare(u8, ord("]"))
_OPENING_BRACE = cython.declare(u8, ord("{"))
_CLOSING_BRACE = cython.declare(u8, ord("}"))
_ZERO = cython.declare(u8, ord("0"))
_NINE = cython.declare(u8, ord("9"))
_COMMA = cython.declare(u8, ord(","))
_SPACE = cython.declare(u8, ord(" "))
_MINUS = cython.declare(u8, ord("-"))
_LARGEST_DIGITS = cython.declare(u64, 2**64 - 1)
_LARGEST_EXPONENT = cython.declare(i64, 308)
_BEYOND_ANY_FLOAT = cython.declare(u64, 1000)  # as an exponent
_POWERS_OF_TEN = cython.declare(cython.double[309], [float(f"1e{power}") for power in range(_LARGEST_EXPONENT + 1)])
_IN_THE_ARRAY = cython.declare(i64, 1)
_IN_A_PAIR = cython.declare(i64, 2)


def read_entries(raw: msgspec.Raw, id_limit: i64) -> tuple[Strings, Any] | None:
    """The keys of an object and an array of its values. None unless each is a whole number below `id_limit`."""
    tokens: Strings = Strings()
    ids: Buffer = Buffer()
    tokens.data.reserve(len(raw))
    text: p_u8 = cast(p_u8, memory_of(raw))
    if text[0] != _OPENING_BRACE:
        return None
    text = _after_blanks(text + 1)
    while text[0] != _CLOSING_BRACE:
        text = _add_string(text, tokens)
        if text == NULL:
            return None
        tokens.finish()
        colon: p_u8 = _after_blanks(text + 1)
        text = _after_blanks(colon + 1)
        id_: i64 = 0
        while _is_digit(text[0]) and id_ < id_limit:
            id_ = 10 * id_ + text[0] - _ZERO
            text += 1
        text = _after_blanks(text)
        if id_ >= id_limit or (text[0] != _COMMA and text[0] != _CLOSING_BRACE):
            return None
        ids.push_u32(id_)
        if text[0] == _COMMA:
            text = _after_blanks(text + 1)
    return tokens, ids.array("uint32")


def read_sides(raw: msgspec.Raw, comment: bytes) -> Strings | None:
    """The two tokens of each merge, or None if the array is unusual, as when a line starts with `comment`."""
    sides: Strings = Strings()
    sides.data.reserve(len(raw))
    text: p_u8 = cast(p_u8, memory_of(raw))
    end: p_u8 = text + len(raw)
    depth: i64 = 0
    before_pair: i64 = 0
    while text < end:
        if text[0] == _QUOTE and depth:
            start: i64 = sides.data.size
            text = _add_string(text, sides)
            if text == NULL or (depth == _IN_THE_ARRAY and not _split_line(sides, start, comment)):
                return None
            sides.finish()
        elif text[0] == _OPENING_BRACKET and depth < _IN_A_PAIR:
            depth += 1
            before_pair = sides.count()
        elif text[0] == _CLOSING_BRACKET:
            if depth == _IN_A_PAIR and sides.count() != before_pair + 2:
                return None
            depth -= 1
        elif text[0] != _COMMA and text[0] > _SPACE:
            return None
        text += 1
    return sides


def read_scored(raw: msgspec.Raw) -> tuple[Strings, Any] | None:
    """The tokens of an array of pairs, and an array of their scores. None if anything else is in it."""
    tokens: Strings = Strings()
    scores: Buffer = Buffer()
    tokens.data.reserve(len(raw))
    text: p_u8 = cast(p_u8, memory_of(raw))
    if text[0] != _OPENING_BRACKET:
        return None
    text = _after_blanks(text + 1)
    while text[0] == _OPENING_BRACKET:
        text = _after_blanks(text + 1)
        text = _add_string(text, tokens) if text[0] == _QUOTE else NULL
        if text == NULL:
            return None
        tokens.finish()
        comma: p_u8 = _after_blanks(text + 1)
        text = _after_blanks(comma + 1)
        if comma[0] != _COMMA or not (text[0] == _MINUS or _is_digit(text[0])):
            return None
        text = _after_blanks(_read_score(text, cast(cython.p_double, scores.extend(cython.sizeof(cython.double)))))
        if text[0] != _CLOSING_BRACKET:
            return None
        text = _after_blanks(text + 1)
        if text[0] == _COMMA:
            text = _after_blanks(text + 1)
    return (tokens, scores.array("float64")) if text[0] == _CLOSING_BRACKET else None


@cython.cfunc
@cython.exceptval(check=False)
def _read_score(text: p_u8, score: cython.p_double) -> p_u8:
    """Read a number as `tokenizers` does, which scored_json.py explains, and return its end."""
    is_negative: cython.bint = text[0] == _MINUS
    digits: u64 = 0
    whole: p_u8 = _add_digits(text + 1 if is_negative else text, address(digits))
    text = _after_digits(whole)
    exponent: i64 = text - whole  # each digit that did not fit
    if text[0] == ord("."):
        decimals: p_u8 = text + 1
        exponent -= _add_digits(decimals, address(digits)) - decimals
        text = _after_digits(decimals)
    if text[0] == ord("e") or text[0] == ord("E"):
        sign: i64 = -1 if text[1] == _MINUS else 1
        text += 1 if _is_digit(text[1]) else 2
        stated: u64 = 0
        text = _after_digits(_add_digits(text, address(stated)))
        exponent += sign * cast(i64, min(stated, _BEYOND_ANY_FLOAT))
    size: cython.double = digits
    while exponent:
        step: i64 = max(-_LARGEST_EXPONENT, min(exponent, _LARGEST_EXPONENT))
        size = size * _POWERS_OF_TEN[step] if step > 0 else size / _POWERS_OF_TEN[-step]
        exponent -= step
    score[0] = -size if is_negative else size
    return text


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _add_digits(text: p_u8, number: cython.pointer[u64]) -> p_u8:
    """Append digits to a number for as long as they fit, and return where that ends."""
    while _is_digit(text[0]) and number[0] <= (_LARGEST_DIGITS - (text[0] - _ZERO)) // 10:
        number[0] = 10 * number[0] + (text[0] - _ZERO)
        text += 1
    return text


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _after_digits(text: p_u8) -> p_u8:
    while _is_digit(text[0]):
        text += 1
    return text


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_digit(byte: u8) -> cython.bint:
    return _ZERO <= byte <= _NINE


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _after_blanks(text: p_u8) -> p_u8:
    while text[0] <= _SPACE:
        text += 1
    return text


@cython.cfunc
@cython.inline
def _add_string(opening: p_u8, strings: Strings) -> p_u8:
    """Append the string that starts with this quote to the data, and return where its closing quote is."""
    target: p_u8 = strings.data.end()  # no string is longer than its JSON, for which there is room
    text: p_u8 = opening + 1
    while text[0] != _QUOTE:
        if text[0] == _BACKSLASH:
            return _add_string_with_escapes(opening, strings)
        target[0] = text[0]
        target += 1
        text += 1
    strings.data.set_end(target)
    return text


@cython.cfunc
def _add_string_with_escapes(opening: p_u8, strings: Strings) -> p_u8:
    """Likewise, but NULL if an escape stands for no character."""
    text: p_u8 = opening + 1
    while text[0] != _QUOTE:
        text += 2 if text[0] == _BACKSLASH else 1
    try:
        data: bytes = msgspec.json.decode(opening[: text + 1 - opening]).encode()
    except msgspec.DecodeError:
        return NULL
    strings.data.append(cast(p_u8, data), len(data))
    return text


@cython.cfunc
def _split_line(sides: Strings, start: i64, comment: bytes) -> cython.bint:
    """Finish a string at the one space of the line that the data ends with, and drop that space."""
    line: p_u8 = sides.data.data + start
    end: p_u8 = sides.data.end()
    space: p_u8 = cast(p_u8, memchr(line, _SPACE, end - line))
    if space == NULL or memchr(space + 1, _SPACE, end - space - 1):
        return False
    if line[0] == comment[0] and line[: end - line].startswith(comment):
        return False
    memmove(space, space + 1, end - space - 1)
    sides.bounds.push_i64(space - sides.data.data)
    sides.data.set_end(end - 1)
    return True
