"""Writing results: refuse early, replace only our own files, never leave half of one.

A job claims its files before it starts, and writes them when it ends:

    with claimed({path: FileKind.TABLE}, force=force, inputs=sources) as claim:
        table = work()
        claim.write({path: table})
"""

import contextlib
import errno
import fcntl
import os
import re
import stat
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pairsmith.errors import OutputError, UsageError, describe_os_error, option
from pairsmith.own_files import HEAD_BYTES, FileKind, kind_of, kind_of_file

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Claim:
    """Files that no other run writes for now, and what each is to be."""

    kinds: Mapping[Path, FileKind | None]
    force: bool
    moved_aside: Container[Path] = ()
    """Those that the writer moves out of the way first, so that a link among them does no harm."""

    def check(self) -> None:
        """Raise unless each file is new, or is to be replaced and is ours. An empty file has nothing to lose."""
        self.refuse_other_than_files()
        for path, kind in self.kinds.items():
            if not os.path.lexists(path):
                continue
            if not is_empty(path) and (kind is None or kind_of_file(path) is not kind):
                raise not_ours(path, kind.value if kind else "a file")
        check_writable(self.kinds, force=self.force)

    def refuse_other_than_files(self) -> None:
        """A new file would take the place of a link, and whoever reads the link's target would get the old content."""
        check_writable(self.kinds, force=True)
        for path in self.kinds:
            if path.is_symlink() and path not in self.moved_aside:
                raise OutputError(f"{path} is a link to {path.readlink()}. Name that file itself, or another place")

    def refuse_inputs(self, inputs: Iterable[StrPath]) -> None:
        """For inputs that are known only once the work has begun."""
        require_apart(self.kinds, inputs)

    @contextlib.contextmanager
    def staging(self, files: Mapping[Path, bytes]) -> Iterator[None]:
        """The files are on disk when the block starts, and take their names if it ends well."""
        with contextlib.ExitStack() as stack:
            for path, content in files.items():
                stack.enter_context(staged(path)).write_bytes(content)
            self.check()  # a file may have appeared during the work
            yield

    def write(self, files: Mapping[Path, bytes]) -> None:
        """None takes its name until all are written."""
        with self.staging(files):
            pass


@contextlib.contextmanager
def claimed(
    kinds: Mapping[Path, FileKind | None],
    *,
    force: bool,
    inputs: Iterable[StrPath] = (),
    moved_aside: Container[Path] = (),
) -> Iterator[Claim]:
    """Refuse now whatever would keep these files from being written, and keep other writers out until the end.

    If nothing gets written, nothing is left behind, not even a folder.
    """
    claim = Claim(kinds, force, moved_aside)
    main_file = next(iter(kinds), "")
    with writing(main_file):
        claim.refuse_other_than_files()  # before a lock is put beside one
    with contextlib.ExitStack() as stack:
        for path in kinds:
            with writing(path):
                stack.enter_context(_folder_for_now(path.parent))
                stack.enter_context(locked(path.with_name(f".{path.name}.pairsmith.lock"), path))
                _remove_abandoned(path)
        with writing(main_file):
            claim.refuse_inputs(inputs)
            claim.check()
        yield claim


def is_empty(path: Path) -> bool:
    return path.is_file() and not path.stat().st_size


def not_ours(path: Path, what: str) -> OutputError:
    return OutputError(
        f"{path} exists and is not {what} that pairsmith wrote, so not even {option('force', True)} replaces it. "
        "Choose another place, or move that file"
    )


def local_path(output: StrPath) -> Path:
    """The path of an output, with ~ as the home folder. What only looks like a path is refused."""
    text = os.fspath(output) if isinstance(output, str | os.PathLike) else ""
    is_url = re.match(r"[A-Za-z][\w+.-]+://", text)
    if is_url or text in ("", "-"):
        shown = "a URL" if is_url else repr(output)  # a URL may hold a password
        raise UsageError(f"the output must be a file or folder on this machine, not {shown}")
    return Path(os.path.expanduser(text))


def write_files(folder: StrPath, files: Mapping[str, bytes], *, force: bool) -> None:
    """Claim files in a folder and write them at once."""
    paths = {local_path(folder) / name: content for name, content in files.items()}
    kinds = {path: kind_of(path.name, content[:HEAD_BYTES]) for path, content in paths.items()}
    with claimed(kinds, force=force) as claim:
        claim.write(paths)


def check_writable(paths: Iterable[Path], *, force: bool) -> None:
    """Raise now, before any work, if writing these files would fail or would replace one without `force`."""
    for path in paths:
        if path.is_dir():
            raise OutputError(f"{path} is a folder; a file has to be written there")
        if path.exists() and not path.is_file():
            raise OutputError(f"{path} is a stream or a device, and pairsmith writes only files. Name a file")
        if path.exists() and not force:
            raise OutputError(f"{path} exists. Choose another place, or replace it with {option('force', True)}")
        parent = next(folder for folder in path.absolute().parents if folder.exists())
        if not parent.is_dir():
            raise OutputError(f"cannot write {path}: {parent} is not a folder")
        if not os.access(parent, os.W_OK):
            raise OutputError(f"cannot write {path}: no permission to write in {parent}")


def require_apart(outputs: Iterable[Path], inputs: Iterable[StrPath]) -> None:
    """No output may be an input, under whatever name."""
    existing = {os.path.realpath(path): path for path in outputs if path.exists()}
    if not existing:
        return
    for source in inputs:
        if path := existing.get(os.path.realpath(source)):
            raise UsageError(f"{path} is an input too, and would be replaced. Choose another place for the output")


@contextlib.contextmanager
def writing(path: StrPath) -> Iterator[None]:
    """Turns a failure of the file system into an error that names the output."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write {path}: {describe_os_error(error)}") from error


def _remove_abandoned(path: Path) -> None:
    """What `staged` left of this file when a run was killed."""
    for name in os.listdir(path.parent):
        if re.fullmatch(rf"\.{re.escape(path.name)}\.\d+\.partial", name):
            path.with_name(name).unlink()


@contextlib.contextmanager
def _folder_for_now(folder: Path) -> Iterator[None]:
    """Make a folder. Those that this made go again if they stay empty."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        for path in missing:
            with contextlib.suppress(OSError):
                path.rmdir()


@contextlib.contextmanager
def locked(lock: Path, target: Path) -> Iterator[None]:
    """Keep other writers of `target` out, in this process too. The file `lock` exists for as long as that lasts."""
    while True:
        with open(lock, "ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                if error.errno in (errno.EACCES, errno.EAGAIN):  # the others come from file systems with no locks
                    raise OutputError(f"another run of pairsmith is writing to {target}") from None
            if not lock.exists() or not os.path.samestat(os.fstat(file.fileno()), lock.stat()):
                continue  # its last holder removed the file just after it was opened here
            try:
                yield
            finally:
                lock.unlink(missing_ok=True)
            return


@contextlib.contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Give a temporary path to write to. It becomes `path` if the block ends well, and is removed if not."""
    temporary = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield temporary
            if path.is_file() and not path.is_symlink():
                temporary.chmod(stat.S_IMODE(path.stat().st_mode))  # a private file stays private
            temporary.replace(path)
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
