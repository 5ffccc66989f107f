"""A block of records to tagged ids. It holds the GIL, so it is what the worker processes do."""

import functools
import hashlib
import itertools
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from pairsmith.chat.encoder import ChatEncoder
from pairsmith.chat.marking import Marked, Place, shifted
from pairsmith.chat.masks import NoMask
from pairsmith.chat.messages import is_an_answer, with_texts_changed
from pairsmith.chat.pairs import PairEncoder, TextPair
from pairsmith.chat.results import MaskedRows
from pairsmith.chat.template import source_of
from pairsmith.corpus.conversations import ChatReading
from pairsmith.corpus.raw import SURROGATE, without_surrogates
from pairsmith.corpus.records import BadRecord
from pairsmith.encoding.engine import Engine
from pairsmith.encoding.findings import Findings
from pairsmith.encoding.job import Job
from pairsmith.errors import ChatError, CorpusError, EncodeError, option
from pairsmith.shards.examples import Dialogue, example_of
from pairsmith.shards.parcels import TooLong
from pairsmith.shards.records import ChatCounts, PackSettings
from pairsmith.shards.tagging import NO_LOSS, STARTS


class Labelled(NamedTuple):
    ids: NDArray[np.uint32]
    ends: NDArray[np.int64]
    findings: Findings
    counts: ChatCounts
    records: int
    """Those that were good, even if they were too long."""
    bytes: int
    bad_records: int
    invalid_sequences: int


class _Example(NamedTuple):
    encoder: ChatEncoder | PairEncoder
    marked: Marked
    record: int
    """Its index in the block."""
    fingerprint: bytes
    invalid_sequences: int = 0


