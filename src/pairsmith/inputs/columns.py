"""Writing model inputs: each window's tokens, inside the template and the padding, into one flat array a field."""

import itertools
from typing import Any, NamedTuple

import cython
import numpy as np
from cython import cast
from cython.cimports.libc.string import memset
from cython.cimports.pairsmith.encoding.located import p_Located
from cython.cimports.pairsmith.inputs.windows import Item, memory_of, p_Window
from cython.cimports.pairsmith.native.types import i32, i64, p_i32, p_i64

from pairsmith.native.parallel import ordered_map

_SHARE = cython.declare(i64, 1 << 20)
"""Positions for one thread to write at a time."""
ITEM = np.dtype([("sequence", np.int32), ("type_id", np.int32), ("id", np.int32)])
"""The struct Item."""


class Columns(NamedTuple):
    """Rows one after another. Where a token is not of a text, word and sequence id are -1 and offsets (0, 0)."""

    ids: Any
    type_ids: Any
    attention_mask: Any
    special_tokens_mask: Any
    offsets: Any
    word_ids: Any
    sequence_ids: Any


_TYPES = [np.dtype(kind) for kind in ("i4", "i4", "i1", "i1", ("i4", 2), "i4", "i1")]


@cython.final
@cython.cclass
class Writer:
    """Fills `columns`, and `bounds` with where each row starts and the last one ends."""

    columns = cython.declare(object, visibility="readonly")
    bounds = cython.declare(object, visibility="readonly")
    arrays: list
    windows: p_Window
    rows: i64
    items: cython.pointer[Item]
    item_count: i64
    tokens: p_Located[2]
    pad_id: i32
    pad_type_id: i32
    pad_left: cython.bint
    ids: p_i32
    type_ids: p_i32
    attention_mask: cython.p_schar
    special_tokens_mask: cython.p_schar
    offsets: p_i32
    word_ids: p_i32
    sequence_ids: cython.p_schar

    def __init__(self, windows: Any, items: Any, located: list[Any]) -> None:
        """`located` has the tokens of the texts, then of any pairs."""
        self.arrays = [windows, items, located]
        self.windows, self.rows = cast(p_Window, memory_of(windows)), len(windows)
        self.items, self.item_count = cast(cython.pointer[Item], memory_of(items)), len(items)
        self.tokens[0] = cast(p_Located, memory_of(located[0]))
        self.tokens[1] = cast(p_Located, memory_of(located[-1]))

    def longest(self) -> int:
        most: i64 = 0
        row: i64
        for row in range(self.rows):
            most = max(most, self._length(self.windows + row))
        return most

    def write(self, width: i64, padding: Any, threads: int | None) -> None:
        """Rows shorter than `width` are padded to it."""
        size: i64 = self._allocate(width)[self.rows]
        self.pad_id, self.pad_type_id, self.pad_left = padding.pad_id, padding.pad_type_id, padding.direction == "Left"
        if size <= _SHARE:
            self.write_rows((0, self.rows))
        else:
            starts = np.searchsorted(self.bounds, np.arange(0, size, _SHARE)).tolist()
            list(ordered_map(self.write_rows, itertools.pairwise([*starts, self.rows]), threads))

    def write_rows(self, rows: tuple[int, int]) -> None:
        bounds: p_i64 = cast(p_i64, memory_of(self.bounds))
        start: i64 = rows[0]
        stop: i64 = rows[1]
        row: i64
        with cython.nogil:
            for row in range(start, stop):
                spare: i64 = bounds[row + 1] - bounds[row] - self._length(self.windows + row)
                end: i64 = self._row(bounds[row] + spare * self.pad_left, self.windows + row)
                self._fixed(bounds[row] if self.pad_left else end, spare, self.pad_id, self.pad_type_id, False)

    @cython.cfunc
    def _allocate(self, width: i64) -> p_i64:
        self.bounds = np.zeros(self.rows + 1, np.int64)
        bounds: p_i64 = cast(p_i64, memory_of(self.bounds))
        row: i64
        for row in range(self.rows):
            bounds[row + 1] = bounds[row] + max(width, self._length(self.windows + row))
        self.columns = columns = Columns._make([np.zeros(bounds[self.rows], kind) for kind in _TYPES])
        self.ids = cast(p_i32, memory_of(columns.ids))
        self.type_ids = cast(p_i32, memory_of(columns.type_ids))
        self.attention_mask = cast(cython.p_schar, memory_of(columns.attention_mask))
        self.special_tokens_mask = cast(cython.p_schar, memory_of(columns.special_tokens_mask))
        self.offsets = cast(p_i32, memory_of(columns.offsets))
        self.word_ids = cast(p_i32, memory_of(columns.word_ids))
        self.sequence_ids = cast(cython.p_schar, memory_of(columns.sequence_ids))
        return bounds

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _length(self, window: p_Window) -> i64:
        length: i64 = 0
        item: i64
        for item in range(self.item_count):
            side: i32 = self.items[item].sequence
            length += 1 if side < 0 else window.end[side] - window.start[side]
        return length

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _row(self, at: i64, window: p_Window) -> i64:
        number: i64
        for number in range(self.item_count):
            item: Item = self.items[number]
            side: i32 = item.sequence
            if side < 0:
                at = self._fixed(at, 1, item.id, item.type_id, True)
            else:
                at = self._text(at, window.end[side] - window.start[side], self.tokens[side] + window.start[side], item)
        return at

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _fixed(self, start: i64, count: i64, id_: i32, type_id: i32, attended: cython.bint) -> i64:
        at: i64
        for at in range(start, start + count):
            self.ids[at], self.word_ids[at], self.offsets[2 * at], self.offsets[2 * at + 1] = id_, -1, 0, 0
        return self._mark(start, count, type_id, attended, -1)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _text(self, start: i64, count: i64, token: p_Located, item: Item) -> i64:
        at: i64
        for at in range(start, start + count):
            self.ids[at], self.word_ids[at] = token.id, token.word
            self.offsets[2 * at], self.offsets[2 * at + 1] = token.start, token.end
            token += 1
        return self._mark(start, count, item.type_id, True, item.sequence)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _mark(self, start: i64, count: i64, type_id: i32, attended: cython.bint, sequence: i32) -> i64:
        """Zeros are there already, and memory that is never written costs nothing."""
        type_ids: p_i32 = self.type_ids + start
        at: i64
        for at in range(count if type_id else 0):
            type_ids[at] = type_id
        memset(self.attention_mask + start, 1, count if attended else 0)
        memset(self.special_tokens_mask + start, 1, count if sequence < 0 else 0)
        memset(self.sequence_ids + start, sequence, count if sequence else 0)
        return start + count


def row_lists(columns: Any, start: i64, end: i64, vocabulary: list[Any], fixed: list[str], pad: str) -> tuple[Any, ...]:
    """One row as the fields of ModelInputs. `fixed` has the template's tokens."""
    ids, type_ids, attended, special = [column[start:end].tolist() for column in columns[:4]]
    offsets: p_i32 = cast(p_i32, memory_of(columns.offsets))
    word_ids: p_i32 = cast(p_i32, memory_of(columns.word_ids))
    sides: cython.p_schar = cast(cython.p_schar, memory_of(columns.sequence_ids))
    template = iter(fixed)
    tokens, spans, words, sequences = [], [], [], []
    at: i64
    for at in range(start, end):
        of_text: cython.bint = sides[at] >= 0
        tokens.append(vocabulary[ids[at - start]] if of_text else next(template) if attended[at - start] else pad)
        spans.append((offsets[2 * at], offsets[2 * at + 1]))
        words.append(word_ids[at] if of_text else None)
        sequences.append(sides[at] if of_text else None)
    return ids, tokens, type_ids, attended, special, spans, words, sequences
