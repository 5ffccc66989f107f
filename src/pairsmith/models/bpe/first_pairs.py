"""Finding all pairs in the cells, on all threads. Training starts with that, and does it again if it lowers its floor.

It is a counting sort of positions into buckets. Each task takes a stretch of whole words, and goes through it twice:
to learn how many positions it has for each bucket, and then to write them where its own cursors point.

    cells       |  t  o  |  t  h  e  |  t  o  |
    position    0  1  2  3  4  5  6  7  8  9  10

    in a grid   (h, e): 6    (t, h): 5    (t, o): 2 9     while the ids are few, each pair has a bucket
    by token    e: 7    h: 6    o: 3 10    t: 2 5 9       else each token has one, which `Neighbours` then divides
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import cython
import numpy as np
from cython import NULL, cast
from cython.cimports.pairsmith.models.bpe.cells import WALL, Pair, code_in, p_Pair, pair_key, token_in
from cython.cimports.pairsmith.models.bpe.first_pairs import (
    CELLS_FOR_A_BUCKET,
    GRID_IDS,
    LARGEST_TASK,
    POSITIONS_IN_A_LINE,
    SMALLEST_TASK,
)
from cython.cimports.pairsmith.models.bpe.neighbours import Neighbours
from cython.cimports.pairsmith.models.bpe.words import Words
from cython.cimports.pairsmith.native.buffer import Buffer, memory_of
from cython.cimports.pairsmith.native.types import i64, p_i64, p_u32, p_u64, prefetch, u32, u64

from pairsmith.native.parallel import ordered_map, thread_count


class Search:
    """`run` fills `pairs` with those that reach the floor, and `positions` with theirs, in the same order."""

    def __init__(self, words: Words, lengths: Buffer, floor: u64, positions: Buffer, threads: int | None) -> None:
        self.words, self.lengths, self.floor, self.threads = words, lengths, floor, threads
        self.id_count = lengths.count_u32()
        self.pairs, self.positions = Buffer(), positions
        self.pairs.reserve(words.cells.size)  # untouched memory is free, and moving it is not
        positions.clear()
        positions.reserve_u32(words.cells.count_u32())

    def run(self) -> None:
        is_unmerged = self.lengths.array("uint32").max(initial=1) == 1
        if is_unmerged and self.id_count < GRID_IDS and self.id_count**2 < self.words.cells.count_u32():
            self._run_in_grid()
        else:
            self._run_by_token()

    def _stretches(self, bucket_count: int) -> list[tuple[int, int]]:
        """The walls at which each task starts and stops."""
        last_wall: i64 = self.words.cells.count_u32() - 1
        even_share = last_wall // thread_count(self.threads) + 1
        size = max(min(even_share, LARGEST_TASK), SMALLEST_TASK, CELLS_FOR_A_BUCKET * bucket_count)
        walls = [0]
        at: i64 = 0
        while at < last_wall:
            at = min(at + size, last_wall)
            while token_in(self.words.cells.as_u32()[at]) != WALL:
                at += 1
            walls.append(at)
        return list(pairwise(walls))

    def _for_each(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return list(ordered_map(lambda task: function(*task), zip(*arguments, strict=True), self.threads))

    # With a bucket for each pair

    def _run_in_grid(self) -> None:
        width = self.id_count + 1  # the last row and the last column are for walls
        stretches = self._stretches(width * width)
        sizes = np.zeros((len(stretches), width * width), np.uint32)
        counts = np.zeros(sizes.shape, np.uint64)
        self._for_each(self._pass_in_grid, stretches, sizes, counts)

        counts = counts.sum(axis=0).reshape(width, width)
        counts[-1] = counts[:, -1] = 0
        is_kept = counts.ravel() >= self.floor
        totals = sizes.sum(axis=0, dtype=np.int64)
        kept_sizes = np.where(is_kept, totals, 0)
        self.positions.set_count_u32(kept_sizes.sum())
        # The other buckets are filled too, which takes no branch. They lie past the end.
        starts = np.where(is_kept, kept_sizes.cumsum(), kept_sizes.sum() + (totals - kept_sizes).cumsum()) - totals
        self._for_each(self._pass_in_grid, stretches, _cursors(starts, sizes))

        kept = np.flatnonzero(is_kept)
        columns = (*np.divmod(kept, width), counts.ravel()[kept], starts[kept], totals[kept])
        for left, right, count, start, size in zip(*(column.tolist() for column in columns), strict=True):
            pair: p_Pair = cast(p_Pair, self.pairs.extend(cython.sizeof(Pair)))
            pair[0] = Pair(key=pair_key(left, right), count=count, start=start, size=size)

    def _pass_in_grid(self, stretch: tuple[int, int], cursors: Any, counts: Any = None) -> None:
        start: i64 = stretch[0]
        stop: i64 = stretch[1]
        own_cursors: p_u32 = cast(p_u32, memory_of(cursors))
        own_counts: p_u64 = NULL if counts is None else cast(p_u64, memory_of(counts))
        with cython.nogil:
            self._walk_grid(start, stop, own_cursors, own_counts)

    def _walk_grid(self, start: i64, stop: i64, cursors: p_u32, counts: p_u64) -> cython.void:
        """Move each pair's cursor on. With `counts`, add its weight there; without, list its position."""
        cells: p_u32 = self.words.cells.as_u32()
        weights: p_u64 = self.words.weights
        positions: p_u32 = self.positions.as_u32()
        wall: u32 = self.id_count
        left: u32 = wall
        at: i64
        for at in range(start + 1, stop):
            right: u32 = min(token_in(cells[at]), wall)
            bucket: u32 = left * (wall + 1) + right
            if counts != NULL:
                counts[bucket] += weights[code_in(cells[at])]
            else:
                positions[cursors[bucket]] = at
                prefetch(positions + cursors[bucket] + POSITIONS_IN_A_LINE)
            cursors[bucket] += 1
            left = right

    # With a bucket for each token

    def _run_by_token(self) -> None:
        stretches = self._stretches(self.id_count)
        sizes = np.zeros((len(stretches), self.id_count), np.uint32)
        self._for_each(self._pass_by_token, stretches, sizes, [False] * len(stretches))
        bounds = np.append(0, sizes.sum(axis=0, dtype=np.int64).cumsum())
        self.positions.set_count_u32(bounds[-1])
        self._for_each(self._pass_by_token, stretches, _cursors(bounds[:-1], sizes), [True] * len(stretches))

        # As many tasks again, each with about the same number of positions.
        firsts = bounds.searchsorted(np.linspace(0, bounds[-1], len(stretches), endpoint=False)).tolist()
        tasks = list(pairwise([*firsts, self.id_count]))
        found: Buffer
        for found in self._for_each(self._divide_buckets, tasks, [bounds] * len(tasks)):
            self.pairs.append(found.data, found.size)

    def _pass_by_token(self, stretch: tuple[int, int], cursors: Any, listing: cython.bint) -> None:
        start: i64 = stretch[0]
        stop: i64 = stretch[1]
        own_cursors: p_u32 = cast(p_u32, memory_of(cursors))
        with cython.nogil:
            self._walk_tokens(start, stop, own_cursors, listing)

    def _walk_tokens(self, start: i64, stop: i64, cursors: p_u32, listing: cython.bint) -> cython.void:
        """Move each token's cursor on, and perhaps list the position after it."""
        cells: p_u32 = self.words.cells.as_u32()
        lengths: p_u32 = self.lengths.as_u32()
        positions: p_u32 = self.positions.as_u32()
        at: i64 = start + 1
        while at < stop:
            token: u32 = token_in(cells[at])
            if token == WALL:
                at += 1
                continue
            at += lengths[token]
            if listing:
                positions[cursors[token]] = at
            cursors[token] += 1

    def _divide_buckets(self, tokens: tuple[int, int], all_bounds: Any) -> Buffer:
        """Sort the buckets of a range of tokens in place, and return their pairs."""
        first: u32 = tokens[0]
        last: u32 = tokens[1]
        bounds: p_i64 = cast(p_i64, memory_of(all_bounds))
        positions: p_u32 = self.positions.as_u32()
        neighbours: Neighbours = Neighbours(self.words)
        pairs: Buffer = Buffer()
        token: u32
        with cython.nogil:
            for token in range(first, last):
                neighbours.meet_after(positions + bounds[token], bounds[token + 1] - bounds[token], self.id_count)
                neighbours.make_pairs(token, self.floor, pairs, positions, bounds[token])
        return pairs


def _cursors(starts: Any, sizes: Any) -> Any:
    """Where each task writes in each bucket: after the tasks before it, so that the positions ascend."""
    return (starts + sizes.cumsum(axis=0, dtype=np.int64) - sizes).astype(np.uint32)
