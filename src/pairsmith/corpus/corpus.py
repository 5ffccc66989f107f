"""A corpus: files or an iterable, run block by block on threads."""

import dataclasses
import functools
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypedDict, TypeVar

from pairsmith.corpus import blocks, files, urls
from pairsmith.corpus.blocks import Block, Chunk, Divide
from pairsmith.corpus.finding import find_sources
from pairsmith.corpus.names import display_name
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.raw import repaired, without_surrogates
from pairsmith.corpus.sources import Source, require_unchanged
from pairsmith.corpus.usage import with_every_option_used
from pairsmith.errors import CorpusError, UsageError, option, warn
from pairsmith.native.parallel import ordered_map
from pairsmith.native.texts import SurrogateFound, is_utf8
from pairsmith.output import StrPath
from pairsmith.wording import some

R = TypeVar("R")
Paths = StrPath | Iterable[StrPath]


class Progress(Protocol):
    def __call__(self, stage: str, done: int, total: int | None, unit: str = "bytes") -> None: ...


class TotalsDict(TypedDict):
    """`Totals` as the part of a result that is a dict."""

    files: int
    documents: int
    bytes: int
    invalid_sequences: int
    skipped_records: int


@dataclass
class Totals:
    """What has been read. Totals of parts of a corpus add up."""

    files: int = 0
    documents: int = 0
    bytes: int = 0
    """Of the texts that were used, in UTF-8."""
    invalid_sequences: int = 0
    skipped_records: int = 0

    def add(self, other: "Totals") -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)

    def as_dict(self) -> TotalsDict:
        return TotalsDict(**vars(self))  # type: ignore[typeddict-item]

    def warn_of_repairs(self) -> None:
        if self.invalid_sequences or self.skipped_records:
            warn(
                f"replaced or skipped {self.invalid_sequences:,} invalid sequences, "
                f"and skipped {self.skipped_records:,} broken records"
            )


@dataclass(frozen=True)
class Corpus:
    """Build one with `of`. With files only it can be pickled, and so can a copy with fewer `sources`."""

    sources: list[Source]
    options: ReadOptions
    texts: Iterable[str | bytes] | None = None
    skipped: dict[str, str] = field(default_factory=dict)
    """What was left out of folders, with the reason."""

    @classmethod
    def of(cls, paths: Paths | None, texts: Iterable[str | bytes] | None = None, **reading: Any) -> "Corpus":
        """Files, folders, globs and "-" for standard input; or texts; or both."""
        return cls.found(paths, texts, ReadOptions(**reading))

    @classmethod
    def found(
        cls, paths: Paths | None, texts: Iterable[str | bytes] | None, options: ReadOptions, keep_scripts: bool = False
    ) -> "Corpus":
        """With `keep_scripts`, source files are documents even beside a dataset."""
        if paths is None and texts is None:
            raise UsageError("give files or texts")
        if texts is not None:
            blocks.require_texts(texts)
        given = _listed(paths)
        sources, skipped = find_sources(given, options, keep_scripts)
        if given and not sources and texts is None:
            left_out = f". Left out: {_summary(skipped)}" if skipped else ""
            raise CorpusError(f"{', '.join(map(display_name, given))}: no text files found{left_out}")
        if skipped:
            warn(f"skipped in folders: {_summary(skipped)}")
        return cls(with_every_option_used(sources, options), options, texts, skipped)

    @property
    def size(self) -> int | None:
        """Bytes on disk, if known."""
        if self.texts is not None or any(source.size is None for source in self.sources):
            return None
        return sum((source.end or source.size or 0) - source.start for source in self.sources)

    def describe(self) -> str:
        if len(self.sources) > 1:
            return f"{display_name(self.sources[0].path)} and {len(self.sources) - 1:,} more files"
        return display_name(self.sources[0].path) if self.sources else "the texts"

    def chunks(self, divide: Divide | None, step: int | None = None) -> Iterator[Chunk]:
        """In order. With `step`, long documents in files are divided only where `blocks.parts` would."""
        size = blocks.BLOCK_BYTES
        yield from files.chunks_of_files(self.sources, self.options, divide, size, step)
        if self.texts is not None:
            repairs: list[int] = []
            for block in blocks.blocks_of(self._checked(self.texts, repairs), None if step else divide, size):
                load = functools.partial(dataclasses.replace, block, groups="texts", invalid_sequences=sum(repairs))
                repairs.clear()
                yield Chunk(load, block.texts.length)

    def _checked(self, texts: Iterable[str | bytes], repairs: list[int]) -> Iterator[str | bytes]:
        """Apply the `errors` option, and note the counts in `repairs`. A kernel reports a str that it cannot take."""
        errors = self.options.errors
        for index, text in enumerate(texts):
            if isinstance(text, bytes) and not is_utf8(text):
                try:
                    text, count = repaired(text, errors)
                except UnicodeDecodeError as error:
                    place = f"text {index}, byte {error.start}"
                    raise CorpusError(f"{place}: not valid UTF-8 (see {option('errors')})") from None
                repairs.append(count)
            elif errors != "strict" and isinstance(text, str):
                text, count = without_surrogates(text, errors)
                repairs.append(count)
            yield text

    def map(
        self,
        work: Callable[[Block], R],
        divide: Divide | None,
        *,
        totals: Totals,
        threads: int | None = None,
        progress: Progress | None = None,
        stage: str = "Reading",
        step: int | None = None,
    ) -> Iterator[R]:
        """Run `work` on each block, on threads; yield the results in order and add what was read to `totals`."""

        def run(chunk: Chunk) -> tuple[R, Totals, int]:
            block = chunk.load()
            try:
                result = work(block)
            except SurrogateFound as found:
                raise CorpusError(block.surrogate_problem(found.args[0])) from None
            read = Totals(0, block.documents, block.texts.bytes_read, block.invalid_sequences, block.skipped_records)
            return result, read, chunk.consumed

        totals.files += sum(source.start == 0 for source in self.sources)
        done, size = 0, self.size
        for result, read, consumed in ordered_map(run, self.chunks(divide, step), threads):
            totals.add(read)
            done += consumed
            if progress:
                progress(stage, done, size)
            yield result
        self.require_unchanged()

    def require_unchanged(self) -> None:
        """For the end of a job. A URL is asked only once, when it has been read."""
        for source in self.sources:
            if not urls.is_url(source.path):
                require_unchanged(source)


def _listed(paths: Paths | None) -> list[str]:
    if paths is None:
        return []
    if isinstance(paths, Mapping):
        raise UsageError("the files are a path or a list of paths, not a mapping; give its values")
    several = isinstance(paths, Iterable) and not isinstance(paths, str | bytes)
    listed: list[Any] = list(paths) if several else [paths]  # type: ignore[arg-type]
    for path in listed:
        if not isinstance(path, str | os.PathLike):
            raise UsageError(f"expected the path of a file or folder, not {type(path).__name__}")
        if not os.fspath(path) or "\0" in os.fspath(path):
            raise UsageError(f"{path!r:.80} is not a path")
    return [os.fspath(path) for path in listed]


def _summary(skipped: dict[str, str]) -> str:
    """Each reason, with a few of its files."""
    paths = defaultdict(list)
    for path, reason in skipped.items():
        paths[reason].append(path)
    return "; ".join(f"{some(its_paths, 2, whole=True)} ({reason})" for reason, its_paths in paths.items())
