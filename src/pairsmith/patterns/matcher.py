"""Finding a pattern's matches in UTF-8 text."""

from collections.abc import Callable
from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.libc.string import memchr
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_i64, p_u8, p_u32, u32, u64, unlikely
from cython.cimports.pairsmith.native.utf8 import (
    point_of_three,
    point_of_two,
    read_character,
    starts_with_three,
    starts_with_two,
)

_BLOCK = cython.declare(i64, 256)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_beyond_ascii(text: p_u8, available: i64, point: p_u32) -> i64:
    """`read_character`, without a call into another module for the characters that are common."""
    if starts_with_two(text, available):
        point[0] = point_of_two(text)
        return 2
    if starts_with_three(text, available):
        point[0] = point_of_three(text)
        return 3
    rare = cython.declare(u32)  # a variable of its own, so that the caller's can stay in a register
    size: i64 = read_character(text, available, address(rare))
    point[0] = rare
    return size


@cython.cfunc
def _address(array: Any) -> p_u8:
    return cast(p_u8, cast(u64, array.__array_interface__["data"][0]))


class Matcher:
    """Finds a pattern's matches. Each thread needs its own."""

    def __init__(self) -> None:
        self.found = Buffer()

    def find(self, text: p_u8, start: i64, end: i64) -> i64:
        """Put the start and end of each match in `found`, and return how many there are."""
        raise NotImplementedError


class Automaton(Matcher):
    """Runs a Dfa in linear time.

    An attempt can run far and fail, and so could the next. So each state is remembered in which an attempt passed
    the edge of a block. Nothing was accepted beyond that point, or no later attempt would have begun before it;
    one that gets there in the same state can stop.
    """

    def __init__(self, dfa: Any) -> None:
        Matcher.__init__(self)
        self.dfa = dfa
        self.classes, self.openers = _address(dfa.classes), _address(dfa.openers)
        self.table = cast(p_u32, _address(dfa.packed))
        self.states, self.columns = dfa.packed.shape
        self.plain_below = 256 if dfa.bytewise else 128
        self.only_opener = dfa.openers.argmax() if dfa.openers[:128].sum() == dfa.openers.sum() == 1 else -1
        self.may_loop = dfa.may_loop
        self.visits = Buffer()

    def find(self, text: p_u8, start: i64, end: i64) -> i64:
        base: i64 = -1
        if self.may_loop and end - start > _BLOCK:
            base = start
            self.visits.zeroed(((end - start) // _BLOCK + 1) * self.states // 8 + 1)
        openers: p_u8 = self.openers
        count: i64 = 0
        point = cython.declare(u32)
        while start < end:
            if not openers[text[start]]:
                start = _skip(text, start, end, openers, self.only_opener, self.plain_below)
                continue
            stop: i64 = self._attempt(text, start, end, base)
            if stop > start:
                if unlikely(16 * count + 16 > self.found.capacity):
                    self.found.resize(32 * count + 256)
                cast(p_i64, self.found.data)[2 * count] = start
                cast(p_i64, self.found.data)[2 * count + 1] = stop
                count += 1
                start = stop
            elif text[start] < self.plain_below:
                start += 1
            else:
                start += _read_beyond_ascii(text + start, end - start, address(point))
        return count

    def match(self, text: p_u8, position: i64, end: i64) -> i64:
        """The end of the match at `position`, or `position`."""
        return self._attempt(text, position, end, -1)

    def _attempt(self, text: p_u8, position: i64, end: i64, base: i64) -> i64:
        table: p_u32 = self.table
        classes: p_u8 = self.classes
        plain_below: u32 = self.plain_below
        row: u64 = self.columns
        accepted: i64 = position
        point = cython.declare(u32)
        while True:
            stop: i64 = end if base < 0 else min(end, base + ((position - base) | 255) + 1)
            while position < stop:
                size: i64 = 1
                point = text[position]
                if point >= plain_below:
                    size = _read_beyond_ascii(text + position, end - position, address(point))
                entry: u32 = table[row + classes[point]]
                accepted = position if entry & 1 else accepted
                row = entry >> 1
                if not row:
                    return accepted
                position += size
            if position == end:
                return end if table[row + self.columns - 1] & 1 else accepted
            if self._seen_before((position - base) // _BLOCK, row):
                return accepted

    def _seen_before(self, block: i64, row: u32) -> cython.bint:
        bit: i64 = block * self.states + row // self.columns
        byte: p_u8 = self.visits.data + (bit >> 3)
        seen: cython.bint = byte[0] >> (bit & 7) & 1
        byte[0] |= cast(u32, 1) << (bit & 7)
        return seen


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _skip(text: p_u8, position: i64, end: i64, openers: p_u8, only_opener: cython.int, plain_below: u32) -> i64:
    """The next character that may start a match."""
    if only_opener >= 0:
        found: p_u8 = cast(p_u8, memchr(text + position, only_opener, end - position))
        return end if found == NULL else found - text
    point = cython.declare(u32)
    start: i64 = position
    while position < end and not openers[text[position]]:
        position += 1
    if position == end or plain_below == 256 or text[position] & 0xC0 != 0x80:
        return position
    # A continuation byte starts a match only as a stray byte, so see whether it belongs to a character.
    while start < position:
        start += read_character(text + start, end - start, address(point))
    return start


class Backtracker(Matcher):
    """Matches through a Python function from a text to its matches' bounds, as a buffer of 64-bit integers."""

    def __init__(self, search: Callable[[bytes], Any]) -> None:
        Matcher.__init__(self)
        self.search = search

    def find(self, text: p_u8, start: i64, end: i64) -> i64:
        at: i64
        with cython.gil:
            self.found = Buffer(self.search(text[start:end]))
        for at in range(self.found.size // 8):
            cast(p_i64, self.found.data)[at] += start
        return self.found.size // 16
