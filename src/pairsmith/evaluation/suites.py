"""The texts to measure on: the built-in ones, a folder with a file for each language, records, or a mapping."""

import dataclasses
import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from pairsmith.corpus.corpus import Corpus, Totals
from pairsmith.corpus.layout import Layout
from pairsmith.corpus.names import suffix_of
from pairsmith.corpus.options import Reading, ReadOptions
from pairsmith.corpus.sources import Source
from pairsmith.corpus.streams import open_stream
from pairsmith.errors import CorpusError, UsageError, option, warn
from pairsmith.evaluation import languages
from pairsmith.output import StrPath

MAX_CHARS = 2**28
MAX_TEXT_CHARS = 2**24
MAX_GROUPS = 1000

SuiteSource = StrPath | Mapping[str, Iterable[str | bytes]] | None

_BUILT_IN = Path(__file__).with_name("suite")
_ABOUT = re.compile(r"(readme|licen[cs]e|copying|notice|changelog|citation|metadata)(\b|_)", re.IGNORECASE)
_ENDINGS = {
    "txt",
    "text",
    "dev",
    "devtest",
    "test",
    "jsonl",
    "ndjson",
    "json",
    "parquet",
    "arrow",
    "csv",
    "tsv",
    "gz",
    "zst",
    "xz",
    "bz2",
}
_SOURCE_CODE = {".py", ".js", ".c", ".h", ".cpp", ".rs", ".go", ".java", ".tex"}


@dataclass(frozen=True)
class Suite:
    name: str
    groups: dict[str, list[str]]
    samples: list[str]
    """The groups that are code or numbers."""
    english: str | None
    parallel: list[str]
    """The groups whose texts are translations of each other, one for one."""
    notes: list[str]
    built_in: bool

    @property
    def languages(self) -> list[str]:
        """The groups that averages run over: all but the samples, unless there is nothing else."""
        return [name for name in self.groups if name not in self.samples] or self.samples

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for name, texts in self.groups.items():
            for text in (name, *texts):
                digest.update(text.encode() + b"\xff")
        return digest.hexdigest()[:16]


def built_in_sample(name: str) -> str:
    return (_BUILT_IN / "samples" / f"{name}.txt").read_text(encoding="utf-8")


def read_suite(source: SuiteSource, parallel: bool = True, **reading: Unpack[Reading]) -> Suite:
    """With `parallel` false, equal numbers of texts are not taken for a sign of translations."""
    samples = set(languages.SAMPLES)
    if source is None:
        name, groups = "built-in", _built_in()
    elif isinstance(source, Mapping):
        name, groups = "given texts", _gather(_given(source), "the suite")
    elif isinstance(source, str | os.PathLike):
        name = storable(os.path.basename(os.path.abspath(source)))
        groups = _gather(_from_files(source, reading, samples), os.fspath(source))
    else:
        raise UsageError(f"a suite is a path or a mapping from name to texts, not {type(source).__name__}")
    groups = dict(sorted(groups.items()))
    counts = {group: len(texts) for group, texts in groups.items() if group not in samples}
    english = min((group for group in counts if languages.language_of(group) == "English"), key=len, default=None)
    aligned, notes = _aligned(counts, english) if parallel else ([], [])
    notes += _doubts(groups, aligned, english)
    return Suite(name, groups, sorted(samples & groups.keys()), english, aligned, notes, source is None)


def storable(name: str) -> str:
    """A name from the file system, where it need not be valid text."""
    return name.encode(errors="replace").decode()


def _built_in() -> dict[str, list[str]]:
    passages = {path.stem: path.read_text(encoding="utf-8").splitlines() for path in _BUILT_IN.glob("languages/*.txt")}
    return passages | {path.stem: [built_in_sample(path.stem)] for path in _BUILT_IN.glob("samples/*.txt")}


def _given(source: Mapping[str, Iterable[str | bytes]]) -> Iterator[tuple[str, str]]:
    for name, texts in source.items():
        several = isinstance(texts, Iterable) and not isinstance(texts, str | bytes)
        listed: Any = texts if several else [texts]
        for index, text in enumerate(listed):
            try:
                yield storable(str(name)), (text.encode() if isinstance(text, str) else text).decode()
            except (UnicodeError, AttributeError) as error:
                problem = error if isinstance(error, UnicodeError) else f"it is {type(text).__name__}"
                raise CorpusError(f"the suite, {name!r}, text {index}: not text: {problem}") from None


