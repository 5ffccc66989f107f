"""Counts from many places, by group: tables in memory, and runs of sorted records in memory or in files."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import IO

from pairsmith.counting import sorted_counts, sorting
from pairsmith.errors import OutputError, describe_os_error
from pairsmith.native.count_table import CountTable
from pairsmith.native.parallel import ordered_map
from pairsmith.native.table import Table

SortedRun = Callable[[], Iterator[bytes]]
"""Gives blocks of sorted records, as often as it is called."""

BLOCK = sorted_counts.BLOCK
_MERGED_AT_ONCE = 32


def blocks_in(read: Callable[[int, int], bytes], size: int, checker: sorted_counts.Checker) -> Iterator[bytes]:
    """Blocks of whole records from `size` bytes, given `read(offset, size)`. Unsound ones raise ValueError."""
    unfinished = b""  # the start of a record that the last read cut
    offset = 0
    while offset < size:
        wanted = max(BLOCK, len(unfinished))  # the reads double while a long record lasts
        fresh = read(offset, min(wanted, size - offset))
        offset += len(fresh)
        data = unfinished + fresh
        end = checker.take(data)
        if not fresh or end < 0:
            raise ValueError("a record is out of order or malformed")
        unfinished = data[end:]
        if end:
            yield data[:end]
    if unfinished:
        raise ValueError("the last record is cut short")


def run_of(records: bytes) -> SortedRun:
    return _run_from(lambda offset, size: records[offset : offset + size], len(records))


def _run_from(read: Callable[[int, int], bytes], size: int) -> SortedRun:
    return lambda: blocks_in(read, size, sorted_counts.Checker(utf8=False))


def merged(runs: list[SortedRun]) -> Iterator[bytes]:
    """The sum of the runs, added two by two, with a block of each in memory."""
    if not runs:
        return
    if len(runs) == 1:
        yield from runs[0]()
        return
    half = len(runs) // 2
    lefts, rights = merged(runs[:half]), merged(runs[half:])
    left, right = next(lefts, b""), next(rights, b"")
    while left and right:
        block, left, right = sorted_counts.merge(left, right)  # this uses up at least one of the two
        yield block
        left = left or next(lefts, b"")
        right = right or next(rights, b"")
    if left or right:
        yield left or right
    yield from lefts
    yield from rights


class Store:
    """When `spilling`, records go to a temporary file with no name, which no crash can leave behind."""

    def __init__(self, threads: int | None, spilling: bool = False) -> None:
        self.threads = threads
        self.spilling = spilling
        self._tables: dict[str, CountTable] = {}
        self._runs: dict[str, list[SortedRun]] = {}
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    @property
    def groups(self) -> list[str]:
        return sorted(self._tables.keys() | self._runs.keys())

    def table(self, group: str) -> CountTable:
        """The group's table, to which any thread may add."""
        if group not in self._tables:
            self._tables.setdefault(group, CountTable(self.threads))  # another thread may have been quicker
        return self._tables[group]

    def spill_part(self, group: str, part: Table) -> None:
        """Write out a part that was taken from the group's table. Threads may call this at the same time."""
        self.add_run(group, self._spill(sorting.sorted_blocks_of_part(part)))

    def add_records(self, group: str, records: bytes) -> None:
        self.add_run(group, self._spill([records]) if self.spilling else run_of(records))

    def add_run(self, group: str, run: SortedRun) -> None:
        self._runs.setdefault(group, []).append(run)

    def records(self, group: str) -> Iterator[bytes]:
        """The group's sum, in order."""
        if group in self._tables:
            blocks = sorting.sorted_blocks(self._tables.pop(group))
            self.add_run(group, self._spill(blocks) if self.spilling else functools.partial(iter, blocks))
        runs = self._runs[group]
        while len(runs) > _MERGED_AT_ONCE:
            runs.append(self._spill(merged(runs[:_MERGED_AT_ONCE])))
            del runs[:_MERGED_AT_ONCE]
        return merged(runs)

    def take_table(self, group: str, lowest_count: int = 1) -> CountTable:
        """The group's pieces that occur at least so often. The store is left without the group."""
        runs: list[SortedRun]
        if lowest_count > 1:  # only the sum of a piece's counts shows whether it stays
            table = CountTable(self.threads)
            runs = [functools.partial(self.records, group)]
        else:  # the runs need no merging, since the table adds them up
            table = self._tables.pop(group) if group in self._tables else CountTable(self.threads)
            runs = self._runs.get(group, [])
        blocks = (block for run in runs for block in run())
        for _ in ordered_map(lambda block: sorted_counts.add_records(table, block, lowest_count), blocks, self.threads):
            pass
        self._runs.pop(group, None)
        return table

    def close(self) -> None:
        if self._file:
            with contextlib.suppress(OSError):
                self._file.close()

    def _spill(self, blocks: Iterable[bytes]) -> SortedRun:
        """Write the blocks to the end of the temporary file, and return the run that reads them back."""
        import tempfile  # most runs need none

        try:
            with self._lock:
                if self._file is None:
                    self._file = tempfile.TemporaryFile()  # noqa: SIM115
                file = self._file
                start = file.tell()
                file.writelines(blocks)
                file.flush()
                size = file.tell() - start
        except OSError as error:
            raise OutputError(
                f"cannot put counts in a temporary file in {tempfile.gettempdir()}: {describe_os_error(error)}. "
                "TMPDIR names another folder"
            ) from error
        return _run_from(lambda offset, wanted: os.pread(file.fileno(), wanted, start + offset), size)
