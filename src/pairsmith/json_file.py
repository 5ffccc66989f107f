"""Reading the JSON files that people bring: any Unicode encoding, pasted with a title, or not JSON at all."""

import json
import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pairsmith.errors import PairsmithError, TokenizerFileError, describe_os_error, warn
from pairsmith.native.texts import is_utf8

T = TypeVar("T")

MAX_FILE_BYTES = 2**30
MAX_DEPTH = 64
_TITLE = re.compile(rb'(?:[^\n{}"<]{0,200}\n){1,20}[ \t]*(?=\{)')
_STRING_OR_INFINITY = re.compile(rb'("(?:[^"\\]|\\.)*+"?)|-?Infinity|NaN')
_OTHER_FORMATS = {
    b"GGUF\x03": "a GGUF file, which pairsmith writes but does not read. Load the model's tokenizer.json",
    **dict.fromkeys((b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ"), "compressed. Unpack it first"),
}


def read_bytes(path: Path, error: type[PairsmithError] = TokenizerFileError) -> bytes:
    """A file's text as UTF-8 with no BOM. Its encoding is what the `json` module would take it for."""
    try:
        with path.open("rb") as file:
            data = file.read(8)
            for magic, what in _OTHER_FORMATS.items():
                if data.startswith(magic):
                    raise error(f"{path} is {what}")
            size = path.stat().st_size  # 0 for a pipe
            data += file.read(size or MAX_FILE_BYTES) if size <= MAX_FILE_BYTES else b""
        if max(size, len(data)) > MAX_FILE_BYTES:
            raise error(f"{path} is larger than the limit of 1 GiB")
        encoding = json.detect_encoding(data)
        if encoding != "utf-8":
            data = data.decode(encoding).encode()
    except OSError as problem:
        raise error(f"cannot read {path}: {describe_os_error(problem)}") from problem
    except UnicodeError as problem:
        raise error(f"{path} is not valid text: {problem}") from problem
    start = data[:1000].lstrip().lower()
    if not start:
        raise error(f"{path} is empty")
    if start.startswith(b"version https://git-lfs"):
        raise error(f"{path} is a Git LFS pointer, not the file itself. Run `git lfs pull`, or download the file")
    if start.startswith((b"<!doctype", b"<html", b"<?xml", b"<head", b"<body")):
        raise error(f"{path} is an HTML or XML page, probably the error page of a failed download. Fetch the raw file")
    return data


def parse(data: bytes, kind: type[T], path: Path, error: type[PairsmithError] = TokenizerFileError) -> T:
    """Decode a JSON object. A title or a code fence around it, as left by copying from a page, is passed over."""
    title = _TITLE.match(data)
    skipped = title.group().strip() if title else b""
    if title and skipped and skipped != b"[":
        warn(f"{path}: ignored {skipped.decode(errors='replace')!r} before the JSON; other readers refuse this file")
        data = re.sub(rb"[^\n]", b" ", title.group()) + data[title.end() :].rstrip().rstrip(b"`")
    try:
        if not is_utf8(data):
            data.decode()  # to learn where
        return msgspec.json.decode(data, type=kind)
    except RecursionError:
        raise error(f"{path} is nested too deeply; the limit is {MAX_DEPTH} levels") from None
    except UnicodeDecodeError as problem:
        if problem.end == len(data):
            raise _truncated(data, path, error) from None
        raise error(f"{path}, {_place(data, problem.start)}: not valid UTF-8. Save the file as UTF-8") from None
    except msgspec.ValidationError as problem:
        raise error(f"{path}: {problem}") from None
    except msgspec.DecodeError as problem:
        found = re.fullmatch(r"JSON is malformed: (.*) \(byte (\d+)\)", str(problem))
        if not found or int(found[2]) >= len(data):
            raise _truncated(data, path, error) from None
        raise error(f"{path}, {_place(data, int(found[2]))}: not valid JSON: {found[1]}") from None


def read_object(path: Path, error: type[PairsmithError] = TokenizerFileError) -> dict[str, Any]:
    """The JSON object in a file. Infinity and NaN, which Python writes although JSON has neither, are null."""
    data = read_bytes(path, error)
    if b"Infinity" in data or b"NaN" in data:
        data = _STRING_OR_INFINITY.sub(lambda match: match[1] or b"null", data)
    content = parse(data, dict[str, Any], path, error)
    check_depth(content, path, error)
    return content


def check_depth(value: Any, path: Path, error: type[PairsmithError] = TokenizerFileError) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item.values() if isinstance(item, dict) else item for item in level if type(item) in (dict, list)]
        level = [child for container in containers for child in container]
        if not level:
            return
    raise error(f"{path} is nested too deeply; the limit is {MAX_DEPTH} levels")


def dump(value: Any) -> bytes:
    """Indented JSON with a final line end."""
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def _truncated(data: bytes, path: Path, error: type[PairsmithError]) -> PairsmithError:
    return error(f"{path} is truncated: the JSON stops at {_place(data, len(data))}. Copy or download it again")


def _place(data: bytes, offset: int) -> str:
    line, line_start = data.count(b"\n", 0, offset) + 1, data.rfind(b"\n", 0, offset) + 1
    return f"line {line}, column {len(data[line_start:offset].decode(errors='replace')) + 1}"
