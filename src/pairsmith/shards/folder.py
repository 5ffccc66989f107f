"""The output folder of `pack`, through crashes and reruns.

Until the run is complete, all of it lies in `.unfinished/` under names that no trainer looks for:

    plan.json         the settings and inputs
    checkpoint.json   how far the files are good; replaced after each part of the corpus
    NAME.partial      shards, and last of all the manifest

Then the shards move out, and the manifest after them. Any step may be cut short and taken again.
"""

import contextlib
import errno
import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pairsmith.corpus import parts
from pairsmith.corpus.corpus import Corpus
from pairsmith.corpus.sources import SHARD_NAME, name_of
from pairsmith.errors import OutputError, describe_os_error, warn
from pairsmith.output import check_writable, staged
from pairsmith.shards.records import KIND, VERSION, Checkpoint, Manifest, Plan, Settings, Versioned
from pairsmith.shards.writer import Damaged, Writer, partial_path

T = TypeVar("T")
MANIFEST = "manifest.json"
UNFINISHED = ".unfinished"


class _CannotResume(Exception):
    pass


def plan_of(settings: Settings, corpus: Corpus) -> Plan:
    """Paths go in as digests, since a URL may hold a password."""
    sources = parts.from_anywhere(corpus).sources
    marks = (hashlib.sha256(ascii((s.path, s.size, s.stamp)).encode()).hexdigest()[:32] for s in sources)
    names = (printable_name(source.path) for source in sources)
    return Plan(kind=KIND, version=VERSION, settings=settings, inputs=list(zip(names, marks, strict=True)))


def printable_name(path: str) -> str:
    return os.fsencode(name_of(path)).decode(errors="replace")


