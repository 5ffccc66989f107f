"""Finding the separators between documents. A separator's line end also matches CRLF, as Windows writes it."""

import cython
from cython import NULL, cast
from cython.cimports.libc.string import memchr, memcmp
from cython.cimports.pairsmith.native.separators import CR, LF, Stretch
from cython.cimports.pairsmith.native.types import i64, p_u8, u8


def find_byte(start: p_u8, end: p_u8, byte: u8) -> p_u8:
    """The first place of a byte, or `end`."""
    found: p_u8 = cast(p_u8, memchr(start, byte, end - start))
    return end if found == NULL else found


def next_separator(start: p_u8, end: p_u8, separator: p_u8, size: i64) -> Stretch:
    """The first separator, or the empty stretch at `end`. A separator that has a CR is taken literally."""
    if memchr(separator, LF, size) == NULL or memchr(separator, CR, size) != NULL:
        return _find_literally(start, end, separator, size)
    return _find_with_any_line_end(start, end, separator, size)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_literally(start: p_u8, end: p_u8, separator: p_u8, size: i64) -> Stretch:
    found: p_u8 = find_byte(start, end, separator[0])
    while end - found >= size:
        if memcmp(found, separator, size) == 0:
            return Stretch(found, found + size)
        found = find_byte(found + 1, end, separator[0])
    return Stretch(end, end)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_with_any_line_end(start: p_u8, end: p_u8, separator: p_u8, size: i64) -> Stretch:
    found: p_u8 = find_byte(start, end, separator[0])
    while found < end:
        after: p_u8 = _match_with_any_line_end(found, end, separator, size)
        if after != NULL:
            if separator[0] == LF and found > start and found[-1] == CR:
                found -= 1  # the search found only the LF of a CRLF
            return Stretch(found, after)
        found = find_byte(found + 1, end, separator[0])
    return Stretch(end, end)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _match_with_any_line_end(at: p_u8, end: p_u8, separator: p_u8, size: i64) -> p_u8:
    """Where the separator ends if it starts here; otherwise NULL."""
    index: i64
    for index in range(size):
        if separator[index] == LF and at < end and at[0] == CR:
            at += 1
        if at == end or at[0] != separator[index]:
            return NULL
        at += 1
    return at
