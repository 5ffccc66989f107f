"""Counts of byte strings, to which many threads add at once.

A hash of each key chooses one of several parts, and each part is a Table with a lock. A thread gathers thousands of
keys in its Outbox, and then takes each lock once.

    thread 1    Outbox  "a" 2, "the" 9, "cat" 1  --+-->  part 0   "cat" 1
                                                   +-->  part 1   "a" 7, "the" 12
    thread 2    Outbox  "the" 3, "a" 5, "dog" 1  --+-->  part 2   "dog" 1

So each key is stored once, however many threads there are. Afterwards the threads can work on a part each.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.cpython.pythread import (
    NOWAIT_LOCK,
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
)
from cython.cimports.libc.math import nearbyint
from cython.cimports.libc.string import memset
from cython.cimports.pairsmith.native.atomics import add_relaxed, load_relaxed
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.count_table import FEWEST_PARTS, MOST_PARTS, OUTBOX_SIZE, part_of
from cython.cimports.pairsmith.native.key_batch import BATCH
from cython.cimports.pairsmith.native.table import Table, count_of, hash_all, hash_bytes, key_of
from cython.cimports.pairsmith.native.types import Lookup, i64, p_Lookup, p_Record, p_u8, u64

from pairsmith.native.parallel import ordered_map, thread_count
from pairsmith.native.table import random_seed

_PARTS_FOR_A_THREAD = 2
_KEYS_FOR_A_THREAD = 10_000
"""A thread is not worth starting for fewer."""
_LOOKUP_BYTES = cython.declare(i64, cython.sizeof(Lookup))
_ABOVE_ALL_COUNTS = cython.declare(cython.double, 2.0**64)


class CountTable:
    """While threads add to it, only `memory`, `adopt` and `take_largest_part` may be called."""

    tables: Any
    locks: Any

    def __init__(self, threads: int | None = 1, seed: int | None = None) -> None:
        self.threads = thread_count(threads)
        self.seed = random_seed() if seed is None else seed
        part_count = min(max(_PARTS_FOR_A_THREAD * self.threads, FEWEST_PARTS), MOST_PARTS)
        self.parts = [Table(self.seed) for _ in range(part_count)]
        self.bytes_used = self.part_count = 0
        for table in self.parts:
            self.tables[self.part_count] = cast(cython.p_void, table)
            self.locks[self.part_count] = PyThread_allocate_lock()
            if self.locks[self.part_count] == NULL:
                raise MemoryError
            self.part_count += 1

    def __dealloc__(self) -> None:
        part: i64
        for part in range(self.part_count):
            PyThread_free_lock(self.locks[part])

    def empty_twin(self) -> CountTable:
        """It divides keys in the same way, so this one can `adopt` its parts."""
        return CountTable(self.threads, self.seed)

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def memory(self) -> int:
        """The bytes that it has grown by."""
        return load_relaxed(address(self.bytes_used))

    def counts(self) -> Iterator[tuple[bytes, int]]:
        """Each key with its count, in an order that differs from run to run."""
        return chain.from_iterable([table.counts() for table in self.parts])

    def map(self, function: Callable[..., Any], *others: Iterable[Any]) -> list[Any]:
        """Call the function, on threads, with each part and with the next item of each of the others."""
        threads = min(self.threads, 1 + len(self) // _KEYS_FOR_A_THREAD)
        return list(ordered_map(lambda task: function(*task), zip(self.parts, *others, strict=True), threads))

    def total_bytes(self) -> int:
        """The size of each key times its count, summed."""
        return sum(self.map(_total_bytes))

    def add_all(self, entries: Iterable[tuple[bytes, int]]) -> None:
        table = Table()
        table.add_all(entries)
        self.absorb(table)

    def absorb(self, counts: Table, factor: cython.double = 1) -> None:
        """Add each count times the factor, rounded as `round` does."""
        outbox: Outbox = Outbox(self)
        with cython.nogil:
            record: p_Record = counts.following(NULL)
            while record != NULL:
                outbox.push(key_of(record), record.key_size, _scaled(count_of(record), factor))
                record = counts.following(record)
            outbox.send()

    def adopt(self, counts: Table) -> None:
        """Like `absorb`, but `counts` is used up. A twin's part that is larger than our own takes its place."""
        first: p_Record = counts.following(NULL)
        if first != NULL and counts.seed == self.seed:
            part: i64 = part_of(hash_bytes(key_of(first), first.key_size, self.seed), self.part_count)
            self._lock(part)
            if counts.count > cast(Table, self.tables[part]).count:
                counts = self._exchange(part, counts)
            PyThread_release_lock(self.locks[part])
        self.absorb(counts)

    def take_largest_part(self) -> Table:
        """Remove the keys of one part, and return them."""
        sizes = []
        part: i64
        for part in range(self.part_count):
            self._lock(part)
            size: i64 = cast(Table, self.tables[part]).count
            PyThread_release_lock(self.locks[part])
            sizes.append(size)
        return self.take_part(sizes.index(max(sizes)))

    def take_part(self, part: i64) -> Table:
        empty: Table = Table(self.seed)
        self._lock(part)
        taken: Table = self._exchange(part, empty)
        PyThread_release_lock(self.locks[part])
        return taken

    def _exchange(self, part: i64, table: Table) -> Table:
        """For the holder of the part's lock."""
        taken: Table = self.parts[part]
        self.parts[part] = table
        self.tables[part] = cast(cython.p_void, table)
        add_relaxed(address(self.bytes_used), table.memory() - taken.memory())
        return taken

    def _lock(self, part: i64) -> cython.void:
        """The GIL is let go meanwhile, since the lock's holder needs it to raise an error."""
        with cython.nogil:
            PyThread_acquire_lock(self.locks[part], WAIT_LOCK)


