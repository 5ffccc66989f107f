"""The best path through each of some pieces, or a random one. reference.py has the same in plain Python.

The pieces lie in one text, a byte apart. Each edge, from left to right, offers its end the sum at its start plus its
score. Then a path is followed back from the end of its piece:

    text     c    a    t    s             scores: c, a, t, s -3;  at -4;  cat -5;  ts -5
    best   0   -3   -6   -5   -8
    token       c    a   cat   s          so from the end: s, cat
"""

# mypy cannot see the methods that the .pxd files define.
# mypy: disable-error-code="attr-defined"

import cython
from cython import cast
from cython.cimports.libc.math import INFINITY, exp, fabs, log1p
from cython.cimports.pairsmith.models.unigram.edges import Edge, EdgeFinder, p_Edge
from cython.cimports.pairsmith.models.unigram.search import (
    IN_DOUBLES,
    IN_SINGLES,
    Manner,
    Path,
    Place,
    p_Place,
)
from cython.cimports.pairsmith.models.unigram.tables import UnigramTables
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.mixing import as_fraction, golden, split_mix
from cython.cimports.pairsmith.native.types import i64, p_i64, p_u8, p_u32, u32, unlikely

from pairsmith.models.unigram.scoring import LARGEST_SUM

_LARGEST_SUM = cython.declare(cython.double, LARGEST_SUM)


class PathSearch:
    """One thread's. `own_manner` is that of the model's library. `alpha` and `state` are for searching AT_RANDOM."""

    def __init__(self, tables: UnigramTables) -> None:
        self.tables, self.finder = tables, EdgeFinder(tables.trie, tables.no_token, tables.bytewise)
        self.own_manner = IN_SINGLES if tables.is_single_precision else IN_DOUBLES
        self.text, self.starts, self.symbols = Buffer(), Buffer(), Buffer()
        self.places, self.steps = Buffer(), Buffer()
        self.clear()

    def clear(self) -> cython.int:
        self.text.clear()
        self.starts.clear()
        return self.starts.push_i64(0)

    def add(self, text: p_u8, size: i64) -> cython.int:
        self.text.append_padded(text, size + 1)  # one piece's end must not be the next one's start
        return self.starts.push_i64(self.text.size)

    def run(self, manner: Manner, before: cython.double) -> cython.int:
        """Search each piece that was added, with a sum that starts at `before`."""
        places: p_Place = cast(p_Place, self.places.reserve(self.text.size * cython.sizeof(Place)))
        at: i64
        for at in range(self.text.size):
            places[at].best = places[at].second = -INFINITY
        symbols: p_i64 = self.symbols.reserve_i64(self.count())
        piece: i64
        for piece in range(self.count()):
            at = self.start_of(piece)
            places[at].best = before
            symbols[piece] = 0
            while at < self.end_of(piece):
                earlier: i64 = self.finder.count
                at = self.finder.add(self.text.data, at, self.end_of(piece))
                symbols[piece] += self.finder.count - earlier
                if self.finder.is_full():
                    self._offer(manner)
        return self._offer(manner)

    def alone(
        self, text: p_u8, size: i64, manner: Manner, before: cython.double, path: cython.pointer[Path]
    ) -> cython.int:
        """Search one piece, when none is waiting."""
        self.add(text, size)
        self.run(manner, before)
        self.follow(0, path)
        return self.clear()

    def _offer(self, manner: Manner) -> cython.int:
        count: i64 = self.finder.find(self.text.data)
        if manner == IN_DOUBLES:
            _offer_in_doubles(self.finder.first_edge(), count, self.first_place(), self.tables.scores)
        elif manner == IN_SINGLES:
            self._offer_in_singles(self.finder.first_edge(), count)
        else:
            self._offer_at_random(self.finder.first_edge(), count)
        return 0

    def _offer_in_singles(self, edges: p_Edge, count: i64) -> cython.void:
        """As sentencepiece adds."""
        places: p_Place = self.first_place()
        scores: cython.p_double = self.tables.scores
        at: i64
        for at in range(count):
            edge: Edge = edges[at]
            if unlikely(fabs(places[edge.start].best) > _LARGEST_SUM):
                self._start_from_zero(edge.start)
            _keep_if_better(places + edge.end, edge, cast(cython.float, places[edge.start].best + scores[edge.token]))

    def _start_from_zero(self, start: i64) -> cython.void:
        """Take the sum at a place from it, and from those ahead that an edge has reached."""
        places: p_Place = self.first_place()
        offset: cython.double = places[start].best
        at: i64
        for at in range(start, min(start + self.tables.trie.longest + 1, self.text.size)):
            places[at].best = cast(cython.float, places[at].best - offset)

    def _offer_at_random(self, edges: p_Edge, count: i64) -> cython.void:
        """A path weighs `exp(alpha * sum)`, and `best` is the logarithm of the weight of all paths to a place.

        An edge replaces the chosen one with its share of the weight so far. In the end each has had its due chance.
        """
        places: p_Place = self.first_place()
        scores: cython.p_double = self.tables.scores
        at: i64
        for at in range(count):
            edge: Edge = edges[at]
            place: p_Place = places + edge.end
            offered: cython.double = places[edge.start].best + self.alpha * scores[edge.token]
            if place.best == -INFINITY:
                _keep_if_better(place, edge, offered)
                continue
            odds: cython.double = exp(-fabs(offered - place.best))  # of the lighter against the heavier
            share: cython.double = (1 if offered > place.best else odds) / (1 + odds)
            place.best = max(offered, place.best) + log1p(odds)
            self.state += golden()
            if as_fraction(split_mix(self.state)) < share:
                place.start, place.token = edge.start, edge.token

    def follow(self, piece: i64, path: cython.pointer[Path]) -> cython.int:
        """A piece's path, which lasts until the next call."""
        places: p_Place = self.first_place()
        start: i64 = self.start_of(piece)
        at: i64 = self.end_of(piece)
        end: p_u32 = self.steps.reserve_u32(at - start) + (at - start)
        step: p_u32 = end
        lead: cython.double = INFINITY
        path.text, path.size = self.text.data + start, at - start
        path.symbols, path.total, path.has_unknown = self.symbols.as_i64()[piece], places[at].best, False
        while at > start:
            place: Place = places[at]
            step -= 1
            step[0] = place.token
            if place.token == self.tables.no_token:
                self.tables.read_unknown(self.text.data + place.start, at - place.start, step)
            path.has_unknown |= (place.token == self.tables.no_token) | (place.token == self.tables.unknown_id)
            lead = min(lead, place.best - place.second)
            at = place.start
        path.steps, path.count, path.lead = step, end - step, lead
        return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _offer_in_doubles(edges: p_Edge, count: i64, places: p_Place, scores: cython.p_double) -> cython.void:
    at: i64
    for at in range(count):
        edge: Edge = edges[at]
        _keep_if_better(places + edge.end, edge, places[edge.start].best + scores[edge.token])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _keep_if_better(place: p_Place, edge: Edge, offered: cython.double) -> cython.void:
    """Of equal sums the earlier stays. Which wins cannot be predicted, so a mask chooses, and not a branch."""
    best: cython.double = place.best
    wins: u32 = -cast(u32, offered - best > 0)  # were it the comparison below, compilers would branch on both
    place.start ^= (place.start ^ edge.start) & wins
    place.token ^= (place.token ^ edge.token) & wins
    place.second = max(place.second, min(best, offered))
    place.best = max(best, offered)
