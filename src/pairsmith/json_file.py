"""Reading the JSON files that people bring: any Unicode encoding, pasted with a title, or not JSON at all."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec

from pairsmith.errors import PairsmithError, TokenizerFileError, describe_os_error, warn
from pairsmith.native.texts import is_utf8

T = TypeVar("T")

MAX_FILE_BYTES = 2**30
MAX_DEPTH = 64
_TITLE = re.compile(rb'(?:[^\n{}"<]{0,200}\n){1,20}[ \t]*(?=\{)')
"""A few short lines that are not JSON, before the brace that opens an object."""
_STRING_OR_INFINITY = re.compile(rb'("(?:[^"\\]|\\.)*+"?)|-?Infinity|NaN')
_MALFORMED = re.compile(r"JSON is malformed: (?P<cause>.*) \(byte (?P<offset>\d+)\)")
"""msgspec gives the place of a fault only in its message."""
_COMPRESSED = (b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ")
"""How gzip, zip, zstd and xz start."""
_SIGNATURE_BYTES = max(map(len, _COMPRESSED))

ErrorClass = type[PairsmithError]


@contextlib.contextmanager
def reading(path: Path, error: ErrorClass = TokenizerFileError) -> Iterator[None]:
    """Turns a failure of the file system into an error that names the file."""
    try:
        yield
    except OSError as problem:
        raise error(f"cannot read {path}: {describe_os_error(problem)}") from problem


def read_bytes(path: Path, error: ErrorClass = TokenizerFileError) -> bytes:
    """A file's text as UTF-8 with no BOM. Its encoding is what the `json` module would take it for."""
    with reading(path, error), path.open("rb") as stream:
        return read_rest(stream.read(_SIGNATURE_BYTES), stream, path, error)


def read_rest(head: bytes, stream: BinaryIO, path: Path, error: ErrorClass = TokenizerFileError) -> bytes:
    """Like `read_bytes`, for an open file of which `head` has been read."""
    refuse_compressed(head, path, error)
    size = os.fstat(stream.fileno()).st_size
    data = head
    if size == 0 or not stream.seekable():  # a pipe
        data += stream.read(MAX_FILE_BYTES)
    elif size <= MAX_FILE_BYTES:
        stream.seek(-len(head), os.SEEK_CUR)  # reading the head again is quicker than copying all the rest
        data = stream.read(size)
    if max(size, len(data)) > MAX_FILE_BYTES:
        raise error(f"{path} is larger than the limit of 1 GiB")
    encoding = json.detect_encoding(data)
    if encoding != "utf-8":
        try:
            data = data.decode(encoding).encode()
        except UnicodeError as problem:
            raise error(f"{path} is not valid text: {problem}") from problem
    refuse_failed_download(data, path, error)
    return data


def refuse_compressed(head: bytes, path: Path, error: ErrorClass = TokenizerFileError) -> None:
    if head.startswith(_COMPRESSED):
        raise error(f"{path} is compressed. Unpack it first")


def refuse_failed_download(data: bytes, path: Path, error: ErrorClass = TokenizerFileError) -> None:
    start = data[:1000].lstrip().lower()
    if not start:
        raise error(f"{path} is empty")
    if start.startswith(b"version https://git-lfs"):
        raise error(f"{path} is a Git LFS pointer, not the file itself. Run `git lfs pull`, or download the file")
    if start.startswith((b"<!doctype", b"<html", b"<?xml", b"<head", b"<body")):
        raise error(f"{path} is an HTML or XML page, probably the error page of a failed download. Fetch the raw file")


