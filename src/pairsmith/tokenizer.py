"""The one public class."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Unpack

from pairsmith import arguments
from pairsmith.decoding.decoder import Decoder, DecodeStream
from pairsmith.encoding.batch import Batch
from pairsmith.encoding.engine import Engine
from pairsmith.encoding.job import Job
from pairsmith.errors import DecodeError, TokenizerFileError, UsageError, warn
from pairsmith.folders import saved_configuration
from pairsmith.formats import loading, locating, tokenizer_json
from pairsmith.inputs.fitting import Fitting, settle
from pairsmith.models.table import algorithm_of
from pairsmith.output import StrPath
from pairsmith.spec import damage
from pairsmith.spec.spec import Spec

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from pairsmith.corpus.corpus import Paths, Progress
    from pairsmith.inputs.layout import Layout, ModelInputs, ModelInputsBatch

    Ids = Iterable[int] | NDArray[np.integer[Any]]

Special = Literal["match", "text", "error"]
Unknown = Literal["error", "drop"]


class Tokenizer:
    """A BPE tokenizer, from `pairsmith.load` or `pairsmith.train`.

    It never changes, so threads can share it; it pickles, and works after a fork. The examples are with GPT-2.
    """

    def __init__(self, spec: Spec, name: str = "tokenizer") -> None:
        self.spec = spec
        self.name = name
        """Where it came from, for reports."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer, (self.spec, self.name)

    def __repr__(self) -> str:
        return f"<Tokenizer {self.name!r}: {self.vocab_size:,} tokens>"

    @cached_property
    def engine(self) -> Engine:
        """The compiled form, for pairsmith's own workflows."""
        try:
            return Engine(self.spec)
        except TokenizerFileError as error:
            raise type(error)(f"{self.name}: {error}") from None

    @cached_property
    def decoder(self) -> Decoder:
        """Likewise."""
        changes = self.spec.normalizer and any(token.normalized for token in self.spec.added)
        normalized = self.engine.pipeline.normalized_tokens if changes else {}
        return Decoder(self.spec, {token.id: text for text, token in normalized.items()})

    @cached_property
    def _encode_short(self) -> Callable[[str | bytes, bool, str, str], list[int] | None]:
        """Looked up once: for a short line, finding the method is a measurable part of the call."""
        return self.engine.short_texts.encode

    @cached_property
    def _layout(self) -> Layout:
        from pairsmith.inputs.layout import Layout

        return Layout(self.spec)

    def _job(
        self, template: object, special: str, unknown: str, dropout: float | None = None, seed: int | None = None
    ) -> Job:
        seed = arguments.dropout_seed(dropout, seed)
        return self.engine.job(arguments.template_flag(template), special, unknown, dropout, seed)

    def _inputs(
        self, sides: list[Any], job: Job, template: object, fitting: Fitting, threads: int | None
    ) -> ModelInputsBatch:
        cutting, padding = settle(self.spec, fitting) if fitting else self._layout.stored_fitting
        return self._layout.batch(self.engine, sides, job, arguments.template_flag(template), cutting, padding, threads)

    def encode(
        self,
        text: str | bytes,
        template: bool = True,
        special: Special = "match",
        unknown: Unknown = "error",
        *,
        dropout: float | bool | None = None,
        seed: int | None = None,
    ) -> list[int]:
        """The ids of a text. Nothing is cut or padded, whatever the file stores.

        >>> tok.encode("Hello world")
        [15496, 995]

        `template` adds the tokens that the file puts around a text, such as BOS.
        `special` says what a special token's text in the input is: that token, plain text, or an error.
        `unknown` says what a character with no token is, if there is no unknown token: an error, or left out.
        `dropout` skips each merge with this probability (True: the file's), repeatably if there is a `seed`.
        """
        if dropout is None and seed is None and (template is True or template is False):
            ids = self._encode_short(text, template, special, unknown)
            if ids is not None:
                return ids
        return self.encode_batch([text], template, special, unknown, dropout=dropout, seed=seed).tolist()[0]

    def encode_batch(
        self,
        texts: Iterable[str | bytes],
        template: bool = True,
        special: Special = "match",
        unknown: Unknown = "error",
        *,
        dropout: float | bool | None = None,
        seed: int | None = None,
        threads: int | None = None,
    ) -> Batch:
        """Like `encode`, for many texts, on all cores.

        >>> tok.encode_batch(["Hello world", "Hi"]).tolist()
        [[15496, 995], [17250]]
        """
        job = self._job(template, special, unknown, dropout, seed)
        return self.engine.batch(self.engine.encode_texts(texts, job, threads), threads)

    def encode_files(
        self,
        paths: Paths,
        separator: str | None = None,
        *,
        template: bool = False,
        special: Special | None = None,
        unknown: Unknown = "error",
        threads: int | None = None,
        progress: Progress | None = None,
        **reading: Any,
    ) -> Batch:
        """The ids of a corpus, one row a document. Documents are plain text: no template, no special tokens.

        A corpus that is evidently formatted with special tokens is an error until `special` says what they mean.
        `reading` takes `lines`, `text_field`, `encoding`, `errors` and `input_format`.
        """
        from pairsmith.corpus.corpus import Corpus
        from pairsmith.encoding import corpora

        job = self.engine.corpus_job(arguments.template_flag(template), special, unknown)
        corpus = Corpus.of(paths, separator=separator, **reading)
        return corpora.encode_files(self.engine, corpus, job, threads, progress)

    def count(
        self, text: str | bytes, template: bool = True, special: Special = "match", unknown: Unknown = "error"
    ) -> int:
        """`len(tok.encode(text))`, in bounded memory."""
        if not isinstance(text, str | bytes) or len(text) < 4096:
            return len(self.encode(text, template, special, unknown))
        return self.engine.total(self.engine.encode_texts([text], self._job(template, special, unknown)))

    def count_files(
        self,
        paths: Paths,
        *,
        template: bool = False,
        special: Special | None = None,
        unknown: Unknown = "error",
        **options: Any,
    ) -> dict[str, int]:
        """The `tokens`, `documents`, `bytes` and `files` of a corpus, read as by `encode_files` in bounded memory.

        It also has `unknown_tokens`, `dropped_symbols` and `special_tokens_as_text`.
        `options` say how to read, and where to run: `threads`, `progress`, `executor` or `scheduler`.
        """
        from pairsmith.encoding import corpora

        job = self.engine.corpus_job(arguments.template_flag(template), special, unknown)
        return corpora.count_files(self.engine, paths, job, options)

    def model_inputs(
        self,
        text: str | bytes,
        pair: str | bytes | None = None,
        *,
        template: bool = True,
        special: Special = "match",
        unknown: Unknown = "error",
        dropout: float | bool | None = None,
        seed: int | None = None,
        **fitting: Unpack[Fitting],
    ) -> ModelInputs:
        """All that a model takes for a text or a pair, cut and padded as the file says or as `fitting` overrides.

        >>> inputs = tok.model_inputs("Hello big world", max_length=2)
        >>> inputs.tokens, inputs.offsets, inputs.overflowing[0].tokens
        (['Hello', 'Ġbig'], [(0, 5), (5, 9)], ['Ġworld'])

        `fitting` takes `max_length`, `truncation`, `stride`, `truncation_side`, `padding`, `pad_to_multiple_of`,
        `padding_side` and `pad_token`.
        """
        if isinstance(text, list | tuple):
            raise UsageError("model_inputs takes one text; model_inputs_batch takes several")
        sides = [[text]] if pair is None else [[text], [pair]]
        job = self._job(False, special, unknown, dropout, seed)
        return self._inputs(sides, job, template, fitting, 1)[0]

    def model_inputs_batch(
        self,
        texts: Iterable[str | bytes],
        pairs: Iterable[str | bytes] | None = None,
        *,
        template: bool = True,
        special: Special = "match",
        unknown: Unknown = "error",
        dropout: float | bool | None = None,
        seed: int | None = None,
        threads: int | None = None,
        **fitting: Unpack[Fitting],
    ) -> ModelInputsBatch:
        """Like `model_inputs`, for many texts, on all cores, as NumPy arrays.

        >>> batch = tok.model_inputs_batch(["Hello world", "Hi"], padding=True, pad_token="<|endoftext|>")
        >>> batch.ids.tolist(), batch.attention_mask.tolist()
        ([[15496, 995], [17250, 50256]], [[1, 1], [1, 0]])
        """
        if pairs is not None:
            arguments.require_pairing(texts, pairs)
        sides = [texts] if pairs is None else [texts, pairs]
        job = self._job(False, special, unknown, dropout, seed)
        return self._inputs(sides, job, template, fitting, threads)

    def decode(self, ids: Ids, skip_special: bool = False) -> str:
        """The text of some ids. Bytes that are not UTF-8 become U+FFFD.

        >>> tok.decode([15496, 995])
        'Hello world'
        """
        return self.decoder.decode(ids, skip_special)

    def decode_bytes(self, ids: Ids, skip_special: bool = False) -> bytes:
        """Like `decode`, but parts of characters stay as they are."""
        return self.decoder.decode_bytes(ids, skip_special)

    def decode_batch(self, rows: Iterable[Ids], skip_special: bool = False) -> list[str]:
        """The text of each row of a batch, a two-dimensional array or a list of lists."""
        arguments.require_order(rows, "rows of ids")
        skip_special = arguments.flag("skip_special", skip_special)
        texts: list[str] = []
        try:
            texts.extend(self.decoder.decode(row, skip_special) for row in rows)
        except DecodeError as error:
            raise DecodeError(f"row {len(texts)}: {error}") from None
        return texts

    def decode_stream(self, skip_special: bool = False) -> DecodeStream:
        """A decoder for ids that arrive one by one: call `step(id)` for each, and `flush()` at the end."""
        return DecodeStream(self.decoder, skip_special)

    @property
    def vocab_size(self) -> int:
        """The highest id plus one: the rows that an embedding matrix needs."""
        return len(self.spec.tokens)

    @property
    def vocab(self) -> dict[str, int]:
        """Each token, as the file spells it, with its id."""
        return dict(self.spec.ids)

    @property
    def special_tokens(self) -> dict[str, int]:
        return {token.content: token.id for token in self.spec.added if token.special}

    @property
    def roles(self) -> dict[str, str]:
        """Such as {"eos_token": "<|endoftext|>"}, from the files beside the tokenizer."""
        return dict(self.spec.roles)

    def token_to_id(self, token: str) -> int | None:
        """The id of a token as the file spells it ("Ġworld"), or None."""
        if not isinstance(token, str):
            raise UsageError(f"token_to_id takes one token as a str, not {type(token).__name__}")
        return self.spec.ids.get(token)

    def id_to_token(self, id: int) -> str:
        if type(id) is not int:
            id = arguments.whole_number("id", id)
        token = self.spec.tokens[id] if 0 <= id < self.vocab_size else None
        if token is None:
            raise DecodeError(f"id {id} is not in the vocabulary, whose ids end at {self.vocab_size - 1}")
        return token

    def pieces(self, text: str) -> list[str]:
        """How a text is normalized and split before any merge.

        >>> tok.pieces("It's 2024")
        ['It', "'s", ' 2024']
        """
        if not isinstance(text, str | bytes):
            raise UsageError(f"pieces takes one text, not {type(text).__name__}")
        return [piece.data.decode(errors="replace") for piece in self.engine.pipeline.pieces(text)]

    def with_special_tokens(self, tokens: Iterable[str]) -> Tokenizer:
        """A copy with more special tokens, at new ids after the last. Every old id stays."""
        texts = arguments.new_tokens(tokens)
        for text in texts:
            damage.require_own_id(self.spec, text)
        return Tokenizer(self.spec.with_special_tokens(texts), self.name)

    def save(self, folder: StrPath, *, force: bool = False) -> None:
        """Write tokenizer.json (format 1.0) and tokenizer_config.json. `force` replaces the folder's tokenizer."""
        from pairsmith.folders.writing import save_folder

        saved_configuration.require_own_splitting(self.spec, folder, force=arguments.flag("force", force))
        save_folder(folder, tokenizer_json.write(self.spec), force=force)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """A vocabulary is a million small objects and no cycle; Python's collector would walk them again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def load(
    source: StrPath,
    *,
    revision: str | None = None,
    subfolder: str | None = None,
    preset: str | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
) -> Tokenizer:
    """Load a tokenizer from a file, a folder or a Hugging Face hub name.

    >>> tok = pairsmith.load("openai-community/gpt2")
    >>> tok = pairsmith.load("cl100k.tiktoken", preset="cl100k", special_tokens={"<|endoftext|>": 100257})

    `revision` is a branch, tag or commit on the hub. `subfolder` is a folder inside the repository or the folder.
    A tiktoken rank file stores no pattern, so it needs `preset` or `pattern` (in tiktoken's spelling).
    """
    with _collector_paused():
        spec = loading.read_spec(
            source,
            revision=revision,
            subfolder=subfolder,
            preset=preset,
            pattern=pattern,
            special_tokens=special_tokens,
        )
    name = locating.name_of(source, revision, subfolder)
    try:
        algorithm_of(spec).require_runnable()
    except TokenizerFileError as error:
        raise TokenizerFileError(f"{name}: {error}") from None
    if found := damage.damage_of(spec):
        warn(f"{name}: {'; '.join(found)}. `pairsmith check` explains, and with --fix repairs")
        spec = damage.without_ambiguous_tokens(spec)
    return Tokenizer(spec, name)


def as_tokenizer(tokenizer: Tokenizer | StrPath) -> Tokenizer:
    """Workflows take a tokenizer, or anything that `load` takes."""
    return tokenizer if isinstance(tokenizer, Tokenizer) else load(tokenizer)
