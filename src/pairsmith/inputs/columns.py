"""Writing model inputs: each window's tokens, inside the template and the padding, into one flat array a field."""

import itertools
from typing import Any, NamedTuple

import cython
import numpy as np
from cython import cast
from cython.cimports.libc.string import memset
from cython.cimports.pairsmith.encoding.located import p_Located
from cython.cimports.pairsmith.inputs.rows import NO_SIDE, NO_WORD, p_Offsets, p_Place, p_Window, size_of_side
from cython.cimports.pairsmith.native.buffer import memory_of
from cython.cimports.pairsmith.native.types import i32, i64, p_i32, p_i64

from pairsmith.native.parallel import ordered_map

_SHARE = cython.declare(i64, 1 << 20)
"""Positions for one thread to write at a time."""
PLACE = np.dtype([("side", np.int32), ("type_id", np.int32), ("id", np.int32)])
"""The struct Place."""
FIXED = NO_SIDE
"""The side of a place that holds a fixed token."""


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
    windows: p_Window
    rows: i64
    places: p_Place
    place_count: i64
    tokens: p_Located[2]
    pad_id: i32
    pad_type_id: i32
    pad_left: cython.bint
    ids: p_i32
    type_ids: p_i32
    attention_mask: cython.p_schar
    special_tokens_mask: cython.p_schar
    offsets: p_Offsets
    word_ids: p_i32
    sequence_ids: cython.p_schar

    def __init__(self, windows: Any, places: Any, located: list[Any]) -> None:
        """`located` has the tokens of the texts, then of any pairs."""
        self.owners = [windows, places, located]
        self.windows, self.rows = cast(p_Window, memory_of(windows)), len(windows)
        self.places, self.place_count = cast(p_Place, memory_of(places)), len(places)
        self.tokens[0] = cast(p_Located, memory_of(located[0]))
        self.tokens[1] = cast(p_Located, memory_of(located[-1]))

    def longest(self) -> int:
        """The length of the longest row, without padding."""
        most: i64 = 0
        row: i64
        for row in range(self.rows):
            most = max(most, self._unpadded_length(row))
        return most

    def write(self, width: i64, padding: Any, threads: int | None) -> None:
        """Rows shorter than `width` are padded to it."""
        self.pad_id, self.pad_type_id = padding.pad_id, padding.pad_type_id
        self.pad_left = padding.direction == "Left"
        size: i64 = self._set_bounds(width)
        self._allocate(size)
        if size <= _SHARE:
            self.write_rows((0, self.rows))
        else:
            starts = np.searchsorted(self.bounds, np.arange(0, size, _SHARE)).tolist()
            list(ordered_map(self.write_rows, itertools.pairwise([*starts, self.rows]), threads))

    def write_rows(self, rows: tuple[int, int]) -> None:
        """One thread's share: the rows from one number up to another."""
        bounds: p_i64 = cast(p_i64, memory_of(self.bounds))
        start: i64 = rows[0]
        stop: i64 = rows[1]
        row: i64
        with cython.nogil:
            for row in range(start, stop):
                length: i64 = self._unpadded_length(row)
                spare: i64 = bounds[row + 1] - bounds[row] - length
                content_at: i64 = bounds[row] + spare if self.pad_left else bounds[row]
                padding_at: i64 = bounds[row] if self.pad_left else bounds[row] + length
                self._write_content(content_at, self.windows + row)
                self._write_fixed(padding_at, spare, self.pad_id, self.pad_type_id, attended=False)

    @cython.cfunc
    def _set_bounds(self, width: i64) -> i64:
        """Returns how many positions there are in all."""
        self.bounds = np.zeros(self.rows + 1, np.int64)
        bounds: p_i64 = cast(p_i64, memory_of(self.bounds))
        row: i64
        for row in range(self.rows):
            bounds[row + 1] = bounds[row] + max(width, self._unpadded_length(row))
        return bounds[self.rows]

    @cython.cfunc
    def _allocate(self, size: i64) -> cython.int:
        self.columns = columns = Columns._make([np.zeros(size, kind) for kind in _TYPES])
        self.ids = cast(p_i32, memory_of(columns.ids))
        self.type_ids = cast(p_i32, memory_of(columns.type_ids))
        self.attention_mask = cast(cython.p_schar, memory_of(columns.attention_mask))
        self.special_tokens_mask = cast(cython.p_schar, memory_of(columns.special_tokens_mask))
        self.offsets = cast(p_Offsets, memory_of(columns.offsets))
        self.word_ids = cast(p_i32, memory_of(columns.word_ids))
        self.sequence_ids = cast(cython.p_schar, memory_of(columns.sequence_ids))
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _unpadded_length(self, row: i64) -> i64:
        length: i64 = 0
        number: i64
        for number in range(self.place_count):
            side: i32 = self.places[number].side
            length += 1 if side == NO_SIDE else size_of_side(self.windows + row, side)
        return length

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _write_content(self, at: i64, window: p_Window) -> cython.void:
        """Write the template, with a window's tokens in their places."""
        number: i64
        for number in range(self.place_count):
            place: p_Place = self.places + number
            if place.side == NO_SIDE:
                self._write_fixed(at, 1, place.id, place.type_id, attended=True)
                at += 1
            else:
                count: i64 = size_of_side(window, place.side)
                self._write_text(at, count, self.tokens[place.side] + window.start[place.side], place)
                at += count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _write_fixed(self, start: i64, count: i64, id_: i32, type_id: i32, attended: cython.bint) -> cython.void:
        """Write padding, or a token of the template. Their offsets stay (0, 0)."""
        at: i64
        for at in range(start, start + count):
            self.ids[at] = id_
            self.word_ids[at] = NO_WORD
        self._write_labels(start, count, type_id, attended, NO_SIDE)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _write_text(self, start: i64, count: i64, token: p_Located, place: p_Place) -> cython.void:
        at: i64
        for at in range(start, start + count):
            self.ids[at], self.word_ids[at] = token.id, token.word
            self.offsets[at].start, self.offsets[at].end = token.start, token.end
            token += 1
        self._write_labels(start, count, place.type_id, True, place.side)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _write_labels(self, start: i64, count: i64, type_id: i32, attended: cython.bint, side: i32) -> cython.void:
        """Write the columns that are the same for a whole run of positions.

        Zeros are left out. They are there already, and memory that is never written costs nothing.
        """
        type_ids: p_i32 = self.type_ids + start
        at: i64
        if type_id:
            for at in range(count):
                type_ids[at] = type_id
        if attended:
            memset(self.attention_mask + start, 1, count)
        if side == NO_SIDE:
            memset(self.special_tokens_mask + start, 1, count)
        if side != 0:
            memset(self.sequence_ids + start, side, count)


