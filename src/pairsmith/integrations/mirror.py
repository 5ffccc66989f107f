"""pairsmith's form of a `tokenizers.Tokenizer`, and how to tell that the original has changed since."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import tokenizers
from msgspec.structs import replace

from pairsmith.decoding.decoder import Decoder
from pairsmith.errors import TokenizerFileError
from pairsmith.formats import tokenizer_json
from pairsmith.formats.objects import of_tokenizers
from pairsmith.inputs.making import InputMaker, InputPlan
from pairsmith.inputs.overrides import STRATEGIES
from pairsmith.integrations.encodings import BatchEncoder
from pairsmith.spec import components as parts
from pairsmith.spec import damage
from pairsmith.spec.spec import Spec
from pairsmith.tokenizer import Tokenizer

_SOURCE = Path("the backend")
_STEPS = ("normalizer", "pre_tokenizer", "decoder")
_SIDES: Mapping[str, parts.Direction] = {"left": "Left", "right": "Right"}
_REMEMBERED = 64
_CONFIG = {"split_special_tokens": True}
"""With this, a job that does not say what special tokens' texts are takes them as `encode_special_tokens` does."""
_AROUND_PROCESSOR = b'{"model": {"vocab": {}, "merges": []}, "post_processor": %s}'


class Cut(NamedTuple):
    """The arguments of `enable_truncation`."""

    max_length: int
    stride: int = 0
    strategy: str = "longest_first"
    direction: str = "right"

    def truncation(self) -> parts.Truncation:
        strategy, side = STRATEGIES[self.strategy], _SIDES[self.direction]
        return parts.Truncation(max_length=self.max_length, stride=self.stride, strategy=strategy, direction=side)


class Pad(NamedTuple):
    """The arguments of `enable_padding`."""

    length: int | None = None
    pad_to_multiple_of: int | None = None
    pad_id: int = 0
    pad_token: str = "[PAD]"
    pad_type_id: int = 0
    direction: str = "right"

    def padding(self) -> parts.Padding:
        length: Any = "BatchLongest" if self.length is None else parts.FixedLength(self.length)
        side = _SIDES[self.direction]
        return parts.Padding(length, side, self.pad_to_multiple_of, self.pad_id, self.pad_type_id, self.pad_token)


class Mirror:
    """All of a backend but its post-processor, which some classes replace in every call. It never changes."""

    def __init__(self, spec: Spec, stock: Any, unknown: str) -> None:
        if moved := damage.renumbered(spec):
            raise TokenizerFileError(f"its added token {moved[0][0].content!r} has an id that a file could not give it")
        self.tokenizer, self._unknown = Tokenizer(spec, str(_SOURCE)), unknown
        self.engine = self.tokenizer.engine
        self.framing = functools.lru_cache(_REMEMBERED)(self._framing)
        self._normalized = {token.id: stock.id_to_token(token.id) for token in spec.added if token.normalized}
        """`tokenizers` 0.23 decodes these as the normalizer leaves them, and 0.22 as they were given."""

    @functools.cached_property
    def decoder(self) -> Decoder:
        return Decoder(self.tokenizer.spec, self._normalized)

    @classmethod
    def of(cls, stock: Any, unknown: str, same_model: Mirror | None) -> Mirror:
        """Writing the model out takes most of the time, so it comes from `same_model` if there is one."""
        model = stock.model
        if getattr(model, "dropout", None) or getattr(model, "alpha", None):
            raise TokenizerFileError("its model segments at random")
        if same_model is None:
            whole = of_tokenizers(stock, _SOURCE)
            return cls(
                replace(whole, post_processor=None, truncation=None, padding=None, config=_CONFIG), stock, unknown
            )
        old = same_model.tokenizer.spec
        steps = _spec_with({name: getattr(stock, name) for name in _STEPS})
        numbered = sorted(stock.get_added_tokens_decoder().items())
        added = tuple(parts.AddedToken(id_, **token.__getstate__()) for id_, token in numbered)
        spec = replace(old, added_tokens=added, **{name: getattr(steps, name) for name in _STEPS})
        return same_model if spec == old else cls(spec, stock, unknown)

    def _framing(self, post_processor: bytes | None) -> Any:
        """The function that gives the BatchEncoder for a call's options."""
        maker = InputMaker(self.tokenizer.spec, _parsed_processor(post_processor))

        @functools.lru_cache(_REMEMBERED)
        def encoder(cut: Cut | None, pad: Pad | None, as_text: bool, framed: bool, words: bool) -> BatchEncoder:
            truncation, padding = cut.truncation() if cut else None, pad.padding() if pad else None
            plan_for = functools.partial(InputPlan, maker, truncation, padding, is_framed=framed, takes_words=words)
            return BatchEncoder(self.engine, None if as_text else "match", self._unknown, words, plan_for)

        return encoder


def _spec_with(steps: dict[str, Any]) -> Spec:
    """The spec of these steps around an empty model."""
    shell = tokenizers.Tokenizer(tokenizers.models.BPE())
    for name, step in steps.items():
        setattr(shell, name, step)
    return of_tokenizers(shell, _SOURCE)


def _parsed_processor(state: bytes | None) -> parts.PostProcessor | None:
    """From what `__getstate__` gives."""
    return tokenizer_json.parse(_AROUND_PROCESSOR % (state or b"null"), _SOURCE).post_processor


def state_of(part: Any) -> Any:
    """All that Python can change in a part of a backend, in place. None if that is nothing."""
    if hasattr(part, "__setitem__"):
        return [(type(member), state_of(member)) for member in part]
    names = _settable(part.__class__)
    if isinstance(part, tokenizers.models.Model):  # its whole state has the vocabulary
        return [getattr(part, name) for name in names]
    return part.__getstate__() if names else None


@functools.cache
def _settable(kind: Any) -> list[str]:
    return [name for name, member in vars(kind).items() if inspect.isgetsetdescriptor(member) and name[0] != "_"]
