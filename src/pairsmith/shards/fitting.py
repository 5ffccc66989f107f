"""Choosing the row of each example by best fit, looking two examples ahead.

Taking the longest example that fits, again and again, leaves a gap in most rows if none is very short, as is usual
with conversations. So a row ends as soon as one or two examples fill it exactly. Until then it takes the longest that
leaves room for two usual ones. When there is no room for three, it takes the one or two that fit best.

    examples   8 7 5 4 4 4        the longest that fits   | 8 | 7 | . |   | 5 | 4 | 4 | . . . |   | 4 | . . .
                                  looking ahead           | 8 | 4 | 4 |   | 7 | 5 | 4 |
"""

import cython
import numpy as np
from cython import cast
from cython.cimports.libc.string import memmove
from cython.cimports.pairsmith.native.buffer import Buffer, memory_of
from cython.cimports.pairsmith.native.types import i64, p_i64
from numpy.typing import NDArray

_NONE = cython.declare(i64, -1)


def fit(sizes: NDArray[np.int64], row_size: i64) -> NDArray[np.int64]:
    """The row of each example. Each has from 1 to `row_size` tokens.

    >>> fit(np.array([8, 7, 5, 4, 4, 4]), 16).tolist()
    [0, 1, 1, 0, 0, 1]
    """
    if len(sizes) and not 1 <= sizes.min() <= sizes.max() <= row_size:
        raise ValueError("an example does not fit a row")
    rows = np.empty(len(sizes), np.int64)
    stock: _Stock = _Stock(np.ascontiguousarray(sizes, np.int64), row_size, rows)
    row: i64 = 0
    with cython.nogil:
        while stock.size_count:
            stock.fill(row, row_size)
            row += 1
    return rows


class _Stock:
    """The examples that have no row yet. Those of one size form a list, from `first_of[size]` through `next_of`.

    `sizes` has each size that is left, from the least to the greatest.
    """

    def __init__(self, sizes: NDArray[np.int64], row_size: i64, rows: NDArray[np.int64]) -> None:
        count: i64 = len(sizes)
        size_of: p_i64 = cast(p_i64, memory_of(sizes))
        self.row_of = cast(p_i64, memory_of(rows))
        self.memory = Buffer()
        self.sizes = self.memory.extend_i64(2 * count + row_size + 1)
        self.next_of = self.sizes + count
        self.first_of = self.next_of + count
        size: i64
        example: i64
        for size in range(row_size + 1):
            self.first_of[size] = _NONE
        for example in range(count - 1, -1, -1):
            self.next_of[example] = self.first_of[size_of[example]]
            self.first_of[size_of[example]] = example
        self.size_count = 0
        for size in range(row_size + 1):
            if self.first_of[size] != _NONE:
                self.sizes[self.size_count] = size
                self.size_count += 1

    def fill(self, row: i64, room: i64) -> cython.void:
        room -= self._take(self.sizes[self.size_count - 1], row)
        longer: i64
        shorter: i64
        while self.size_count and self.sizes[0] <= room:
            longer, shorter = self._best_ending(room)
            if longer + shorter == room or room < 3 * self.sizes[0]:
                room -= self._take(longer, row)
                if shorter:
                    room -= self._take(shorter, row)
            else:
                two_usual: i64 = self.sizes[0] + self.sizes[self.size_count // 2]
                modest: i64 = self._count_up_to(room - two_usual)
                room -= self._take(self.sizes[max(modest - 1, 0)], row)

    def _take(self, size: i64, row: i64) -> i64:
        """Put the first example of this size in the row, and return the size."""
        example: i64 = self.first_of[size]
        self.row_of[example] = row
        self.first_of[size] = self.next_of[example]
        if self.first_of[size] == _NONE:
            greater: i64 = self._count_up_to(size)
            memmove(self.sizes + greater - 1, self.sizes + greater, (self.size_count - greater) * cython.sizeof(i64))
            self.size_count -= 1
        return size

    def _count_up_to(self, size: i64) -> i64:
        """How many of `sizes` are at most this one."""
        low: i64 = 0
        high: i64 = self.size_count
        while low < high:
            middle: i64 = (low + high) // 2
            if self.sizes[middle] <= size:
                low = middle + 1
            else:
                high = middle
        return low

    def _best_ending(self, room: i64) -> tuple[i64, i64]:
        """The sizes of the two examples that leave the least room. The second is 0 if one alone is as good."""
        high: i64 = self._count_up_to(room) - 1
        longer: i64 = self.sizes[high]
        shorter: i64 = 0
        if room > 2 * longer and room >= 3 * self.sizes[0]:  # the row is not about to end
            return longer, shorter
        low: i64 = 0
        while low <= high and longer + shorter < room:
            together: i64 = self.sizes[low] + self.sizes[high]
            if together > room:
                high -= 1
                continue
            are_two: cython.bint = low < high or self.next_of[self.first_of[self.sizes[low]]] != _NONE
            if are_two and together > longer + shorter:
                longer, shorter = self.sizes[high], self.sizes[low]
            low += 1
        return longer, shorter
