"""`pack` on a cluster. Ids go from a worker to the spool, and from there to their shard, by way of another task.

    a worker        encodes a part into the spool, and returns its parcels, which hold little but sizes
    this process    takes the parcels in order, and so knows their offsets
    a worker        copies a batch from the spool into the shards

The first task writes files of its own, and the second the same bytes each time, so both may run twice. Where a worker
cannot write to the output folder, this process does what that worker could not.
"""

import contextlib
import functools
import itertools
import os
import weakref
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from pairsmith.corpus import cluster as clusters
from pairsmith.corpus import parts
from pairsmith.corpus.cluster import Cluster
from pairsmith.corpus.corpus import Corpus, Totals
from pairsmith.corpus.resources import Resources
from pairsmith.corpus.sources import Position
from pairsmith.errors import warn
from pairsmith.shards.checksums import Checksum
from pairsmith.shards.parcels import Packer, Parcel
from pairsmith.shards.scribe import Coming, Fill, Scribe
from pairsmith.shards.spool import Cargo, Spool, SpoolFile, write_at

R = TypeVar("R")

LARGEST_SENT = 256 << 20
"""A worker that cannot write to the spool holds a task's ids in memory, so it turns down a part with more bytes."""
PAGE_BYTES = 64 << 10
"""A client of NFS may send a whole page of which it wrote a part. So no two machines write to one page, of any size."""
_PARCELS_AT_ONCE = 16


@contextlib.contextmanager
def cluster_scribe(packer: Packer, resources: Resources, spool: Spool) -> Iterator["ClusterScribe"]:
    prepare = functools.partial(_prepare, packer.recipe(), spool.folder)
    with clusters.connected(resources, prepare) as cluster, ClusterScribe(packer, resources, spool, cluster) as scribe:
        yield scribe


class _Attempt(Generic[R]):
    """A task that gives None if its worker cannot reach the files. `finish` is given what it gives."""

    def __init__(self, cluster: Cluster, future: Any, finish: Callable[[Any], R]) -> None:
        self._cluster, self._future, self._finish = cluster, future, finish

    def done(self) -> bool:
        return bool(self._future.done())

    def result(self) -> R:
        return self._finish(self._cluster.result(self._future))


class ClusterScribe(Scribe):
    """It has the cluster's workers write and read, until one of them turns out not to share the folder."""

    def __init__(self, packer: Packer, resources: Resources, spool: Spool, cluster: Cluster) -> None:
        super().__init__(resources.threads, spool, packer.memory)
        self._packer, self._cluster, self._progress = packer, cluster, resources.progress
        self._batch_bytes = parts.PART_BYTES // 2
        self._is_shared = self.reads_back = True
        self.slots = cluster.slots
        self._futures: weakref.WeakSet[Any] = weakref.WeakSet()

    def parcels(
        self, corpus: Corpus, totals: Totals, first: Position, reached: Callable[[Position, int], None]
    ) -> Generator[Parcel, None, None]:
        packer, done, size = self._packer, first.bytes_before(corpus.sources), corpus.size

        def report(stage: str, more: int, total: int | None = None, unit: str = "bytes") -> None:
            if self._progress:
                self._progress(stage, done + more, size)

        divided = parts.parts_of(corpus, packer.divide, self._cluster.part_size(size, self._batch_bytes), first=first)
        repeatable = True
        with contextlib.closing(self._cluster.finished(_encode, divided)) as finished:
            for part, future in finished:
                self.slots = self._cluster.slots
                if future is not None and (encoded := self._received(part.corpus, future)):
                    totals.add(encoded.read)
                    report("Encoding", part.size)
                    yield from encoded.parcels
                else:
                    yield from packer.parcels(part.corpus, totals, self.workers, self.spool, progress=report)
                done += part.size
                repeatable = repeatable and part.portable  # a pipe may give other text next time
                if repeatable:
                    reached(part.following, done)

    def _received(self, part: Corpus, future: Any) -> "_Encoded | None":
        encoded: _Encoded | None = self._cluster.result(future)
        if encoded and encoded.spooled is not None:
            self.spool.adopt(encoded.spooled)
            return encoded
        if self._is_shared:
            warn("a worker cannot write to the output folder, so all ids pass through this machine")
        self._is_shared = False
        if encoded is None:
            warn(f"{part.describe()} cannot be split and is too large for one task, so this machine encodes it")
        return encoded

    def read(self, function: Callable[..., R], *arguments: Any) -> Coming[R]:
        if not self._is_shared:
            return super().read(function, *arguments)
        return self._attempt(lambda result: function(*arguments) if result is None else result, function, *arguments)

    def _start(self, fills: list[Fill]) -> Coming[list[Checksum]]:
        if not self._is_shared or not any(cargo.file for fill in fills for cargo in fill.cargoes):
            return super()._start(fills)
        orders = [(fill.file.path, fill.offset, fill.cargoes, fill.file.is_read_here) for fill in fills]
        return self._attempt(functools.partial(self._write_the_rest, fills), _write_pages, orders)

    def _write_the_rest(self, fills: list[Fill], results: "list[_Written] | None") -> list[Checksum]:
        if results is None:
            return self._write(fills)
        for (file, offset, _), (checksum, before, after) in zip(fills, results, strict=True):
            write_at(file.descriptor, offset, [memoryview(before)])
            write_at(file.descriptor, offset + checksum.size - len(after), [memoryview(after)])
        return [result.checksum for result in results]

    def _attempt(self, finish: Callable[[Any], R], function: Callable[..., Any], *arguments: Any) -> _Attempt[R]:
        future = self._cluster.submit_first(_if_shared, self.spool.folder, function, *arguments)
        self._futures.add(future)
        return _Attempt(self._cluster, future, finish)

    def _backlog(self) -> int:
        """An executor runs a batch after the parts that it already has."""
        return 2 * self.slots

    def _salvage(self) -> None:
        """The cluster may be what has failed, so nothing is waited for."""
        try:
            self._settle(len(self._under_way))
        finally:
            for future in list(self._futures):
                future.cancel()


