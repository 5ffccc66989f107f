"""Very many short strings in one buffer, with no Python object for each.

data     t h e c a t s
bounds   0     3     6 7        "the", "cat", "s"
"""

# mypy cannot see the methods that the .pxd files define.
# mypy: disable-error-code="attr-defined"

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import cython
import numpy as np
from cython import address, cast
from cython.cimports.libc.string import memchr
from cython.cimports.pairsmith.native.buffer import Buffer, memory_of
from cython.cimports.pairsmith.native.texts import UTF8, view_text
from cython.cimports.pairsmith.native.types import TextView, i64, p_i32, p_u8, u8, u32
from cython.cimports.pairsmith.native.utf8 import FIRST_NON_ASCII, is_continuation, read_character, transcode

_LONGEST_CHARACTER = cython.declare(i64, 4)


class Strings:
    """`bounds` has 64-bit offsets into `data`: a zero, and the end of each string."""

    def __init__(self, texts: Iterable[str | bytes] = ()) -> None:
        """A str is stored as UTF-8."""
        self.data, self.bounds = Buffer(), Buffer()
        self.bounds.push_i64(0)
        for text in texts:
            self.add(text)

    def __len__(self) -> int:
        return self.count()

    def __getitem__(self, index: i64) -> bytes:
        if not 0 <= index < self.count():
            raise IndexError(index)
        return self.start(index)[: self.size(index)]

    def __reduce__(self) -> tuple[Any, ...]:
        return Strings, (), (bytes(self.data), bytes(self.bounds))

    def __setstate__(self, state: tuple[bytes, bytes]) -> None:
        self.data, self.bounds = map(Buffer, state)

    def add(self, text: object) -> cython.int:
        view = cython.declare(TextView)
        view_text(text, address(view))
        if view.width == UTF8:
            self.data.append(view.data, view.length)
        else:
            size: i64 = transcode(address(view), self.data.reserve(view.length * _LONGEST_CHARACTER))
            if size < 0:
                raise ValueError(f"{text!r} has a lone surrogate")
            self.data.size += size
        return self.finish()

    def tolist(self) -> list[bytes]:
        return [self.start(at)[: self.size(at)] for at in range(self.count())]

    def decoded(self) -> list[str]:
        return [self.start(at)[: self.size(at)].decode("utf-8") for at in range(self.count())]

    def chosen(self, places: Any) -> Strings:
        """The strings at these places, in that order."""
        wanted: Buffer = Buffer(np.ascontiguousarray(places, np.int64))
        result: Strings = Strings()
        at: i64
        for at in range(wanted.count_i64()):
            place: i64 = wanted.as_i64()[at]
            if not 0 <= place < self.count():
                raise IndexError(place)
            result.data.append_padded(self.start(place), self.size(place))
            result.finish()
        return result

    def code_points(self) -> Any:
        """An array with the characters of all strings, one after the other."""
        return np.frombuffer(bytes(self.data).decode().encode("utf-32-le"), np.uint32)

    def character_counts(self) -> Any:
        """An array with the length of each string as a str."""
        counts: Buffer = Buffer()
        at: i64
        for at in range(self.count()):
            text: p_u8 = self.start(at)
            count: i64 = 0
            for offset in range(self.size(at)):
                count += not is_continuation(text[offset])
            counts.push_u32(count)
        return counts.array(np.uint32)

    def rewritten(self, change: Callable[[bytes], bytes], *, containing: u8) -> Strings:
        """With a change made to each string that has a certain byte."""
        result: Strings = Strings()
        at: i64
        for at in range(self.count()):
            if memchr(self.start(at), containing, self.size(at)):
                result.add(change(self.start(at)[: self.size(at)]))
            else:
                result.data.append_padded(self.start(at), self.size(at))
                result.finish()
        return result

    def translated(self, bytes_by_point: Any, *, keep_others: cython.bint = False) -> Strings:
        """With one byte for each character, from an array that has -1 for a character with no byte.

        A string that has such a character becomes empty, or with `keep_others` stays as it is.
        """
        table = np.ascontiguousarray(bytes_by_point, np.int32)
        entries: p_i32 = cast(p_i32, memory_of(table))
        table_size: i64 = len(table)
        result: Strings = Strings()
        result.data.reserve(self.data.size)
        at: i64
        for at in range(self.count()):
            if not result._add_translated(self.start(at), self.start(at + 1), entries, table_size) and keep_others:
                result.data.append(self.start(at), self.size(at))
            result.finish()
        return result

    def _add_translated(self, text: p_u8, end: p_u8, table: p_i32, table_size: i64) -> cython.bint:
        """Append a byte for each character to `data`, or nothing if one has none."""
        target: p_u8 = self.data.reserve(end - text)
        point = cython.declare(u32)
        while text < end:
            if text[0] < FIRST_NON_ASCII:
                point = text[0]
                text += 1
            else:
                text += read_character(text, end - text, address(point))
            if point >= table_size or table[point] < 0:
                return False
            target[0] = table[point]
            target += 1
        self.data.set_end(target)
        return True

    def joined_in_twos(self, skipped: i64) -> Strings:
        """The first string joined to the second, the third to the fourth, and so on.

        The second of each two loses its first `skipped` characters.
        """
        result: Strings = Strings()
        result.data.reserve(self.data.size)
        point = cython.declare(u32)
        at: i64
        for at in range(0, self.count() - 1, 2):
            second: p_u8 = self.start(at + 1)
            end: p_u8 = self.start(at + 2)
            for _ in range(skipped):
                if second < end:
                    second += read_character(second, end - second, address(point))
            result.data.append_padded(self.start(at), self.size(at))
            result.data.append_padded(second, end - second)
            result.finish()
        return result
