"""Truncation: which tokens go into which row of model inputs.

With room for four tokens and a stride of one, `abcdefgh` gives the row `abcd`, and `defg` and `gh` overflow.
Cut on the left, it gives `efgh`, then `bcde` and `ab`. A pair gives each window of one text with each of the other.
"""

from typing import Any

import cython
import numpy as np
from cython import address, cast
from cython.cimports.cpython.buffer import PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cython.cimports.pairsmith.inputs.windows import Window, p_Window
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_i64

from pairsmith.errors import EncodeError

_RECORD = np.dtype([("source", np.int64), ("start", np.int64, 2), ("end", np.int64, 2)])


def memory_of(array: object) -> cython.p_void:
    """The data of a contiguous array, valid while the caller holds the array."""
    view = cython.declare(cython.Py_buffer)
    PyObject_GetBuffer(array, address(view), PyBUF_SIMPLE)
    data: cython.p_void = view.buf
    PyBuffer_Release(address(view))
    return data


@cython.final
@cython.cclass
class Cutter:
    """`room` is what the template leaves of the length. `leading` is the text that the template puts first."""

    room: i64
    stride: i64
    leftward: cython.bint
    only: cython.int
    leading: cython.int
    whole: Window
    widths: i64[2]

    def __init__(self, truncation: Any, room: i64, leading: cython.int) -> None:
        self.room, self.leading = room, leading
        self.stride, self.leftward = truncation.stride, truncation.direction == "Left"
        self.only = ("LongestFirst", "OnlyFirst", "OnlySecond").index(truncation.strategy) - 1

    def cut(self, bounds: list[Any], start: i64, stop: i64, kept: cython.bint, overflow: cython.bint) -> Any:
        """The windows of the texts from `start` to `stop`. `bounds` has those of the texts, then of any pairs."""
        out: Buffer = Buffer()
        paired: cython.bint = len(bounds) == 2
        first: p_i64 = cast(p_i64, memory_of(bounds[0]))
        second: p_i64 = cast(p_i64, memory_of(bounds[paired]))
        source: i64
        for source in range(start, stop):
            self.whole.source, self.whole.start[0], self.whole.end[0] = source, first[source], first[source + 1]
            self.whole.start[1], self.whole.end[1] = second[source], second[source + paired]
            self._share_room(paired)
            if kept:
                self._push(out, 0, 0)
            if overflow:
                self._push_overflow(out)
        return out.array(_RECORD)

    @cython.cfunc
    def _size(self, side: cython.int) -> i64:
        return self.whole.end[side] - self.whole.start[side]

    @cython.cfunc
    def _share_room(self, paired: cython.bint) -> cython.int:
        """Set `widths`: how many tokens of each text a row holds."""
        self.widths[0], self.widths[1] = self._size(0), self._size(1)
        excess: i64 = self.widths[0] + self.widths[1] - self.room
        if excess <= 0:
            return 0
        if self.only < 0 or not self.room:
            shorter: cython.int = self.widths[0] > self.widths[1]
            self.widths[shorter] = min(self.widths[shorter], self.room // 2)
            self.widths[1 - shorter] = self.room - self.widths[shorter]
        elif self.only and not paired:
            self._fail("it is too long, and truncation is only_second, but there is no second text")
        elif self.widths[self.only] <= excess:
            self._fail(
                f"it is {excess} tokens too long, and truncation may only cut the {('first', 'second')[self.only]} "
                f"text, which has {self.widths[self.only]}. Raise max_length, or use longest_first"
            )
        else:
            self.widths[self.only] -= excess
        side: cython.int
        for side in range(2):
            if 0 < self.widths[side] < self._size(side) and self.widths[side] <= self.stride:
                self._fail(f"the stride, {self.stride}, must be less than the {self.widths[side]} tokens that fit")
        return 0

    @cython.cfunc
    def _fail(self, problem: str) -> cython.int:
        raise EncodeError(f"text {self.whole.source}: {problem}")

    @cython.cfunc
    def _count(self, side: cython.int) -> i64:
        """How many windows a text has. One with no room at all overflows whole."""
        excess: i64 = self._size(side) - self.widths[side]
        if excess <= 0 or not self.widths[side]:
            return 1 + (excess > 0)
        return 2 + (excess - 1) // (self.widths[side] - self.stride)

    @cython.cfunc
    def _push_overflow(self, out: Buffer) -> cython.int:
        """In the order of `tokenizers`: the rows with the leading text's first window come last."""
        leading: i64
        other: i64
        count: i64 = self._count(self.leading)
        for leading in range(1, count + 1):
            for other in range(leading == count, self._count(1 - self.leading)):
                self._push(out, leading % count, other)
        return 0

    @cython.cfunc
    def _push(self, out: Buffer, leading: i64, other: i64) -> cython.int:
        window: p_Window = cast(p_Window, out.extend(cython.sizeof(Window)))
        window[0] = self.whole
        self._narrow(window, self.leading, leading)
        self._narrow(window, 1 - self.leading, other)
        return 0

    @cython.cfunc
    def _narrow(self, window: p_Window, side: cython.int, number: i64) -> cython.void:
        width: i64 = self.widths[side]
        if number and not width:
            return
        if self.leftward:
            window.end[side] -= number * (width - self.stride)
            window.start[side] = max(window.start[side], window.end[side] - width)
        else:
            window.start[side] += number * (width - self.stride)
            window.end[side] = min(window.end[side], window.start[side] + width)
