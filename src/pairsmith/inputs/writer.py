"""Writing one row of model inputs: a window's tokens, inside the template and the padding.

ids            <s>  Who  ?  </s>  </s>  Ada  </s>  <pad>
sequence_ids   -1   0    0  -1    -1    1    -1    -1
runs           0    1       2     3     4    5     6
"""

from typing import Any

import cython
import numpy as np
from cython import cast
from cython.cimports.libc.string import memset
from cython.cimports.pairsmith.encoding.located import p_Located
from cython.cimports.pairsmith.inputs.rows import NO_SIDE, NO_WORD, Run, p_Place, p_Row, p_Window, size_of_side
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

    def run_count(self) -> i64:
        return self.place_count + 1

    def run(self, number: i64, window: p_Window, length: i64) -> Run:
        """One of the runs of a row of this length. The first or the last is the padding, which may be empty."""
        if self.pad_left:
            number -= 1
        if not 0 <= number < self.place_count:
            spare: i64 = length - self.unpadded_length(window)
            return Run(count=spare, side=NO_SIDE, type_id=self.pad_type_id, id=self.pad_id, attended=False)
        place: p_Place = self.places + number
        count: i64 = 1 if place.side == NO_SIDE else size_of_side(window, place.side)
        return Run(count=count, side=place.side, type_id=place.type_id, id=place.id, attended=True)

    def write(self, row: p_Row, window: p_Window, texts: p_Located, pairs: p_Located) -> cython.void:
        """The row must be full of zeros. The window counts in the tokens of all `texts`, and of all `pairs`."""
        at: i64 = 0
        number: i64
        for number in range(self.run_count()):
            run: Run = self.run(number, window, row.length)
            if run.side == NO_SIDE:
                _write_fixed(row, at, run)
            else:
                tokens: p_Located = pairs if run.side else texts
                _write_text(row, at, run, tokens + window.start[run.side])
            _write_labels(row, at, run)
            at += run.count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_fixed(row: p_Row, start: i64, run: Run) -> cython.void:
    """Write padding, or a token of the template. Their offsets stay (0, 0)."""
    at: i64
    for at in range(start, start + run.count):
        row.ids[at] = run.id
        row.word_ids[at] = NO_WORD


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_text(row: p_Row, start: i64, run: Run, token: p_Located) -> cython.void:
    at: i64
    for at in range(start, start + run.count):
        row.ids[at], row.word_ids[at] = token.id, token.word
        row.offsets[at].start, row.offsets[at].end = token.start, token.end
        token += 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_labels(row: p_Row, start: i64, run: Run) -> cython.void:
    """Write the fields that are the same for a whole run.

    Zeros are left out. They are there already, and memory that is never written costs nothing.
    """
    type_ids: p_i32 = row.type_ids + start
    at: i64
    if run.type_id:
        for at in range(run.count):
            type_ids[at] = run.type_id
    if run.attended:
        memset(row.attention_mask + start, 1, run.count)
    if run.side == NO_SIDE:
        memset(row.special_tokens_mask + start, 1, run.count)
    if run.side != 0:
        memset(row.sequence_ids + start, run.side, run.count)
