"""The rows of a batch, written into one flat array for each field."""

import itertools
from typing import Any, NamedTuple

import cython
import numpy as np
from cython import address, cast
from cython.cimports.pairsmith.encoding.located import p_Located
from cython.cimports.pairsmith.inputs.lists import RowLists
from cython.cimports.pairsmith.inputs.offset_steps import OffsetStep
from cython.cimports.pairsmith.inputs.rows import Row, p_Offsets, p_Window
from cython.cimports.pairsmith.inputs.writer import RowWriter
from cython.cimports.pairsmith.native.buffer import memory_of
from cython.cimports.pairsmith.native.types import i64, p_i32, p_i64

from pairsmith.native.parallel import ordered_map

_SHARE = cython.declare(i64, 1 << 20)
"""Positions for one thread to write at a time."""


class Columns(NamedTuple):
    """Rows one after another. Where a token is not of a text, word and sequence id are -1 and offsets (0, 0)."""

    ids: Any
    type_ids: Any
    attention_mask: Any
    special_tokens_mask: Any
    offsets: Any
    word_ids: Any
    sequence_ids: Any


_INT32, _INT8 = np.dtype(np.int32), np.dtype(np.int8)
_TYPES = Columns(
    ids=_INT32,
    type_ids=_INT32,
    attention_mask=_INT8,
    special_tokens_mask=_INT8,
    offsets=np.dtype((np.int32, 2)),
    word_ids=_INT32,
    sequence_ids=_INT8,
)


@cython.final
@cython.cclass
class ColumnWriter:
    """Fills `columns`, and `bounds` with where each row starts and the last one ends."""

    columns = cython.declare(object, visibility="readonly")
    bounds = cython.declare(object, visibility="readonly")
    owners: list  # of the memory that is read
    writer: RowWriter
    windows: p_Window
    rows: i64
    texts: p_Located
    pairs: p_Located
    starts: Row  # of the columns

    def __init__(self, writer: RowWriter, windows: Any, located: list[Any]) -> None:
        """`located` has the tokens of the texts, then of any pairs."""
        self.writer, self.owners = writer, [windows, located]
        self.windows, self.rows = cast(p_Window, memory_of(windows)), len(windows)
        self.texts = cast(p_Located, memory_of(located[0]))
        self.pairs = cast(p_Located, memory_of(located[-1]))

    def width(self) -> int:
        """What the writer pads these rows to."""
        longest: i64 = 0
        number: i64
        for number in range(self.rows):
            longest = max(longest, self.writer.unpadded_length(self.windows + number))
        return self.writer.width(longest)

    def write(self, width: i64, threads: int | None) -> None:
        """Rows shorter than `width` are padded to it."""
        size: i64 = self._set_bounds(width)
        self.columns = Columns._make([np.zeros(size, kind) for kind in _TYPES])
        self.starts = _starts_of(self.columns)
        if size <= _SHARE:
            self.write_rows((0, self.rows))
        else:
            firsts = np.searchsorted(self.bounds, np.arange(0, size, _SHARE)).tolist()
            list(ordered_map(self.write_rows, itertools.pairwise([*firsts, self.rows]), threads))

    def write_rows(self, rows: tuple[int, int]) -> None:
        """One thread's share: the rows from one number up to another."""
        bounds: p_i64 = cast(p_i64, memory_of(self.bounds))
        start: i64 = rows[0]
        stop: i64 = rows[1]
        number: i64
        with cython.nogil:
            for number in range(start, stop):
                row: Row = _row_between(self.starts, bounds[number], bounds[number + 1])
                self.writer.write(address(row), self.windows + number, self.texts, self.pairs)

    def apply(self, step: OffsetStep, texts: list[Any], pairs: list[Any]) -> None:
        """Change the offsets that were written."""
        bounds: p_i64 = cast(p_i64, memory_of(self.bounds))
        number: i64
        for number in range(self.rows):
            row: Row = _row_between(self.starts, bounds[number], bounds[number + 1])
            source: i64 = self.windows[number].source
            step.apply(address(row), texts[source], pairs[source])

    @cython.cfunc
    def _set_bounds(self, width: i64) -> i64:
        """Returns how many positions there are in all."""
        self.bounds = np.zeros(self.rows + 1, np.int64)
        bounds: p_i64 = cast(p_i64, memory_of(self.bounds))
        number: i64
        for number in range(self.rows):
            bounds[number + 1] = bounds[number] + max(width, self.writer.unpadded_length(self.windows + number))
        return bounds[self.rows]


def row_lists(columns: Any, start: i64, end: i64, spec: Any, fixed: list[str], pad: str) -> RowLists:
    """The row between two positions."""
    lists: RowLists = RowLists(columns, spec, fixed, pad)
    lists.row = _row_between(_starts_of(columns), start, end)
    return lists


@cython.cfunc
def _starts_of(columns: Any) -> Row:
    return Row(
        length=0,
        ids=cast(p_i32, memory_of(columns.ids)),
        type_ids=cast(p_i32, memory_of(columns.type_ids)),
        attention_mask=cast(cython.p_schar, memory_of(columns.attention_mask)),
        special_tokens_mask=cast(cython.p_schar, memory_of(columns.special_tokens_mask)),
        offsets=cast(p_Offsets, memory_of(columns.offsets)),
        word_ids=cast(p_i32, memory_of(columns.word_ids)),
        sequence_ids=cast(cython.p_schar, memory_of(columns.sequence_ids)),
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _row_between(starts: Row, start: i64, end: i64) -> Row:
    return Row(
        length=end - start,
        ids=starts.ids + start,
        type_ids=starts.type_ids + start,
        attention_mask=starts.attention_mask + start,
        special_tokens_mask=starts.special_tokens_mask + start,
        offsets=starts.offsets + start,
        word_ids=starts.word_ids + start,
        sequence_ids=starts.sequence_ids + start,
    )
