"""BPE for pieces of up to 256 symbols, which are nearly all: merge the lowest-ranked pair until none is left.

Within one piece each step has to wait for the one before, and for memory. So many pieces go together, each in a lane,
through rounds of three plain loops:

                    lane 0           lane 1        lane 2
                    h e l l o        t he          a
    choose          (h, e)           (t, he)       done: its lane is given up
    join            he l l o         the
    rank            (he, l) is 9     (the, |) has none

No loop has a branch that depends on the text, and the compiler turns the search for the lowest rank into a few vector
instructions.
"""

from typing import Any

import cython
from cython import cast
from cython.cimports.libc.stdint import UINT32_MAX
from cython.cimports.pairsmith.models.bpe.ranks import Ranks, RankTable, p_Unranked, pair_key, result_of
from cython.cimports.pairsmith.models.bpe.short_merger import (
    LANES,
    LONGEST_SHORT,
    VECTOR,
    WIDEST,
    Lane,
    Row,
    make_choice,
    p_Lane,
    place_chosen,
    rank_chosen,
)
from cython.cimports.pairsmith.models.bpe.symbols import NO_RANK, NO_TOKEN, Links, join, p_Piece
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u32, u32, u64

_PLACES = cython.declare(Row, list(range(2 * LONGEST_SHORT)))
# From LONGEST_SHORT - n on, this has n zeros and then NO_RANK, which hides the ranks past a piece's end.
_CURTAIN = cython.declare(Row, [0 if place < LONGEST_SHORT else NO_RANK for place in range(2 * LONGEST_SHORT)])


class ShortMerger:
    """One thread's."""

    lanes: Any
    new_pairs: Any

    def __init__(self) -> None:
        self.order = Buffer()

    def merge(self, links: Links, ranks: Ranks, pieces: p_Piece, count: i64) -> cython.int:
        """Merge those of the pieces that are short."""
        waiting: p_Lane = cast(p_Lane, self.order.reserve(count * cython.sizeof(Lane)))
        end: p_Lane = waiting + _line_up(pieces, count, waiting)
        busy: i64 = 0
        while busy or waiting < end:
            while busy < LANES and waiting < end:
                self.lanes[busy] = waiting[0]
                busy += 1
                waiting += 1
            busy = self._choose(links.ranks, busy)
            made: i64 = self._join(links, ranks.table, busy)
            ranks.rank_all(self.new_pairs, made, links.ranks)
        return 0

    def _choose(self, ranks: p_u32, busy: i64) -> i64:
        """Find each lane's next merge. Those that have one close up, and their number is returned."""
        lanes: p_Lane = self.lanes
        kept: i64 = 0
        at: i64
        for at in range(busy):
            lane: Lane = lanes[at]
            lane.choice = _least_choice(ranks + lane.first, lane.pairs)
            lanes[kept] = lane
            kept += rank_chosen(lane.choice) < NO_RANK
        return kept

    def _join(self, links: Links, table: RankTable, busy: i64) -> i64:
        """Make each lane's merge, list the new pairs, and return their number."""
        lanes: p_Lane = self.lanes
        new: p_Unranked = self.new_pairs
        at: i64
        for at in range(busy):
            position: u32 = lanes[at].first + place_chosen(lanes[at].choice)
            token: u32 = result_of(table, rank_chosen(lanes[at].choice))
            before: u32 = links.previous[position]
            gone: u32 = links.next[position]
            following: u32 = links.next[gone]
            left: u32 = links.ids[before]
            right: u32 = links.ids[following]
            join(links, position, following, token)
            links.ranks[position] = links.ranks[gone] = NO_RANK
            # Each pair is written, and stays unless half of it is a wall.
            new.key, new.position = pair_key(left, token), before
            new += left != NO_TOKEN
            new.key, new.position = pair_key(token, right), position
            new += right != NO_TOKEN
        return new - self.new_pairs


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _least_choice(ranks: p_u32, pairs: u32) -> u32:
    """It reads whole vectors, so that the loop has no remainder."""
    curtain: p_u32 = _CURTAIN + LONGEST_SHORT - pairs
    least: u32 = UINT32_MAX
    at: u64
    for at in range(cast(u64, _vectors_for(pairs)) * VECTOR):
        least = min(least, make_choice(ranks[at] | curtain[at], _PLACES[at]))
    return least


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _vectors_for(pairs: u32) -> u32:
    return (pairs + VECTOR - 1) // cast(u32, VECTOR)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _line_up(pieces: p_Piece, count: i64, lanes: p_Lane) -> i64:
    """Make a lane for each short piece that has a pair, widest first, and return how many there are.

    Then neighbouring lanes read as many vectors, and no wide piece is left to run alone at the end.
    """
    starts = cython.declare(Row)
    vectors: i64
    at: i64
    for vectors in range(WIDEST + 1):
        starts[vectors] = 0
    for at in range(count):
        starts[_width_of(pieces + at)] += 1
    total: u32 = 0
    for vectors in range(WIDEST, -1, -1):
        starts[vectors], total = total, total + starts[vectors]
    lined_up: u32 = starts[0]
    for at in range(count):
        start: p_u32 = starts + _width_of(pieces + at)
        lanes[start[0]] = Lane(first=pieces[at].first, pairs=pieces[at].count - 1, choice=0)
        start[0] += 1
    return lined_up


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _width_of(piece: p_Piece) -> u32:
    """In vectors. It is 0 for a piece that is not to be merged here."""
    return _vectors_for(piece.count - 1) if 0 < piece.count <= LONGEST_SHORT else 0
