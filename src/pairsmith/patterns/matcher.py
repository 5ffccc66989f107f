"""Finding a pattern's matches in UTF-8 text."""

from collections.abc import Callable
from typing import Any

import cython
from cython import NULL, cast
from cython.cimports.libc.string import memchr
from cython.cimports.pairsmith.native.buffer import Buffer, memory_of
from cython.cimports.pairsmith.native.types import i64, p_u8, p_u32, u32, u64
from cython.cimports.pairsmith.native.utf8 import (
    FIRST_NON_ASCII,
    is_continuation,
    point_beyond_ascii,
    size_beyond_ascii,
)
from cython.cimports.pairsmith.patterns.matcher import BLOCK, NO_BLOCKS, SEVERAL, Match, accepts, next_row, p_Match


class Matcher:
    """Finds a pattern's matches. Each thread needs its own."""

    def __init__(self) -> None:
        self.found = Buffer()

    def find(self, text: p_u8, start: i64, end: i64) -> i64:
        """Find the matches from `start` to `end`, and return how many there are. `matches` then gives them."""
        raise NotImplementedError


class Automaton(Matcher):
    """Runs a Dfa in linear time.

    An attempt can run far and fail, and so could the next. So the text is divided into blocks, and each state is
    remembered in which an attempt passed the edge of a block. Nothing was accepted beyond that point, or no later
    attempt would have begun before it. An attempt that gets there in the same state can therefore stop.
    """

    def __init__(self, dfa: Any) -> None:
        Matcher.__init__(self)
        self.dfa = dfa  # it owns the arrays
        self.classes = cast(p_u8, memory_of(dfa.classes))
        self.openers = cast(p_u8, memory_of(dfa.openers))
        self.table = cast(p_u32, memory_of(dfa.packed))
        self.states, self.columns = dfa.packed.shape
        self.plain_below = 256 if dfa.bytewise else FIRST_NON_ASCII
        openers = dfa.openers.nonzero()[0]
        self.only_opener = openers[0] if len(openers) == 1 and openers[0] < FIRST_NON_ASCII else SEVERAL
        self.may_loop = dfa.may_loop
        self.visits = Buffer()

    def find(self, text: p_u8, start: i64, end: i64) -> i64:
        base: i64 = NO_BLOCKS
        if self.may_loop and end - start > BLOCK:
            base = start
            blocks: i64 = (end - start) // BLOCK + 1
            self.visits.zeroed(blocks * self.states // 8 + 1)
        openers: p_u8 = self.openers
        count: i64 = 0
        while start < end:
            if not openers[text[start]]:
                start = _skip(self, text, start, end)
                continue
            stop: i64 = self._attempt(text, start, end, base)
            if stop > start:
                # The buffer's size stays 0, which saves a store for each match. Growing keeps its bytes all the same.
                matches: p_Match = cast(p_Match, self.found.reserve((count + 1) * cython.sizeof(Match)))
                matches[count].start, matches[count].end = start, stop
                count += 1
                start = stop
            elif text[start] < self.plain_below:
                start += 1
            else:
                start += size_beyond_ascii(text + start, end - start)
        return count

    def match(self, text: p_u8, position: i64, end: i64) -> i64:
        """The end of the match at `position`, or `position`."""
        return self._attempt(text, position, end, NO_BLOCKS)

    def _attempt(self, text: p_u8, position: i64, end: i64, base: i64) -> i64:
        """Like `match`. `base` is where the first block starts, or NO_BLOCKS."""
        table: p_u32 = self.table
        classes: p_u8 = self.classes
        plain_below: u64 = self.plain_below
        row: u64 = self.columns  # that of the start state, which is the second
        at: p_u8 = text + position
        accepted: p_u8 = at
        text_end: p_u8 = text + end
        while True:
            stop: p_u8 = text_end if base < 0 else text + min(end, _end_of_block(at - text, base))
            while at < stop:
                size: i64 = 1
                point: u64 = at[0]
                if point >= plain_below:
                    size = size_beyond_ascii(at, text_end - at)
                    point = point_beyond_ascii(at, size)
                entry: u32 = table[row + classes[point]]
                accepted = at if accepts(entry) else accepted
                row = next_row(entry)
                if not row:
                    return accepted - text
                at += size
            if at == text_end:
                entry_at_end: u32 = table[row + self.columns - 1]
                return end if accepts(entry_at_end) else accepted - text
            if self._visit((at - text - base) // BLOCK, row):
                return accepted - text

    def _visit(self, block: i64, row: u32) -> cython.bint:
        """Note that an attempt entered a block in this state, and say whether one did so before."""
        index: i64 = block * self.states + row // self.columns
        byte: p_u8 = self.visits.data + index // 8
        bit: u32 = cast(u32, 1) << index % 8
        is_known: cython.bint = byte[0] & bit != 0
        byte[0] |= bit
        return is_known


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _skip(automaton: Automaton, text: p_u8, position: i64, end: i64) -> i64:
    """The next character that may start a match, or `end`."""
    if automaton.only_opener != SEVERAL:
        found: p_u8 = cast(p_u8, memchr(text + position, automaton.only_opener, end - position))
        return end if found == NULL else found - text
    openers: p_u8 = automaton.openers
    start: i64 = position
    while position < end and not openers[text[position]]:
        position += 1
    if position == end or text[position] < automaton.plain_below or not is_continuation(text[position]):
        return position
    # A continuation byte starts a match only as a stray byte, so see whether it belongs to a character.
    while start < position:
        start += 1 if text[start] < FIRST_NON_ASCII else size_beyond_ascii(text + start, end - start)
    return start


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _end_of_block(position: i64, base: i64) -> i64:
    last_in_block: i64 = (position - base) | (BLOCK - 1)
    return base + last_in_block + 1


class Backtracker(Matcher):
    """Matches through a Python function from a text to its matches' bounds, as a buffer of 64-bit integers."""

    def __init__(self, search: Callable[[bytes], Any]) -> None:
        Matcher.__init__(self)
        self.search = search

    def find(self, text: p_u8, start: i64, end: i64) -> i64:
        with cython.gil:
            self.found = Buffer(self.search(text[start:end]))
        at: i64
        for at in range(self.found.count_i64()):
            self.found.as_i64()[at] += start
        return self.found.size // cython.sizeof(Match)
