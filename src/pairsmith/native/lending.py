"""Memory for one block after another. Fresh pages cost more than reading into them, so each thread reuses its own."""

import threading
from typing import Any

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.native.buffer import Buffer, memory_of
from cython.cimports.pairsmith.native.types import i64, p_u8

_MOST_KEPT = cython.declare(i64, 4)
_LARGEST_KEPT = cython.declare(i64, 16 << 20)
_HEADROOM = cython.declare(i64, 1 << 19)  # the next block may be a little larger, and what is not touched costs nothing
_HUGE_PAGE = cython.declare(i64, 2 << 20)
_WORTH_RELEASING = cython.declare(i64, 1 << 17)
_of_this_thread = threading.local()


@cython.final
@cython.cclass
class _Stretch:
    """Memory in a Buffer, from `start` to its capacity."""

    buffer: Buffer
    start: i64

    def __init__(self) -> None:
        self.buffer, self.start = Buffer(), 0

    @cython.cfunc
    def room(self) -> i64:
        return self.buffer.capacity - self.start


@cython.final
@cython.cclass
class Shelf:
    """Up to `most` buffers, of which each is lent again once no view of it is left. Threads may share it.

    With `huge_pages`, a buffer of about that size takes a whole one, which is many times cheaper to touch first.
    Larger buffers serve large corpora, where memory counts for more.
    """

    _most: i64
    _huge_pages: cython.bint
    _kept: list

    def __init__(self, most: int, huge_pages: bool = False) -> None:
        self._most, self._huge_pages, self._kept = most, huge_pages, []

    @cython.ccall
    def lend(self, size: i64) -> memoryview:
        """Bytes with any content, in a Buffer."""
        stretch: _Stretch = self._take_free(size)
        if stretch.room() < size:
            self._enlarge(stretch, size)
        stretch.buffer.size = stretch.start + size
        view = memoryview(stretch.buffer)[stretch.start :]
        if size <= _LARGEST_KEPT:
            self._kept.append(stretch)
            if len(self._kept) > self._most:
                del self._kept[0]
        return view

    @cython.cfunc
    def _take_free(self, size: i64) -> _Stretch:
        """One that is large enough, or else any, or else a new one. No other thread can find it then."""
        chosen: i64 = -1
        stretch: _Stretch
        at: i64
        for at in range(len(self._kept)):  # the last one lent may still be in the CPU's cache
            stretch = self._kept[at]
            if not stretch.buffer.exports and (chosen < 0 or size <= stretch.room()):
                chosen = at
        return self._kept.pop(chosen) if chosen >= 0 else _Stretch()

    @cython.cfunc
    def _enlarge(self, stretch: _Stretch, size: i64) -> cython.int:
        buffer: Buffer = stretch.buffer
        with cython.nogil:
            if self._huge_pages and _HUGE_PAGE // 2 <= size <= _HUGE_PAGE:
                page: p_u8 = buffer.fresh(_HUGE_PAGE)
                stretch.start = page - buffer.data
            else:
                buffer.resize(size + _HEADROOM)
                stretch.start = 0
        return 0


def lend(size: i64) -> memoryview:
    """From this thread's own shelf."""
    try:
        shelf: Shelf = _of_this_thread.shelf
    except AttributeError:
        shelf = _of_this_thread.shelf = Shelf(_MOST_KEPT, huge_pages=True)
    return shelf.lend(size)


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
