"""Ids as Python lists."""

from typing import Any

from cython import cast
from cython.cimports.cpython.list import PyList_GET_ITEM, PyList_New, PyList_SET_ITEM
from cython.cimports.cpython.ref import Py_INCREF
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_i64, p_u32


class ListMaker:
    """Keeps one int object for each id below `id_count` that it meets, so that a token costs no allocation."""

    def __init__(self, id_count: int) -> None:
        self.integers: list[Any] = [None] * id_count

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
        result: list = PyList_New(count)
        integers: list = self.integers
        known: i64 = len(integers)
        at: i64
        for at in range(count):
            integer = cast(object, PyList_GET_ITEM(integers, ids[at])) if ids[at] < known else ids[at]
            if integer is None:
                integer = ids[at]
                integers[ids[at]] = integer
            Py_INCREF(integer)
            PyList_SET_ITEM(result, at, integer)
        return result
