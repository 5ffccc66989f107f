"""Documents into rows of one length. They wait in a pool, which is laid out whenever it is full.

    documents   |--a--|-------------b-------------|-c-|           one that is longer than a row is cut into examples
    examples    |--a--|----b----|----b----|---b---|-c-|
    rows        |--a--|-c-|  |----b----|  |----b----|  |---b---|..

The pool is full after the example with which it reaches its size. So the rows depend on the documents alone, and not
on the blocks in which they came.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from pairsmith.native.buffer import Buffer
from pairsmith.shards.checksums import Checksum
from pairsmith.shards.fitting import fit
from pairsmith.shards.gathering import gather
from pairsmith.shards.parcels import DocumentRun, Fragment
from pairsmith.shards.records import Filling, PackSettings, SavedPool, SplitShards
from pairsmith.shards.spool import Cargo, CargoMemory
from pairsmith.shards.tagging import lay_rows

POOL_TOKENS = 1 << 20
_LEAST_POOL_ROWS = 32
_FULL_ENOUGH = 0.995
_MOST_KEPT = 0.25
"""Of a pool's rows. Those that are not full enough stay for the next round, where they have new examples to go with."""
_ID_BYTES = 4

Sizes = NDArray[np.int64]
Flags = NDArray[np.bool_]


