"""Writing one row of model inputs: a window's tokens, inside the template and the padding.

ids            <s>  Who  ?  </s>  </s>  Ada  </s>  <pad>
sequence_ids   -1   0    0  -1    -1    1    -1    -1
"""

from typing import Any

import cython
import numpy as np
from cython import cast
from cython.cimports.libc.string import memset
from cython.cimports.pairsmith.encoding.located import p_Located
from cython.cimports.pairsmith.inputs.rows import NO_SIDE, NO_WORD, p_Place, p_Row, p_Window, size_of_side
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i32, i64, p_i32

from pairsmith.spec.components import FixedLength

PLACE = np.dtype([("side", np.int32), ("type_id", np.int32), ("id", np.int32)])
"""The struct Place."""
FIXED = NO_SIDE
"""The side of a place that holds a fixed token."""
_AS_THE_LONGEST = cython.declare(i64, -1)


class RowWriter:
    """It never changes, so threads can share one."""

    def __init__(self, places: Any, padding: Any) -> None:
        self.memory = Buffer(places)
        self.places, self.place_count = cast(p_Place, self.memory.data), len(places)
        self.pad_id, self.pad_type_id = padding.pad_id, padding.pad_type_id
        self.pad_left = padding.direction == "Left"
        self.fixed_width = padding.strategy.length if isinstance(padding.strategy, FixedLength) else _AS_THE_LONGEST
        self.multiple = padding.pad_to_multiple_of or 1

    def unpadded_length(self, window: p_Window) -> i64:
        length: i64 = 0
        number: i64
        for number in range(self.place_count):
            side: i32 = self.places[number].side
            length += 1 if side == NO_SIDE else size_of_side(window, side)
        return length

    def width(self, longest: i64) -> i64:
        """What shorter rows are padded to, given the unpadded length of the longest."""
        least: i64 = longest if self.fixed_width == _AS_THE_LONGEST else self.fixed_width
        return (least + self.multiple - 1) // self.multiple * self.multiple

    def write(self, row: p_Row, window: p_Window, texts: p_Located, pairs: p_Located) -> cython.void:
        """The row must be full of zeros. The window counts in the tokens of all `texts`, and of all `pairs`."""
        length: i64 = self.unpadded_length(window)
        spare: i64 = row.length - length
        _write_fixed(row, 0 if self.pad_left else length, spare, self.pad_id, self.pad_type_id, attended=False)
        at: i64 = spare if self.pad_left else 0
        number: i64
        for number in range(self.place_count):
            place: p_Place = self.places + number
            if place.side == NO_SIDE:
                _write_fixed(row, at, 1, place.id, place.type_id, attended=True)
                at += 1
            else:
                count: i64 = size_of_side(window, place.side)
                tokens: p_Located = pairs if place.side else texts
                _write_text(row, at, count, tokens + window.start[place.side], place)
                at += count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_fixed(row: p_Row, start: i64, count: i64, id_: i32, type_id: i32, attended: cython.bint) -> cython.void:
    """Write padding, or a token of the template. Their offsets stay (0, 0)."""
    at: i64
    for at in range(start, start + count):
        row.ids[at] = id_
        row.word_ids[at] = NO_WORD
    _write_labels(row, start, count, type_id, attended, NO_SIDE)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_text(row: p_Row, start: i64, count: i64, token: p_Located, place: p_Place) -> cython.void:
    at: i64
    for at in range(start, start + count):
        row.ids[at], row.word_ids[at] = token.id, token.word
        row.offsets[at].start, row.offsets[at].end = token.start, token.end
        token += 1
    _write_labels(row, start, count, place.type_id, True, place.side)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_labels(row: p_Row, start: i64, count: i64, type_id: i32, attended: cython.bint, side: i32) -> cython.void:
    """Write the fields that are the same for a whole run of positions.

    Zeros are left out. They are there already, and memory that is never written costs nothing.
    """
    type_ids: p_i32 = row.type_ids + start
    at: i64
    if type_id:
        for at in range(count):
            type_ids[at] = type_id
    if attended:
        memset(row.attention_mask + start, 1, count)
    if side == NO_SIDE:
        memset(row.special_tokens_mask + start, 1, count)
    if side != 0:
        memset(row.sequence_ids + start, side, count)
