"""Every way to cut a corpus's pieces into candidates, and how many tokens it would take to do without each of them.

The tokens that start at a place are the longest one and those that it starts with. So the trie is walked only once, and
each symbol keeps one number. Later rounds follow links from there, which skip the candidates that have been removed.

    piece        t     h     e     n
    longest      the   he    en    n           the -> th -> t        he -> h        en -> e

A pass backwards finds the best path from each place to the end, and a pass forwards the best one from the start. Just
before that pass offers a token of the best path, it has offered every other token that covers the same first symbol.
Every path has one of those, so the best of them is the detour: the best path without this token.

    best path    the | n           a detour for "the"    th | en        no more tokens, so "the" is not needed here

Candidates are numbered from 1. All sums are of integers, so no result depends on the order of the pieces.
"""

# mypy cannot see the methods that the .pxd files define.
# mypy: disable-error-code="attr-defined"

from __future__ import annotations

from typing import Any

import cython
import numpy as np
from cython import NULL, cast
from cython.cimports.pairsmith.models.trie import ROOT, Node, Trie, token_at
from cython.cimports.pairsmith.models.unigram.edges import EdgeFinder, p_Edge
from cython.cimports.pairsmith.models.unigram.lattice import (
    AHEAD,
    BATCH_BYTES,
    LONGEST_PIECE,
    NO_TOKEN,
    p_Choice,
    tokens_on,
    weight_of,
)
from cython.cimports.pairsmith.native.buffer import Buffer, memory_of
from cython.cimports.pairsmith.native.strings import Strings
from cython.cimports.pairsmith.native.table import Table, count_of, key_of
from cython.cimports.pairsmith.native.types import i64, p_i64, p_Record, p_u8, p_u32, p_u64, prefetch, u32, u64
from cython.cimports.pairsmith.native.utf8 import is_continuation

HIGHEST_COST = 2**28
"""Times LONGEST_PIECE, and moved past the number of tokens, it stays below _NO_PATH."""
_NO_PATH = cython.declare(i64, 2**62 - 1)
_UNKNOWN = cython.declare(u32, 2**32 - 1)
_LONGEST_CHARACTER = cython.declare(i64, 4)


def lattices_of(part: Table, bytewise: cython.bint) -> list[Lattice]:
    """A copy of the counted pieces, in batches. They have no candidates yet."""
    lattices = []
    record: p_Record = part.following(NULL)
    while record != NULL:
        lattice: Lattice = Lattice()
        with cython.nogil:
            while record != NULL and lattice.texts.data.size < BATCH_BYTES:
                _add_piece(lattice, key_of(record), record.key_size, count_of(record), bytewise)
                record = part.following(record)
        lattices.append(lattice)
    return lattices


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _add_piece(lattice: Lattice, text: p_u8, size: i64, count: u64, bytewise: cython.bint) -> cython.int:
    while size:
        taken: i64 = min(size, LONGEST_PIECE)
        while not bytewise and LONGEST_PIECE - _LONGEST_CHARACTER < taken < size and is_continuation(text[taken]):
            taken -= 1
        lattice.texts.data.append_padded(text, taken)
        lattice.texts.finish()
        lattice.counts.push_u64(count)
        text += taken
        size -= taken
    return 0


class Lattice:
    """A batch of pieces, which is one thread's task."""

    def __init__(self) -> None:
        self.texts, self.counts, self.longest, self.bounds = Strings(), Buffer(), Buffer(), Buffer()

    def find_candidates(self, trie: Trie, bytewise: cython.bint) -> None:
        """The trie gives each candidate's number."""
        finder: EdgeFinder = EdgeFinder(trie, _UNKNOWN, bytewise)
        self.longest, self.bounds = Buffer(), Buffer()
        self.longest.reserve_u32(2 * AHEAD + self.texts.data.size)
        self.longest.zeroed_u32(2 * AHEAD)  # for the prefetching to run into
        self.bounds.push_i64(self.longest.count_u32())
        starts: p_i64 = self.texts.bounds.as_i64()
        piece: i64
        with cython.nogil:
            for piece in range(self.texts.count()):
                at: i64 = starts[piece]
                while at < starts[piece + 1]:
                    at = finder.add(self.texts.data.data, at, starts[piece + 1])
                    if finder.is_full():
                        self._keep_longest(finder)
                self.bounds.push_i64(self.longest.count_u32() + finder.count)
            self._keep_longest(finder)

    def _keep_longest(self, finder: EdgeFinder) -> cython.int:
        """Each symbol has an edge, and its last one is the longest."""
        longest: p_u32 = self.longest.extend_u32(finder.count)
        edge_count: i64 = finder.find(self.texts.data.data)
        edges: p_Edge = finder.first_edge()
        at: i64
        for at in range(edge_count):
            longest += edges[at].start != edges[max(at - 1, 0)].start
            longest[0] = NO_TOKEN if edges[at].token == _UNKNOWN else edges[at].token
        return 0


