"""Finding every token that matches anywhere in some pieces.

A walk down the trie starts at each symbol. Taken one at a time, each step would wait for memory, and the end of each
walk would be mispredicted. So some hundreds of walks take one step each in turn, in a loop that has no branch:

    text       c  a  t  s        each symbol is looked up as it is added
    step 1     ca at ts          the last walk has ended
    step 2     cat               and so have two more

Then the finds are sorted by where they start: c ca cat, a at, t ts, s.
"""

# mypy cannot see the methods that the .pxd files define.
# mypy: disable-error-code="attr-defined"

from typing import Any

import cython
from cython import cast
from cython.cimports.pairsmith.models.trie import ROOT, Node, Trie, child_of, is_reached_by, p_Node, token_at
from cython.cimports.pairsmith.models.unigram.edges import (
    MOST_SYMBOLS,
    Edge,
    Symbol,
    p_Edge,
    paired,
    symbol_in,
    value_in,
)
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u8, p_u64, prefetch, u32, u64
from cython.cimports.pairsmith.native.utf8 import FIRST_NON_ASCII, size_beyond_ascii

_MOST_FINDS = cython.declare(i64, 1 << 20)


class EdgeFinder:
    """One thread's. A symbol is a character, or a byte if `bytewise`.

    A symbol that is no token gets an edge with the id `unknown`, which must be above all others.
    """

    symbols: Any
    walks: Any
    places: Any

    def __init__(self, trie: Trie, unknown: u32, bytewise: cython.bint) -> None:
        self.trie, self.unknown, self.bytewise = trie, unknown, bytewise
        self.count, self.room = 0, min(MOST_SYMBOLS, 1 + _MOST_FINDS // (trie.longest + 1))
        self.finds, self.rounds, self.edges = Buffer(), Buffer(), Buffer()

    def add(self, text: p_u8, start: i64, end: i64) -> i64:
        """Take the symbols of a piece, or of the rest of one, until it `is_full`. Returns how far it got."""
        nodes: p_Node = self.trie.nodes
        bytewise: cython.bint = self.bytewise
        count: i64 = self.count
        room: i64 = self.room
        while start < end and count < room:
            node: Node = child_of(nodes, ROOT, text[start])
            after: i64 = start + 1
            if text[start] >= FIRST_NON_ASCII and not bytewise:
                for _ in range(size_beyond_ascii(text + start, end - start) - 1):
                    node = child_of(nodes, node.base, text[after])
                    after += 1
            self.symbols[count] = Symbol(start, min(cast(u32, token_at(node)), self.unknown), after, end - after)
            self.walks[count] = paired(node.base, count)
            prefetch(nodes + node.base + text[after])
            start = after
            count += 1
        self.count = count
        return start

    def find(self, text: p_u8) -> i64:
        """List the edges from the symbols that were added, in their order, at `first_edge`. Returns how many."""
        self.finds.clear()
        self.rounds.clear()
        walking: i64 = self.count
        while walking:
            walking = self._step(text, self.rounds.count_i64(), walking)
            self.rounds.push_i64(self.finds.count_u64())
        count: i64 = self._sort()
        self.count = 0
        return count

    def _step(self, text: p_u8, taken: u32, walking: i64) -> i64:
        """Go one byte further with walks that have taken so many bytes after their symbol. Returns how many go on."""
        nodes: p_Node = self.trie.nodes
        find: p_u64 = self.finds.reserve_u64(walking)
        going_on: p_u64 = self.walks
        at: i64
        for at in range(walking):
            walk: u64 = self.walks[at]
            symbol: u32 = symbol_in(walk)
            ahead: p_u8 = text + taken + self.symbols[symbol].end
            node: Node = nodes[value_in(walk) + ahead[0]]
            matches: i64 = is_reached_by(node, ahead[0]) & (taken < self.symbols[symbol].bytes_after)
            prefetch(nodes + node.base + ahead[1])
            # A find and a walk are always written, and count only if they are real.
            find[0] = paired(token_at(node), symbol)
            find += matches & (token_at(node) >= 0)
            going_on[0] = paired(node.base, symbol)
            going_on += matches
        self.finds.set_end(find)
        return going_on - self.walks

    def _sort(self) -> i64:
        """By counting. `rounds` has the end of each step's finds."""
        finds: p_u64 = self.finds.as_u64()
        found: i64 = self.finds.count_u64()
        edges: p_Edge = cast(p_Edge, self.edges.reserve((self.count + found) * cython.sizeof(Edge)))
        at: i64
        for at in range(self.count):
            self.places[at] = 1  # for now, the number of a symbol's edges
        for at in range(found):
            self.places[symbol_in(finds[at])] += 1
        total: u32 = 0
        for at in range(self.count):
            edges[total] = Edge(self.symbols[at].start, self.symbols[at].token, self.symbols[at].end)
            self.places[at], total = total, total + self.places[at]
        first: i64 = 0
        step: i64
        for step in range(self.rounds.count_i64()):
            for at in range(first, self.rounds.as_i64()[step]):
                symbol: u32 = symbol_in(finds[at])
                self.places[symbol] += 1
                end: u32 = self.symbols[symbol].end + step + 1
                edges[self.places[symbol]] = Edge(self.symbols[symbol].start, value_in(finds[at]), end)
            first = self.rounds.as_i64()[step]
        return total
