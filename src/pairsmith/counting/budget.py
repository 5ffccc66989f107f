"""What `max_memory` allows: how large the counting tables may grow, and which pieces training can afford.

The counts themselves stay exact, on disk. Only then is one threshold chosen, the lowest at which the pieces fit, so
the tokenizer depends on the corpus and the limit, and not on threads, file order or machines.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pairsmith.counting import sorted_counts
from pairsmith.counting.store import Store
from pairsmith.errors import PairsmithError, option_name, warn
from pairsmith.native.parallel import thread_count

_FIXED = 130 * 10**6
"""Python, the libraries, blocks of text, the vocabulary and the report."""
_FOR_A_THREAD = 32 * 10**6
_FOR_A_PIECE, _FOR_A_BYTE = 24, 16
"""The table, the cells, the pairs and their positions, as measured on random words, which need the most."""
_HIGHEST = 1 << 16


def counting_share(memory: int, threads: int | None) -> tuple[int, int]:
    """How many threads may count, and the bytes for each one's tables. Growing and sorting take the rest."""
    threads = min(thread_count(threads), max((memory - _FIXED) // _FOR_A_THREAD, 1))
    return threads, (memory - _FIXED) // threads // 3


def threshold(store: Store, memory: int) -> tuple[int, dict[str, Any]]:
    """The lowest count to keep, and an exact account of the pieces below it."""
    total = _histogram(store, store.groups)
    needed = _FIXED + np.cumsum((_FOR_A_PIECE * total[0] + _FOR_A_BYTE * total[1])[::-1])[::-1]  # from each count up
    least = max(int(np.count_nonzero(needed > memory)), 1)
    if least > 1 and not total[0, least:].any():
        raise PairsmithError(
            f"{option_name('max_memory')} of {memory / 1e6:,.0f} MB is too little even for the most frequent pieces; "
            f"all of them need about {needed[0] / 1e6:,.0f} MB"
        )
    kept, dropped = _sums(total[:, least:]), _sums(total[:, :least])
    account: dict[str, Any] = {"limit": memory, "needed_for_all": int(needed[0]), "lowest_count_kept": least}
    account |= {"kept": kept, "dropped": dropped}
    if least > 1:
        if store.groups != [""]:
            account["dropped_by_group"] = {name: _sums(_histogram(store, [name])[:, :least]) for name in store.groups}
        warn(
            f"to stay within {option_name('max_memory')}, left out the {dropped['pieces']:,} distinct pieces that "
            f"occur fewer than {least:,} times: {dropped['bytes']:,} of {kept['bytes'] + dropped['bytes']:,} bytes of "
            f"text. Keeping all needs about {-(-needed[0] // 10**6):,} MB"
        )
    return least, account


def _histogram(store: Store, groups: list[str]) -> NDArray[np.int64]:
    """A column for each count, the highest ones together: its pieces, their sizes, occurrences and bytes of text."""
    rows = np.zeros((4, _HIGHEST + 1), np.int64)
    for group in groups:
        for block in store.records(group):
            sizes, counts = sorted_counts.sizes_and_counts(block).T
            columns = np.minimum(counts, _HIGHEST)
            for row, amounts in zip(rows, (1, sizes, counts, sizes * counts), strict=True):
                np.add.at(row, columns, amounts)
    return rows


def _sums(rows: NDArray[np.int64]) -> dict[str, int]:
    pieces, _, occurrences, size = rows.sum(axis=1).tolist()
    return {"pieces": pieces, "occurrences": occurrences, "bytes": size}
