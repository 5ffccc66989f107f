"""The symbols of many pieces while they are merged: one linked list, with a wall between two pieces.

    position   0  1  2  3  4  5  6  7  8
    ids        |  h  e  l  l  o  |  a  |        a merge leaves its token at the position of its left half,
    ranks      -  0  2  1  -  -  -  -  -        and its right half is only stepped over:

    ids        |  he .  l  l  o  |  a  |
    next          3     4  5  6     8

Nothing moves, so a token's position always tells which symbols it began as.
"""

from typing import Any

import cython
from cython import cast
from cython.cimports.pairsmith.models.bpe.chain import PAIRS_AT_ONCE
from cython.cimports.pairsmith.models.bpe.ranks import Ranks, p_Unranked, pair_key
from cython.cimports.pairsmith.models.bpe.symbols import UNRANKED, Links, p_Piece
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u32, u32, unlikely

_MOST_SYMBOLS = cython.declare(i64, 2**32 - 1)


class Chain:
    """One thread's. The mergers work on its `links`."""

    links: Links
    unranked: Any

    def __init__(self) -> None:
        self.next, self.previous = Buffer(), Buffer()

    def link(self, ids: Buffer, known_ranks: Buffer, ranks: Ranks) -> cython.int:
        """Take over a speller's symbols, link each to its neighbours, and rank the pairs that are UNRANKED."""
        count: i64 = ids.count_u32()
        if unlikely(count > _MOST_SYMBOLS):
            raise MemoryError("one piece has more symbols than the limit of 2^32")
        links: Links = Links(
            ids=ids.as_u32(),
            ranks=known_ranks.as_u32(),
            next=self.next.reserve_u32(count),
            previous=self.previous.reserve_u32(count),
        )
        at: i64
        for at in range(count):
            links.next[at] = cast(u32, at) + 1
            links.previous[at] = cast(u32, at) - 1
        self.links = links
        start: i64 = 0
        while start < count:
            self._rank(start, min(start + PAIRS_AT_ONCE, count), ranks)
            start += PAIRS_AT_ONCE
        return 0

    def _rank(self, start: i64, end: i64, ranks: Ranks) -> cython.void:
        links: Links = self.links
        pair: p_Unranked = self.unranked
        at: i64
        for at in range(start, end):
            # Each pair is written, and stays only if it needs a rank. So nothing branches on that.
            pair.key, pair.position = pair_key(links.ids[at], links.ids[at + 1]), at
            pair += links.ranks[at] == UNRANKED
        ranks.rank_all(self.unranked, pair - self.unranked, links.ranks)

    def write_tokens(self, piece: p_Piece, target: p_u32) -> p_u32:
        """Write a piece's tokens, and return their end."""
        links: Links = self.links
        wall: u32 = piece.first + piece.count
        position: u32 = piece.first
        while position < wall:
            target[0] = links.ids[position]
            target += 1
            position = links.next[position]
        return target

    def last_join(self, piece: p_Piece) -> u32:
        """Of a piece that has become one token, the position of the last merge's right half; or else its own.

        A symbol that is stepped over keeps its id and its link. Those that lead to the wall went from right to left.
        """
        wall: u32 = piece.first + piece.count
        position: u32
        for position in range(piece.first + 1, wall):
            if self.links.next[position] == wall:
                return position
        return piece.first
