"""The usual arrays of merges, read straight into one buffer.

    ["h e", "he y"]   or   [["h", "e"], ["he", "y"]]   become   h, e, he, y

The text must be known to be valid JSON. Anything unusual in it is left to bpe_json.py, which can say what is wrong.
"""

import cython
import msgspec
from cython import NULL, cast
from cython.cimports.libc.string import memchr, memmove
from cython.cimports.pairsmith.native.buffer import memory_of
from cython.cimports.pairsmith.native.strings import Strings
from cython.cimports.pairsmith.native.types import i64, p_u8, u8

_QUOTE = cython.declare(u8, ord('"'))
_BACKSLASH = cython.declare(u8, ord("\\"))
_OPENING = cython.declare(u8, ord("["))
_CLOSING = cython.declare(u8, ord("]"))
_COMMA = cython.declare(u8, ord(","))
_SPACE = cython.declare(u8, ord(" "))
_IN_THE_ARRAY = cython.declare(i64, 1)
_IN_A_PAIR = cython.declare(i64, 2)


def read_sides(array: msgspec.Raw, comment: bytes) -> Strings:
    """The two tokens of each merge, or None if the array is unusual, as when a line starts with `comment`."""
    sides: Strings = Strings()
    sides.data.reserve(len(array))
    text: p_u8 = cast(p_u8, memory_of(array))
    end: p_u8 = text + len(array)
    depth: i64 = 0
    before_pair: i64 = 0
    while text < end:
        if text[0] == _QUOTE and depth:
            start: i64 = sides.data.size
            text = _add_string(text, sides)
            if text == NULL or (depth == _IN_THE_ARRAY and not _split_line(sides, start, comment)):
                return None
            sides.finish()
        elif text[0] == _OPENING and depth < _IN_A_PAIR:
            depth += 1
            before_pair = sides.count()
        elif text[0] == _CLOSING:
            if depth == _IN_A_PAIR and sides.count() != before_pair + 2:
                return None
            depth -= 1
        elif text[0] != _COMMA and text[0] > _SPACE:
            return None
        text += 1
    return sides


@cython.cfunc
@cython.inline
def _add_string(opening: p_u8, sides: Strings) -> p_u8:
    """Append the string that starts with this quote to the data, and return where its closing quote is."""
    target: p_u8 = sides.data.end()  # no string is longer than its JSON, for which there is room
    text: p_u8 = opening + 1
    while text[0] != _QUOTE:
        if text[0] == _BACKSLASH:
            return _add_string_with_escapes(opening, sides)
        target[0] = text[0]
        target += 1
        text += 1
    sides.data.set_end(target)
    return text


@cython.cfunc
def _add_string_with_escapes(opening: p_u8, sides: Strings) -> p_u8:
    """Likewise, but NULL if an escape stands for no character."""
    text: p_u8 = opening + 1
    while text[0] != _QUOTE:
        text += 2 if text[0] == _BACKSLASH else 1
    try:
        data: bytes = msgspec.json.decode(opening[: text + 1 - opening]).encode()
    except msgspec.DecodeError:
        return NULL
    sides.data.append(cast(p_u8, data), len(data))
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
