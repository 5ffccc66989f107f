"""Sums that run across a whole text, although each word is searched and cached alone.

A word's sums start at the sum of all before it. That changes how they are rounded, and so, rarely, which path wins. A
path that leads by more than rounding can make up is safe. So the cache holds a word's steps with a rank, which stands
for the largest sum from which the path is sure to win. Afterwards one pass adds up the scores, and searches again each
word whose limit is exceeded:

    words    ▁the       ▁-----             ▁cat
    steps    ▁the       ▁-  --  --         ▁c   at
    limit    99,900     none: a tie        65,536
    sum      -80,000    search again       search again

The limit also keeps clear of the sum at which sentencepiece starts from zero again.

Where a pre-tokenizer splits, the same serves to cut a piece such as `▁(word),` further, since its parts come again more
often. A part that starts with the `opener`, ▁, then starts the sum from zero.
"""

# mypy cannot see the methods that the .pxd files define.
# mypy: disable-error-code="attr-defined"

from typing import Any

import cython
from cython import address, cast
from cython.cimports.libc.math import INFINITY, fabs
from cython.cimports.libc.string import memcmp
from cython.cimports.pairsmith.models.unigram.search import Path, PathSearch
from cython.cimports.pairsmith.models.unigram.steps import INNER, LIMITED, NO_STEP, OPENING, UNSURE, rank_of, ranked
from cython.cimports.pairsmith.models.unigram.tables import UnigramTables
from cython.cimports.pairsmith.models.unigram.unknowns import Unknowns
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_i64, p_u8, p_u32, u32

from pairsmith.models.unigram.scoring import LARGEST_SUM

_LONGEST_SEARCHED_EARLY = cython.declare(i64, 1024)
_BELOW_ANY_SUM = -1.0
_SINGLE_LIMITS = [2.0**power for power in range(17)] + [LARGEST_SUM - 2.0**power for power in range(15, 4, -1)]
_LONGEST_TEXT = 2.0**32