def parse(data: bytes, kind: type[T], path: Path, error: ErrorClass = TokenizerFileError) -> T:
    """Decode a JSON object. A title or a code fence around it, as left by copying from a page, is passed over."""
    data = _without_title(data, path)
    try:
        if not is_utf8(data):
            data.decode()  # to learn where
        return msgspec.json.decode(data, type=kind)
    except RecursionError:
        raise too_deep(path, error) from None
    except UnicodeDecodeError as problem:
        if problem.end == len(data):
            raise _truncated(data, path, error) from None
        place = _line_and_column(data, problem.start)
        raise error(f"{path}, {place}: not valid UTF-8. Save the file as UTF-8") from None
    except msgspec.ValidationError as problem:
        raise error(f"{path}: {problem}") from None
    except msgspec.DecodeError as problem:
        fault = _MALFORMED.fullmatch(str(problem))
        if not fault or int(fault["offset"]) >= len(data):
            raise _truncated(data, path, error) from None
        place = _line_and_column(data, int(fault["offset"]))
        raise error(f"{path}, {place}: not valid JSON: {fault['cause']}") from None


def _without_title(data: bytes, path: Path) -> bytes:
    found = _TITLE.match(data)
    if not found or found.group().strip() in (b"", b"["):  # those are JSON
        return data
    title = found.group().strip().decode(errors="replace")
    warn(f"{path}: ignored {title!r} before the JSON; other readers refuse this file")
    blanks = re.sub(rb"[^\n]", b" ", found.group())  # so that errors still name the right line
    return blanks + data[found.end() :].rstrip().rstrip(b"`")


def decode_member(raw: msgspec.Raw, kind: type[T], *keys: str) -> T:
    """Decode the value that lies under these keys of a file. A ValidationError names its place in the whole file."""
    try:
        return msgspec.json.decode(raw, type=kind)
    except msgspec.ValidationError:
        # Let it fail again inside objects with these keys. Then msgspec itself spells the place.
        text = bytes(raw)
        nested: Any = kind
        for key in reversed(keys):
            text = b"{%s:%s}" % (msgspec.json.encode(key), text)
            nested = msgspec.defstruct("Member", [("value", nested)], rename={"value": key})
        msgspec.json.decode(text, type=nested)
        raise
    except msgspec.DecodeError as problem:
        raise msgspec.ValidationError(f"{problem} - at `{place_of(*keys)}`") from None


def place_of(*keys: str) -> str:
    """A place in a file, as messages spell it.

    >>> place_of("model", "vocab")
    '$.model.vocab'
    """
    return ".".join(("$", *keys))


def read_object(path: Path, error: ErrorClass = TokenizerFileError) -> dict[str, Any]:
    """The JSON object in a file. Infinity and NaN, which Python writes although JSON has neither, are null."""
    data = read_bytes(path, error)
    if b"Infinity" in data or b"NaN" in data:
        data = _STRING_OR_INFINITY.sub(lambda match: match[1] or b"null", data)  # strings stay as they are
    content = parse(data, dict[str, Any], path, error)
    check_depth(content, path, error)
    return content


def object_or_empty(path: Path) -> dict[str, Any]:
    """For a look at a file that may be absent, or may hold anything."""
    try:
        return read_object(path) if path.is_file() else {}
    except PairsmithError:
        return {}


def check_depth(value: Any, path: Path, error: ErrorClass = TokenizerFileError) -> None:
    """Walks level by level, since recursion is what too deep a file would break."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        below: list[Any] = []
        for item in level:
            if isinstance(item, dict):
                below += item.values()
            elif isinstance(item, list):
                below += item
        if not below:
            return
        level = below
    raise too_deep(path, error)


def too_deep(path: Path, error: ErrorClass = TokenizerFileError) -> PairsmithError:
    return error(f"{path} is nested too deeply; the limit is {MAX_DEPTH} levels")


def dump(value: Any) -> bytes:
    """Indented JSON with a final line end."""
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def _truncated(data: bytes, path: Path, error: ErrorClass) -> PairsmithError:
    place = _line_and_column(data, len(data))
    return error(f"{path} is truncated: the JSON stops at {place}. Copy or download it again")


def _line_and_column(data: bytes, offset: int) -> str:
    line = data.count(b"\n", 0, offset) + 1
    line_start = data.rfind(b"\n", 0, offset) + 1
    column = len(data[line_start:offset].decode(errors="replace")) + 1
    return f"line {line}, column {column}"