def row_lists(columns: Any, start: i64, end: i64, vocabulary: list[Any], fixed: list[str], pad: str) -> tuple[Any, ...]:
    """One row as the fields of ModelInputs. `fixed` has the template's tokens."""
    ids = columns.ids[start:end].tolist()
    type_ids = columns.type_ids[start:end].tolist()
    attended = columns.attention_mask[start:end].tolist()
    special = columns.special_tokens_mask[start:end].tolist()
    offsets: p_Offsets = cast(p_Offsets, memory_of(columns.offsets)) + start
    word_ids: p_i32 = cast(p_i32, memory_of(columns.word_ids)) + start
    sides: cython.p_schar = cast(cython.p_schar, memory_of(columns.sequence_ids)) + start
    template = iter(fixed)
    tokens, spans = [], []
    words: list[int | None] = []
    sequences: list[int | None] = []
    at: i64
    for at in range(end - start):
        spans.append((offsets[at].start, offsets[at].end))
        if sides[at] == NO_SIDE:
            tokens.append(next(template) if attended[at] else pad)
            words.append(None)
            sequences.append(None)
        else:
            tokens.append(vocabulary[ids[at]])
            words.append(word_ids[at])
            sequences.append(sides[at])
    return ids, tokens, type_ids, attended, special, spans, words, sequences
