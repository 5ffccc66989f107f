"""Writing ids to shards. Where a shard ends depends on the documents alone."""

import contextlib
import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pairsmith.errors import CorpusError, option_name
from pairsmith.shards import formats
from pairsmith.shards.records import Checkpoint, File, PackSettings, Shard, SplitShards, SplitState


class DamagedShard(Exception):
    """A file of an unfinished run is not as its checkpoint describes it. The argument is its name."""


def partial_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.partial"


class _Growing:
    """A file that is hashed as it is written. Given `known`, it is checked that far, and goes on from there."""

    def __init__(self, folder: Path, name: str, header: bytes = b"", known: File | None = None) -> None:
        self.name, self.path = name, partial_path(folder, name)
        if known and not self.path.is_file():
            raise DamagedShard(name)
        self._file = open(self.path, "r+b" if known else "w+b")  # noqa: SIM115
        self._header = header
        self._file.write(header)
        self._hash_start(known.bytes if known else len(header))
        if known and self.described() != known:
            self.abandon()
            raise DamagedShard(name)
        self._file.truncate()

    def _hash_start(self, size: int) -> None:
        self._digest, buffer = hashlib.sha256(), memoryview(bytearray(min(size, 1 << 20)))
        self._file.seek(0)
        while got := self._file.readinto(buffer[: size - self._file.tell()]):
            self._digest.update(buffer[:got])

    def write(self, data: Any) -> None:
        self._file.write(data)
        self._digest.update(data)

    def flush(self) -> None:
        self._file.flush()

    def described(self) -> File:
        self.flush()
        return File(self.name, self._file.tell(), self._digest.hexdigest())

    def close(self, header: bytes = b"") -> File:
        """If the header has changed, it is written again, and so all of the file must be hashed again."""
        if header != self._header:
            size = self._file.tell()
            self._file.seek(0)
            self._file.write(header)
            self._hash_start(size)
        described = self.described()
        self._file.close()
        return described

    def abandon(self) -> None:
        with contextlib.suppress(OSError):
            self._file.close()


