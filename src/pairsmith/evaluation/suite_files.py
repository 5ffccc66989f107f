"""Reading a suite from files, and naming each file's group."""

import dataclasses
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pairsmith.corpus.corpus import Corpus, Totals
from pairsmith.corpus.layout import Layout
from pairsmith.corpus.names import suffix_of
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.sources import Source
from pairsmith.corpus.streams import open_stream
from pairsmith.errors import CorpusError, warn
from pairsmith.evaluation import languages
from pairsmith.output import StrPath

_ABOUT = re.compile(r"(readme|licen[cs]e|copying|notice|changelog|citation|metadata)(\b|_)", re.IGNORECASE)
_ENDINGS = set("txt text dev devtest test jsonl ndjson json parquet arrow csv tsv gz zst xz bz2".split())
_SOURCE_CODE = {".py", ".js", ".c", ".h", ".cpp", ".rs", ".go", ".java", ".tex"}


def storable(name: str) -> str:
    """A name from the file system, where it need not be valid text."""
    return name.encode(errors="replace").decode()


def texts_in(path: StrPath, options: ReadOptions, samples: set[str]) -> Iterator[tuple[str, str]]:
    """Each text with its group. Adds the groups that are source code to `samples`."""
    # Nothing is trained on a suite, so its splits need not be kept apart.
    given = options.given()
    given["split"] = options.split or "all"
    corpus = Corpus.found(path, None, ReadOptions(**given), keep_scripts=True)
    files = _text_files(corpus.sources) if os.path.isdir(path) else corpus.sources
    names = _group_names([file.path for file in files])
    totals = Totals()
    holds_records = [_holds_records(file, options) for file in files]
    if holds_records == [True] and options.group_field is None and not languages.language_of(names[0]):
        options = dataclasses.replace(options, group_field="group")
    for file, name in zip(files, names, strict=True):
        is_code = suffix_of(file.path) in _SOURCE_CODE
        if is_code:
            samples.add(name)
        layout = dataclasses.replace(options, lines=not is_code and options.separator is None)
        has_text = False
        for group, text in _grouped_texts(Corpus([dataclasses.replace(file, group=name)], layout), totals):
            has_text = has_text or bool(text.strip())
            if is_code:  # it is one text, in which the kind of line end must not count
                text = text.replace("\r\n", "\n").rstrip() + "\n"
            yield unicodedata.normalize("NFC", group.strip()), text
        if not has_text:
            raise CorpusError(f"{file.path} has no text; leave it out of the suite")
    totals.warn_of_repairs()


def _grouped_texts(corpus: Corpus, totals: Totals) -> Iterator[tuple[str, str]]:
    for block in corpus.map(lambda block: block, None, totals=totals, threads=1):
        for index in range(len(block.texts)):
            group = block.groups if isinstance(block.groups, str) else block.groups[index]
            yield group, block.texts[index].decode()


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
    short = [_short_name(path) for path in relative]
    uses = Counter(short)
    return [name if uses[name] == 1 else path for name, path in zip(short, relative, strict=True)]


def _short_name(path: str) -> str:
    parts = os.path.basename(path).split(".")
    if suffix_of(path) in _SOURCE_CODE:
        parts.pop()
    parts = [part for part in parts if part.lower() not in _ENDINGS] or parts
    codes = [part for part in parts if languages.CODE.fullmatch(part)]
    known_codes = [code for code in codes if languages.language_of(code)]
    return (known_codes or codes or [".".join(parts)])[0]
