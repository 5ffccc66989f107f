"""Inputs that are fsspec URLs, such as s3://bucket/data/*.jsonl or zip://a.txt::texts.zip."""

import contextlib
import io
import re
from collections.abc import Iterator
from typing import Any

from pairsmith.errors import CorpusError, describe_os_error, import_extra

_VERSIONS = "ETag etag generation blob_id CRC mtime LastModified Last-Modified last_modified created".split()


def is_url(path: str) -> bool:
    return re.match(r"([a-z][\w+.-]*::)*[a-z][\w+.-]+://", path) is not None


def without_secrets(text: str) -> str:
    """URLs in a text lose their user, password and query, which may hold a signature."""
    return re.sub(r"(https?://[^\s?]*)\?[^\s'\"]*", r"\1", re.sub(r"://[^/\s]*:[^/\s]*@", "://", text))


def file_part(url: str) -> str:
    """The link of a chain of URLs that names the file."""
    return next(link for link in without_secrets(url).split("::") if "://" in link)


@contextlib.contextmanager
def _reaching(url: str) -> Iterator[Any]:
    """Gives fsspec. Each file system has error classes of its own."""
    fsspec = import_extra("fsspec", "remote", f"reading {without_secrets(url)}")
    try:
        yield fsspec
    except Exception as error:
        cause = describe_os_error(error) if isinstance(error, OSError) else str(error)
        if isinstance(error, FileNotFoundError):
            cause = str(error.__cause__ or "No such file or directory")
        raise CorpusError(without_secrets(f"cannot read {url}: {cause or type(error).__name__}")) from error


def listing(url: str) -> list[tuple[str, str | None, dict[str, Any]]]:
    """Each file that a URL names, sorted: its URL, its path inside the folder if the URL is one, and its details."""
    with _reaching(url) as fsspec:
        system, path = fsspec.core.url_to_fs(url)

        def url_of(found: str) -> str:
            link = next(link for link in url.split("::") if "://" in link)
            kept, named, _ = link.rpartition(path) if path else ("", "", "")
            return url.replace(link, kept + found if named else system.unstrip_protocol(found), 1)

        def files(found: dict[str, Any]) -> list[str]:
            names = (name for name, details in found.items() if details["type"] != "directory")
            return sorted(names, key=lambda name: name.split("/"))

        if re.search(r"[*?\[]", file_part(url).rpartition("]:")[2]):
            return [(url_of(name), None, system.info(name)) for name in files(system.glob(path, detail=True))]
        if not url.endswith("/") and path and (details := system.info(path))["type"] != "directory":
            return [(url, None, details)]
        found = system.find(path, detail=True)
        return [(url_of(name), name[len(path) :].lstrip("/"), found[name]) for name in files(found)]


def stamp_of(details: dict[str, Any]) -> str:
    """Whatever the file system offers that changes with a file's content."""
    return next((str(details[key]) for key in _VERSIONS if details.get(key)), "")


class _RemoteFile(io.RawIOBase):
    """What a file system's file objects have in common, with their errors translated."""

    def __init__(self, url: str, file: Any) -> None:
        self._url, self._file = url, file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return bool(self._file.seekable())

    def seek(self, offset: int, whence: int = 0) -> int:
        with _reaching(self._url):
            self._file.seek(offset, whence)
            return self.tell()

    def tell(self) -> int:
        return int(self._file.tell())

    def readinto(self, target: Any) -> int:
        with _reaching(self._url):
            data = self._file.read(len(target))
        target[: len(data)] = data
        return len(data)


@contextlib.contextmanager
def open_url(url: str) -> Iterator[io.BufferedReader]:
    with _reaching(url) as fsspec:
        system, path = fsspec.core.url_to_fs(url)
        file = system.open(path, "rb")
    with file:
        yield io.BufferedReader(_RemoteFile(url, file))
