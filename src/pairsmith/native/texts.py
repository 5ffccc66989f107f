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

from pairsmith.errors import PairsmithError

_LONGEST = cython.declare(i64, 2**30 - 1)
_LF = cython.declare(cython.uchar, 10)
_CR = cython.declare(cython.uchar, 13)


class NotText(PairsmithError, TypeError):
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
        advice = ". Give the field that holds the text, as in row['text']" if hasattr(text, "keys") else ""
        raise NotText(f"a text must be str or bytes, not {type(text).__name__}{advice}")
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


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _match_line_ends(at: p_u8, end: p_u8, needle: p_u8, size: i64) -> p_u8:
    """Where `needle` ends if it starts here, with each of its LF taken as LF or CRLF; otherwise NULL."""
    index: i64
    for index in range(size):
        if needle[index] == _LF and at < end and at[0] == _CR:
            at += 1
        if at == end or at[0] != needle[index]:
            return NULL
        at += 1
    return at


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_separator(start: p_u8, end: p_u8, needle: p_u8, size: i64, after: cython.pointer[p_u8]) -> p_u8:
    """Where the first separator begins, or `end`; `after` gets where it ends. One with a CR is taken literally."""
    found: p_u8 = start
    if memchr(needle, _LF, size) == NULL or memchr(needle, _CR, size) != NULL:
        found = _search(start, end, needle, size)
        after[0] = found + size
        return found
    while True:
        found = _search(found, end, needle, 1)
        after[0] = end if found == end else _match_line_ends(found, end, needle, size)
        if after[0] != NULL:
            break
        found += 1
    if start < found < end and needle[0] == _LF and found[-1] == _CR:
        return found - 1
    return found


def find_separator(data: Any, separator: bytes, start: i64) -> tuple[int, int] | None:
    """The bounds of the first separator from `start` on, as `Texts.split` finds it."""
    view = cython.declare(TextView)
    _view_bytes(data, address(view))
    if not separator or not 0 <= start <= view.length:
        return None
    end: p_u8 = view.data + view.length
    after: p_u8 = NULL
    found: p_u8 = _find_separator(view.data + start, end, cast(p_u8, separator), len(separator), address(after))
    return None if found == end else (found - view.data, after - view.data)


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
        if lines:
            self._push_lines(whole.data, whole.data + whole.length)
        elif separator:
            self._push_separated(whole.data, whole.data + whole.length, cast(p_u8, separator), len(separator))
        else:
            self._push(whole.data, whole.length)
        if self.count > first:
            self.view(first).continued = continued

    def _push_lines(self, start: p_u8, end: p_u8) -> cython.int:
        line_feed: p_u8 = NULL
        with cython.nogil:
            while start < end:
                if line_feed < start:
                    line_feed = _search(start, end, address(_LF), 1)
                stop: p_u8 = _search(start, line_feed, address(_CR), 1)
                if stop > start:
                    self._push(start, stop - start)
                start = stop + 1
        return 0

    def _push_separated(self, start: p_u8, end: p_u8, separator: p_u8, size: i64) -> cython.int:
        after: p_u8 = NULL
        with cython.nogil:
            while start < end:
                stop: p_u8 = _find_separator(start, end, separator, size, address(after))
                if stop > start:
                    self._push(start, stop - start)
                start = after
        return 0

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

    def lots(self, seed: u64) -> tuple[Buffer, Buffer]:
        """For each text, a float from 0 to 1 that its content and the seed decide, and its size in UTF-8.

        A text that cannot be written as UTF-8 gets 0 for both, so that it is drawn and its reader reports it.
        """
        text: Buffer = Buffer()
        lots: Buffer = Buffer()
        sizes: Buffer = Buffer()
        lot = cast(cython.p_double, lots.zeroed(self.count * cython.sizeof(cython.double)))
        size = cast(cython.pointer[i64], sizes.zeroed(self.count * cython.sizeof(i64)))
        index: i64
        with cython.nogil:
            key: u64 = (seed + 1) * cast(u64, 0xD6E8FEB86659FD93)
            for index in range(self.count):
                if copy_text(self.view(index), text):
                    hashed: u64 = hash_bytes(text.data, text.size, key) * cast(u64, 0x9E3779B97F4A7C15)
                    lot[index] = (hashed >> 11) / 9007199254740992.0  # 53 bits, as many as a float holds
                    size[index] = text.size
        return lots, sizes
