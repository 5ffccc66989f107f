"""Sorting counts on all threads.

A table's parts divide the pieces by a hash. Here they are divided again by their first bytes, into ranges. Each range
is then sorted by itself, and the ranges need no merging.

    part 0    cat  a    zoo          a to f     a  cat  dog
    part 1    the  dog  of           g to z     of  the  zoo
"""

from typing import Any

import numpy as np

from pairsmith.counting import sorted_counts
from pairsmith.native.count_table import CountTable
from pairsmith.native.table import Table

_SAMPLES_FOR_A_RANGE = 64


def sorted_blocks(table: CountTable) -> list[bytes]:
    """All the counts, as blocks of records."""
    keys = table.map(sorted_counts.sort_keys_of)
    edges = _edges_of_ranges(max(keys, key=len), len(keys))
    divided = table.map(lambda _, rows: _divided(rows, edges), keys)
    del keys
    ranges = table.map(lambda _, shares: _blocks_of(np.concatenate(shares)), zip(*divided, strict=True))
    return [block for blocks in ranges for block in blocks]


def sorted_blocks_of_part(part: Table) -> list[bytes]:
    """The same for one part, on the calling thread."""
    return _blocks_of(sorted_counts.sort_keys_of(part))


def _edges_of_ranges(sample: Any, range_count: int) -> Any:
    """The prefixes at which the second and the later ranges start. Any part is a fair sample of the pieces."""
    if not len(sample):
        return np.zeros(range_count - 1, np.uint64)
    step = max(len(sample) // (_SAMPLES_FOR_A_RANGE * range_count), 1)
    prefixes = np.sort(sample[::step, 0])
    return prefixes[np.arange(1, range_count) * len(prefixes) // range_count]


def _divided(rows: Any, edges: Any) -> list[Any]:
    """The rows of each range."""
    ranges = edges.searchsorted(rows[:, 0], "right").astype(np.uint8)
    ends = np.bincount(ranges, minlength=len(edges) + 1).cumsum().tolist()
    rows[:] = rows.take(ranges.argsort(kind="stable"), axis=0)
    return [rows[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _blocks_of(rows: Any) -> list[bytes]:
    return sorted_counts.blocks_of(rows.take(rows[:, 0].argsort(), axis=0))
