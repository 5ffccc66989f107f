"""Which of the files in a folder or a glob are documents.

Each folder is one of three things:

    a project     source code outweighs the data in it; all its text is read, its package.json too
    a dataset     it holds records or splits; its README, metadata and scripts are side files
    neither       all its text is read

Data that would be left out is an error, unless it is a project's.
"""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property

from pairsmith import own_files
from pairsmith.corpus import columnar, kinds, splits, tables, urls
from pairsmith.corpus.kinds import Kind, Role
from pairsmith.corpus.layout import COLUMNAR, refusal
from pairsmith.corpus.listing import Found
from pairsmith.corpus.names import display_name, some_of, suffix_of
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.sources import SHARD_NAME, Source
from pairsmith.corpus.streams import as_file, open_stream
from pairsmith.errors import CorpusError, option
from pairsmith.native.parallel import ordered_map

Names = tuple[str, ...]

_MOST_SCRIPTS = 5
"""More source files than this beside a dataset's data are a part of the corpus."""
_LARGEST_FIXTURE = 1 << 20
"""In a project, a larger table or list of records is data rather than source code."""
_REMOTE_THREADS = 16

_ABOUT = re.compile(
    r"(readme|licen[cs]e|copying|notice|change ?log|citation|authors|contributors|contributing"
    r"|acknowledge?ments|data[-_]?card|datasheet|code_of_conduct|terms_of_use)"
    r"([-_.]([a-z]{2}([-_][a-z]{2})?|data|code|mit|apache|cc[-\w.]*))?(\.(md|txt|rst|cff|bib|html|pdf))?",
    re.IGNORECASE,
)
_BOOKKEEPING = re.compile(
    r"dataset_(info|infos|dict)\.json|state\.json|cache-[0-9a-f]{16}.*\.arrow|_(common_)?metadata|_SUCCESS"
    r"|_(started|committed)_\d+|(md5|sha\d+|check)sums?(\.txt)?|requirements\.txt|Makefile|Dockerfile"
    r"|.*\.(crc|md5|sha\d+|lock|dvc|ya?ml|toml|cfg|ini|index|metadata)",
    re.IGNORECASE,
)
_METADATA = re.compile(
    r"(.*[-_.])?(meta|metadata([-_]\w+)?|info|stats|statistics|manifest|index|summary|schema|params|croissant|counts|catalog"
    r"|config|settings)\.(json|jsonl|csv|tsv|xml)",
    re.IGNORECASE,
)
_SETTINGS = re.compile(r"(package|composer|deno|bower|pom|.*config.*|.*lock|.*settings)\.(json|xml)", re.IGNORECASE)
_PROJECT_NAMES = {
    *("pyproject.toml", "setup.py", "__init__.py", "package.json", "tsconfig.json", "composer.json", "Cargo.toml"),
    *("go.mod", "pom.xml", "build.gradle", "Gemfile", "CMakeLists.txt", "Makefile", "meson.build", "src"),
}
_DATASET_CARD = re.compile(rb"---\r?\n(?:.*\n)*?(?:configs|dataset_info|task_categories|size_categories|pretty_name):")


@dataclass
class _File:
    source: Source
    names: Names
    kind: Kind
    has_field: bool = True
    """For records: they seem to have the text field."""
    is_list: bool = True
    """For records: there are many, as in a table, and it is no single object such as a file of settings."""
    is_dataset_card: bool = False
    split: str | None = None

    @property
    def name(self) -> str:
        return self.names[-1]

    @property
    def size(self) -> int:
        return self.source.size or 0

    @cached_property
    def describes_others(self) -> bool:
        """Beside a dataset, it would be a side file."""
        return bool(_ABOUT.fullmatch(self.name) or _BOOKKEEPING.fullmatch(self.name) or self.is_metadata)

    @property
    def is_metadata(self) -> bool:
        if self.kind.role is not Role.RECORDS or self.has_field:
            return False
        return bool(_METADATA.fullmatch(self.name) or _SETTINGS.fullmatch(self.name))


