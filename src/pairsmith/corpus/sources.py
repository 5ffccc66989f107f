"""From the paths that a user gives to the files that hold documents."""

import glob
import os
import re
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePath

import msgspec

from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.streams import STDIN, open_stream
from pairsmith.errors import CorpusError, describe_os_error
from pairsmith.output import StrPath

_COMPRESSION = (".gz", ".zst", ".zstd", ".xz", ".bz2")
_FORMATS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".jsonlines": "jsonl", ".parquet": "parquet", ".pq": "parquet"}
_FORMATS |= dict.fromkeys((".txt", ".md", ".rst", ".py", ".c", ".h", ".js", ".html"), "text")
_NOT_TEXT = {".pdf", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".pyc", ".so", ".bin", ".idx", ".npy", ".zip", ".tar"}
_NOT_TEXT |= {".tally", ".gguf", ".safetensors"}
_OUR_FILES = {"tokenizer.json", "tokenizer_config.json", "report.json", "report.html", "manifest.json"}
UTF16_BOMS = (b"\xff\xfe", b"\xfe\xff")


@dataclass(frozen=True)
class Source:
    """A file, or the bytes of a plain one from `start` to `end`."""

    path: str
    size: int | None
    """On disk; None for a pipe."""
    group: str
    """The folder or file directly inside the path that the user gave."""
    start: int = 0
    end: int | None = None
    continued: bool = False
    """`start` is inside a document."""
    unfinished: bool = False
    """`end` is inside a document."""


def suffix_of(path: str) -> str:
    stem, suffix = os.path.splitext(path.lower())
    return os.path.splitext(stem)[1] if suffix in _COMPRESSION else suffix


def named_format(path: str, options: ReadOptions) -> str | None:
    return options.input_format or _FORMATS.get(suffix_of(path))


def format_of(path: str, head: bytes, options: ReadOptions) -> str:
    """By the option or the name; failing those, JSON if the file starts with a record that has the text field."""
    if named := named_format(path, options):
        return named
    if head.startswith(b"PAR1") and b"\0" in head:
        return "parquet"
    start = head.lstrip()
    first, _, rest = start.partition(b"\n")
    has_field = re.compile(re.escape(msgspec.json.encode(options.text_field)) + rb"\s*:").search
    if re.match(rb'\{\s*"', first):
        one_a_line = first.rstrip().endswith(b"}") and rest.startswith(b"{")
        return "jsonl" if has_field(first) or one_a_line else "text"
    return "json" if re.match(rb"\[\s*\{", start) and has_field(start) else "text"


def find_sources(paths: Iterable[StrPath], options: ReadOptions) -> tuple[list[Source], dict[str, str]]:
    """The files in the order given, folders sorted by name; and what was left out of folders, with the reason."""
    sources: list[Source] = []
    skipped: dict[str, str] = {}
    try:
        for path in [os.fspath(path) for path in paths]:
            if path == STDIN:
                sources.append(Source(path, None, "stdin"))
                continue
            for match in _expand(os.path.expanduser(path)):
                if os.path.isdir(match):
                    found = _walk(match, options, skipped, frozenset())
                    sources += (_source(file, file[len(match) :].lstrip(os.sep)) for file in found)
                else:
                    sources.append(_source(match, os.path.basename(match)))
    except OSError as error:
        raise CorpusError(f"cannot read {error.filename}: {describe_os_error(error)}") from error
    return sources, skipped


def _expand(path: str) -> list[str]:
    if os.path.lexists(path) or not re.search(r"[*?\[]", path):
        return [path]
    matches = sorted(glob.glob(path, recursive=True))
    if "**" in path:  # it lists a folder's files as well as the folder
        matches = [match for match in matches if not os.path.isdir(match)]
    if not matches:
        raise CorpusError(f"no file matches {path}")
    return matches


def _source(path: str, relative: str) -> Source:
    status = os.stat(path)
    return Source(
        path, status.st_size if stat.S_ISREG(status.st_mode) else None, PurePath(relative).parts[0].split(".")[0]
    )


def _walk(folder: str, options: ReadOptions, skipped: dict[str, str], above: frozenset[str]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in above:
        skipped[folder] = "a link to a folder that contains it"
        return
    entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    is_output = {"tokenizer.json", "tokenizer_config.json"} <= {entry.name for entry in entries}
    for entry in entries:
        if entry.name.startswith(".") or entry.name in ("__MACOSX", "__pycache__", "desktop.ini"):
            skipped[entry.path] = "hidden"
        elif entry.is_dir():
            yield from _walk(entry.path, options, skipped, above | {real})
        elif is_output and entry.name in _OUR_FILES:
            skipped[entry.path] = "a tokenizer or its report"
        elif not entry.is_file():
            os.stat(entry.path)  # a broken link is missing data
            skipped[entry.path] = "not a regular file"
        elif _is_binary(entry.path, options):
            skipped[entry.path] = "not text"
        else:
            yield entry.path


def _is_binary(path: str, options: ReadOptions) -> bool:
    """A file in UTF-16 is text that needs --encoding: reading it says so."""
    if suffix_of(path) in _FORMATS or suffix_of(path) in _NOT_TEXT:
        return suffix_of(path) in _NOT_TEXT
    with open_stream(path, options) as stream:
        head = stream.head
    return b"\0" in head and not head.startswith((*UTF16_BOMS, b"PAR1"))
