"""The rows of an Arrow column of strings as Texts, with no copy and no object for each row.

offsets   0     3  3       8
content   o n e t h r e e        The rows are "one", "" and "three".
"""

from typing import Any

import cython
from cython import address, cast
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.native.buffer import memory_of
from cython.cimports.pairsmith.native.texts import Texts
from cython.cimports.pairsmith.native.types import i32, i64, p_u8
from cython.cimports.pairsmith.native.utf8 import is_continuation, is_valid


def view_rows(offsets: Any, width: i64, content: Any) -> Texts | None:
    """An offset has `width` bytes. None if a row is not valid UTF-8, or if the offsets are damaged."""
    texts: Texts = Texts()
    texts.owners.append(content)
    count: i64 = len(offsets) // width - 1
    size: i64 = len(content)
    bounds: p_u8 = cast(p_u8, memory_of(offsets))
    data: p_u8 = cast(p_u8, memory_of(content))
    with cython.nogil:
        is_sound: cython.bint = _push_rows(texts, bounds, width, count, data, size)
    return texts if is_sound else None


@cython.cfunc
@cython.nogil
@cython.exceptval(-1)
def _push_rows(texts: Texts, offsets: p_u8, width: i64, count: i64, data: p_u8, size: i64) -> cython.int:
    """Each row is valid if all together are, and none starts inside a character."""
    first: i64 = _offset_at(offsets, width, 0)
    start: i64 = first
    row: i64
    if not 0 <= first <= size:
        return False
    for row in range(count):
        end: i64 = _offset_at(offsets, width, row + 1)
        if not start <= end <= size or (end > start and is_continuation(data[start])):
            return False
        texts._push(data + start, end - start)
        start = end
    return is_valid(data + first, start - first)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _offset_at(offsets: p_u8, width: i64, index: i64) -> i64:
    """A file need not keep them aligned."""
    narrow = cython.declare(i32)
    wide = cython.declare(i64)
    if width == 4:
        memcpy(address(narrow), offsets + 4 * index, 4)
        return narrow
    memcpy(address(wide), offsets + 8 * index, 8)
    return wide
