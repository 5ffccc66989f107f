"""What `max_memory` allows: how large the counting tables may grow, and which pieces training can afford.

The counts themselves stay exact, on disk. Only then is one threshold chosen, the lowest at which the pieces fit, so
the tokenizer depends on the corpus and the limit, and not on threads, file order or machines.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairsmith.counting import sorted_counts
from pairsmith.counting.plan import UNGROUPED
from pairsmith.counting.store import Store
from pairsmith.errors import PairsmithError, option_name, warn
from pairsmith.native.parallel import thread_count

_FIXED = 130 * 10**6
"""Python, the libraries, blocks of text, the vocabulary and the report."""
_FOR_A_THREAD = 32 * 10**6
_SHARES = 8
"""Of the rest, counters and spans get one each and pieces two. Growing the tables and sorting them take the others."""
_ALL_COUNTERS = 40 << 20
"""Many threads get less each, so that memory hardly grows with their number."""
_SMALLEST_COUNTER, _LARGEST_COUNTER = 1280 << 10, 10 << 20
_COUNTERS_OF_A_THREAD = 48 << 20
_SPANS = 128 << 20
"""Unspaced scripts make nearly every span distinct, so there is a limit even without `max_memory`."""
_FOR_A_PIECE, _FOR_A_BYTE = 24, 16
"""The table, the cells, the pairs and their positions, as measured on random words, which need the most."""
_HIGHEST_COUNT = 1 << 16
"""The histogram puts all higher counts with this one."""


class _Histogram(NamedTuple):
    """Each array has an entry for each count, which sums over the distinct pieces that occur so often."""

    pieces: NDArray[np.int64]
    sizes: NDArray[np.int64]
    occurrences: NDArray[np.int64]
    text_bytes: NDArray[np.int64]

    @classmethod
    def of(cls, store: Store, groups: list[str]) -> "_Histogram":
        histogram = cls(*np.zeros((len(cls._fields), _HIGHEST_COUNT + 1), np.int64))
        for group in groups:
            for block in store.records(group):
                sizes, counts = sorted_counts.sizes_and_counts(block).T
                entries = np.minimum(counts, _HIGHEST_COUNT)
                np.add.at(histogram.pieces, entries, 1)
                np.add.at(histogram.sizes, entries, sizes)
                np.add.at(histogram.occurrences, entries, counts)
                np.add.at(histogram.text_bytes, entries, sizes * counts)
        return histogram

    def memory_needed(self) -> NDArray[np.int64]:
        """For each count, the memory that training takes on the pieces that occur at least so often."""
        for_each_count = _FOR_A_PIECE * self.pieces + _FOR_A_BYTE * self.sizes
        return _FIXED + np.cumsum(for_each_count[::-1])[::-1]

    def sums(self, counts: slice) -> dict[str, int]:
        return {
            "pieces": int(self.pieces[counts].sum()),
            "occurrences": int(self.occurrences[counts].sum()),
            "bytes": int(self.text_bytes[counts].sum()),
        }


class CountingLimits(NamedTuple):
    """How many threads may count, and the bytes that their tables may take."""

    threads: int
    counter: int
    counters_of_a_thread: int
    """A thread has a counter for each group."""
    spans: int
    """Of all groups together. Past this, some are split into pieces and forgotten."""
    pieces: int | None
    """Likewise. Past this, some go to disk."""


def counting_limits(memory: int | None, threads: int | None) -> CountingLimits:
    threads = thread_count(threads)
    if memory is not None:
        threads = min(threads, max((memory - _FIXED) // _FOR_A_THREAD, 1))
    counter = min(max(_ALL_COUNTERS // threads, _SMALLEST_COUNTER), _LARGEST_COUNTER)
    if memory is None:
        return CountingLimits(threads, counter, _COUNTERS_OF_A_THREAD, _SPANS, None)
    share = (memory - _FIXED) // _SHARES
    for_a_thread = min(_COUNTERS_OF_A_THREAD, share // threads)
    return CountingLimits(threads, min(counter, for_a_thread), for_a_thread, min(_SPANS, share), 2 * share)


def threshold(store: Store, memory: int) -> tuple[int, dict[str, Any]]:
    """The lowest count to keep, and an exact account of the pieces below it."""
    histogram = _Histogram.of(store, store.groups)
    needed = histogram.memory_needed()
    needed_for_all = int(needed[0])
    lowest = max(int(np.count_nonzero(needed > memory)), 1)  # `needed` only falls, so this is the first that fits
    rare, frequent = slice(lowest), slice(lowest, None)
    kept, dropped = histogram.sums(frequent), histogram.sums(rare)
    account: dict[str, Any] = {
        "limit": memory,
        "needed_for_all": needed_for_all,
        "lowest_count_kept": lowest,
        "kept": kept,
        "dropped": dropped,
    }
    if lowest == 1:
        return lowest, account

    if not kept["pieces"]:
        raise PairsmithError(
            f"{option_name('max_memory')} of {memory / 1e6:,.0f} MB is too little even for the most frequent pieces; "
            f"all of them need about {needed_for_all / 1e6:,.0f} MB"
        )
    if store.groups != [UNGROUPED]:
        account["dropped_by_group"] = {name: _Histogram.of(store, [name]).sums(rare) for name in store.groups}
    warn(
        f"to stay within {option_name('max_memory')}, left out the {dropped['pieces']:,} distinct pieces that "
        f"occur fewer than {lowest:,} times: {dropped['bytes']:,} of {kept['bytes'] + dropped['bytes']:,} bytes of "
        f"text. Keeping all needs about {math.ceil(needed_for_all / 1e6):,} MB"
    )
    return lowest, account