class _SplitWriter:
    """The shards of `train` or `val`. It keeps `state` up to date, but for the open files: see `flush`."""

    def __init__(self, folder: Path, name: str, settings: PackSettings, state: SplitState) -> None:
        self.folder, self.name, self.settings, self.state = folder, name, settings, state
        self.format = formats.FORMATS[settings.format]
        self.data: _Growing | None = None
        self.lengths: _Growing | None = None

    def reopen(self) -> None:
        for file in (file for shard in self.state.shards for file in shard.files):
            _Growing(self.folder, file.name, known=file).close()  # this checks it
        if self.state.open.files:
            self._open(self.state.open.files[0])
        if self.format.index:
            self.lengths = _Growing(self.folder, f"{self.name}.lengths", known=self.state.lengths)

    def add(self, ids: NDArray[Any], ends: NDArray[np.int64]) -> None:
        # A document with no ids at all, which needs eos_position="none", is left out.
        ends = ends[np.diff(ends, prepend=-self.state.pending) > 0]
        while len(ids) or len(ends):
            full = self._full_at(len(ids), ends)
            size = len(ids) if full is None else full
            ending = int(np.searchsorted(ends, size, "right"))
            self._append(ids[:size], ends[:ending])
            if full is not None:
                self._close()
            ids, ends = ids[size:], ends[ending:] - size

    def _full_at(self, size: int, ends: NDArray[np.int64]) -> int | None:
        """After how many of the coming ids the open shard is to be closed."""
        if self.settings.shard_size is None:
            return None
        room = self.settings.shard_size - self.state.open.tokens
        if not self.format.index:
            return room if room < size else None
        document = np.searchsorted(ends, room)
        return int(ends[document]) if document < len(ends) else None

    def _file_name(self, suffix: str) -> str:
        if self.settings.shard_size is None:
            return self.name + suffix
        return f"{self.name}_{len(self.state.shards):06}{suffix}"

    def _open(self, known: File | None = None) -> _Growing:
        header = self.format.header(self.settings.dtype, self.settings.shard_size or 0)  # right, if it gets full
        self.data = _Growing(self.folder, self._file_name(self.format.suffix), header, known)
        return self.data

    def _append(self, ids: NDArray[Any], ends: NDArray[np.int64]) -> None:
        data = self.data or self._open()
        data.write(ids)
        if self.lengths and (index := self.format.index):
            lengths = np.diff(ends, prepend=-self.state.pending)
            if lengths.max(initial=0) > index.longest_document:
                raise CorpusError(
                    f"a document has {lengths.max():,} tokens, past the {self.settings.format} format's limit of "
                    f"{index.longest_document:,}. Name what divides the documents with {option_name('separator')} "
                    f"or {option_name('lines')}"
                )
            self.lengths.write(lengths.astype("<i8"))
        if len(ends):
            self.state.pending = len(ids) - int(ends[-1])
        else:
            self.state.pending += len(ids)
        self.state.open.tokens += len(ids)
        self.state.open.documents += len(ends)

    def _close(self) -> None:
        assert self.data is not None
        shard = self.state.open
        shard.files = [self.data.close(self.format.header(self.settings.dtype, shard.tokens))]
        if self.lengths and (index := self.format.index):
            self.lengths.flush()  # the index is made from that file
            self.data = _Growing(self.folder, self._file_name(index.suffix))
            for data in index.content(self.lengths.path, shard.documents, self.settings.dtype):
                self.data.write(data)
            shard.files.append(self.data.close())
        self.state.shards.append(shard)
        self.state.open, self.data = Shard(), None

    def flush(self) -> None:
        self.state.open.files = [self.data.described()] if self.data else []
        self.state.lengths = self.lengths.described() if self.lengths else None

    def finish(self) -> SplitShards:
        if self.data:
            self._close()
        shards = self.state.shards
        return SplitShards(sum(shard.tokens for shard in shards), sum(shard.documents for shard in shards), shards)

    def abandon(self) -> None:
        for file in filter(None, (self.data, self.lengths)):
            file.abandon()


class ShardWriter:
    """Goes on from a checkpoint, and keeps it up to date. Raises DamagedShard if the files do not match it."""

    def __init__(self, folder: Path, settings: PackSettings, checkpoint: Checkpoint) -> None:
        self.settings, self.checkpoint = settings, checkpoint
        self._type = formats.stored_type(settings.dtype)
        self._splits = [
            _SplitWriter(folder, name, settings, checkpoint.splits.setdefault(name, SplitState()))
            for name in (("train", "val") if settings.val_ratio else ("train",))
        ]
        try:
            for split in self._splits:
                split.reopen()
        except BaseException:
            self.close()
            raise

    def add(self, ids: NDArray[Any], ends: NDArray[np.int64], held: NDArray[np.bool_] | None) -> None:
        """`held` says which documents go to `val`, with an entry too for one that goes on past the last end."""
        ids = ids.view(self._type) if ids.itemsize == self._type.itemsize else ids.astype(self._type)
        self.checkpoint.documents += len(ends)
        if held is None:
            self._splits[0].add(ids, ends)
            return
        lengths = np.diff(ends, prepend=0, append=len(ids))[: len(held)]
        for split, chosen in zip(self._splits, (~held, held), strict=True):
            if chosen.any():
                its_ids = ids if chosen.all() else ids[np.repeat(chosen, lengths)]
                ended = slice(len(ends))
                split.add(its_ids, np.cumsum(lengths[ended][chosen[ended]]))

    def tokens(self, split: str) -> int:
        """How many have been written to it."""
        state = self.checkpoint.splits.get(split, SplitState())
        return sum(shard.tokens for shard in (*state.shards, state.open))

    def flush(self) -> None:
        """After this, the files hold all that the checkpoint says."""
        for split in self._splits:
            split.flush()

    def finish(self) -> dict[str, SplitShards]:
        return {split.name: split.finish() for split in self._splits}

    def close(self) -> None:
        for split in self._splits:
            split.abandon()
