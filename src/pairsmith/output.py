"""Writing results: refuse early, replace only our own files, never leave half of one."""

import contextlib
import errno
import fcntl
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from pairsmith.errors import OutputError, describe_os_error

StrPath = str | os.PathLike[str]


def check_writable(paths: Iterable[Path], *, force: bool) -> None:
    """Raise now, before any work, if writing these files would fail or would replace one without `force`."""
    for path in paths:
        if path.is_dir():
            raise OutputError(f"{path} is a folder; a file has to be written there")
        if path.exists() and not force:
            raise OutputError(f"{path} exists. Choose another place, or replace it with --force (force=True)")
        parent = next(folder for folder in path.absolute().parents if folder.exists())
        if not parent.is_dir():
            raise OutputError(f"cannot write {path}: {parent} is not a folder")
        if not os.access(parent, os.W_OK):
            raise OutputError(f"cannot write {path}: no permission to write in {parent}")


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
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        temporary.replace(path)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {describe_os_error(error)}") from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def write_files(folder: StrPath, files: Mapping[str, bytes], *, force: bool) -> None:
    """Write files into a folder. None takes its name until all are written."""
    check_writable((Path(folder, name) for name in files), force=force)
    with contextlib.ExitStack() as stack:
        for name, content in files.items():
            stack.enter_context(staged(Path(folder, name))).write_bytes(content)
