"""Growable memory that kernels use without the GIL and that NumPy can view without a copy."""

from __future__ import annotations

import mmap
from typing import Any

import cython
import numpy as np
from cython import NULL, cast
from cython.cimports.cpython.buffer import PyBUF_SIMPLE, PyBuffer_FillInfo, PyBuffer_Release, PyObject_GetBuffer
from cython.cimports.libc.stdlib import free, realloc
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.pairsmith.native.types import SLACK, i64, p_u8, u64
from cython.cimports.posix.mman import madvise

_HUGE_PAGES = cython.declare(cython.int, getattr(mmap, "MADV_HUGEPAGE", 0))
_PAGE = cython.declare(u64, mmap.PAGESIZE)
_LARGE = cython.declare(i64, 4 << 20)


class Buffer:
    """`size` bytes in use of `capacity`. SLACK more can always be touched, so kernels move whole words."""

    def __init__(self, content: Any = None) -> None:
        self.data = NULL
        self.size = self.capacity = self.exports = 0
        self.resize(0)
        if content is not None:
            view = cython.declare(cython.Py_buffer)
            PyObject_GetBuffer(content, cython.address(view), PyBUF_SIMPLE)
            try:
                self.append(view.buf, view.len)
            finally:
                PyBuffer_Release(cython.address(view))

    def __dealloc__(self) -> None:
        free(self.data)

    def __getbuffer__(self, view: cython.pointer[cython.Py_buffer], flags: cython.int):  # type: ignore[no-untyped-def]  # noqa: ANN204
        PyBuffer_FillInfo(view, self, self.data, self.size, 0, flags)
        self.exports += 1

    def __releasebuffer__(self, view: cython.pointer[cython.Py_buffer]) -> None:
        self.exports -= 1

    def reserve(self, extra: i64) -> p_u8:
        """Make room for more bytes and return where they go. Pointers into the buffer become stale."""
        if self.size + extra > self.capacity:
            self.resize(max(self.size + extra, 2 * self.capacity))
        return self.data + self.size

    def extend(self, extra: i64) -> p_u8:
        """Like `reserve`, and count them as in use."""
        start: p_u8 = self.reserve(extra)
        self.size += extra
        return start

    def append(self, source: cython.pointer[cython.const[cython.void]], size: i64) -> p_u8:
        return cast(p_u8, memcpy(self.extend(size), source, size))

    def zeroed(self, size: i64) -> p_u8:
        """Replace the content with zeros."""
        self.size = 0
        return cast(p_u8, memset(self.extend(size), 0, size))

    def resize(self, capacity: i64) -> p_u8:
        if self.exports:
            raise BufferError("a buffer cannot move while it is viewed")
        moved: p_u8 = cast(p_u8, realloc(self.data, capacity + SLACK))
        if moved == NULL:
            raise MemoryError
        self.data, self.capacity = moved, capacity
        if _HUGE_PAGES and capacity >= _LARGE:
            skew: u64 = cast(u64, moved) % _PAGE
            madvise(moved - skew, capacity + SLACK + skew, _HUGE_PAGES)
        return moved

    def array(self, dtype: Any) -> Any:
        """A NumPy view. The buffer cannot grow while one exists."""
        return np.frombuffer(cast(object, self), dtype)

    def shrink(self) -> None:
        self.resize(self.size)

    def extend_with(self, source: Buffer) -> None:
        """Append another buffer's content, with the GIL released."""
        with cython.nogil:
            self.append(source.data, source.size)
