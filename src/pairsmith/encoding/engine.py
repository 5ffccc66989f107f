"""A spec made ready to encode: the shared tables, an encoder for each busy thread, and errors with their place."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairsmith.corpus import blocks
from pairsmith.corpus.blocks import Block
from pairsmith.encoding.batch import Batch
from pairsmith.encoding.encoder import Encoder
from pairsmith.encoding.findings import Findings, Literal
from pairsmith.encoding.lists import Lists
from pairsmith.encoding.survey import HEAD_BYTES, Survey
from pairsmith.errors import EncodeError, UsageError, option, option_name, require_choice
from pairsmith.models.table import algorithm_of
from pairsmith.native.buffer import Buffer
from pairsmith.native.concatenation import Concatenation
from pairsmith.native.parallel import ordered_map
from pairsmith.native.texts import SurrogateFound, Texts
from pairsmith.patterns.matcher import Automaton
from pairsmith.spec import alphabet, controls
from pairsmith.spec.spec import Spec
from pairsmith.spec.template import template_of
from pairsmith.splitting.cuts import Cuts
from pairsmith.splitting.pipeline import Pipeline

if TYPE_CHECKING:
    from pairsmith.corpus.corpus import Corpus, Progress, Totals
    from pairsmith.encoding.formatting import Sought

CACHE_BYTES = 128 << 20
"""For each thread that encodes."""
_LARGEST_KEPT = 16 << 20

LOCATED = np.dtype([("id", np.uint32), ("start", np.uint32), ("end", np.uint32), ("word", np.uint32)])
"""A token with its characters in the original text and the number of its piece."""


@dataclass(frozen=True)
class Job:
    """How to encode."""

    special: str = "text"
    unknown: str = "error"
    before: bytes = b""
    after: bytes = b""
    """32-bit ids to put around each document; see `packed`."""
    dropout: float = 0.0
    seed: int = 0
    located: bool = False
    """Give a LOCATED for each token, not only its id."""
    surveyed: bool = False
    """Give each block's Findings."""
    counts_literals: bool = False
    watched: bool = False
    """The user has not said what special tokens' text means, so the findings describe each literal."""
    fingerprinted: bool = False

    def __post_init__(self) -> None:
        require_choice("special", self.special, ("match", "text", "error"))
        require_choice("unknown", self.unknown, ("error", "drop"))


_unlocated = functools.cache(Job)


def packed(ids: Iterable[int]) -> bytes:
    return array("I", ids).tobytes()


class Rows(NamedTuple):
    """One block's tokens. Hand them to `Engine.recycle` when done, and their memory serves a later block."""

    tokens: Buffer
    ends: NDArray[np.int64]
    """Where each text's tokens end."""
    unfinished: bool
    """The last document goes on in the next block."""
    lost: int
    findings: Findings | None = None

    @property
    def document_ends(self) -> NDArray[np.int64]:
        return self.ends[: len(self.ends) - self.unfinished]