class Outbox:
    """One thread's way into a CountTable. A key must lie in a Buffer, and stay there until `send` has been called."""

    starts: Any
    ends: Any

    def __init__(self, table: CountTable) -> None:
        self.table = table
        self.pushed, self.by_part = Buffer(), Buffer()

    def push(self, key: p_u8, size: i64, count: u64) -> cython.int:
        lookup: p_Lookup = cast(p_Lookup, self.pushed.reserve(_LOOKUP_BYTES))
        lookup.key, lookup.size, lookup.amount = key, size, count
        self.pushed.set_end(lookup + 1)
        return self.send() if self.pushed.size == OUTBOX_SIZE * _LOOKUP_BYTES else 0

    def send(self) -> cython.int:
        """Add all that was pushed. Parts that other threads are busy with are left until the end."""
        self._sort_by_part()
        part: i64
        for part in range(self.table.part_count):
            self._deliver(part, NOWAIT_LOCK)
        for part in range(self.table.part_count):
            self._deliver(part, WAIT_LOCK)
        return 0

    def _sort_by_part(self) -> cython.int:
        """A counting sort from `pushed` into `by_part`."""
        pushed: p_Lookup = cast(p_Lookup, self.pushed.data)
        by_part: p_Lookup = cast(p_Lookup, self.by_part.reserve(self.pushed.size))
        count: i64 = self.pushed.size // _LOOKUP_BYTES
        part_count: i64 = self.table.part_count
        hash_all(pushed, count, self.table.seed)
        memset(self.ends, 0, cython.sizeof(self.ends))
        at: i64
        for at in range(count):
            self.ends[part_of(pushed[at].hashed, part_count)] += 1
        start: i64 = 0
        part: i64
        for part in range(part_count):
            size: i64 = self.ends[part]
            self.starts[part] = self.ends[part] = start
            start += size
        for at in range(count):
            part = part_of(pushed[at].hashed, part_count)
            by_part[self.ends[part]] = pushed[at]
            self.ends[part] += 1
        self.pushed.clear()
        return 0

    def _deliver(self, part: i64, waiting: cython.int) -> cython.int:
        if self.starts[part] == self.ends[part] or not PyThread_acquire_lock(self.table.locks[part], waiting):
            return 0
        try:
            return self._add_to(part, cast(Table, self.table.tables[part]))
        finally:
            PyThread_release_lock(self.table.locks[part])

    def _add_to(self, part: i64, table: Table) -> cython.int:
        memory_before: i64 = table.memory()
        while self.starts[part] < self.ends[part]:
            count: i64 = min(self.ends[part] - self.starts[part], BATCH)
            table.add_hashed(cast(p_Lookup, self.by_part.data) + self.starts[part], count)
            self.starts[part] += count
        add_relaxed(address(self.table.bytes_used), table.memory() - memory_before)
        return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(0, check=True)
def _scaled(count: u64, factor: cython.double) -> u64:
    if factor == 1:  # a double does not hold every count
        return count
    scaled: cython.double = nearbyint(count * factor)
    if scaled >= _ABOVE_ALL_COUNTS:
        raise OverflowError("a weighted count does not fit in 64 bits")
    return cast(u64, scaled)


def _total_bytes(table: Table) -> int:
    total: u64 = 0
    with cython.nogil:
        record: p_Record = table.following(NULL)
        while record != NULL:
            total += record.key_size * count_of(record)
            record = table.following(record)
    return total