def longest_starts(trie: Trie, texts: Strings) -> Any:
    """For each text, the longest other candidate that it starts with."""
    found: Buffer = Buffer()
    number: i64
    at: i64
    for number in range(texts.count()):
        text: p_u8 = texts.start(number)
        longest: u32 = NO_TOKEN
        node: Node = Node(ROOT, 0)
        for at in range(texts.size(number) - 1):  # the trie has the text, so every step is there
            node = trie.nodes[node.base + text[at]]
            if token_at(node) >= 0:
                longest = token_at(node)
        found.push_u32(longest)
    return found.array(np.uint32)


class Usage:
    """One thread's sums for each candidate: its `uses` on the best paths, and the `extra_tokens` of its detours."""

    def __init__(self, table: Any) -> None:
        """`table` has a row of four uint32 for each candidate: a Choice. That of NO_TOKEN steps over one symbol."""
        self.table = table
        self.choices = cast(p_Choice, memory_of(table))
        self.uses, self.extra_tokens = np.zeros(len(table), np.int64), np.zeros(len(table), np.int64)
        self.use_counts = cast(p_u64, memory_of(self.uses))
        self.extra_counts = cast(p_u64, memory_of(self.extra_tokens))
        places: i64 = LONGEST_PIECE + 1
        self.scratch = Buffer()
        self.to_end = self.scratch.reserve_i64(3 * places)
        self.from_start = self.to_end + places
        self.best = cast(p_u32, self.from_start + places)

    def add(self, lattice: Lattice, with_detours: cython.bint) -> None:
        bounds: p_i64 = lattice.bounds.as_i64()
        piece: i64
        with cython.nogil:
            for piece in range(lattice.bounds.count_i64() - 2, -1, -1):  # backwards, as the prefetching goes
                longest: p_u32 = lattice.longest.as_u32() + bounds[piece]
                length: i64 = bounds[piece + 1] - bounds[piece]
                count: u64 = lattice.counts.as_u64()[piece]
                self._go_backwards(longest, length)
                self._count_path(length, count)
                if with_detours:
                    self._count_detours(longest, length, count)

    def _go_backwards(self, longest: p_u32, length: i64) -> cython.void:
        choices: p_Choice = self.choices
        to_end: p_i64 = self.to_end
        to_end[length] = 0
        at: i64
        for at in range(length - 1, -1, -1):
            self._prefetch_before(longest + at)
            lightest: i64 = _NO_PATH
            best: u32 = NO_TOKEN
            number: u32 = longest[at]
            while True:
                weight: i64 = weight_of(choices + number) + to_end[at + choices[number].length]
                best = number if weight < lightest else best
                lightest = min(weight, lightest)
                number = choices[number].shorter
                if number == NO_TOKEN:
                    break
            to_end[at], self.best[at] = lightest, best

    def _prefetch_before(self, longest: p_u32) -> cython.void:
        """The first link of a chain is fetched early, and the second when that has arrived."""
        prefetch(self.choices + longest[-2 * AHEAD])
        prefetch(self.choices + self.choices[longest[-AHEAD]].shorter)

    def _count_path(self, length: i64, count: u64) -> cython.void:
        at: i64 = 0
        while at < length:
            choice: p_Choice = self.choices + self.best[at]
            self.use_counts[choice.token] += count
            at += choice.length

    def _count_detours(self, longest: p_u32, length: i64, count: u64) -> cython.void:
        from_start: p_i64 = self.from_start
        to_end: p_i64 = self.to_end
        at: i64
        for at in range(length + 1):
            from_start[at] = _NO_PATH
        from_start[0] = 0
        on_path: i64 = 0
        reach: i64 = 0  # of the tokens that have been offered
        for at in range(length):
            reach = max(reach, at + self.choices[longest[at]].length)
            if at < on_path:
                self._offer(at, longest[at], NO_TOKEN)
                continue
            chosen: p_Choice = self.choices + self.best[at]
            self._offer(at, longest[at], chosen.token)
            detour: i64 = _NO_PATH
            end: i64
            for end in range(at + 1, reach + 1):
                detour = min(detour, from_start[end] + to_end[end])
            if detour < _NO_PATH:
                self.extra_counts[chosen.token] += count * cast(u64, tokens_on(detour) - tokens_on(to_end[0]))
            on_path = at + chosen.length
            from_start[on_path] = from_start[at] + weight_of(chosen)

    def _offer(self, start: i64, number: u32, left_out: u32) -> cython.void:
        """Offer a chain of tokens that start at a place to the places where they end."""
        from_start: p_i64 = self.from_start + start
        before: i64 = from_start[0]
        while True:
            choice: p_Choice = self.choices + number
            weight: i64 = before + weight_of(choice) if choice.token != left_out else _NO_PATH
            from_start[choice.length] = min(from_start[choice.length], weight)
            number = choice.shorter
            if number == NO_TOKEN:
                break
