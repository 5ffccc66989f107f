"""A file that was found in a folder or a glob, and what its name and its start say of it."""

import re
from dataclasses import dataclass
from functools import cached_property

from pairsmith import own_files
from pairsmith.corpus import kinds, tables
from pairsmith.corpus.kinds import Kind, Role
from pairsmith.corpus.layout import COLUMNAR
from pairsmith.corpus.listing import Found
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.sources import Source
from pairsmith.corpus.streams import open_stream

Names = tuple[str, ...]
"""The steps to a file or folder, from the folder that the user gave."""

LARGEST_FIXTURE = 1 << 20
"""In a project, a larger table or list of records is data rather than source code."""

_ABOUT = re.compile(
    r"(readme|licen[cs]e|copying|notice|change ?log|citation|authors|contributors|contributing"
    r"|acknowledge?ments|data[-_]?card|datasheet|code_of_conduct|terms_of_use)"
    r"([-_.]([a-z]{2}([-_][a-z]{2})?|data|code|mit|apache|cc[-\w.]*))?(\.(md|txt|rst|cff|bib|html|pdf))?",
    re.IGNORECASE,
)
_BOOKKEEPING = re.compile(
    r"dataset_(info|infos|dict)\.json|state\.json|cache-[0-9a-f]{16}.*\.arrow|_(common_)?metadata|_SUCCESS"
    r"|_(started|committed)_\d+|(md5|sha\d+|check)sums?(\.txt)?|requirements\.txt|Makefile|Dockerfile"
    r"|.*\.(crc|md5|sha\d+|lock|dvc|ya?ml|toml|cfg|ini|index|metadata|paths(\.gz)?)",
    re.IGNORECASE,
)
_METADATA = re.compile(
    r"(.*[-_.])?(meta|metadata([-_]\w+)?|info|stats|statistics|manifest|index|summary|schema|params"
    r"|labels|classes|categories|croissant|counts|catalog|config|settings)\.(json|jsonl|csv|tsv|xml)",
    re.IGNORECASE,
)
_SETTINGS = re.compile(r"(package|composer|deno|bower|pom|.*config.*|.*lock|.*settings)\.(json|xml)", re.IGNORECASE)
_LANGUAGE_SUFFIX = re.compile(r"(.+)\.(?!md\b|in\b)[a-z]{2}(\.(gz|xz|zst|bz2))?")
_DATASET_CARD = re.compile(rb"---\r?\n(?:.*\n)*?(?:configs|dataset_info|task_categories|size_categories|pretty_name):")


@dataclass
class Candidate:
    source: Source
    names: Names
    kind: Kind
    has_field: bool = True
    """For records: they seem to have the text field."""
    is_list: bool = True
    """For records: there are many, as in a table, and it is no single object such as a file of settings."""
    is_dataset_card: bool = False
    is_compressed: bool = False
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
    def may_be_data(self) -> bool:
        """Of a side file: only its name says so, and it could hold any amount."""
        return (self.is_metadata and self.is_list) or self.name.endswith((".yml", ".yaml"))

    @property
    def is_metadata(self) -> bool:
        if self.kind.role is not Role.RECORDS or self.has_field:
            return False
        return bool(_METADATA.fullmatch(self.name) or _SETTINGS.fullmatch(self.name))


def examined(found: Found, options: ReadOptions) -> Candidate:
    """A file is opened only if its name leaves a doubt, since a folder may hold a million."""
    path, name = found.source.path, found.names[-1]
    kind = kinds.kind_by_name(path)
    is_small_jsonl = kind is kinds.JSONL and (found.source.size or 0) <= LARGEST_FIXTURE
    if name.endswith(own_files.TOKENIZER_FILES):
        return Candidate(found.source, found.names, Kind(Role.OURS, own_files.FileKind.TOKENIZER.value))
    if kind is not None and name != "README.md" and not is_small_jsonl:
        return _as_asked(Candidate(found.source, found.names, kind), options)
    if found.source.size is None:
        return Candidate(found.source, found.names, kind or kinds.TEXT)
    with open_stream(path, options) as stream:
        file = Candidate(found.source, found.names, kinds.kind_by_content(path, stream, options))
        head, file.is_compressed = stream.head, stream.compression is not None
    file.is_dataset_card = name == "README.md" and _DATASET_CARD.match(head) is not None
    if file.kind.format in ("csv", "tsv"):
        file.has_field = tables.has_text_column(head, options)
    elif file.kind.format in ("json", "jsonl"):
        file.has_field = kinds.has_text_field(head, options) and not _SETTINGS.fullmatch(name)
        is_list = file.kind is kinds.JSONL or re.search(rb"\A\s*\[|\[\s*\{|\}\s*\{", head) is not None
        file.is_list = (is_list or file.size > LARGEST_FIXTURE) and not _SETTINGS.fullmatch(name)
    elif file.kind is kinds.XML:
        file.has_field, file.is_list = False, file.size > LARGEST_FIXTURE
    return _as_asked(file, options)


def mark_languages(files: list[Candidate]) -> None:
    """In a parallel corpus the suffix is a language: beside train.en, train.cs is Czech rather than C#."""
    by_language = [(file, _LANGUAGE_SUFFIX.fullmatch(file.name)) for file in files]
    stems = {(*file.names[:-1], found[1]) for file, found in by_language if found and file.kind is kinds.TEXT}
    for file, found in by_language if stems else ():
        if found and file.kind is kinds.CODE and (*file.names[:-1], found[1]) in stems:
            file.kind = kinds.TEXT


def _as_asked(file: Candidate, options: ReadOptions) -> Candidate:
    """The user's format is that of every file that may hold documents. Side files stay what they are."""
    asked = options.input_format
    if asked is None or file.describes_others:
        return file
    if asked == "text" and file.kind.role is Role.RECORDS and file.kind.format not in COLUMNAR:
        file.kind = kinds.TEXT
    elif asked != "text" and file.kind in (kinds.TEXT, kinds.BINARY):
        file.kind = Kind(Role.RECORDS, asked, asked)
    return file
