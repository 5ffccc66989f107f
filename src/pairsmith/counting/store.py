"""Counts from many places, by group: tables in memory, and runs of sorted records in memory or in files."""

import contextlib
import functools
import os
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import IO

from pairsmith.counting import sorted_counts
from pairsmith.errors import OutputError, describe_os_error
from pairsmith.native.table import Table

SortedRun = Callable[[], Iterator[bytes]]
"""Gives blocks of sorted records, as often as it is called."""

BLOCK = 1 << 16
_MERGED_AT_ONCE = 32


def blocks_in(read: Callable[[int, int], bytes], size: int, checker: sorted_counts.Checker) -> Iterator[bytes]:
    """Whole records from `size` bytes, given `read(offset, size)`. Raises ValueError if they are not sound."""
    carry, done = b"", 0
    while done < size:
        fresh = read(done, min(max(BLOCK, len(carry)), size - done))
        data, done = carry + fresh, done + len(fresh)
        if not fresh or (end := checker.take(data)) < 0:
            raise ValueError("a record is out of order or malformed")
        carry = data[end:]
        if end:
            yield data[:end]
    if carry:
        raise ValueError("the last record is cut short")


def run_of(records: bytes) -> SortedRun:
    return lambda: blocks_in(lambda at, size: records[at : at + size], len(records), sorted_counts.Checker(False))


def merged(runs: list[SortedRun]) -> Iterator[bytes]:
    """Their sum, two by two, with a block of each in memory."""
    if len(runs) < 2:
        yield from runs[0]() if runs else ()
        return
    lefts, rights = merged(runs[: len(runs) // 2]), merged(runs[len(runs) // 2 :])
    left = right = b""
    while (left := left or next(lefts, b"")) and (right := right or next(rights, b"")):
        block, left, right = sorted_counts.merge(left, right)
        yield block
    yield from filter(None, (left, right))
    yield from lefts
    yield from rights


class Store:
    """When `spilling`, all that is added goes to a temporary file with no name, which no crash can leave behind."""

    def __init__(self, spilling: bool = False) -> None:
        self.spilling = spilling
        self._tables: dict[str, Table] = {}
        self._runs: dict[str, list[SortedRun]] = {}
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    @property
    def groups(self) -> list[str]:
        return sorted(self._tables.keys() | self._runs.keys())

    def add_table(self, group: str, table: Table) -> None:
        """Takes the table over. Threads may call this at the same time only when spilling."""
        if self.spilling:
            self.add_records(group, sorted_counts.records_of(table))
            return
        if present := self._tables.get(group):
            smaller, table = sorted((present, table), key=len)
            table.absorb(smaller)
        self._tables[group] = table

    def add_records(self, group: str, records: bytes) -> None:
        self.add_run(group, self._spilled([records]) if self.spilling else run_of(records))

    def add_run(self, group: str, run: SortedRun) -> None:
        self._runs.setdefault(group, []).append(run)

    def records(self, group: str) -> Iterator[bytes]:
        """The group's sum, in order."""
        if group in self._tables:
            self.add_records(group, sorted_counts.records_of(self._tables.pop(group)))
        runs = self._runs[group]
        while len(runs) > _MERGED_AT_ONCE:
            runs[:] = [*runs[_MERGED_AT_ONCE:], self._spilled(merged(runs[:_MERGED_AT_ONCE]))]
        return merged(runs)

    def take_table(self, group: str, least: int = 1) -> Table:
        """The group's pieces that occur `least` times or more. The store is left without the group."""
        # Without a threshold the runs need no merging: the table adds them up.
        runs = [functools.partial(self.records, group)] if least > 1 else self._runs.get(group, [])
        table = self._tables.pop(group) if least == 1 and group in self._tables else Table()
        for run in runs:
            for block in run():
                sorted_counts.add_records(table, block, least)
        self._runs.pop(group, None)
        return table

    def close(self) -> None:
        if self._file:
            with contextlib.suppress(OSError):
                self._file.close()

    def _spilled(self, blocks: Iterable[bytes]) -> SortedRun:
        try:
            with self._lock:
                file = self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
                start = file.tell()
                file.writelines(blocks)
                file.flush()
                size = file.tell() - start
        except OSError as error:
            raise OutputError(
                f"cannot put counts in a temporary file in {tempfile.gettempdir()}: {describe_os_error(error)}. "
                "TMPDIR names another folder"
            ) from error
        return lambda: blocks_in(
            lambda at, n: os.pread(file.fileno(), n, start + at), size, sorted_counts.Checker(False)
        )
