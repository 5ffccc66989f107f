"""Bytes on their way to a shard. They wait for their turn in memory, or in a file of the spool."""

import contextlib
import errno
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pairsmith.corpus import parts
from pairsmith.native.lending import Shelf

_MOST_PIECES = 1024
"""In one call of pwritev."""
_MOST_BUFFERS = 1024
_LEAST_LENT = 1 << 17


class CargoMemory:
    """Large stretches are used again, since fresh pages cost more than the copy into them. Threads may share it."""

    def __init__(self) -> None:
        self._shelf = Shelf(_MOST_BUFFERS)

    def __call__(self, size: int) -> memoryview | bytearray:
        return self._shelf.lend(size) if size >= _LEAST_LENT else bytearray(size)


class SpoolFile:
    def __init__(self, folder: Path) -> None:
        self.path = str(folder / os.urandom(16).hex())  # so a task that runs twice writes two files
        self.size = 0


class Cargo:
    """`size` bytes: `data`, or else those at `offset` in a `file`."""

    __slots__ = ("data", "file", "offset", "size")

    def __init__(self, data: Any = b"") -> None:
        self.data: memoryview | None = memoryview(data).cast("B")
        self.size = len(self.data)
        self.file: SpoolFile | None = None
        self.offset = 0

    def __reduce__(self) -> tuple[Any, ...]:
        if self.file is None:
            return Cargo, (bytes(self.read()),)
        return Cargo._spooled, (self.file, self.offset, self.size)

    @staticmethod
    def _spooled(file: SpoolFile, offset: int, size: int) -> "Cargo":
        cargo = Cargo()
        cargo.data, cargo.file, cargo.offset, cargo.size = None, file, offset, size
        return cargo

    def slice(self, start: int, end: int) -> "Cargo":
        if self.file is None:
            return Cargo(self.read()[start:end])
        return Cargo._spooled(self.file, self.offset + start, end - start)

    def read(self, memory: Callable[[int], Any] = bytearray) -> memoryview:
        """One that lies in a file is read into `memory(size)`."""
        if self.data is not None:
            return self.data
        assert self.file is not None
        data = memoryview(memory(self.size))
        with open(self.file.path, "rb") as file:
            file.seek(self.offset)
            if file.readinto(data) < self.size:
                raise OSError(errno.EIO, f"{self.file.path} has been cut short")
        return data

    def array(self, dtype: DTypeLike) -> NDArray[Any]:
        return np.frombuffer(self.read(), dtype)


class Spool:
    """A folder that lasts for one run. Threads may share it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._filling: weakref.WeakValueDictionary[Hashable, SpoolFile] = weakref.WeakValueDictionary()
        self._lock = threading.Lock()
        self._adopted: weakref.WeakSet[SpoolFile] = weakref.WeakSet()
        self._spent: deque[str] = deque()

    def put(self, cargoes: list[Cargo], company: Hashable = None) -> SpoolFile:
        """Move them out of memory, into a file with others of the same `company`."""
        cargoes = [cargo for cargo in cargoes if cargo.size]
        with self._lock:
            file = self._filling.get(company)
            if file is None or file.size >= parts.PART_BYTES:
                file = self._filling[company] = SpoolFile(self.folder)
            offset = file.size
            file.size += sum(cargo.size for cargo in cargoes)
        descriptor = os.open(file.path, os.O_WRONLY | os.O_CREAT, 0o666)
        try:
            write_at(descriptor, offset, [cargo.read() for cargo in cargoes])
        finally:
            os.close(descriptor)
        for cargo in cargoes:
            cargo.data, cargo.file, cargo.offset = None, file, offset
            offset += cargo.size
        return file

    def adopt(self, files: Iterable[SpoolFile]) -> None:
        """Let `sweep` remove each of them once no cargo of this process lies in it."""
        with self._lock:
            for file in files:
                if file not in self._adopted:
                    self._adopted.add(file)
                    weakref.finalize(file, self._spent.append, file.path)

    @property
    def needs_sweeping(self) -> bool:
        return bool(self._spent)

    def sweep(self) -> None:
        with contextlib.suppress(IndexError, FileNotFoundError):
            while True:
                os.unlink(self._spent.popleft())


def write_at(descriptor: int, offset: int, pieces: Iterable[memoryview]) -> None:
    """All of them, one after another, although the system may take less than it is given."""
    left = list(pieces)
    while left:
        written = os.pwritev(descriptor, left[:_MOST_PIECES], offset)
        offset += written
        whole = 0
        while whole < len(left) and len(left[whole]) <= written:
            written -= len(left[whole])
            whole += 1
        del left[:whole]
        if written:
            left[0] = left[0][written:]
