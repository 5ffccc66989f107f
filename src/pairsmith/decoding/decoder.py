"""Ids to text.

A decoder is a chain of steps from a list of strings to a list of strings. The usual chains begin by giving each
token a fixed spelling and joining those, which the Joiner does from a table; only the steps after that run here.
"""

import codecs
import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from pairsmith.arguments import flag, id_list
from pairsmith.decoding.joiner import Joiner, UnknownId
from pairsmith.errors import DecodeError
from pairsmith.patterns.pattern import compile_pattern
from pairsmith.spec import alphabet
from pairsmith.spec import components as parts
from pairsmith.spec.damage import ambiguous_tokens
from pairsmith.spec.spec import Spec

_FALLBACK = re.compile(r"<0x([0-9A-Fa-f]{2})>")
_CLEANUP = [(" .", "."), (" ?", "?"), (" !", "!"), (" ,", ","), (" ' ", "'"), (" n't", "n't"), (" 'm", "'m")]
_CLEANUP += [(" do not", " don't"), (" 's", "'s"), (" 've", "'ve"), (" 're", "'re")]


class Decoder:
    def __init__(self, spec: Spec, normalized: dict[int, str]) -> None:
        """`normalized` has the added tokens that are matched, and so decoded, in normalized form."""
        self.tokens = list(spec.tokens)
        for id_, text in normalized.items():
            self.tokens[id_] = text
        # An added token is plain text, unless the model gives its id for other text too.
        ambiguous = {token.id for token in ambiguous_tokens(spec)}
        self._literal = {token.id for token in spec.added} - ambiguous
        self.special = {token.id for token in spec.added if token.special} - ambiguous
        self._steps: list[Any] | None = parts.flatten(spec.decoder)
        if spec.decoder is None:
            self._steps = [parts.ByteLevel()] if spec.byte_level else None
        self._replacements, self._kind, self._rest = _table_steps(self._steps or [])
        self.spellings = [None if text is None else self._spell(id_, text) for id_, text in enumerate(self.tokens)]
        """Each token's bytes as they stand in the middle of a text, as far as one token can tell."""
        self._joiner = Joiner(self.spellings, self.special)
        self.exact_bytes = self._kind is parts.ByteLevel and not self._rest
        """Whether the text is just the tokens' bytes."""

    def _spell(self, id_: int, text: str) -> bytes:
        for step in self._replacements:
            text = _replace(step, text)
        if self._kind is parts.ByteLevel and id_ not in self._literal:
            return alphabet.to_bytes(text) or text.encode()
        byte = _FALLBACK.fullmatch(text) if self._kind is parts.ByteFallback else None
        return bytes.fromhex(byte[1]) if byte else text.encode()

    def decode(self, ids: Any, skip_special: bool) -> str:
        if self.exact_bytes:
            return self.join(ids, skip_special, b"replace")
        if self._kind is not None:
            return _run(self._rest, [self.join(ids, skip_special, b"replace")])
        ids = id_list(ids)
        self.join(ids, skip_special, None)
        tokens = [self.tokens[id_] or "" for id_ in map(int, ids) if not (skip_special and id_ in self.special)]
        return " ".join(tokens) if self._steps is None else _run(self._steps, tokens)

    def decode_bytes(self, ids: Any, skip_special: bool) -> bytes:
        if self._kind is None:
            return self.decode(ids, skip_special).encode()
        data: bytes = self.join(ids, skip_special, None)
        return (
            _run(self._rest, [data.decode(errors="surrogateescape")]).encode(errors="surrogateescape")
            if self._rest
            else data
        )

    def is_unsettled(self, id_: int) -> bool:
        """Whether the token is a fallback byte whose text is known only when its run of bytes has ended."""
        return self._kind is None and bool(_FALLBACK.fullmatch(self.tokens[id_] or ""))

    def join(self, ids: Any, skip_special: bool, errors: bytes | None) -> Any:
        """The tokens' spellings, as bytes if `errors` is None. Every id is checked."""
        try:
            return self._joiner.join(ids, skip_special, errors)
        except UnknownId as error:
            id_, position = error.args
            if hasattr(id_, "__len__") and not isinstance(id_, str):
                raise DecodeError("expected one row of ids, not several; decode_batch takes those") from None
            raise DecodeError(
                f"id {id_!r} at position {position} is not in the vocabulary, whose ids end at {len(self.tokens) - 1}"
            ) from None


def _table_steps(steps: list[Any]) -> tuple[list[parts.Replace], type | None, list[Any]]:
    """The replacements in each token, the kind of step that joins the tokens, and the steps after it."""
    count = next((at for at, step in enumerate(steps) if not isinstance(step, parts.Replace)), len(steps))
    match steps[count:]:
        case [parts.ByteLevel() | parts.Fuse() as step, *rest]:
            return steps[:count], type(step), rest
        case [parts.ByteFallback(), parts.Fuse(), *rest]:
            return steps[:count], parts.ByteFallback, rest
    return [], None, []