class Replay:
    """One thread's. `limits` go by rank. `rounding` is the most by which an addition is off, as a share of its sum."""

    limits: Any

    def __init__(self, tables: UnigramTables, opener: bytes) -> None:
        self.tables, self.search, self.unknowns = tables, PathSearch(tables), Unknowns(tables)
        self.opener, self.steps, self.settled, self.word = Buffer(opener), Buffer(), Buffer(), Buffer()
        self.largest_step = tables.largest_score + 1  # with room for rounding
        # The cached search is in doubles, and adds its own rounding.
        if tables.is_single_precision:
            limits, self.largest_sum, self.rounding = _SINGLE_LIMITS, LARGEST_SUM, 2.0**-24 + 2.0**-53
        else:
            limits, self.largest_sum, self.rounding = [_LONGEST_TEXT * self.largest_step], INFINITY, 2.0**-53 + 2.0**-53
        self.limits[NO_STEP] = self.limits[UNSURE] = _BELOW_ANY_SUM
        self.limits[INNER] = self.limits[OPENING] = INFINITY
        for rank, limit in enumerate(limits, LIMITED):
            self.limits[rank], self.top_rank = limit, rank

    def write_steps(self, path: cython.pointer[Path], steps: Buffer) -> cython.int:
        """Append a word's steps with their ranks."""
        opens: cython.bint = self._opens(path.text, path.size)
        target: p_u32 = steps.reserve_u32(path.count)
        at: i64
        for at in range(path.count):
            target[at] = ranked(path.steps[at], INNER)
        target[0] = ranked(path.steps[0], OPENING if opens else self._rank_for(path))
        steps.set_end(target + path.count)
        return 0

    def is_left_for_later(self, word: p_u8, size: i64) -> cython.bint:
        """A very long word is not cached, and would nearly always have to be searched again."""
        return size > _LONGEST_SEARCHED_EARLY and not self._opens(word, size)

    def write_symbols(self, word: p_u8, size: i64, steps: Buffer) -> cython.int:
        """Append a word as unknown symbols, to be searched when its sum is known."""
        rank: u32 = UNSURE
        step = cython.declare(u32)
        at: i64 = 0
        while at < size:
            at += self.tables.read_unknown(word + at, size - at, address(step))
            steps.push_u32(ranked(step, rank))
            rank = INNER
        return 0

    def _opens(self, word: p_u8, size: i64) -> cython.bint:
        return 0 < self.opener.size <= size and memcmp(word, self.opener.data, self.opener.size) == 0

    def _rank_for(self, path: cython.pointer[Path]) -> u32:
        """Two rival paths each have at most one addition for each symbol."""
        largest_safe: cython.double = min(self.largest_sum, path.lead / (2 * path.symbols * self.rounding))
        limit: cython.double = largest_safe - path.symbols * self.largest_step
        rank: u32 = self.top_rank
        while rank >= LIMITED and self.limits[rank] >= limit:
            rank -= 1
        return rank if rank >= LIMITED else UNSURE

    def settle(self, ids: Buffer, ends: Buffer) -> cython.int:
        """Replace the steps among some texts' ids with tokens. Any other id ends a segment, and so its sum."""
        step: p_u32 = ids.as_u32()
        bounds: p_i64 = ends.as_i64()
        self.settled.clear()
        text: i64
        for text in range(ends.count_i64()):
            end: p_u32 = ids.as_u32() + bounds[text]
            while step < end:
                if rank_of(step[0]) == NO_STEP:
                    self.settled.push_u32(step[0])
                    step += 1
                else:
                    step = self._settle_segment(step, end)
            bounds[text] = self.settled.count_u32()
        ids.clear()
        ids.append(self.settled.data, self.settled.size)
        return 0

    def _settle_segment(self, step: p_u32, end: p_u32) -> p_u32:
        """Append the tokens of a segment to `settled`, and return where its steps end."""
        total: cython.double = 0
        unsure: p_u32
        self.steps.clear()
        while True:
            if self.tables.is_single_precision:
                unsure = self._add_in_singles(step, end, address(total))
            else:
                unsure = self._add_in_doubles(step, end, address(total))
            self.steps.append(step, (unsure - step) * cython.sizeof(u32))
            if unsure == end or rank_of(unsure[0]) == NO_STEP:
                break
            step = self._search_again(unsure, end, address(total))
        self.unknowns.write_ids(self.steps.as_u32(), self.steps.count_u32(), self.settled)
        return unsure

    def _add_in_singles(self, step: p_u32, end: p_u32, total: cython.p_double) -> p_u32:
        """Add scores to the total until it exceeds a step's limit, and return that step."""
        single: cython.float = total[0]
        while step < end and fabs(single) <= self.limits[rank_of(step[0])]:
            single += cast(cython.float, self.tables.score_of(step[0]))
            step += 1
        total[0] = single
        return step

    def _add_in_doubles(self, first: p_u32, end: p_u32, total: cython.p_double) -> p_u32:
        """Likewise. No sum reaches the one limit of doubles, so the total is worked out only for an UNSURE word."""
        unsure: p_u32 = first
        while unsure < end and rank_of(unsure[0]) > UNSURE:
            unsure += 1
        if unsure < end and rank_of(unsure[0]) == UNSURE:
            step: p_u32 = unsure
            while step > first and rank_of(step[0]) != OPENING:
                step -= 1
            if rank_of(step[0]) == OPENING:
                total[0] = 0
            while step < unsure:
                total[0] += self.tables.score_of(step[0])
                step += 1
        return unsure

    def _search_again(self, first: p_u32, end: p_u32, total: cython.p_double) -> p_u32:
        """Append the steps that a word has after this total, and return where its cached steps end."""
        last: p_u32 = first + 1
        while last < end and rank_of(last[0]) == INNER:
            last += 1
        self.word.clear()
        self.tables.append_text(first, last - first, self.word)
        path = cython.declare(Path)
        self.search.alone(self.word.data, self.word.size, self.search.own_manner, total[0], address(path))
        self.steps.append(path.steps, path.count * cython.sizeof(u32))
        total[0] = path.total
        return last
