"""Many texts that a kernel can read without the GIL: str and bytes objects, or stretches of one buffer."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.cpython.unicode import PyUnicode_DATA, PyUnicode_FromKindAndData, PyUnicode_KIND
from cython.cimports.libc.string import memchr, memcmp
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.table import hash_bytes
from cython.cimports.pairsmith.native.types import PyUnicode_IS_ASCII, TextView, i64, p_TextView, p_u8, u64
from cython.cimports.pairsmith.native.utf8 import is_valid, transcode

_LONGEST = cython.declare(i64, 2**30 - 1)


class NotText(TypeError):
    """Something is neither str nor bytes."""


class SurrogateFound(Exception):
    """A str cannot be written as UTF-8. The argument is its index."""


def view_text(text: object, view: p_TextView) -> cython.int:
    view.continued = False
    if isinstance(text, str):
        view.data, view.length = cast(p_u8, PyUnicode_DATA(text)), len(cast(str, text))
        view.width = 0 if PyUnicode_IS_ASCII(text) else PyUnicode_KIND(text)
    elif isinstance(text, bytes):
        view.data, view.length, view.width = cast(p_u8, cast(bytes, text)), len(cast(bytes, text)), 0
    else:
        raise NotText(f"a text must be str or bytes, not {type(text).__name__}")
    return 0


def copy_text(view: p_TextView, target: Buffer) -> cython.bint:
    """Replace a buffer's content with a text's UTF-8. False if the text has a surrogate."""
    target.size = 0
    if view.length > _LONGEST:
        raise MemoryError("a text that cannot be divided is longer than the limit of 1 GiB")
    if view.width == 0:
        target.append(view.data, view.length)
        return True
    size: i64 = transcode(view, target.reserve(view.length * min(view.width + 1, 4)))
    target.size = max(size, 0)
    return size >= 0


def is_utf8(data: Any) -> bool:
    view = cython.declare(TextView)
    _view_bytes(data, address(view))
    with cython.nogil:
        valid: cython.bint = is_valid(view.data, view.length)
    return valid


@cython.cfunc
def _view_bytes(data: Any, view: p_TextView) -> cython.int:
    if not isinstance(data, bytearray):
        return view_text(data, view)
    view.data, view.length, view.width = cast(p_u8, cast(bytearray, data)), len(data), 0
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _search(start: p_u8, end: p_u8, needle: p_u8, size: i64) -> p_u8:
    """The first occurrence of `needle`, or `end`."""
    while end - start >= size:
        start = cast(p_u8, memchr(start, needle[0], end - start - size + 1))
        if start == NULL:
            break
        if memcmp(start, needle, size) == 0:
            return start
        start += 1
    return end


class Texts:
    """A text that is `continued` is a later part of a document, not its start.

    `length` is the sum of the texts' lengths in their own units; `bytes_read` is the UTF-8 that kernels have loaded.
    """

    def __init__(self, texts: Any = ()) -> None:
        self.views = Buffer()
        self.owners: list[Any] = []
        self.count = self.length = self.bytes_read = 0
        for text in texts:
            self.append(text)

    def append(self, text: object, continued: cython.bint = False) -> None:
        view = cython.declare(TextView)
        view_text(text, address(view))
        view.continued = continued
        self._push(view.data, view.length)[0] = view
        self.owners.append(text)

    def append_part(self, text: object, start: i64, end: i64) -> None:
        """Like appending `text[start:end]`, without the copy; it is continued unless it is the start."""
        self.append(text, start > 0)
        view: p_TextView = self.view(self.count - 1)
        if not 0 <= start <= end <= view.length:
            raise IndexError("a part lies outside its text")
        self.length -= view.length - (end - start)
        view.data, view.length = view.data + start * max(view.width, 1), end - start

    def take(self, source: Iterator[Any], budget: i64) -> Any:
        """Append from an iterator until about `budget` is used. Return a text that is longer by itself, or None."""
        view = cython.declare(TextView)
        for text in source:
            view_text(text, address(view))
            if view.length > budget:
                return text
            self._push(view.data, view.length)[0] = view
            self.owners.append(text)
            if self.length + 16 * self.count >= budget:
                break
        return None

    def split(self, data: Any, separator: bytes | None, lines: cython.bint, continued: cython.bint) -> None:
        """Append the non-empty stretches of `data` between separators or line ends; without either, all of it.

        A bytearray must not be resized afterwards.
        """
        whole = cython.declare(TextView)
        _view_bytes(data, address(whole))
        self.owners.append(data)
        first: i64 = self.count
        needle: p_u8 = cast(p_u8, b"\n\r")
        size: i64 = lines
        if separator and not lines:
            needle, size = cast(p_u8, separator), len(separator)
        start: p_u8 = whole.data
        end: p_u8 = start + whole.length
        found: p_u8 = NULL
        with cython.nogil:
            while size and start < end:
                if found < start:
                    found = _search(start, end, needle, size)
                stop: p_u8 = _search(start, found, needle + 1, 1) if lines else found
                if stop > start:
                    self._push(start, stop - start)
                start = stop + size
            if not size:
                self._push(start, whole.length)
        if self.count > first:
            self.view(first).continued = continued

    def view(self, index: i64) -> p_TextView:
        return cast(p_TextView, self.views.data) + index

    def _push(self, data: p_u8, length: i64) -> p_TextView:
        view: p_TextView = cast(p_TextView, self.views.extend(cython.sizeof(TextView)))
        view.data, view.length, view.width, view.continued = data, length, 0, False
        self.count += 1
        self.length += length
        return view

    def load(self, index: i64, target: Buffer) -> cython.int:
        if not copy_text(self.view(index), target):
            with cython.gil:
                raise SurrogateFound(index)
        self.bytes_read += target.size
        return 0

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: i64) -> bytes:
        return self.head(index, sys.maxsize)

    def head(self, index: i64, length: i64) -> bytes:
        """The UTF-8 of a text's first characters or bytes, with surrogates spelled like other characters."""
        if not 0 <= index < self.count:
            raise IndexError(index)
        view: p_TextView = self.view(index)
        length = min(length, view.length)
        if view.width == 0:
            return view.data[:length]
        return PyUnicode_FromKindAndData(view.width, view.data, length).encode(errors="surrogatepass")

    def is_continued(self, index: i64) -> bool:
        return 0 <= index < self.count and self.view(index).continued

    def select(self, indices: Any) -> Texts:
        chosen: Texts = Texts()
        chosen.owners.append(self)
        index: i64
        for index in indices:
            if not 0 <= index < self.count:
                raise IndexError(index)
            chosen._push(NULL, self.view(index).length)[0] = self.view(index)[0]
        return chosen

    def draw(self, seed: u64, ratio: float, longest: i64) -> tuple[list[int], list[int]]:
        """The texts that a seeded hash of their content picks with this chance; and, not drawn, the longer ones."""
        text: Buffer = Buffer()
        marks: Buffer = Buffer()
        mark: p_u8 = marks.zeroed(self.count)
        index: i64
        with cython.nogil:
            key: u64 = (seed + 1) * cast(u64, 0xD6E8FEB86659FD93)
            for index in range(self.count):
                if not copy_text(self.view(index), text):
                    mark[index] = 1  # for its reader to report
                elif text.size > longest:
                    mark[index] = 2
                else:
                    hashed: u64 = hash_bytes(text.data, text.size, key) * cast(u64, 0x9E3779B97F4A7C15)
                    mark[index] = (hashed >> 11) < ratio * 9007199254740992.0
        return [i for i in range(self.count) if mark[i] == 1], [i for i in range(self.count) if mark[i] == 2]
