"""Memory for one block after another. Fresh pages cost more than reading into them, so each thread reuses its own."""

import threading
from typing import Any

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.native.buffer import Buffer, memory_of
from cython.cimports.pairsmith.native.types import i64

_MOST_KEPT = cython.declare(i64, 4)
_LARGEST_KEPT = cython.declare(i64, 16 << 20)
_HEADROOM = cython.declare(i64, 1 << 19)  # the next block may be a little larger, and what is not touched costs nothing
_WORTH_RELEASING = cython.declare(i64, 1 << 17)
_of_this_thread = threading.local()


def lend(size: i64) -> memoryview:
    """Bytes with any content, in a Buffer. It is lent again once no view of it is left."""
    kept: list = vars(_of_this_thread).setdefault("buffers", [])
    buffer: Buffer
    for buffer in kept:
        if not buffer.exports and size <= buffer.capacity:
            break
    else:
        buffer = Buffer()
        buffer.resize(size + _HEADROOM)
        if size <= _LARGEST_KEPT:
            kept.append(buffer)
            del kept[:-_MOST_KEPT]
    buffer.size = size
    return memoryview(buffer)


def copy_into(target: memoryview, source: Any) -> int:
    """Copy bytes to the start of `target`, and return their number."""
    size: i64 = len(source)
    if size > len(target):
        raise IndexError("a copy past the end of a buffer")
    if size < _WORTH_RELEASING:
        target[:size] = source
        return size
    into: cython.p_void = memory_of(target)
    out_of: cython.p_void = memory_of(source)
    with cython.nogil:
        memcpy(into, out_of, size)
    return size