class RowFiller:
    """For one split. It gives rows to `write`, and counts in `state` what they hold."""

    def __init__(
        self, settings: PackSettings, state: Filling, memory: CargoMemory, write: Callable[[DocumentRun], None]
    ) -> None:
        assert settings.sequence_length and settings.pad_id is not None
        self._state, self._memory, self._write = state, memory, write
        self._row_size, self._pad = settings.sequence_length, settings.pad_id
        self._rows_in_a_shard = (settings.shard_size or 2**62) // self._row_size
        self._full = max(POOL_TOKENS, _LEAST_POOL_ROWS * self._row_size)
        self._pool = Buffer()
        self._pool.set_capacity((self._full + self._row_size) * _ID_BYTES)
        self._pool.size = self._pool.capacity
        self._ids = self._pool.array(np.uint32)
        self._start_with(state.pool)
        state.pool = SavedPool()

    def _start_with(self, pool: SavedPool) -> None:
        self._used = 0
        self._sizes, self._are_last = [np.frombuffer(pool.sizes, np.int64)], [np.frombuffer(pool.are_last, np.bool_)]
        """Of each example, and whether it ends its document."""
        self._put(np.frombuffer(pool.ids, np.uint32))
        self._whole = int(self._sizes[0].sum())
        """The tokens of those examples. Any after them are of a document that has yet to end."""

    def saved(self) -> SavedPool:
        ids, sizes, are_last = self._ids[: self._used], np.concatenate(self._sizes), np.concatenate(self._are_last)
        pool = SavedPool(ids.tobytes(), sizes.tobytes(), are_last.tobytes())
        pool.checksum = checksum_of(pool)
        return pool

    def add_run(self, run: DocumentRun) -> None:
        self._add(run.ids.array(np.uint32), *self._examples(run.lengths.array(np.int64)))

    def add_fragment(self, fragment: Fragment) -> None:
        ids = fragment.ids.array(np.uint32)
        if length := self._used - self._whole + len(ids):
            sizes, are_last = self._examples(np.array([length]))
            known = len(sizes) if fragment.is_last else len(sizes) - 1
            self._add(ids, sizes[:known], are_last[:known])

    def _examples(self, lengths: Sizes) -> tuple[Sizes, Flags]:
        whole_rows = (lengths - 1) // self._row_size
        lasts = np.cumsum(whole_rows + 1) - 1
        count = len(lengths) + int(whole_rows.sum())
        sizes, are_last = np.full(count, self._row_size, np.int64), np.zeros(count, np.bool_)
        sizes[lasts], are_last[lasts] = lengths - whole_rows * self._row_size, True
        return sizes, are_last

    def _add(self, ids: NDArray[np.uint32], sizes: Sizes, are_last: Flags) -> None:
        """The first example may have begun in the pool, and the ids may go on after the last."""
        while len(sizes):
            ends = self._whole + np.cumsum(sizes)
            count = min(int(np.searchsorted(ends, self._full)) + 1, len(sizes))
            self._whole = int(ends[count - 1])
            taken = self._whole - self._used
            self._put(ids[:taken])
            self._sizes.append(sizes[:count])
            self._are_last.append(are_last[:count])
            if self._whole >= self._full:
                self._lay_out(_MOST_KEPT)
            ids, sizes, are_last = ids[taken:], sizes[count:], are_last[count:]
        self._put(ids)

    def _put(self, ids: NDArray[np.uint32]) -> None:
        self._ids[self._used : self._used + len(ids)] = ids
        self._used += len(ids)

    def end(self) -> None:
        if self._used:
            self._lay_out(0)

    def _lay_out(self, most_kept: float) -> None:
        sizes, are_last = np.concatenate(self._sizes), np.concatenate(self._are_last)
        rows = self._renumbered(fit(sizes, self._row_size), sizes, most_kept)
        kept, count = rows < 0, int(rows.max()) + 1
        memory = self._memory(count * self._row_size * _ID_BYTES)
        lay_rows(self._ids, sizes, rows, self._pad, np.frombuffer(memory, np.uint32).reshape(count, self._row_size))
        self._count(rows[~kept], sizes[~kept], are_last[~kept])
        self._write(DocumentRun(Cargo(memory), Cargo(np.full(count, self._row_size, np.int64))))
        ids, _ = gather(self._pool, Buffer(np.cumsum(sizes)), range(len(sizes)), kept, _ID_BYTES, self._memory)
        self._start_with(SavedPool(ids, sizes[kept].tobytes(), are_last[kept].tobytes()))

    def _renumbered(self, rows: Sizes, sizes: Sizes, most_kept: float) -> Sizes:
        """The rows in the order of their first examples, and -1 for those that are kept."""
        filled = np.bincount(rows, sizes)
        emptiest = np.argsort(filled, kind="stable")[: int(len(filled) * most_kept)]
        is_written = np.ones(len(filled), np.bool_)
        is_written[emptiest] = filled[emptiest] >= _FULL_ENOUGH * self._row_size
        firsts = np.full(len(filled), len(rows))
        np.minimum.at(firsts, rows, np.arange(len(rows)))
        in_order = np.argsort(firsts)
        numbers = np.full(len(filled), -1, np.int64)
        numbers[in_order[is_written[in_order]]] = np.arange(is_written.sum())
        return numbers[rows]

    def _count(self, rows: Sizes, sizes: Sizes, are_last: Flags) -> None:
        state = self._state
        first_shard = state.rows // self._rows_in_a_shard
        shards = (state.rows + rows) // self._rows_in_a_shard - first_shard
        for counts, amounts in ((state.tokens, sizes), (state.documents, are_last)):
            added = np.bincount(shards, amounts).astype(np.int64).tolist()
            added[0] += sum(counts[first_shard:])
            counts[first_shard:] = added
        state.rows += int(rows.max()) + 1

    @property
    def tokens(self) -> int:
        """How many it has been given."""
        return sum(self._state.tokens) + self._used

    def corrected(self, listing: SplitShards) -> SplitShards:
        """The writer has taken rows for documents, and padding for tokens."""
        state = self._state
        for shard, tokens, documents in zip(listing.shards, state.tokens, state.documents, strict=True):
            shard.rows, shard.tokens, shard.documents = shard.documents, tokens, documents
        return SplitShards(sum(state.tokens), sum(state.documents), listing.shards, state.rows)


def checksum_of(pool: SavedPool) -> Checksum:
    return Checksum.of([pool.ids, pool.sizes, pool.are_last])