def _run(steps: list[Any], tokens: list[str]) -> str:
    for step in steps:
        tokens = _apply(step, tokens)
    return "".join(tokens)


def _apply(step: Any, tokens: list[str]) -> list[str]:
    match step:
        case parts.ByteLevel():
            return [b"".join(alphabet.to_bytes(token) or token.encode() for token in tokens).decode(errors="replace")]
        case parts.Replace():
            return [_replace(step, token) for token in tokens]
        case parts.ByteFallback():
            runs = groupby(tokens, lambda token: bool(_FALLBACK.fullmatch(token)))
            return [text for is_bytes, run in runs for text in (_fallback_text(run) if is_bytes else run)]
        case parts.StripDecoder():
            return [_strip(step, token) for token in tokens]
        case parts.Metaspace(mark, scheme):
            return [token.replace(mark, " " if at or scheme == "never" else "") for at, token in enumerate(tokens)]
        case parts.BPEDecoder(suffix):
            return [token.replace(suffix, " " if at < len(tokens) - 1 else "") for at, token in enumerate(tokens)]
        case parts.WordPieceDecoder():
            return [_word_piece(step, token, at == 0) for at, token in enumerate(tokens)]
    return ["".join(tokens)]


def _replace(step: parts.Replace, token: str) -> str:
    if step.pattern.string:
        return token.replace(step.pattern.string, step.content)
    bounds = [0, *(bound for span in compile_pattern(step.pattern).matches(token) for bound in span), len(token)]
    return (
        step.content.join(token[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))
        if token
        else ""
    )


def _fallback_text(run: Iterable[str]) -> list[str]:
    """Whole characters stay, even beside a broken one."""
    return [bytes(int(token[3:5], 16) for token in run).decode(errors="replace")]


def _strip(step: parts.StripDecoder, token: str) -> str:
    head = token[: step.start]
    token = token[len(head) - len(head.lstrip(step.content)) :]
    tail = token[max(len(token) - step.stop, 0) :]
    return token[: len(token) - len(tail) + len(tail.rstrip(step.content))]


def _word_piece(step: parts.WordPieceDecoder, token: str, first: bool) -> str:
    if not first:
        token = token.removeprefix(step.prefix) if token.startswith(step.prefix) else " " + token
    for old, new in _CLEANUP if step.cleanup else ():
        token = token.replace(old, new)
    return token


class DecodeStream:
    """Text from ids that arrive one by one. Part of a character is held back until the rest comes.

    >>> stream = tok.decode_stream()
    >>> [stream.step(id) for id in tok.encode("a 🙂")], stream.flush()
    (['a', ' 🙂'], '')
    """

    _CONTEXT = 8

    def __init__(self, decoder: Decoder, skip_special: bool) -> None:
        self._decoder, self._skip_special = decoder, flag("skip_special", skip_special)
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        self._recent: list[int] = []
        self._given = ""

    def step(self, ids: int | Iterable[int]) -> str:
        """The text that one or more ids complete; it may be empty."""
        decoder = self._decoder
        is_one = type(ids) is int or not isinstance(ids, Iterable) or getattr(ids, "ndim", None) == 0
        new: list[Any] = [ids] if is_one else id_list(ids)
        data = decoder.join(new, self._skip_special, None)
        if decoder.exact_bytes:
            return self._utf8.decode(data)
        self._recent += [id_ for id_ in map(int, new) if not (self._skip_special and id_ in decoder.special)]
        return "" if not self._recent or decoder.is_unsettled(self._recent[-1]) else self._in_context(final=False)

    def _in_context(self, *, final: bool) -> str:
        """How a token reads can depend on those before it, so take what it adds to the last few."""
        whole = self._recent_text(final)
        if not whole.startswith(self._given):
            raise DecodeError("this tokenizer's decoder rewrites text that it has already given; use decode instead")
        text, self._given = whole[len(self._given) :], whole
        if len(self._recent) > 2 * self._CONTEXT:
            self._recent = self._recent[-self._CONTEXT :]
            self._given = self._recent_text(final)
        return text

    def _recent_text(self, final: bool) -> str:
        return codecs.utf_8_decode(self._decoder.decode_bytes(self._recent, False), "replace", final)[0]

    def flush(self) -> str:
        """What is still held back; part of a character becomes U+FFFD. The stream can then start a new text."""
        text = self._in_context(final=True) if self._recent else self._utf8.decode(b"", final=True)
        self._recent, self._given = [], ""
        return text
