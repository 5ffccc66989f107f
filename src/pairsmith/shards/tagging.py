"""Ids on their way to a shard that has a mask. Each has 32 bits, of which the highest two are tags.

ids         a  a  a  b  b  pad pad        one row
STARTS      1  .  .  1  .  1   .          an example begins here, or the padding
NO_LOSS     1  .  .  1  .  1   1          an example's first token has none, since it follows another example
positions   0  1  2  0  1  0   1
"""

from typing import Any

import cython
import numpy as np
from cython import cast
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.native.buffer import Buffer, memory_of
from cython.cimports.pairsmith.native.types import i64, p_i64, p_u16, p_u32, u16, u32
from numpy.typing import NDArray

NO_LOSS = 1 << 31
STARTS = 1 << 30
ID_BITS = STARTS - 1
_NO_LOSS = cython.declare(u32, NO_LOSS)
_STARTS = cython.declare(u32, STARTS)


def lay_rows(ids: NDArray[np.uint32], sizes: NDArray[np.int64], rows: NDArray[np.int64], pad: u32, out: Any) -> None:
    """Copy each example into its row of the matrix `out`, unless its row is negative, and pad the rows."""
    row_count: i64 = out.shape[0]
    row_size: i64 = out.shape[1]
    if sizes.sum() > len(ids) or np.bincount(rows + 1, sizes)[1:].max(initial=0) > row_size or rows.max() >= row_count:
        raise ValueError("the examples do not fit the rows")
    count: i64 = len(sizes)
    source: p_u32 = cast(p_u32, memory_of(ids))
    size_of: p_i64 = cast(p_i64, memory_of(sizes))
    row_of: p_i64 = cast(p_i64, memory_of(rows))
    matrix: p_u32 = cast(p_u32, memory_of(out))
    memory: Buffer = Buffer()
    used: p_i64 = memory.zeroed_i64(row_count)
    example: i64
    row: i64
    at: i64
    with cython.nogil:
        for example in range(count):
            row = row_of[example]
            if row >= 0:
                target: p_u32 = matrix + row * row_size + used[row]
                memcpy(target, source, size_of[example] * cython.sizeof(u32))
                target[0] |= _STARTS | _NO_LOSS
                used[row] += size_of[example]
            source += size_of[example]
        for row in range(row_count):
            for at in range(used[row], row_size):
                matrix[row * row_size + at] = pad | _NO_LOSS
            if used[row] < row_size:
                matrix[row * row_size + used[row]] |= _STARTS


def put_ids(tagged: NDArray[np.uint32], out: NDArray[Any]) -> None:
    np.bitwise_and(tagged, ID_BITS, out=out, casting="unsafe")


def put_mask(tagged: NDArray[np.uint32], out: NDArray[Any]) -> None:
    np.less(tagged, NO_LOSS, out=out)


def put_positions(tagged: NDArray[np.uint32], out: NDArray[Any]) -> None:
    """`out` has 16 or 32 bits for each id."""
    if len(out) != len(tagged) or out.itemsize not in (2, 4):
        raise ValueError("the positions do not fit")
    count: i64 = len(tagged)
    is_narrow: cython.bint = out.itemsize == 2
    ids: p_u32 = cast(p_u32, memory_of(tagged))
    positions: cython.p_void = memory_of(out)
    start: i64 = 0
    at: i64
    with cython.nogil:
        for at in range(count):
            if ids[at] & _STARTS:
                start = at
            if is_narrow:
                cast(p_u16, positions)[at] = cast(u16, at - start)
            else:
                cast(p_u32, positions)[at] = cast(u32, at - start)
