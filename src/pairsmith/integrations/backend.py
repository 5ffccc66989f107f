"""What stands in a transformers tokenizer's `_tokenizer`, in place of a `tokenizers.Tokenizer`.

It keeps that stock backend, which goes on holding the parts and the added tokens, and saving them. Encoding and
decoding run on a mirror of it (mirror.py), which is brought up to date at the first call after a change.
"""

from __future__ import annotations

import asyncio
import copy
import threading
from collections.abc import Callable
from typing import Any

from pairsmith.errors import EncodeError, TokenizerFileError, warn
from pairsmith.integrations.decoding import DecodingBackend, let_streams_take_backends
from pairsmith.integrations.encodings import LazyEncoding
from pairsmith.integrations.mirror import Cut, Mirror, Pad, state_of

_PASSED_ON = ("token_to_id", "id_to_token", "num_special_tokens_to_add", "get_added_tokens_decoder", "to_str", "save")
_CUT, _PAD, _AS_TEXT = "truncation", "padding", "encode_special_tokens"


def _part(name: str) -> property:
    """A part of the stock backend. Whoever has it can change it in place, so it is watched from then on."""

    def get(backend: Backend) -> Any:
        part = getattr(backend._stock, name)
        if name not in backend._watched:
            backend._watch(name)
        return part

    def put(backend: Backend, part: Any) -> None:
        setattr(backend._stock, name, part)
        backend._watch(name)
        backend._note_change(name)

    return property(get, put)


def _changing(method: str, part: str) -> Callable[..., Any]:
    """A method of the stock backend that changes a part."""

    def call(backend: Backend, *arguments: Any, **options: Any) -> Any:
        try:
            return getattr(backend._stock, method)(*arguments, **options)
        finally:
            backend._note_change(part)

    return call