@dataclass
class _Contents:
    """Of a folder and all that lies below it."""

    names: set[str] = field(default_factory=set)
    """Of the files and folders directly in it."""
    scripts: int = 0
    """Source files directly in it."""
    files: Counter[str] = field(default_factory=Counter)
    bytes: Counter[str] = field(default_factory=Counter)
    """Both by `code`, `data`, `objects` and `text`."""
    has_dataset: bool = False

    @property
    def is_project(self) -> bool:
        code = self.files["code"]
        if code <= self.files["data"]:
            return False
        if self.names & _PROJECT_NAMES:
            return True
        is_its_top = self.scripts or (code > self.files["text"] and not self.files["data"])
        return bool(is_its_top) and code >= self.files["objects"] and self.bytes["code"] >= self.bytes["data"]


class Selection:
    """The documents among what was found under one of the user's paths, `place`."""

    def __init__(self, found: list[Found], place: str, options: ReadOptions, skipped: dict[str, str]) -> None:
        self._place, self._options, self._skipped = place, options, skipped
        threads = _REMOTE_THREADS if found and urls.is_url(found[0].source.path) else 1
        self._files = list(ordered_map(lambda item: _examined(item, options), found, threads))
        self.has_splits = False

    def sources(self, keep_scripts: bool) -> list[Source]:
        files = self._without_outputs(self._files)
        self._mark_splits(files)
        folders = self._folders(files)
        projects: set[Names] = set()
        for names in sorted(folders):  # each folder comes before those in it
            if folders[names].is_project or names[:-1] in projects:
                projects.add(names)
        kept: list[_File] = []
        left_out: list[_File] = []
        for file in files:
            if file.names[:-1] in projects:
                file.split = None
                kept += self._of_project(file)
            elif _is_side_file(file, folders) and not (keep_scripts and file.kind.role is Role.CODE):
                self._skip(file, "a dataset's side file")
            elif file.kind.role is Role.UNREADABLE or "_delta_log" in file.names:
                raise self._unreadable(file)
            elif file.kind.role is Role.BINARY:
                left_out.append(file)
            else:
                kept.append(file)
        self._leave_out(left_out, kept)
        kept = self._as_saved(self._of_chosen_splits(self._text_or_tallies(kept)))
        return [file.source for file in kept]

    def _skip(self, file: _File, reason: str) -> None:
        self._skipped[display_name(file.source.path)] = reason

    def _without_outputs(self, files: list[_File]) -> list[_File]:
        """And without images and the like."""
        with_outputs = {file.names[:-1] for file in files if file.kind.role is Role.OURS}
        kept = []
        for file in files:
            if file.kind.role in (Role.OURS, Role.MEDIA):
                self._skip(file, file.kind.what)
            elif file.names[:-1] in with_outputs and SHARD_NAME.fullmatch(file.name):
                self._skip(file, "a token shard")
            elif file.names[:-1] in with_outputs and file.name in own_files.SIDE_FILES:
                self._skip(file, own_files.FileKind.TOKENIZER.value)
            else:
                kept.append(file)
        return kept

    def _mark_splits(self, files: list[_File]) -> None:
        """Text files have splits only if most of the text has one: a book may well be called test-pilots.txt."""
        dictionaries = {file.names[:-1] for file in files if file.name == "dataset_dict.json"}
        texts = []
        for file in files:
            if file.describes_others or file.kind.role not in (Role.TEXT, Role.RECORDS, Role.UNREADABLE):
                continue
            file.split = file.names[-2] if file.names[:-2] in dictionaries else splits.split_of(file.names)
            if file.kind.role is Role.TEXT:
                texts.append(file)
        with_split = [file for file in texts if file.split]
        is_most = 2 * sum(file.size for file in with_split) > sum(file.size for file in texts)
        if not is_most or sum(file.kind.role is Role.CODE for file in files) > _MOST_SCRIPTS:
            for file in with_split:
                file.split = None

    def _folders(self, files: list[_File]) -> dict[Names, _Contents]:
        folders: dict[Names, _Contents] = defaultdict(_Contents)
        has_splits = len({file.split for file in files} - {None}) > 1
        is_divided = self._options.lines or self._options.separator is not None
        for file in files:
            role, share = file.kind.role, _share_of(file, has_splits)
            is_data = share in ("data", "objects") and role in (Role.RECORDS, Role.TEXT)
            shows_dataset = is_data or file.is_dataset_card or (is_divided and share == "text")
            folders[file.names[:-1]].scripts += role is Role.CODE
            for depth, name in enumerate(file.names):
                contents = folders[file.names[:depth]]
                contents.names.add(name)
                contents.files[share] += 1
                contents.bytes[share] += file.size
                contents.has_dataset |= shows_dataset
        return folders

    def _of_project(self, file: _File) -> list[_File]:
        role = file.kind.role
        is_fixture = file.kind.format in COLUMNAR and file.size <= _LARGEST_FIXTURE
        if is_fixture and not columnar.has_text_column(file.source, self._options, str(file.kind.format)):
            role = Role.BINARY
        if role in (Role.UNREADABLE, Role.BINARY):
            self._skip(file, "not text")
            return []
        is_data = role is Role.RECORDS and file.is_list and (file.has_field or file.size > _LARGEST_FIXTURE)
        if role is not Role.TALLY and not is_data:
            file.source = replace(file.source, is_code=True)
        return [file]

    def _unreadable(self, file: _File) -> CorpusError:
        if "_delta_log" in file.names:
            return CorpusError(
                f"{self._place} holds a Delta Lake table, whose Parquet files include rows that were deleted. "
                "Export the table to plain Parquet"
            )
        return CorpusError(f"{refusal(file.source, file.kind)}; or leave it out with {option('exclude', file.name)}")

    def _leave_out(self, binary: list[_File], kept: list[_File]) -> None:
        """A PDF among many text files is an extra. A few notes among many PDFs are not the corpus."""
        text_bytes = sum(file.size for file in kept if not file.describes_others)
        binary_bytes = sum(file.size for file in binary)
        if binary_bytes > text_bytes:
            largest = sorted(binary, key=lambda file: -file.size)
            pattern = f"*{suffix}" if (suffix := suffix_of(largest[0].source.path)) else largest[0].name
            raise CorpusError(
                f"{self._place} has {binary_bytes:,} bytes in files that are not text, and only {text_bytes:,} "
                f"that can be read: {some_of([display_name(file.source.path) for file in largest])}. "
                f"Convert them to text, or leave them out, as with {option('exclude', pattern)}"
            )
        for file in binary:
            self._skip(file, "not text")

    def _text_or_tallies(self, files: list[_File]) -> list[_File]:
        """Tallies count only if there is no text, which they may well be tallies of."""
        tallies = [file for file in files if file.kind.role is Role.TALLY]
        others = [file for file in files if file.kind.role is not Role.TALLY]
        has_text = not tallies or any(not file.describes_others for file in others)
        for file in tallies if has_text else others:
            self._skip(file, "a tally beside text" if has_text else "a dataset's side file")
        return others if has_text else tallies

    def _of_chosen_splits(self, files: list[_File]) -> list[_File]:
        present = list(dict.fromkeys(file.split for file in files if file.split))
        self.has_splits = bool(present)
        chosen = splits.chosen_splits(present, self._options.split, self._place)
        return files if chosen is None else [file for file in files if file.split in chosen]

    def _as_saved(self, files: list[_File]) -> list[_File]:
        """In a folder from `save_to_disk`, state.json lists the files that hold the rows."""
        arrow: dict[Names, list[_File]] = defaultdict(list)
        for file in files:
            if file.kind.format == "arrow":
                arrow[file.names[:-1]].append(file)
        stale = set()
        for state in (file for file in self._files if file.name == "state.json"):
            if (listed := _data_files(state.source, self._options)) is None:
                continue
            beside = {file.name for file in self._files if file.names[:-1] == state.names[:-1]}
            if (missing := sorted(listed - beside)) and not self._options.exclude:
                raise CorpusError(f"{display_name(state.source.path)} lists files that are missing: {some_of(missing)}")
            stale |= {file.names for file in arrow[state.names[:-1]] if file.name not in listed}
        for file in files:
            if file.names in stale:
                self._skip(file, "not listed in state.json")
        return [file for file in files if file.names not in stale]


