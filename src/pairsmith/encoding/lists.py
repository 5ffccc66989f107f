"""Ids as Python lists, and the shortest way from a short text to one."""

from typing import Any

import cython
from cython import address, cast
from cython.cimports.cpython.list import PyList_GET_ITEM, PyList_New, PyList_SET_ITEM
from cython.cimports.cpython.ref import Py_INCREF
from cython.cimports.pairsmith.encoding.encoder import Encoder
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.texts import copy_text, view_text
from cython.cimports.pairsmith.native.types import TextView, i64, p_i64, p_u32

_LONGEST_WITH_GIL = cython.declare(i64, 2048)
_LONGEST_SHORT = cython.declare(i64, 1 << 18)


class Lists:
    """Keeps one int object for each id that has been seen, so that a list costs no allocation per token."""

    def __init__(
        self, id_count: int, idle: Any = None, before: Any = None, after: Any = None, only_match: bool = False
    ) -> None:
        """`idle` is the engine's stack of unused encoders; `before` and `after` are the template's ids.

        `only_match` says that these encoders do not serve `special="text"`.
        """
        self.only_match = only_match
        self.integers: list[Any] = [None] * id_count
        self.idle, self.before, self.after = idle, Buffer(before), Buffer(after)

    def encode(self, text: object, template: object, special: object, unknown: object) -> Any:
        """The ids, or None if this takes more than the usual: a long text, an error or a new encoder."""
        view = cython.declare(TextView)
        view_text(text, address(view))
        if view.length > _LONGEST_SHORT or not self.idle or not (unknown == "error" or unknown == "drop"):
            return None
        as_text: cython.bint = special != "match"
        if as_text and (self.only_match or special != "text"):
            return None
        framed: cython.bint = bool(template)
        encoder: Encoder = self.idle.pop()
        ids = None
        if copy_text(address(view), encoder.splitter.document):
            draft: Buffer = encoder.spans.draft
            encoder.out.size = encoder.ends.size = 0
            if framed and self.before.size:
                draft.append(self.before.data, self.before.size)
            if view.length <= _LONGEST_WITH_GIL:
                encoder.add_document(False, as_text)
            else:
                with cython.nogil:
                    encoder.add_document(False, as_text)
            if framed and self.after.size:
                draft.append(self.after.data, self.after.size)
            if not (encoder.spans.asked or encoder.out.size or encoder.has_marks()):  # the draft is the result
                ids = self._list(cast(p_u32, draft.data), draft.size // 4)
                draft.size = 0
            else:
                encoder.spans.mark()
                encoder.flush()
                first_lost: i64 = -1
                if not encoder.remove_marks(address(first_lost)) or unknown == "drop":
                    ids = self._list(cast(p_u32, encoder.out.data), encoder.out.size // 4)
        self.idle.append(encoder)  # not after an exception, which may leave it halfway
        return ids

    def rows(self, ids: Buffer, bounds: Buffer) -> list[list[int]]:
        """A list for each stretch of 32-bit ids between two 64-bit bounds."""
        edges: p_i64 = cast(p_i64, bounds.data)
        rows = []
        at: i64
        for at in range(bounds.size // 8 - 1):
            if not 0 <= edges[at] <= edges[at + 1] <= ids.size // 4:
                raise IndexError("a row lies outside the ids")
            rows.append(self._list(cast(p_u32, ids.data) + edges[at], edges[at + 1] - edges[at]))
        return rows

    def _list(self, ids: p_u32, count: i64) -> list[int]:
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