class Backend(DecodingBackend):
    """It has the interface of `tokenizers.Tokenizer`."""

    model = _part("model")
    normalizer = _part("normalizer")
    pre_tokenizer = _part("pre_tokenizer")
    post_processor = _part("post_processor")
    decoder = _part("decoder")
    add_tokens = _changing("add_tokens", "added_tokens")
    add_special_tokens = _changing("add_special_tokens", "added_tokens")
    train = _changing("train", "model")
    train_from_iterator = _changing("train_from_iterator", "model")

    def __init__(self, stock: Any, unknown: str, mirror: Mirror | None = None) -> None:
        """`stock` is this one's from now on. A `mirror` must be up to date with it."""
        let_streams_take_backends()
        self._stock, self._unknown, self._mirror = stock, unknown, mirror
        for name in _PASSED_ON:
            setattr(self, name, getattr(stock, name))
        cut, pad = stock.truncation, stock.padding
        self._settings = {_CUT: cut and Cut(**cut), _PAD: pad and Pad(**pad), _AS_TEXT: stock.encode_special_tokens}
        self._seen = threading.local()
        self._watched: dict[str, Any] = {}
        """The last known state of each part that has been handed out or in."""
        self._changed = {"post_processor"} if mirror else {"model"}
        self._encoders: Any = None
        """From `Mirror.framing`. None if pairsmith cannot run the backend as it now is."""
        self._sizes: dict[bool, int] = {}

    def to_tokenizers(self) -> Any:
        """A copy as a real `tokenizers.Tokenizer`, for libraries that take nothing else."""
        stock = copy.deepcopy(self._stock)
        stock.encode_special_tokens = self._stock.encode_special_tokens
        return stock

    def with_unknown(self, unknown: str) -> Backend:
        """One to use in place of this."""
        return self if unknown == self._unknown else Backend(self._stock, unknown)

    def __reduce__(self) -> tuple[Any, ...]:
        return Backend, (self._stock, self._unknown)

    def __deepcopy__(self, memo: Any) -> Backend:
        """The copy shares the tables and the cache."""
        return Backend(self.to_tokenizers(), self._unknown, self._mirror if self._current_encoders() else None)

    def __copy__(self) -> Backend:
        return copy.deepcopy(self)

    def __repr__(self) -> str:
        return f"<pairsmith's backend for {self._stock}>"

    # Keeping up with changes

    def refresh(self) -> None:
        """Bring the mirror up to date. A TokenizerFileError says why pairsmith cannot run the backend."""
        changed, mirror = set(self._changed), self._mirror
        try:
            if mirror is None or changed - {"post_processor"}:
                mirror = Mirror.of(self._stock, self._unknown, None if "model" in changed else mirror)
            processor = self._stock.post_processor
            encoders = mirror.framing(None if processor is None else processor.__getstate__())
        except TokenizerFileError:
            self._mirror, self._encoders, self._changed = None, None, self._changed - changed
            raise
        self._mirror, self._encoders, self._changed = mirror, encoders, self._changed - changed

    def _watch(self, name: str) -> None:
        self._watched[name] = state_of(getattr(self._stock, name))
        self._knows_joiner = False

    def _note_change(self, name: str) -> None:
        self._changed.add(name)
        if name != "post_processor":
            self._knows_joiner, self._sizes = False, {}

    def _look_for_change(self, name: str) -> None:
        known = self._watched.get(name)
        if known is not None and (state := state_of(getattr(self._stock, name))) != known:
            self._watched[name] = state
            self._note_change(name)

    def _current_encoders(self) -> Any:
        if self._watched:
            for name in tuple(self._watched):
                self._look_for_change(name)
        if self._changed:
            try:
                self.refresh()
            except TokenizerFileError as error:
                warn(f"this tokenizer now runs on `tokenizers`, since pairsmith cannot run it: {error}")
        return self._encoders

    def _refresh_joiner(self) -> None:
        """The stock backend is quicker for a decoder that goes token by token, so such a one is left to it."""
        self._current_encoders()
        decoder = self._mirror and self._mirror.decoder
        can_change = self._watched.get("decoder") is not None
        self._use_joiner(decoder.joiner if decoder and decoder.only_joins else None, can_change)

    # Settings. transformers reads them, changes those that differ, and then encodes. Another thread may change them in
    # between, so a thread's next call takes each as that thread last saw it.

    def _set(self, name: str, value: Any) -> None:
        self._seen.__dict__[name] = self._settings[name] = value

    @property
    def truncation(self) -> dict[str, Any] | None:
        cut = self._seen.__dict__[_CUT] = self._settings[_CUT]
        return cut and cut._asdict()

    def enable_truncation(self, max_length: int, **options: Any) -> None:
        self._stock.enable_truncation(max_length, **options)
        self._set(_CUT, Cut(max_length, **options))

    def no_truncation(self) -> None:
        self._stock.no_truncation()
        self._set(_CUT, None)

    @property
    def padding(self) -> dict[str, Any] | None:
        pad = self._seen.__dict__[_PAD] = self._settings[_PAD]
        return pad and pad._asdict()

    def enable_padding(self, **options: Any) -> None:
        self._stock.enable_padding(**options)
        self._set(_PAD, Pad(**options))

    def no_padding(self) -> None:
        self._stock.no_padding()
        self._set(_PAD, None)

    @property
    def encode_special_tokens(self) -> bool:
        as_text = self._seen.__dict__[_AS_TEXT] = self._settings[_AS_TEXT]
        return as_text

    @encode_special_tokens.setter
    def encode_special_tokens(self, value: bool) -> None:
        self._stock.encode_special_tokens = value
        self._set(_AS_TEXT, value)

    # Encoding

    def encode_batch(self, input: Any, is_pretokenized: bool = False, add_special_tokens: bool = True) -> list[Any]:
        """What is unusual, such as an array of words or a wrong type, is left to the stock backend and its errors."""
        seen = self._seen.__dict__
        settings = self._settings | seen
        seen.clear()
        if (encoders := self._current_encoders()) is not None:
            encoder = encoders(settings[_CUT], settings[_PAD], settings[_AS_TEXT], add_special_tokens, is_pretokenized)
            try:
                if (rows := encoder.encode(input)) is not None:
                    return rows
            except EncodeError as error:
                if "unknown=" in str(error):
                    raise EncodeError(f"{error}, as an option of to_transformers or patch_transformers") from None
                raise
        return self._stock.encode_batch(input, is_pretokenized, add_special_tokens)

    encode_batch_fast = encode_batch

    def encode(
        self, sequence: Any, pair: Any = None, is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> Any:
        if isinstance(sequence, str) == bool(is_pretokenized):  # in a batch, it could pass for a pair or for words
            return self._stock.encode(sequence, pair, is_pretokenized, add_special_tokens)
        item = sequence if pair is None else (sequence, pair)
        return self.encode_batch([item], is_pretokenized, add_special_tokens)[0]

    def post_process(self, encoding: Any, pair: Any = None, add_special_tokens: bool = True) -> Any:
        sides = [side.to_tokenizers() if isinstance(side, LazyEncoding) else side for side in (encoding, pair)]
        return self._stock.post_process(*sides, add_special_tokens)

    # The vocabulary

    def get_vocab_size(self, with_added_tokens: bool = True) -> int:
        sizes = self._sizes
        if with_added_tokens not in sizes:
            sizes[with_added_tokens] = self._stock.get_vocab_size(with_added_tokens)
        return sizes[with_added_tokens]

    def get_vocab(self, with_added_tokens: bool = True) -> dict[str, int]:
        if with_added_tokens and self._mirror and self._changed <= {"post_processor"}:
            return self._mirror.tokenizer.vocab
        return self._stock.get_vocab(with_added_tokens)

    async def async_encode(self, *arguments: Any, **options: Any) -> Any:
        return await asyncio.to_thread(self.encode, *arguments, **options)

    async def async_encode_batch(self, *arguments: Any, **options: Any) -> list[Any]:
        return await asyncio.to_thread(self.encode_batch, *arguments, **options)

    async_encode_batch_fast = async_encode_batch

    async def async_decode_batch(self, *arguments: Any, **options: Any) -> list[str]:
        return await asyncio.to_thread(self.decode_batch, *arguments, **options)
