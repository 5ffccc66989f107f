"""From the paths that a user gives to the files that hold documents."""

import contextlib
import glob
import os
import re
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec

from pairsmith.corpus import urls
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.streams import STDIN, display_name, open_raw, open_stream
from pairsmith.errors import CorpusError, describe_os_error
from pairsmith.output import StrPath

_COMPRESSION = (".gz", ".zst", ".zstd", ".xz", ".bz2")
_FORMATS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".jsonlines": "jsonl", ".parquet": "parquet", ".pq": "parquet"}
_FORMATS |= dict.fromkeys((".txt", ".md", ".rst", ".py", ".c", ".h", ".js", ".html"), "text")
_NOT_TEXT = {".pdf", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".pyc", ".so", ".bin", ".idx", ".npy", ".zip", ".tar"}
_NOT_TEXT |= {".gguf", ".safetensors"}
_OUR_FILES = {"tokenizer.json", "tokenizer_config.json", "report.json", "report.html", "manifest.json"}
UTF16_BOMS = (b"\xff\xfe", b"\xfe\xff")
TALLY_MAGIC = b"pairsmith tally\0"
SHARD_NAME = re.compile(r"(train|val)(_\d{6,})?\.(bin|idx|npy)")
_HIDDEN = ("__MACOSX", "__pycache__", "desktop.ini")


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
    stamp: str = ""
    """Changes when the file does."""


def name_of(path: str) -> str:
    """Without its folders, and without a URL's query."""
    return os.path.basename(urls.file_part(path) if urls.is_url(path) else path)


def suffix_of(path: str) -> str:
    stem, suffix = os.path.splitext(name_of(path).lower())
    return os.path.splitext(stem)[1] if suffix in _COMPRESSION else suffix


def named_format(path: str, options: ReadOptions) -> str | None:
    return options.input_format or _FORMATS.get(suffix_of(path))


def format_of(path: str, head: bytes, options: ReadOptions) -> str:
    """By the option or the name; failing those, JSON if the file starts with a record that has the text field."""
    if head.startswith(TALLY_MAGIC):
        raise CorpusError(
            f"{display_name(path)} is a tally, not text. Only train, extend and tally take one, as a plain file"
        )
    named = named_format(path, options)
    if named == "jsonl" and re.match(rb"\s*\[\s*\{", head):  # a JSON list that was saved under this name
        return "json"
    if named:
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


def is_tally(source: Source) -> bool:
    """By its name or, if that says nothing, by its first bytes."""
    suffix = suffix_of(source.path)
    if source.size is None or suffix in _FORMATS or suffix == ".tally":
        return source.size is not None and name_of(source.path).lower().endswith(".tally")
    with contextlib.suppress(OSError), open_raw(source.path) as file:  # reading it as text reports an error
        return bool(file.read(len(TALLY_MAGIC)) == TALLY_MAGIC)
    return False


def require_same_size(source: Source) -> None:
    """For a worker: the path must lead to the file that the job was planned with."""
    if urls.is_url(source.path):
        return
    try:
        size = os.stat(source.path).st_size
    except OSError as error:
        raise CorpusError(
            f"a worker cannot read {source.path}: {describe_os_error(error)}. "
            "Inputs must be on a shared file system, or be URLs"
        ) from error
    if size != source.size:
        raise CorpusError(f"{source.path} has {size:,} bytes on a worker, but had {source.size:,} when the job began")


def find_sources(paths: Iterable[StrPath], options: ReadOptions) -> tuple[list[Source], dict[str, str]]:
    """The files in the order given, folders sorted by name; and what was left out of folders, with the reason."""
    sources: list[Source] = []
    skipped: dict[str, str] = {}
    try:
        for path in [os.fspath(path) for path in paths]:
            if path == STDIN:
                sources.append(Source(path, None, "stdin"))
                continue
            if urls.is_url(path):
                sources += _remote_sources(path, skipped)
                continue
            for match in _expand(os.path.expanduser(path)):
                if os.path.isdir(match):
                    found = _walk(match, options, skipped, frozenset())
                    inside = [_source(file, file[len(match) :].lstrip(os.sep)) for file in found]
                    sources += _text_or_tallies(inside, skipped)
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
    size = status.st_size if stat.S_ISREG(status.st_mode) else None
    return Source(path, size, _group(relative), stamp=f"{status.st_mtime_ns} {status.st_ctime_ns}")


def _group(relative: str) -> str:
    return relative.partition(os.sep)[0].split(".")[0]


def _text_or_tallies(found: list[Source], skipped: dict[str, str]) -> list[Source]:
    """A folder's tallies count only if it has no text, which they may well be tallies of."""
    texts = [source for source in found if suffix_of(source.path) != ".tally"]
    if texts:
        skipped |= {display_name(s.path): "a tally beside text" for s in found if suffix_of(s.path) == ".tally"}
    return texts or found


def _remote_sources(url: str, skipped: dict[str, str]) -> list[Source]:
    """A remote folder's files are judged by their names alone."""
    sources = []
    listing = urls.listing(url)
    if not listing:
        raise CorpusError(f"no file matches {display_name(url)}")
    ours = _our_files({relative or "" for _, relative, _ in listing})
    for file, relative, details in listing:
        if relative and any(map(_is_hidden, relative.split("/"))):
            skipped[display_name(file)] = "hidden"
        elif relative and (suffix_of(file) in _NOT_TEXT or relative in ours):
            skipped[display_name(file)] = "not text"
        else:
            group = _group(relative or name_of(file))
            sources.append(Source(file, details.get("size"), group, stamp=urls.stamp_of(details)))
    return sources if listing[0][1] is None else _text_or_tallies(sources, skipped)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _HIDDEN


def _our_files(names: set[str]) -> set[str]:
    """Those of a folder's names that an earlier command wrote."""
    if {"tokenizer.json", "tokenizer_config.json"} <= names:
        return _OUR_FILES
    return {"manifest.json"} if any(map(SHARD_NAME.fullmatch, names)) else set()


def _walk(folder: str, options: ReadOptions, skipped: dict[str, str], above: frozenset[str]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in above:
        skipped[folder] = "a link to a folder that contains it"
        return
    entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    ours = _our_files({entry.name for entry in entries})
    for entry in entries:
        if _is_hidden(entry.name):
            skipped[entry.path] = "hidden"
        elif entry.is_dir():
            yield from _walk(entry.path, options, skipped, above | {real})
        elif entry.name in ours:
            skipped[entry.path] = "a tokenizer or its report" if len(ours) > 1 else "a manifest of shards"
        elif not entry.is_file():
            os.stat(entry.path)  # a broken link is missing data
            skipped[entry.path] = "not a regular file"
        elif _is_binary(entry.path, options):
            skipped[entry.path] = "not text"
        else:
            yield entry.path


def _is_binary(path: str, options: ReadOptions) -> bool:
    """A file in UTF-16 is text that needs --encoding: reading it says so."""
    if suffix_of(path) in _FORMATS or suffix_of(path) in _NOT_TEXT or suffix_of(path) == ".tally":
        return suffix_of(path) in _NOT_TEXT
    with open_stream(path, options) as stream:
        head = stream.head
    return b"\0" in head and not head.startswith((*UTF16_BOMS, b"PAR1"))
