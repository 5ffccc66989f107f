"""The kernels that look at every byte: finding sure cuts, and finding a pattern's matches."""

from collections.abc import Callable
from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.libc.string import memchr, memcpy
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import WINDOW, i64, p_i64, p_Keys, p_u8, p_u32, u16, u32, u64, unlikely

_BLOCK = cython.declare(i64, 256)
_BITS = [[bit for bit in range(8) if mask >> bit & 1] for mask in range(256)]
_POSITIONS = cython.declare(u32[2048], [bit for bits in _BITS for bit in [*bits, *[0] * 8][:8]])
_COUNTS = cython.declare(u32[256], [len(bits) for bits in _BITS])


def read_character(text: p_u8, available: i64, point: p_u32) -> i64:
    """Decode one character and return its size. A stray byte is the code point 0xDC00 plus its value."""
    lead: u32 = text[0]
    second: u32 = text[1] ^ 0x80
    third: u32 = text[2] ^ 0x80
    if lead < 0x80:
        point[0] = lead
        return 1
    if lead < 0xE0:
        point[0] = (lead & 31) << 6 | second
        if lead >= 0xC2 and second < 64 and available >= 2:
            return 2
    elif lead < 0xF0:
        point[0] = (lead & 15) << 12 | second << 6 | third
        if (second | third) < 64 and available >= 3 and point[0] >= 0x800 and point[0] >> 11 != 0x1B:
            return 3
    else:
        fourth: u32 = text[3] ^ 0x80
        point[0] = (lead & 15) << 18 | second << 12 | third << 6 | fourth
        if (second | third | fourth) < 64 and available >= 4 and 0x10000 <= point[0] < 0x110000:
            return 4
    point[0] = 0xDC00 + lead
    return 1


def previous_character(text: p_u8, start: i64, position: i64) -> i64:
    """Where the character that ends at `position` begins."""
    point = cython.declare(u32)
    lead: i64 = position - 1
    while lead > start and position - lead < 4 and text[lead] & 0xC0 == 0x80:
        lead -= 1
    whole: cython.bint = read_character(text + lead, position - lead, address(point)) == position - lead
    return lead if whole else position - 1


def find_cuts(table: p_u8, keys: p_Keys, position: i64, size: i64) -> i64:
    """Make the next spans of `keys.text` the keys, and return where to go on.

    Start with position 0; afterwards `keys` remembers where its last span ended. The table's entry for the pair at
    a position has bit 0 for a cut there and bit 1 for a cut at the next, so eight entries, shifted, make a mask of
    eight positions. Its positions come from another table, and nothing branches on the text.
    """
    keys.bounds[0] = keys.bounds[keys.count] if position else 0
    text: p_u8 = keys.text
    bound: p_u32 = keys.bounds + 1
    position = max(position, 1)
    stop: i64 = min(position + WINDOW, size)
    mask: u64 = _pair(table, text + position - 1) << 7
    while position < min(stop, size - 8):
        mask = _eight_pairs(table, text + position, mask)
        bound, position = _write_positions(bound, mask & 255, position), position + 8
    if position < stop:  # the last byte starts no pair, and the end is no cut
        last: i64 = size - 1 - position
        mask = _eight_pairs(table, text + position, mask) & (cast(u64, 1) << last) - 1
        bound = _write_positions(bound, mask | _pair(table, text + size - 2) >> 1 << last, position)
    bound[0] = size
    keys.count = bound - keys.bounds - (stop < size)
    return stop


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _eight_pairs(table: p_u8, text: p_u8, previous: u64) -> u64:
    mask: u64 = previous >> 8
    at: i64
    for at in range(8):
        mask |= _pair(table, text + at) << at
    return mask


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_positions(bound: p_u32, mask: u64, position: u32) -> p_u32:
    positions = cython.declare(u32[8])
    at: i64
    for at in range(8):
        positions[at] = _POSITIONS[8 * mask + at] + position
    memcpy(bound, positions, 32)
    return bound + _COUNTS[mask]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _pair(table: p_u8, text: p_u8) -> u64:
    pair = cython.declare(u16)
    memcpy(address(pair), text, 2)
    return table[pair]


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
            else:
                start += (
                    1 if text[start] < self.plain_below else read_character(text + start, end - start, address(point))
                )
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
                    size = read_character(text + position, end - position, address(point))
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