class _Encoded(NamedTuple):
    parcels: list[Parcel]
    read: Totals
    spooled: list[SpoolFile] | None
    """The files in which the parcels' cargoes lie. None if they are in memory."""


class _Written(NamedTuple):
    """A fill's checksum, and the bytes before and after its whole pages, which are still to be written."""

    checksum: Checksum
    before: bytes
    after: bytes


# What runs on a worker.


def _prepare(recipe: Callable[[], Packer], spool: Path) -> tuple[Packer, Path]:
    return recipe(), spool


def _encode(prepared: tuple[Packer, Path], corpus: Corpus, threads: int | None) -> _Encoded | None:
    packer, spool = prepared
    if spooled := _if_shared(spool, _encode_into, Spool(spool), packer, corpus, threads):
        return spooled
    if (corpus.size or 0) > LARGEST_SENT:
        return None
    totals = Totals()
    return _Encoded(list(packer.parcels(corpus, totals, threads)), totals, None)


def _encode_into(spool: Spool, packer: Packer, corpus: Corpus, threads: int | None) -> _Encoded:
    parcels, totals, files = [], Totals(), []
    with contextlib.closing(packer.parcels(corpus, totals, threads)) as coming:
        while some := list(itertools.islice(coming, _PARCELS_AT_ONCE)):
            files.append(spool.put([cargo for parcel in some for cargo in parcel.cargoes()]))
            parcels += some
    return _Encoded(parcels, totals, files)


def _if_shared(spool: Path, function: Callable[..., R], *arguments: Any) -> R | None:
    """Each run's spool has a new name. So it is not there for a machine with folders of its own, or after that run."""
    try:
        return function(*arguments) if spool.is_dir() else None
    except OSError:  # if the disk is full, the process that tries next will say so
        return None


def _write_pages(orders: list[tuple[Path, int, list[Cargo], bool]]) -> list[_Written]:
    written = []
    for path, offset, cargoes, is_read_there in orders:
        # A later run removes the spool before it makes a file. So with the cargoes still there, this is the right one.
        descriptor = os.open(path, os.O_WRONLY)
        try:
            data = memoryview(b"".join(cargo.read() for cargo in cargoes))
            start = len(data) if is_read_there else min(-offset % PAGE_BYTES, len(data))
            end = len(data) - (len(data) - start) % PAGE_BYTES
            write_at(descriptor, offset + start, [data[start:end]])
        finally:
            os.close(descriptor)
        written.append(_Written(Checksum.of([data]), bytes(data[:start]), bytes(data[end:])))
    return written