class Engine:
    def __init__(self, spec: Spec, cache_bytes: int = CACHE_BYTES, guarded: bool = False) -> None:
        """A `guarded` engine's model makes no control token of text."""
        self.spec, self.cache_bytes = spec, cache_bytes
        self.template = template_of(spec.post_processor)
        self.before, self.after = map(packed, self.template.ids_around_a_text())
        self.controls = controls.control_tokens(spec)
        steering = {
            id_ for text, id_ in self.controls.items() if text in spec.model.vocab and not controls.is_plain(text)
        }
        self._algorithm = algorithm_of(spec)
        self._segmenting = segmenting = self._algorithm.segmenting(steering, guarded=guarded)
        never_joined = segmenting.never_joined
        self.pipeline = Pipeline(spec, None if segmenting.whole_pieces else never_joined)
        self._seams = Cuts(never_joined, np.zeros_like(never_joined)).table()
        self._needs_guard = not guarded and not all(map(self._is_always_split, segmenting.spelled_controls))
        self._idle: list[Encoder] = []
        self._spare: list[Buffer] = []
        id_count = len(spec.model.vocab) + len(spec.added)
        self.lists = Lists(id_count, self._idle, self.before, self.after, only_match=self._needs_guard)

    def _is_always_split(self, id_: int) -> bool:
        """Whether the pre-tokenizer cuts inside a token's text, so that the model never sees all of it."""
        token = self.spec.tokens[id_] or ""
        if self.spec.model.continuing_subword_prefix and token.startswith(self.spec.model.continuing_subword_prefix):
            return False
        if self.spec.model.end_of_word_suffix:
            return False
        spelling = alphabet.spellings([token], self.spec.byte_level)[0] or b""
        return any(self.pipeline.cuts.between[pair] for pair in pairwise(spelling))

    def _engine_for(self, job: Job) -> Engine:
        """In a few files the model can spell a control token. Then text that must stay text has its own caches."""
        return self._guarded if self._needs_guard and job.special != "match" else self

    @functools.cached_property
    def _guarded(self) -> Engine:
        return Engine(self.spec, self.cache_bytes, guarded=True)

    @functools.cached_property
    def sought(self) -> Sought:
        from pairsmith.encoding.formatting import Sought

        return Sought(self.spec, self.controls)

    def job(
        self, template: bool, special: str, unknown: str, dropout: float | bool | None = None, seed: int | None = None
    ) -> Job:
        """A job from the public keyword arguments."""
        if dropout and not self._algorithm.can_sample():
            raise UsageError(f"{option_name('dropout')} skips merges, and a {self._algorithm.name} tokenizer has none")
        if dropout is True and (dropout := self.spec.model.dropout) is None:
            raise UsageError("dropout=True takes the file's dropout, but it stores none; give a probability")
        if not 0 <= (dropout or 0) <= 1:
            raise UsageError(f"{option_name('dropout')} must be between 0 and 1, not {dropout}")
        seed = int.from_bytes(os.urandom(8)) if dropout and seed is None else (seed or 0) % 2**64
        before, after = (self.before, self.after) if template else (b"", b"")
        return Job(special, unknown, before, after, float(dropout or 0), seed)

    def corpus_job(self, template: bool, special: str | None, unknown: str) -> Job:
        """Likewise for a corpus, where `special` may be unsaid, and `unknown` may be what `pack` takes."""
        require_choice("unknown", unknown, ("error", "drop", "keep"))
        job = self.job(template, "text" if special is None else special, "error" if unknown == "keep" else unknown)
        return dataclasses.replace(job, surveyed=True, counts_literals=job.special == "text", watched=special is None)

    def divider(self, job: Job) -> blocks.Divide | None:
        """Offsets count from a document's start, and dropout draws along it, so those jobs keep documents whole."""
        pipeline = self._engine_for(job).pipeline
        return None if job.located or job.dropout else lambda text, start: pipeline.divider(text, start)

    @contextlib.contextmanager
    def _encoder(self) -> Iterator[Encoder]:
        try:
            encoder = self._idle.pop()
        except IndexError:
            encoder = Encoder(self.pipeline.splitter(), self._segmenting, self._seams, self.cache_bytes)
        yield encoder
        if encoder.scratch_bytes() < 4 * _LARGEST_KEPT:
            self._idle.append(encoder)

    def encode_block(self, block: Block, job: Job) -> Rows:
        """Safe to call from any thread."""
        if (engine := self._engine_for(job)) is not self:
            return engine.encode_block(block, job)
        survey = self._survey(job) if job.surveyed else None
        with self._encoder() as encoder:
            try:
                ends, lost, failed = self._encode(encoder, block, job, survey)
            except SurrogateFound as found:
                raise EncodeError(block.surrogate_problem(found.args[0])) from None
            if failed >= 0:
                raise EncodeError(self._explain(encoder, block, failed, job))
            findings = _findings(block, encoder, survey, lost, job) if survey else None
            tokens, encoder.out = encoder.out, Buffer()
            with contextlib.suppress(IndexError):
                encoder.out = self._spare.pop()
        return Rows(tokens, ends.array(np.int64), block.unfinished, lost, findings)

    def _survey(self, job: Job) -> Survey:
        if not job.counts_literals or self.sought.trie is None:
            return Survey(None, None, False, job.fingerprinted)
        return Survey(Automaton(self.sought.trie), self.sought.numbers, job.watched, job.fingerprinted)

    def _encode(self, encoder: Encoder, block: Block, job: Job, survey: Survey | None) -> Any:
        """Where it can, locating finds the ids the quick way first, and lays them along the pieces."""
        if job.located and not job.dropout and self._widths is not None:
            ends, lost, failed = encoder.encode(block.texts, _unlocated(job.special, job.unknown), False)
            if not lost and failed < 0:
                encoder.locator.align(block.texts, job.special == "text", encoder.out, self._widths)
                return ends, lost, failed
        return encoder.encode(block.texts, job, block.unfinished, survey)

    @functools.cached_property
    def _widths(self) -> Buffer | None:
        widths = self._segmenting.widths()
        return None if widths is None else Buffer(widths)

    def recycle(self, rows: Rows) -> None:
        """No view of the tokens may be left."""
        if rows.tokens.capacity <= _LARGEST_KEPT and len(self._spare) <= 2 * len(self._idle) + 2:
            self._spare.append(rows.tokens)

    def encode_texts(self, texts: Iterable[str | bytes], job: Job, threads: int | None = None) -> Iterator[Rows]:
        numbered = enumerate(blocks.blocks_of(texts, self.divider(job), blocks.BLOCK_BYTES // 2))

        def work(item: tuple[int, Block]) -> Rows:
            seed = (job.seed + item[0] * 0x9E3779B97F4A7C15) % 2**64
            return self.encode_block(item[1], dataclasses.replace(job, seed=seed) if job.dropout else job)

        return ordered_map(work, numbered, threads)

    def encode_corpus(
        self, corpus: Corpus, job: Job, totals: Totals, threads: int | None = None, progress: Progress | None = None
    ) -> Iterator[Rows]:
        work = functools.partial(self.encode_block, job=job)
        return corpus.map(work, self.divider(job), totals=totals, threads=threads, progress=progress, stage="Encoding")

    def total(self, results: Iterable[Rows]) -> int:
        """The number of tokens."""
        count = 0
        for rows in results:
            count += rows.tokens.size // 4
            self.recycle(rows)
        return count

    def collect(self, results: Iterable[Rows], threads: int | None = 1) -> tuple[Buffer, NDArray[np.int64], int]:
        """All tokens in one buffer, the bounds of each document, and the number of lost symbols."""
        bounds, done, lost = [np.zeros(1, np.int64)], 0, 0
        with Concatenation(threads) as tokens:
            for rows in results:
                bounds.append(rows.document_ends + done)
                done += int(rows.ends[-1]) if len(rows.ends) else 0
                lost += rows.lost
                tokens.append(rows.tokens, functools.partial(self.recycle, rows))
        return tokens.buffer, np.concatenate(bounds), lost

    def batch(self, results: Iterable[Rows], threads: int | None = 1) -> Batch:
        tokens, bounds, lost = self.collect(results, threads)
        return Batch(tokens.array(np.uint32), bounds, lost)

    def locate(
        self, texts: Iterable[str | bytes], job: Job, threads: int | None = None
    ) -> tuple[NDArray[np.void], NDArray[np.int64]]:
        """Every token as a LOCATED, with no template, and the bounds of each text's tokens."""
        job = dataclasses.replace(job, located=True, before=b"", after=b"")
        tokens, bounds, _ = self.collect(self.encode_texts(texts, job, threads), threads)
        return tokens.array(LOCATED), bounds

    def _explain(self, encoder: Encoder, block: Block, index: int, job: Job) -> str:
        """Encode the text that failed again, with offsets, to say where."""
        data = block.texts[index]
        text = data.decode(errors="surrogateescape")
        encoder.encode(Texts([data]), Job("text" if job.special == "text" else "match", "drop", located=True), False)
        dropping = f"{option('unknown', 'drop')} leaves it out"
        if job.unknown == "error" and (at := encoder.locator.first_lost) >= 0:
            place, position = _place(block, index, text, at)
            unknown = self.spec.model.unk_token
            lacks = "no unknown token" if unknown is None else f"no entry for its unknown token {unknown!r}"
            repair = "`pairsmith check --fix` adds missing bytes; " if self.spec.byte_level else ""
            return (
                f"{place}: {text[at]!r} (U+{ord(text[at]):04X}){position} has no token, and the tokenizer has {lacks}. "
                f"{repair}{dropping}, as `tokenizers` does"
            )
        special = {id_: text for text, id_ in self.controls.items()}
        found = (piece for piece in self.pipeline.pieces(data) if piece.added_id in special)
        if job.special == "error" and (token := next(found, None)):
            place, position = _place(block, index, text, token.start)
            return (
                f"{place}: the text has the special token {special[token.added_id]!r}{position}. "
                f"{option('special', 'match')} encodes it as that token, {option('special', 'text')} as plain text"
            )
        return f"{block.place(index)}: a character has no token. {dropping}"


def _findings(block: Block, encoder: Encoder, survey: Survey, lost: int, job: Job) -> Findings:
    texts = block.texts

    def head(index: int, spans_blocks: bool) -> bytes:
        return texts.head(index, HEAD_BYTES) if job.fingerprinted and spans_blocks and len(texts) else b""

    return Findings(
        tokens=encoder.out.size // 4,
        documents=max(len(texts) - block.unfinished, 0),
        dropped_symbols=lost,
        unknown_tokens=encoder.unknown_tokens,
        unknown_symbols=Buffer(encoder.unknown_symbols if encoder.unknown_tokens else None).array(np.int64),
        special_tokens_as_text=survey.literals,
        literals=list(map(Literal._make, survey.runs.array(np.int64).reshape(-1, 4).tolist())),
        groups=block.groups,
        fingerprints=survey.prints.array(np.uint64),
        first_head=head(0, texts.is_continued(0)),
        last_head=head(len(texts) - 1, block.unfinished),
    )


def _place(block: Block, index: int, text: str, at: int) -> tuple[str, str]:
    """Where a character of a text is: the document or line, and the position in it if that is known."""
    if block.line_of is None:
        return block.place(index), f" at character {block.offset + at}"
    return block.line_of(index, len(text[:at].encode(errors="surrogateescape"))), ""