class Labeller:
    """`template` is what the user gave in place of the tokenizer's. Threads may share it."""

    def __init__(self, engine: Engine, job: Job, settings: PackSettings, template: str | None) -> None:
        self._engine, self._job, self._settings, self._template = engine, job, settings, template
        self._reading = settings.reading.part(ChatReading)
        now = datetime.fromisoformat(settings.chat_date) if settings.chat_date else None
        self._encoder_of = functools.cache(functools.partial(ChatEncoder, engine, now=now))
        self._encoder = functools.cache(self._find_encoder)

    def _find_encoder(self, has_tools: bool) -> ChatEncoder:
        try:
            return self._encoder_of(source_of(self._engine.spec, self._template, has_tools))
        except ChatError as error:
            raise CorpusError(str(error)) from None  # it is no fault of a record, so nothing is to be skipped

    @functools.cached_property
    def _pair_encoder(self) -> PairEncoder:
        if self._settings.eos_id is None:
            raise CorpusError(f"a completion needs an end token, and the tokenizer has none; see {option('eos_token')}")
        return PairEncoder(self._engine, self._settings.eos_id, None if self._job.watched else self._job.special)

    def label(self, records: Iterable[Any], place: Place) -> Labelled:
        """Of several faults, any may be the one that is raised."""
        examples, count = [], 0
        for count, record in enumerate(records, 1):
            try:
                examples.append(self._example(record, count - 1))
            except (NoMask, EncodeError) as error:
                raise type(error)(f"{place(count - 1)}: {error}") from None
            except (BadRecord, ChatError) as problem:
                if self._reading.errors != "skip":
                    advice = f"{option('errors', 'skip')} leaves such records out"
                    raise CorpusError(f"{place(count - 1)}: {problem}. {advice}") from None
        return self._labelled(examples, count - len(examples), lambda number: place(examples[number].record))

    def _example(self, record: Any, index: int) -> _Example:
        example = example_of(record, self._reading)
        encoder, marked = self._marked(example)
        if self._reading.errors != "strict" and (invalid := len(SURROGATE.findall(marked.text))):
            repaired = with_texts_changed(record, lambda text: without_surrogates(text, self._reading.errors)[0])
            if repaired != record:
                return self._example(repaired, index)._replace(invalid_sequences=invalid)
        return _Example(encoder, marked, index, _fingerprint(example) if self._settings.val_ratio else b"")

    def _marked(self, example: Dialogue | TextPair) -> tuple[ChatEncoder | PairEncoder, Marked]:
        if isinstance(example, TextPair):
            if not example.completion:
                raise BadRecord("there is nothing to learn: the completion is empty")
            return self._pair_encoder, self._pair_encoder.mark(example)
        conversation, ignored = example
        encoder = self._encoder(bool(conversation.tools))
        encoder.conform(conversation)
        marked = encoder.mark(conversation, self._job.special, self._job.unknown, ignored)
        learned = conversation.messages
        if ignored:
            learned = [message for number, message in enumerate(learned) if number not in ignored]
        if not marked.spans or not any(map(is_an_answer, reversed(learned))):
            raise BadRecord("there is nothing to learn: the assistant gives no answer that counts")
        return encoder, marked

    def _labelled(self, examples: list[_Example], bad_records: int, place: Place) -> Labelled:
        rows = MaskedRows.concatenated(self._runs(examples, place))
        lengths, counts = self._kept_lengths(rows, place)
        ids = rows.ids | (~rows.mask * np.uint32(NO_LOSS))
        if counts.cut or counts.skipped:
            stretches = np.stack([lengths, np.diff(rows.bounds) - lengths], axis=1).ravel()
            ids = ids[np.repeat(np.tile([True, False], len(lengths)), stretches)]
        kept = lengths > 0
        ends = np.cumsum(lengths[kept])
        ids[ends - lengths[kept]] |= np.uint32(STARTS | NO_LOSS)
        counts.learned_tokens = int(np.count_nonzero(ids < NO_LOSS))
        used = list(itertools.compress(examples, kept))
        findings = Findings(
            tokens=len(ids),
            documents=len(used),
            dropped_symbols=rows.lost,
            unknown_tokens=int(rows.unknown_tokens[kept].sum()),
            unknown_symbols=int(rows.unknown_symbols[kept].sum()),
            special_tokens_as_text=sum(example.marked.literals for example in used),
            literals=[],
            groups="",
            unknown_by_text=np.cumsum(rows.unknown_symbols[kept]).tobytes(),
            fingerprints=b"".join(example.fingerprint for example in used),
        )
        size = sum(example.marked.size for example in examples)
        invalid = sum(example.invalid_sequences for example in examples)
        return Labelled(ids, ends, findings, counts, len(examples), size, bad_records, invalid)

    def _runs(self, examples: list[_Example], place: Place) -> Iterable[MaskedRows]:
        done = 0
        for encoder, alike in itertools.groupby(examples, lambda example: example.encoder):
            marked = [example.marked for example in alike]
            yield encoder.masked_rows(marked, self._job.unknown, shifted(place, done))
            done += len(marked)

    def _kept_lengths(self, rows: MaskedRows, place: Place) -> tuple[NDArray[np.int64], ChatCounts]:
        """Of each conversation, how many tokens stay. One that would be cut before its first answer is skipped."""
        lengths, longest, counts = np.diff(rows.bounds), self._settings.sequence_length, ChatCounts()
        for number in np.flatnonzero(lengths > longest).tolist() if longest else ():
            length, start = int(lengths[number]), rows.bounds[number]
            if self._settings.too_long == "error":
                raise TooLong(
                    f"{place(number)}: the conversation has {length:,} tokens, and a row has {longest:,}. "
                    f"{option('too_long', 'cut')} keeps the start of such a one, and {option('too_long', 'skip')} "
                    "leaves it out"
                )
            if self._settings.too_long == "cut" and rows.mask[start + 1 : start + longest].any():
                lengths[number] = longest
                counts.cut += 1
            else:
                lengths[number] = 0
                counts.skipped += 1
            counts.lost_tokens += length - int(lengths[number])
        return lengths, counts


def _fingerprint(example: Dialogue | TextPair) -> bytes:
    """Of what is said, so that neither the template nor the form of the record decides the split."""
    said: Any = example
    if isinstance(example, Dialogue):
        said = [(message["role"], message.get("content") or "") for message in example.conversation.messages]
    try:
        return hashlib.blake2b(msgspec.json.encode(said, order="sorted"), digest_size=8).digest()
    except (UnicodeError, TypeError):  # a lone surrogate, which the encoder will report, or a key that is no string
        return hashlib.blake2b(ascii(said).encode(), digest_size=8).digest()