def _from_files(path: StrPath, reading: Reading, samples: set[str]) -> Iterator[tuple[str, str]]:
    """Each text with its group. Adds the groups that are source code to `samples`."""
    options = ReadOptions.of(reading)
    # Nothing is trained on a suite, so its splits need not be kept apart.
    corpus = Corpus.found(path, None, dataclasses.replace(options, split=options.split or "all"), keep_scripts=True)
    files = _text_files(corpus.sources) if os.path.isdir(path) else corpus.sources
    names = _group_names([file.path for file in files])
    totals = Totals()
    holds_records = [_holds_records(file, options) for file in files]
    if holds_records == [True] and options.group_field is None and not languages.language_of(names[0]):
        options = dataclasses.replace(options, group_field="group")
    for file, name in zip(files, names, strict=True):
        whole = suffix_of(file.path) in _SOURCE_CODE
        samples.update([name] if whole else [])
        layout = dataclasses.replace(options, lines=not whole and options.separator is None)
        found = False
        one_file = Corpus([dataclasses.replace(file, group=name)], layout)
        for block in one_file.map(lambda block: block, None, totals=totals, threads=1):
            for index in range(len(block.texts)):
                text = block.texts[index].decode()
                found = found or bool(text.strip())
                group = block.groups if isinstance(block.groups, str) else block.groups[index]
                yield (
                    unicodedata.normalize("NFC", group.strip()),
                    text.replace("\r\n", "\n").rstrip() + "\n" if whole else text,
                )
        if not found:
            raise CorpusError(f"{file.path} has no text; leave it out of the suite")
    totals.warn_of_repairs()


def _text_files(files: list[Source]) -> list[Source]:
    """A folder often holds a README, or a page that describes the texts."""
    files = [file for file in files if not _ABOUT.match(os.path.basename(file.path))]
    if pages := [file.path for file in files if suffix_of(file.path) in (".html", ".htm")]:
        warn(f"left out of the suite, as web pages: {', '.join(pages)}")
    return [file for file in files if file.path not in pages]


def _holds_records(file: Source, options: ReadOptions) -> bool:
    if file.size is None:  # a pipe can be read only once
        return options.input_format not in (None, "text")
    with open_stream(file.path, options) as stream:
        return Layout.of(file, stream, options).format != "text"


def _group_names(paths: list[str]) -> list[str]:
    """The language code in each file's name, as in `hi.txt`, `hin_Deva.devtest` or `newstest2019-ref.hin.txt`."""
    root = os.path.commonpath([os.path.dirname(os.path.abspath(path)) for path in paths]) if paths else ""
    relative = [storable(Path(os.path.relpath(path, root)).as_posix()) for path in paths]
    short = []
    for path in relative:
        parts = os.path.basename(path).split(".")
        parts = parts[:-1] if suffix_of(path) in _SOURCE_CODE else parts
        parts = [part for part in parts if part.lower() not in _ENDINGS] or parts
        codes = [part for part in parts if languages.CODE.fullmatch(part)]
        short.append(max(codes, key=lambda code: bool(languages.language_of(code)), default=".".join(parts)))
    uses = Counter(short)
    return [name if uses[name] == 1 else path for name, path in zip(short, relative, strict=True)]


def _gather(texts: Iterable[tuple[str, str]], place: str) -> dict[str, list[str]]:
    """Blank texts are left out."""
    groups: dict[str, list[str]] = {}
    total = 0
    for name, text in texts:
        if text.strip():
            groups.setdefault(name, []).append(text)
        total += len(text)
        if len(text) > MAX_TEXT_CHARS:
            raise CorpusError(f"{place}: a text of {name!r} is longer than the limit of {MAX_TEXT_CHARS:,} characters")
        if total > MAX_CHARS:
            raise CorpusError(f"{place} is larger than the limit of {MAX_CHARS:,} characters; evaluate on a sample")
        if len(groups) > MAX_GROUPS:
            raise CorpusError(f"{place} has more than the limit of {MAX_GROUPS:,} languages or groups")
    if not groups:
        raise CorpusError(f"{place} has no text")
    return groups


def _aligned(counts: dict[str, int], english: str | None) -> tuple[list[str], list[str]]:
    """The groups with as many texts as English has, or as most languages have; and a note on the others."""
    notes = []
    if english is None:
        notes.append("No group is named as English (en, eng, eng_Latn), so there are no tokens relative to English.")
        counts = {name: count for name, count in counts.items() if languages.CODE.fullmatch(name)}
    if not counts:
        return [], notes
    usual = counts[english] if english else Counter(counts.values()).most_common(1)[0][0]
    aligned = [name for name, count in counts.items() if count == usual]
    if others := [f"{name} has {count:,}" for name, count in counts.items() if count != usual]:
        more = ", ..." if len(others) > 6 else ""
        outcome = "leave those out" if len(aligned) > 1 else "are not given"
        notes.append(
            f"The line counts differ: {english or aligned[0]} has {usual:,}, but {', '.join(others[:6])}{more}. "
            f"Fairness figures need parallel text, so they {outcome}."
        )
    return aligned if len(aligned) > 1 else [], notes


def _doubts(groups: dict[str, list[str]], aligned: list[str], english: str | None) -> list[str]:
    """Long sentences have long translations. With enough lines, text that is not parallel shows by that."""
    if not aligned or len(groups[aligned[0]]) < 100:
        return []
    lengths = {name: np.array([len(text) for text in groups[name]]) for name in aligned}
    first = english or aligned[0]
    with np.errstate(all="ignore"):
        odd = [name for name in aligned if np.corrcoef(lengths[first], lengths[name])[0, 1] < 0.3]
    if not odd:
        return []
    return [
        f"The line lengths of {languages.listed(odd)} do not follow those of {languages.label(first)}. If the text "
        f"is not parallel, the fairness figures mean nothing; {option('parallel', False, flag='--not-parallel')} "
        "leaves them out."
    ]
