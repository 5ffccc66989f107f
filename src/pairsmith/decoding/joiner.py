"""Joining the bytes of tokens: the inner loop of decoding."""

import operator
from collections.abc import Iterable
from typing import Any

import cython
import numpy as np
from cython import address, cast
from cython.cimports.cpython.buffer import PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cython.cimports.cpython.unicode import PyUnicode_DecodeUTF8
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.decoding.joiner import (
    CHUNK,
    IS_HOLE,
    IS_LONG,
    IS_SPECIAL,
    LONGEST_SHORT,
    RUN,
    SIZE_BITS,
    IdChunk,
    TokenEntry,
    p_LongToken,
    p_TokenEntry,
)
from cython.cimports.pairsmith.native.buffer import Buffer, memory_of
from cython.cimports.pairsmith.native.strings import Strings
from cython.cimports.pairsmith.native.types import i64, p_u8, p_u32, u32, unlikely

from pairsmith.arguments import flag, id_list

_LARGEST_KEPT = cython.declare(i64, 4 << 20)

_ndarray = np.ndarray
_UINT32 = np.dtype(np.uint32)


class UnknownId(Exception):
    """The arguments are the id and its position."""


def _index(item: Any) -> int:
    if isinstance(item, bool):  # a mask is no row of ids
        raise TypeError
    return operator.index(item)


@cython.cfunc
def _is_plain_array(ids: Any) -> cython.bint:
    """Whether the ids can be read where they lie."""
    return type(ids) is _ndarray and ids.dtype is _UINT32 and ids.ndim == 1 and ids.flags.c_contiguous


@cython.cfunc
def _as_list(ids: Any) -> list:
    if type(ids) is list:
        return ids
    if type(ids) is _ndarray and ids.ndim:
        return ids.tolist()
    return id_list(ids)


class Joiner:
    """Threads can share one, because each call writes to a buffer that it takes out of `spare`."""

    def __init__(self, count: i64) -> None:
        """None of the `count` ids has a token yet."""
        self.count = count
        self.memory, self.long_tokens = Buffer(), Buffer()
        self.spare: list[Any] = []
        self.entries = cast(p_TokenEntry, self.memory.fresh(count * cython.sizeof(TokenEntry)))
        id_: i64
        for id_ in range(count):
            self.entries[id_].tag = IS_HOLE

    def enter(self, ids: Any, spellings: Strings) -> None:
        """Give each id its bytes."""
        array = np.ascontiguousarray(ids, np.uint32)
        numbers: p_u32 = cast(p_u32, memory_of(array))
        at: i64
        for at in range(spellings.count()):
            entry: p_TokenEntry = self.entries + numbers[at]
            size: i64 = spellings.size(at)
            if size <= LONGEST_SHORT:
                memcpy(entry.text, spellings.start(at), LONGEST_SHORT)
                entry.tag = size
            else:
                token: p_LongToken = cast(p_LongToken, entry)
                token.offset, token.size = self.long_tokens.size, size
                self.long_tokens.append(spellings.start(at), size)
                entry.tag = IS_LONG

    def set_special(self, ids: Iterable[int]) -> None:
        for id_ in ids:
            self.entries[id_].tag |= IS_SPECIAL

    def spellings(self) -> list[bytes | None]:
        """Those of all ids, with None for one that no token has."""
        return [None if self.entries[id_].tag & IS_HOLE else self.join([id_], False, None) for id_ in range(self.count)]

    def join(self, ids: object, skip_special: object, errors: bytes | None) -> Any:
        """The tokens' bytes; or, given the name of an error handler, their text."""
        if type(skip_special) is not bool:
            skip_special = flag("skip_special", skip_special)
        out: Buffer = self.spare.pop() if self.spare else Buffer()
        out.clear()
        if _is_plain_array(ids):
            self._join_array(ids, skip_special, out)
        else:
            self._join_list(_as_list(ids), skip_special, out)
        if errors is None:
            result = out.data[: out.size]
        else:
            result = PyUnicode_DecodeUTF8(cast(cython.p_char, out.data), out.size, errors)
        if out.capacity <= _LARGEST_KEPT:
            self.spare.append(out)
        return result

    def _join_array(self, ids: object, skip_special: cython.bint, out: Buffer) -> cython.int:
        view = cython.declare(cython.Py_buffer)
        PyObject_GetBuffer(ids, address(view), PyBUF_SIMPLE)  # the array cannot be resized while it is viewed
        count: i64 = view.len // cython.sizeof(u32)
        try:
            with cython.nogil:
                good: i64 = self._append(cast(p_u32, view.buf), count, skip_special, out)
        finally:
            PyBuffer_Release(address(view))
        if good < count:
            raise UnknownId(int(cast(object, ids)[good]), good)
        return 0

    def _join_list(self, ids: list, skip_special: cython.bint, out: Buffer) -> cython.int:
        chunk = cython.declare(IdChunk)
        start: i64 = 0
        while start < len(ids):
            count: i64 = 0
            while count < CHUNK and start + count < len(ids):
                item = ids[start + count]
                try:
                    chunk[count] = item if type(item) is int else _index(item)
                except (OverflowError, TypeError):
                    raise UnknownId(item, start + count) from None
                count += 1
            good: i64 = self._append(chunk, count, skip_special, out)
            if good < count:
                raise UnknownId(chunk[good], start + good)
            start += count
        return 0

    def _append(self, ids: p_u32, count: i64, skip_special: cython.bint, out: Buffer) -> i64:
        """Append the tokens up to the first id that has none, and return how many that were."""
        entries: p_TokenEntry = self.entries
        known: i64 = self.count
        entry_bytes: i64 = cython.sizeof(TokenEntry)
        at: i64 = 0
        while at < count:
            stop: i64 = min(at + RUN, count)
            target: p_u8 = out.reserve((stop - at) * entry_bytes)
            while at < stop:
                if unlikely(ids[at] >= known):
                    return at
                entry: p_TokenEntry = entries + ids[at]
                size: u32 = entry.tag
                memcpy(target, entry, entry_bytes)  # the next token overwrites what is too much
                if unlikely(size > LONGEST_SHORT):
                    if entry.tag & IS_HOLE:
                        return at
                    if skip_special and entry.tag & IS_SPECIAL:
                        size = 0
                    elif entry.tag & IS_LONG:
                        token: p_LongToken = cast(p_LongToken, entry)
                        size = token.size
                        out.set_end(target)
                        target = out.reserve(size + (stop - at) * entry_bytes)
                        memcpy(target, self.long_tokens.data + token.offset, size)
                    else:
                        size = entry.tag & SIZE_BITS
                target += size
                at += 1
            out.set_end(target)
        return count