class Folder:
    def __init__(self, path: Path, plan: Plan, force: bool) -> None:
        self.path, self.plan, self.force = path, plan, force
        self.work = path / UNFINISHED
        self._checkpoint = self.work / "checkpoint.json"
        self._manifest = partial_path(self.work, MANIFEST)
        self._replaced = self.work / "replaced.json"

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Keeps other runs out. A failure leaves the unfinished run if some of it can be kept, and else nothing."""
        check_writable([self._checkpoint], force=True)
        created = not self.path.exists()
        try:
            self.work.mkdir(parents=True, exist_ok=True)
            with open(self.work / "lock", "wb") as lock:
                self._lock(lock)
                try:
                    yield
                finally:
                    self._tidy(created)
        except OSError as error:
            again = ". Run the same command again to go on" if self._checkpoint.exists() else ""
            raise OutputError(f"cannot write {self.path}: {describe_os_error(error)}{again}") from error

    def _lock(self, file: Any) -> None:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno in (errno.EACCES, errno.EAGAIN):  # the others come from file systems with no locks
                raise OutputError(f"another `pairsmith pack` is writing to {self.path}") from None

    def _tidy(self, created: bool) -> None:
        if not self._checkpoint.exists() and not self._manifest.exists():
            shutil.rmtree(self.work, ignore_errors=True)
            if created and not any(self.path.iterdir()):
                self.path.rmdir()

    def completed_before(self) -> Manifest | None:
        """Finish moving a run into place, if it was cut short there. Returns its manifest, if it is this one."""
        if not self._manifest.exists():
            return None
        same = _read(self.work / "plan.json", Plan) == self.plan
        manifest = self._move_into_place()
        return manifest if same else None

    def require_room(self) -> None:
        """Shards that a manifest of ours does not list are someone else's, and `force` does not replace them."""
        check_writable([self.path / MANIFEST], force=self.force)
        ours = set()
        if (self.path / MANIFEST).exists():
            if (earlier := _read(self.path / MANIFEST, Manifest)) is None:
                raise OutputError(
                    f"{self.path / MANIFEST} is not a manifest of `pairsmith pack`; choose another folder"
                )
            ours = {file.name for file in earlier.files}
        for name in sorted(set(filter(SHARD_NAME.fullmatch, os.listdir(self.path))) - ours):
            raise OutputError(
                f"{self.path / name} exists, and no manifest lists it. Remove it or choose another folder"
            )

    def writer(self) -> Writer:
        """Where an unfinished run stopped, or at the start."""
        try:
            writer = self._resumed() if self._checkpoint.exists() else None
        except _CannotResume as reason:
            if not self.force:
                raise OutputError(
                    f"{self.path} holds an unfinished run that cannot go on: {reason}. "
                    "--force (force=True) starts again"
                ) from None
            self.discard()
            writer = None
        if writer is None:
            for stale in self.work.glob("*.partial"):
                stale.unlink()
        _write(self.work / "plan.json", msgspec.json.encode(self.plan))
        return writer or Writer(self.work, self.plan.settings, Checkpoint())

    def _resumed(self) -> Writer:
        plan, checkpoint = _read(self.work / "plan.json", Plan), _read(self._checkpoint, Checkpoint)
        if plan is None or checkpoint is None:
            raise _CannotResume("its record is damaged")
        _require_same_settings(plan.settings, self.plan.settings)
        begun = checkpoint.position.source + (checkpoint.position.start > 0)
        for number, then in enumerate(plan.inputs[:begun]):
            if [then] != self.plan.inputs[number : number + 1]:
                raise _CannotResume(f"its input {number + 1}, {then[0]}, has changed or moved")
        try:
            writer = Writer(self.work, self.plan.settings, checkpoint)
        except Damaged as damaged:
            raise _CannotResume(f"its {damaged} is missing or damaged") from None
        changed = "; inputs that it had not reached have changed" if plan.inputs != self.plan.inputs else ""
        warn(f"resuming the unfinished run in {self.path}, after {checkpoint.documents:,} documents{changed}")
        return writer

    def save(self, writer: Writer) -> None:
        writer.flush()
        _write(self._checkpoint, msgspec.json.encode(writer.checkpoint))

    def discard(self) -> None:
        self._checkpoint.unlink(missing_ok=True)

    def publish(self, manifest: Manifest) -> None:
        self.require_room()
        _write(self._manifest, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
        self._move_into_place()

    def _move_into_place(self) -> Manifest:
        manifest = _read(self._manifest, Manifest)
        if manifest is None:
            raise OutputError(f"{self._manifest} is damaged. Remove {self.work} and start again")
        self.discard()
        if (self.path / MANIFEST).exists():
            (self.path / MANIFEST).replace(self._replaced)
        if earlier := _read(self._replaced, Manifest):
            for file in earlier.files:
                (self.path / file.name).unlink(missing_ok=True)
            self._replaced.unlink()
        for file in manifest.files:
            if not (self.path / file.name).exists():
                partial_path(self.work, file.name).replace(self.path / file.name)
        self._manifest.replace(self.path / MANIFEST)
        return manifest


def _require_same_settings(then: Settings, now: Settings) -> None:
    before, after = ((flat := msgspec.to_builtins(s)) | flat.pop("reading") for s in (then, now))
    for name in (name for name in after if before[name] != after[name] and name != "reading"):
        if name == "tokenizer_sha256":
            raise _CannotResume("it used another tokenizer")
        raise _CannotResume(f"its {name} was {before[name]!r}, not {after[name]!r}")


def _write(path: Path, content: bytes) -> None:
    with staged(path) as temporary:
        temporary.write_bytes(content)


def _read(path: Path, kind: type[T]) -> T | None:
    """None unless the file is there, and is what it should be."""
    try:
        content = path.read_bytes()
        if issubclass(kind, Versioned):
            head = msgspec.json.decode(content, type=Versioned)
            if head.kind != KIND:
                return None
            if head.version > VERSION:
                raise OutputError(
                    f"{path} has version {head.version}, from a newer pairsmith; this one reads {VERSION}"
                )
        return msgspec.json.decode(content, type=kind)
    except (FileNotFoundError, ValueError, msgspec.DecodeError, RecursionError):
        return None
