"""Finding every token that matches anywhere in some pieces.

A walk down the trie starts at each symbol. Taken one at a time, each step would wait for memory, and the end of each
walk would be mispredicted. So some hundreds of walks take one step each in turn, in a loop that has no branch:

    text       c  a  t  s
    step 1     c  a  t  s        four walks find four tokens
    step 2     ca at ts          the last walk has ended
    step 3     cat               and so have two more

Then the finds are sorted by where they start: c ca cat, a at, t ts, s.
"""

# mypy cannot see the methods that the .pxd files define.
# mypy: disable-error-code="attr-defined"

from typing import Any

import cython
from cython import cast
from cython.cimports.pairsmith.models.unigram.edges import MOST_SYMBOLS, Edge, Find, Walk, p_Edge, p_Find
from cython.cimports.pairsmith.models.unigram.trie import ROOT, Node, Trie, is_reached_by, p_Node, token_at
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u8, prefetch, u32
from cython.cimports.pairsmith.native.utf8 import FIRST_NON_ASCII, size_beyond_ascii

_MOST_FINDS = cython.declare(i64, 1 << 20)


class EdgeFinder:
    """One thread's. A symbol is a character, or a byte if `bytewise`. One that is no token gets the token `unknown`."""

    starts: Any
    ends: Any
    places: Any
    walks: Any

    def __init__(self, trie: Trie, unknown: u32, bytewise: cython.bint) -> None:
        self.trie, self.unknown, self.bytewise = trie, unknown, bytewise
        self.count, self.room = 0, min(MOST_SYMBOLS, 1 + _MOST_FINDS // (trie.longest + 1))
        self.finds, self.edges = Buffer(), Buffer()

    def add(self, text: p_u8, start: i64, end: i64) -> i64:
        """Take the symbols of a piece, or of the rest of one, until it `is_full`. Returns how far it got."""
        bytewise: cython.bint = self.bytewise
        count: i64 = self.count
        room: i64 = self.room
        while start < end and count < room:
            self.starts[count] = start
            self.walks[count] = Walk(at=start, limit=end, base=ROOT, symbol=count)
            start += 1 if bytewise or text[start] < FIRST_NON_ASCII else size_beyond_ascii(text + start, end - start)
            self.ends[count] = start
            count += 1
        self.count = count
        return start

    def find(self, text: p_u8) -> i64:
        """List the edges from the symbols that were added, in their order, at `first_edge`. Returns how many."""
        count: i64 = self._sort(self._walk(text))
        self.count = 0
        return count

    def _walk(self, text: p_u8) -> i64:
        """Fill `finds`, the shortest first, and return how many there are."""
        nodes: p_Node = self.trie.nodes
        walking: i64 = self.count
        found: i64 = 0
        at: i64
        while walking:
            self.finds.size = found * cython.sizeof(Find)
            self.finds.reserve(walking * cython.sizeof(Find))
            finds: p_Find = cast(p_Find, self.finds.data)
            going_on: i64 = 0
            for at in range(walking):
                # A find and a walk are always written, and count only if they are real.
                walk: Walk = self.walks[at]
                byte: u32 = text[walk.at]
                node: Node = nodes[walk.base + byte]
                matches: cython.int = is_reached_by(node, byte)
                finds[found] = Find(walk.symbol, token_at(node), walk.at + 1)
                found += matches & (token_at(node) >= 0)
                self.walks[going_on] = Walk(walk.at + 1, walk.limit, node.base, walk.symbol)
                going_on += matches & (walk.at + 1 < walk.limit)
                prefetch(nodes + node.base + text[walk.at + 1])
            walking = going_on
        return found

    def _sort(self, found: i64) -> i64:
        """A symbol's first edge is for itself alone. It is the unknown token, unless a find takes its place."""
        finds: p_Find = cast(p_Find, self.finds.data)
        edges: p_Edge = cast(p_Edge, self.edges.reserve((self.count + found) * cython.sizeof(Edge)))
        at: i64
        for at in range(self.count):
            self.places[at] = 1  # for now, the number of its edges
        for at in range(found):
            self.places[finds[at].symbol] += finds[at].end != self.ends[finds[at].symbol]
        total: u32 = 0
        for at in range(self.count):
            edges[total] = Edge(self.starts[at], self.unknown, self.ends[at])
            self.places[at], total = total, total + self.places[at]
        for at in range(found):
            find: Find = finds[at]
            self.places[find.symbol] += find.end != self.ends[find.symbol]
            edges[self.places[find.symbol]] = Edge(self.starts[find.symbol], find.token, find.end)
        return total
