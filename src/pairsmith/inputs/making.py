"""Making model inputs.

texts -> located tokens -> windows -> columns, with template and padding -> trimmed offsets
         (the engine)      (windows.py) (columns.py)                        (trimming.py)
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairsmith.corpus.blocks import require_texts
from pairsmith.encoding.engine import Engine
from pairsmith.encoding.job import Job
from pairsmith.errors import CorpusError, EncodeError, UsageError, option_name
from pairsmith.inputs import trimming
from pairsmith.inputs.columns import FIXED, PLACE, ColumnWriter
from pairsmith.inputs.options import CuttingAndPadding
from pairsmith.inputs.overrides import truncation_and_padding
from pairsmith.inputs.results import ModelInputsBatch
from pairsmith.inputs.windows import Cutter
from pairsmith.spec import components as parts
from pairsmith.spec.spec import Spec
from pairsmith.spec.template import Item, template_of

_UNCUT = parts.Truncation(max_length=sys.maxsize)
_UNPADDED = parts.Padding(parts.FixedLength(0))


class _Frame(NamedTuple):
    """The template of one kind of call, in the form that the kernels take."""

    places: NDArray[np.void]
    tokens: list[str]
    """The fixed ones."""
    leading: int
    """The side that comes first."""

    @classmethod
    def of(cls, items: Iterable[Item], *, with_fixed_tokens: bool) -> _Frame:
        places, tokens, sides = [], [], []
        for item in items:
            if item.sequence is not None:
                places.append((item.sequence, item.type_id, item.id))
                sides.append(item.sequence)
            elif with_fixed_tokens:
                places.append((FIXED, item.type_id, item.id))
                tokens.append(item.token)
        return cls(np.array(places, PLACE), tokens, sides[0] if sides else 0)


class InputMaker:
    """What model inputs need of a tokenizer besides its engine."""

    def __init__(self, spec: Spec) -> None:
        self.tokens = spec.tokens
        self.stored_settings = truncation_and_padding(spec, CuttingAndPadding())
        template = template_of(spec.post_processor)
        self.frames: dict[tuple[bool, bool], _Frame] = {}
        """By whether the call has pairs, and whether it wants the template."""
        for framed in (False, True):
            self.frames[False, framed] = _Frame.of(template.single, with_fixed_tokens=framed)
            self.frames[True, framed] = _Frame.of(template.pair, with_fixed_tokens=framed)
        self.trimmers = [step for step in parts.flatten(spec.post_processor) if getattr(step, "trim_offsets", False)]
        self.spaces = trimming.spaces_around(spec) if self.trimmers else None
        self.adds_spaces = any(getattr(step, "add_prefix_space", False) for step in parts.flatten(spec.pre_tokenizer))

    def batch(
        self,
        engine: Engine,
        sides: list[Any],
        job: Job,
        framed: bool,
        truncation: parts.Truncation | None,
        padding: parts.Padding | None,
        threads: int | None,
    ) -> ModelInputsBatch:
        """`sides` has the texts, then any pairs."""
        is_paired = len(sides) == 2
        frame = self.frames[is_paired, bool(framed)]
        encoded = EncodedTexts(self, frame, truncation or _UNCUT, padding or _UNPADDED, threads)
        for texts in sides:
            encoded.add_side(engine, texts, job)
        return encoded.rows(kept=True, overflow=False)


class EncodedTexts:
    """The texts of one call with their located tokens, and the settings that make rows of them."""

    def __init__(
        self,
        maker: InputMaker,
        frame: _Frame,
        truncation: parts.Truncation,
        padding: parts.Padding,
        threads: int | None,
    ) -> None:
        self.maker, self.frame, self.threads = maker, frame, threads
        self.truncation, self.padding = truncation, padding
        self.room = min(truncation.max_length, sys.maxsize) - len(frame.tokens)
        if self.room < 0:
            limit = f"{option_name('max_length')} is {truncation.max_length}"
            raise UsageError(f"{limit}, but the template has {len(frame.tokens)} tokens")
        # Each of these lists has an item for each side. The texts are kept only for trimming.
        self.texts: list[list[str]] = []
        self.located: list[NDArray[np.void]] = []
        self.bounds: list[NDArray[np.int64]] = []
        self.width: int | None = None

    def add_side(self, engine: Engine, texts: Iterable[str | bytes], job: Job) -> None:
        """Take the texts, and in a second call their pairs."""
        are_pairs = bool(self.bounds)
        if self.maker.trimmers:
            require_texts(texts)
            texts = list(texts)
        try:
            located, bounds = engine.locate(texts, job, self.threads)
        except (EncodeError, CorpusError) as error:
            if are_pairs:
                raise type(error)(f"the pair of {error}") from None
            raise
        if are_pairs and len(bounds) != len(self.bounds[0]):
            raise UsageError(f"there are {len(self.bounds[0]) - 1:,} texts but {len(bounds) - 1:,} pairs")
        self.located.append(located)
        self.bounds.append(bounds)
        if self.maker.trimmers:
            self.texts.append(_as_strings(texts))

    def rows(self, start: int = 0, stop: int | None = None, *, kept: bool, overflow: bool) -> ModelInputsBatch:
        """The rows of some texts. The first call settles the width to which all are padded."""
        if stop is None:
            stop = len(self.bounds[0]) - 1
        cutter = Cutter(self.truncation, self.room, self.frame.leading)
        windows = cutter.cut(self.bounds, start, stop, kept, overflow)
        writer = ColumnWriter(windows, self.frame.places, self.located)
        if self.width is None:
            self.width = self._padded_width(writer)
        writer.write(self.width, self.padding, self.threads)
        maker = self.maker
        for step in maker.trimmers:
            trimming.trim(writer, windows, self.texts, maker.spaces, maker.adds_spaces, step.add_prefix_space)
        return ModelInputsBatch(self, writer.columns, writer.bounds, windows["source"], complete=overflow)

    def _padded_width(self, writer: ColumnWriter) -> int:
        strategy = self.padding.strategy
        width = strategy.length if isinstance(strategy, parts.FixedLength) else writer.longest()
        multiple = self.padding.pad_to_multiple_of or 1
        return (width + multiple - 1) // multiple * multiple


def _as_strings(texts: Any) -> Any:
    """The texts as exactly `str`, which is all that the trimming kernel takes: no bytes, and no subclass."""
    if set(map(type, texts)) <= {str}:
        return texts
    return [str.__str__(text) if isinstance(text, str) else str(text, "utf-8", "surrogateescape") for text in texts]
