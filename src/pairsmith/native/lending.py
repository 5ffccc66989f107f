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


class Shelf:
    """Up to `most` buffers, of which each is lent again once no view of it is left. Threads may share it."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._kept: list[Buffer] = []

    def lend(self, size: i64) -> memoryview:
        """Bytes with any content, in a Buffer."""
        kept: list = self._kept
        buffer: Buffer = self._take_free(size)
        if buffer.capacity < size:
            buffer.resize(size + _HEADROOM)
        buffer.size = size
        view = memoryview(buffer)
        if size <= _LARGEST_KEPT:
            kept.append(buffer)
            del kept[: -self._most]
        return view

    def _take_free(self, size: i64) -> Buffer:
        """One that is large enough, or else any, or else a new one. No other thread can find it then."""
        kept: list = self._kept
        chosen: i64 = -1
        buffer: Buffer
        at: i64
        for at in range(len(kept)):  # the last one lent may still be in the CPU's cache
            buffer = kept[at]
            if not buffer.exports and (chosen < 0 or size <= buffer.capacity):
                chosen = at
        return kept.pop(chosen) if chosen >= 0 else Buffer()


def lend(size: i64) -> memoryview:
    """From this thread's own shelf."""
    if not hasattr(_of_this_thread, "shelf"):
        _of_this_thread.shelf = Shelf(_MOST_KEPT)
    return _of_this_thread.shelf.lend(size)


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
