"""Ids as Python lists."""

from typing import Any

from cython import cast
from cython.cimports.cpython.list import PyList_New
from cython.cimports.cpython.ref import Py_INCREF, Py_XINCREF
from cython.cimports.cpython.sequence import PySequence_Fast_ITEMS
from cython.cimports.pairsmith.encoding.lists import AT_ONCE, p_Items, p_Object
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_i64, p_u32, prefetch, u32, unlikely


class ListMaker:
    """Keeps one int object for each id below `id_count` that it meets, so that a token costs no allocation."""

    def __init__(self, id_count: int) -> None:
        self.integers: list[Any] = [None] * max(id_count, 1)

    def rows(self, ids: Buffer, bounds: Buffer) -> list[list[int]]:
        """A list for each stretch of 32-bit ids between two 64-bit bounds."""
        edges: p_i64 = bounds.as_i64()
        rows = []
        at: i64
        for at in range(bounds.count_i64() - 1):
            if not 0 <= edges[at] <= edges[at + 1] <= ids.count_u32():
                raise IndexError("a row lies outside the ids")
            rows.append(self.to_list(ids.as_u32() + edges[at], edges[at + 1] - edges[at]))
        return rows

    def to_list(self, ids: p_u32, count: i64) -> list[int]:
        """A rare id's integer is two waits for memory away, so each loop sends for what the next one reads."""
        result: list = PyList_New(count)
        source: p_Items = PySequence_Fast_ITEMS(self.integers)
        target: p_Items = PySequence_Fast_ITEMS(result)
        known: u32 = len(self.integers)
        end: i64 = 0
        at: i64
        while end < count:
            start: i64 = end
            end = min(start + AT_ONCE, count)
            for at in range(start, end):
                prefetch(source[ids[at] if ids[at] < known else 0])
            for at in range(start, end):
                if unlikely(ids[at] >= known or source[ids[at]] == cast(p_Object, None)):
                    integer = self._new_integer(ids[at])
                    Py_INCREF(integer)
                    target[at] = cast(p_Object, integer)
                else:
                    target[at] = source[ids[at]]
                    Py_XINCREF(target[at])
        return result

    def _new_integer(self, id_: u32) -> object:
        integer: object = id_
        if id_ < len(self.integers):
            self.integers[id_] = integer
        return integer
