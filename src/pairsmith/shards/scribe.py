"""Writing files on many threads. The caller only says what follows what, and so gives each cargo its offset.

the caller     append, append, ...   then(step)   append, ...
workers        |-- a batch --|-- a batch --|      |-- a batch --|      each takes its checksum and writes it
the caller                                 step()                      once all batches before it are written
"""

import contextlib
import os
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self, TypeVar

from pairsmith.corpus import blocks
from pairsmith.native.parallel import Workers
from pairsmith.shards.checksums import Checksum
from pairsmith.shards.spool import Cargo, CargoMemory, Spool, write_at

R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)

_BLOCKS_IN_A_BATCH = 4
_MOST_WRITERS = 8
"""More would only hold memory while they wait for a file's lock."""
_MOST_OPEN = 128


class Coming(Protocol[R_co]):
    def done(self) -> bool: ...

    def result(self) -> R_co: ...


class GrowingFile:
    """After a header of `start` bytes, it is `written` without a gap. Batches up to `end` are under way."""

    def __init__(self, path: Path, start: int, written: Checksum) -> None:
        self.path, self.written = path, written
        self.is_read_here = False
        """While it grows. Then no other machine may write to it, since this one's cache could hide that."""
        self.end = start + written.size
        self.descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)


class Fill(NamedTuple):
    """What one batch gives to one file."""

    file: GrowingFile
    offset: int
    cargoes: list[Cargo]


class _Batch(NamedTuple):
    files: list[GrowingFile]
    checksums: Coming[list[Checksum]]
    step: Callable[[], None] | None


class Scribe:
    """It owns the threads, so that no file is closed under one. Only the thread that made it may call it."""

    reads_back = False
    """Whether a finished file has to be checked against what was written."""

    def __init__(self, threads: int | None, spool: Spool, memory: CargoMemory) -> None:
        self.workers, self.spool, self.memory = Workers(threads), spool, memory
        self.slots = self.workers.count
        """How many tasks run at once."""
        self._batch_bytes = _BLOCKS_IN_A_BATCH * blocks.BLOCK_BYTES
        self._gathered: dict[GrowingFile, list[Cargo]] = {}
        self._gathered_bytes = 0
        self._under_way: deque[_Batch] = deque()
        self._open: set[GrowingFile] = set()

    def open(self, path: Path, start: int, written: Checksum) -> GrowingFile:
        """Whatever the file has beyond what is `written` goes."""
        if len(self._open) >= _MOST_OPEN:
            self._settle(0)
        file = GrowingFile(path, start, written)
        self._open.add(file)
        if os.fstat(file.descriptor).st_size > file.end:
            os.ftruncate(file.descriptor, file.end)
        return file

    def close(self, file: GrowingFile) -> None:
        """For a step after the file's last cargo."""
        self._open.remove(file)
        os.close(file.descriptor)

    def append(self, file: GrowingFile, cargo: Cargo) -> None:
        if cargo.size:
            self._gathered.setdefault(file, []).append(cargo)
            self._gathered_bytes += cargo.size
            if self._gathered_bytes >= self._batch_bytes:
                self.then(None)

    def then(self, step: Callable[[], None] | None) -> None:
        """Call `step` when the files' `written` has all that was appended so far, and nothing else."""
        fills = []
        for file, cargoes in self._gathered.items():
            fills.append(Fill(file, file.end, cargoes))
            file.end += sum(cargo.size for cargo in cargoes)
        files, self._gathered, self._gathered_bytes = list(self._gathered), {}, 0
        self._under_way.append(_Batch(files, self._start(fills), step))
        self._settle(self._backlog())
        if self.spool.needs_sweeping:
            self.workers.submit(self.spool.sweep)

    def flush(self) -> None:
        self.then(None)
        self._settle(0)

    def read(self, function: Callable[..., R], *arguments: Any) -> Coming[R]:
        """Start a function of a module that reads a file of the output."""
        return self.workers.submit(function, *arguments)

    def _start(self, fills: list[Fill]) -> Coming[list[Checksum]]:
        return self.workers.submit(self._write, fills)

    def _write(self, fills: list[Fill]) -> list[Checksum]:
        checksums = []
        for file, offset, cargoes in fills:
            pieces = [cargo.read(self.memory) for cargo in cargoes]
            checksums.append(Checksum.of(pieces))
            write_at(file.descriptor, offset, pieces)
        return checksums

    def _backlog(self) -> int:
        return min(self.slots, _MOST_WRITERS)

    def _settle(self, leave: int) -> None:
        """Take the batches that are done, in order, and wait until at most `leave` are under way."""
        try:
            while self._under_way and (len(self._under_way) > leave or self._under_way[0].checksums.done()):
                batch = self._under_way.popleft()
                for file, checksum in zip(batch.files, batch.checksums.result(), strict=True):
                    file.written = file.written.then(checksum)
                if batch.step:
                    batch.step()
        except BaseException:
            self._under_way.clear()  # what follows a gap is of no use
            raise

    def _salvage(self) -> None:
        """After a failure: take the steps that are nearly due, since a checkpoint may be among them."""
        self._settle(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            with self.workers, contextlib.suppress(Exception):  # the first failure is the one to report
                self._salvage()
        finally:
            for file in list(self._open):
                with contextlib.suppress(OSError):
                    self.close(file)
