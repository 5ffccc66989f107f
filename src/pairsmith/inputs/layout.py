"""Model inputs: located tokens are cut into windows, and written out inside the template and the padding."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from pairsmith.corpus.blocks import require_texts
from pairsmith.encoding.engine import Engine
from pairsmith.encoding.job import Job
from pairsmith.errors import CorpusError, EncodeError, UsageError, option_name
from pairsmith.inputs import trimming
from pairsmith.inputs.columns import PLACE, Columns, ColumnWriter, row_lists
from pairsmith.inputs.fitting import settle
from pairsmith.inputs.options import CuttingAndPadding
from pairsmith.inputs.windows import Cutter
from pairsmith.spec import components as parts
from pairsmith.spec.spec import Spec
from pairsmith.spec.template import Item, template_of

Texts = Iterable[str | bytes]

_UNCUT = parts.Truncation(max_length=sys.maxsize)
_UNPADDED = parts.Padding(parts.FixedLength(0))


@dataclass
class ModelInputs:
    """One row, as lists. Offsets count characters of the text. Word and sequence id are None for added positions."""

    ids: list[int]
    tokens: list[str]
    type_ids: list[int]
    attention_mask: list[int]
    special_tokens_mask: list[int]
    offsets: list[tuple[int, int]]
    word_ids: list[int | None]
    sequence_ids: list[int | None]
    _overflow: Callable[[], Iterable[ModelInputs]] = field(default=list, repr=False, compare=False)

    @cached_property
    def overflowing(self) -> list[ModelInputs]:
        """The rows that hold what truncation cut off."""
        return list(self._overflow())

    def __len__(self) -> int:
        return len(self.ids)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"overflowing": self.overflowing, "_overflow": list}

    def to_dict(self) -> dict[str, Any]:
        lists = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        return lists | {"overflowing": [row.to_dict() for row in self.overflowing]}


class _Frame(NamedTuple):
    """The template of one kind of call."""

    items: NDArray[np.void]
    tokens: list[str]
    """The fixed ones."""
    leading: int

    @classmethod
    def of(cls, items: list[Item]) -> _Frame:
        table = np.array([(-1 if i.sequence is None else i.sequence, i.type_id, i.id) for i in items], PLACE)
        leading = next((item.sequence for item in items if item.sequence is not None), 0)
        return cls(table, [item.token for item in items if item.sequence is None], leading)


class Layout:
    """What model inputs need of a tokenizer besides its engine."""

    def __init__(self, spec: Spec) -> None:
        self.tokens = spec.tokens
        self.stored_fitting = settle(spec, CuttingAndPadding())
        template = template_of(spec.post_processor)
        self.frames = {
            (paired, framed): _Frame.of([item for item in items if framed or item.sequence is not None])
            for paired, items in ((False, template.single), (True, template.pair))
            for framed in (False, True)
        }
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
        source = Source(self, self.frames[len(sides) == 2, bool(framed)], truncation or _UNCUT, padding or _UNPADDED)
        source.threads = threads
        for texts in sides:
            source.add(engine, texts, job)
        return source.rows(kept=True, overflow=False)


class Source:
    """The texts of one call with their located tokens, and the settings that make rows of them."""

    def __init__(self, layout: Layout, frame: _Frame, truncation: parts.Truncation, padding: parts.Padding) -> None:
        self.layout, self.frame, self.truncation, self.padding = layout, frame, truncation, padding
        self.room = min(truncation.max_length, sys.maxsize) - len(frame.tokens)
        if self.room < 0:
            limit = f"{option_name('max_length')} is {truncation.max_length}"
            raise UsageError(f"{limit}, but the template has {len(frame.tokens)} tokens")
        self.texts: list[list[str]] = []
        self.located: list[NDArray[np.void]] = []
        self.bounds: list[NDArray[np.int64]] = []
        self.width: int | None = None
        self.threads: int | None = None

    def add(self, engine: Engine, texts: Texts, job: Job) -> None:
        """Take the texts, and in a second call their pairs."""
        if self.layout.trimmers:
            require_texts(texts)
            texts = list(texts)
        try:
            located, bounds = engine.locate(texts, job, self.threads)
        except (EncodeError, CorpusError) as error:
            raise type(error)(f"the pair of {error}") if self.bounds else error from None
        if self.bounds and len(bounds) != len(self.bounds[0]):
            raise UsageError(f"there are {len(self.bounds[0]) - 1:,} texts but {len(bounds) - 1:,} pairs")
        self.located.append(located)
        self.bounds.append(bounds)
        if self.layout.trimmers:
            self.texts.append(_as_strings(texts))

    def rows(self, start: int = 0, stop: int | None = None, *, kept: bool, overflow: bool) -> ModelInputsBatch:
        """The rows of some texts. The first call settles the width to which all are padded."""
        stop = len(self.bounds[0]) - 1 if stop is None else stop
        windows = Cutter(self.truncation, self.room, self.frame.leading).cut(self.bounds, start, stop, kept, overflow)
        writer, padding, layout = ColumnWriter(windows, self.frame.items, self.located), self.padding, self.layout
        if self.width is None:
            width = padding.strategy.length if isinstance(padding.strategy, parts.FixedLength) else writer.longest()
            self.width = width + -width % (padding.pad_to_multiple_of or 1)
        writer.write(self.width, padding, self.threads)
        for step in layout.trimmers:
            trimming.trim(writer, windows, self.texts, layout.spaces, layout.adds_spaces, step.add_prefix_space)
        return ModelInputsBatch(self, writer.columns, writer.bounds, windows["source"], complete=overflow)


def _as_strings(texts: Any) -> Any:
    if set(map(type, texts)) <= {str}:
        return texts
    return [str.__str__(text) if isinstance(text, str) else str(text, "utf-8", "surrogateescape") for text in texts]


def _matrix(name: str) -> Any:
    return property(lambda batch: batch._matrix(getattr(batch.flat, name)))


class ModelInputsBatch(Sequence[ModelInputs]):
    """Each field is a NumPy array of rows by positions, which takes rows of one length. `batch[i]` is one row.

    `flat` has the same fields for rows of any length: row i is `flat.ids[bounds[i]:bounds[i + 1]]`.
    In arrays, -1 stands for None.
    """

    ids: NDArray[np.int32] = _matrix("ids")
    type_ids: NDArray[np.int32] = _matrix("type_ids")
    attention_mask: NDArray[np.int8] = _matrix("attention_mask")
    special_tokens_mask: NDArray[np.int8] = _matrix("special_tokens_mask")
    offsets: NDArray[np.int32] = _matrix("offsets")
    word_ids: NDArray[np.int32] = _matrix("word_ids")
    sequence_ids: NDArray[np.int8] = _matrix("sequence_ids")

    def __init__(
        self, source: Source, flat: Columns, bounds: NDArray[np.int64], sources: NDArray[np.int64], *, complete: bool
    ) -> None:
        self.flat, self.bounds = flat, bounds
        self.sources = sources
        """The number of the text that each row comes from."""
        self._source, self._complete = source, complete

    @property
    def lengths(self) -> NDArray[np.int64]:
        """Padding included."""
        return np.diff(self.bounds)

    @property
    def tokens(self) -> list[list[str]]:
        return [row.tokens for row in self]

    @cached_property
    def overflowing(self) -> ModelInputsBatch:
        """The rows that hold what truncation cut off."""
        return self._source.rows(stop=0 if self._complete else None, kept=False, overflow=True)

    def with_overflow(self) -> ModelInputsBatch:
        """One batch in which each row is followed by its overflowing rows."""
        return self if self._complete else self._source.rows(kept=True, overflow=True)

    def _matrix(self, column: NDArray[Any]) -> NDArray[Any]:
        lengths = self.lengths
        longest = int(lengths.max(initial=0))
        if longest * len(self) != len(column):
            raise UsageError(
                f"the rows have {lengths.min():,} to {longest:,} tokens, so they do not make a two-dimensional array. "
                "Pass padding=True, or read batch.flat or batch[i]"
            )
        return column.reshape(len(self), longest, *column.shape[1:])

    def __len__(self) -> int:
        return len(self.sources)

    @overload
    def __getitem__(self, index: int) -> ModelInputs: ...

    @overload
    def __getitem__(self, index: slice) -> list[ModelInputs]: ...

    def __getitem__(self, index: int | slice) -> ModelInputs | list[ModelInputs]:
        row = range(len(self))[index]
        if isinstance(row, range):
            return [self[each] for each in row]
        source = self._source
        start, end = self.bounds[row : row + 2].tolist()
        inputs = ModelInputs(
            *row_lists(self.flat, start, end, source.layout.tokens, source.frame.tokens, source.padding.pad_token)
        )
        if not self._complete:
            inputs._overflow = lambda: source.rows(row, row + 1, kept=False, overflow=True)
        return inputs

    def __repr__(self) -> str:
        return f"<ModelInputsBatch of {len(self):,} rows, {len(self.flat.ids):,} positions>"