def _examined(found: Found, options: ReadOptions) -> _File:
    """A file is opened only if its name leaves a doubt, since a folder may hold a million."""
    path, name = found.source.path, found.names[-1]
    kind = kinds.kind_by_name(path)
    is_small_jsonl = kind is kinds.JSONL and (found.source.size or 0) <= _LARGEST_FIXTURE
    if name.endswith(own_files.TOKENIZER_FILES):
        return _File(found.source, found.names, Kind(Role.OURS, own_files.FileKind.TOKENIZER.value))
    if kind is not None and name != "README.md" and not is_small_jsonl:
        return _as_asked(_File(found.source, found.names, kind), options)
    if found.source.size is None:
        return _File(found.source, found.names, kind or kinds.TEXT)
    with open_stream(path, options) as stream:
        file = _File(found.source, found.names, kinds.kind_by_content(path, stream, options))
        head = stream.head
    file.is_dataset_card = name == "README.md" and _DATASET_CARD.match(head) is not None
    if file.kind.format in ("csv", "tsv"):
        file.has_field = tables.has_text_column(head, options)
    elif file.kind.format in ("json", "jsonl"):
        file.has_field = kinds.has_text_field(head, options) and not _SETTINGS.fullmatch(name)
        is_list = file.kind is kinds.JSONL or re.search(rb"\A\s*\[|\[\s*\{|\}\s*\{", head) is not None
        file.is_list = (is_list or file.size > _LARGEST_FIXTURE) and not _SETTINGS.fullmatch(name)
    elif file.kind is kinds.XML:
        file.has_field, file.is_list = False, file.size > _LARGEST_FIXTURE
    return _as_asked(file, options)


def _as_asked(file: _File, options: ReadOptions) -> _File:
    """The user's format is that of every file that may hold documents. Side files stay what they are."""
    asked = options.input_format
    if asked is None or file.describes_others:
        return file
    if asked == "text" and file.kind.role is Role.RECORDS and file.kind.format not in COLUMNAR:
        file.kind = kinds.TEXT
    elif asked != "text" and file.kind in (kinds.TEXT, kinds.BINARY):
        file.kind = Kind(Role.RECORDS, asked, asked)
    return file


def _share_of(file: _File, has_splits: bool) -> str:
    """What a file counts as, when a folder is judged."""
    role = file.kind.role
    if role is Role.CODE:
        return "code"
    if file.describes_others or role is Role.TALLY:
        return "other"
    if role is Role.TEXT:
        return "data" if has_splits and file.split else "text"
    return "objects" if role is Role.RECORDS and not file.is_list else "data"


def _is_side_file(file: _File, folders: dict[Names, _Contents]) -> bool:
    folder = file.names[:-1]
    if file.is_metadata or (file.kind.role is not Role.TEXT and file.describes_others):
        return True
    if file.kind.role is Role.CODE:
        return folders[folder].has_dataset and folders[folder].scripts <= _MOST_SCRIPTS
    return folders[folder].has_dataset and file.describes_others


def _data_files(state: Source, options: ReadOptions) -> set[str] | None:
    """None for a state.json that is not from `datasets`."""
    with open_stream(state.path, options) as stream:
        if b'"_data_files"' not in stream.head:
            return None
        try:
            return {entry["filename"] for entry in json.load(as_file(stream))["_data_files"]}
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise CorpusError(f"{display_name(state.path)} is damaged: {error}") from None
