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
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u8, p_u32, u32, unlikely

from pairsmith.arguments import flag, id_list

# An entry is 16 bytes: up to 15 of the token, and a last one with their number and two flags.
# A longer token's entry starts with its offset and size among the spellings.
_SPECIAL = cython.declare(u32, 0x40)
_LONG = cython.declare(u32, 0x20)
_HOLE = cython.declare(u32, 0x80)
_LARGEST_KEPT = cython.declare(i64, 4 << 20)

_ndarray = np.ndarray
_UINT32 = np.dtype(np.uint32)


class UnknownId(Exception):
    """The arguments are the id and its position."""


def _index(item: Any) -> int:
    if isinstance(item, bool):  # a mask is no row of ids
        raise TypeError
    return operator.index(item)


class Joiner:
    def __init__(self, spellings: list[bytes | None], special: Iterable[int]) -> None:
        """`spellings` has None for an id that no token has."""
        self.count = len(spellings)
        self.entries, self.spellings = Buffer(), Buffer()
        self.spare: list[Any] = []
        entry: p_u8 = self.entries.zeroed(16 * self.count)
        spelling: bytes
        for spelling in spellings:  # type: ignore[assignment]
            if spelling is None:
                entry[15] = _HOLE
            elif len(spelling) < 16:
                memcpy(entry, cast(p_u8, spelling), len(spelling))
                entry[15] = len(spelling)
            else:
                cast(p_u32, entry)[0], cast(p_u32, entry)[1], entry[15] = self.spellings.size, len(spelling), _LONG
                self.spellings.append(cast(p_u8, spelling), len(spelling))
            entry += 16
        id_: i64
        for id_ in special:
            self.entries.data[16 * id_ + 15] |= _SPECIAL

    def join(self, ids: object, skip_special: object, errors: bytes | None) -> Any:
        """The tokens' bytes; or, given the name of an error handler, their text."""
        skip: cython.bint = skip_special is True or (skip_special is not False and flag("skip_special", skip_special))
        out: Buffer = self._scratch()
        self._join(ids, skip, out)
        if errors is None:
            result = out.data[: out.size]
        else:
            result = PyUnicode_DecodeUTF8(cast(cython.p_char, out.data), out.size, errors)
        if out.capacity <= _LARGEST_KEPT:
            self.spare.append(out)
        return result

    def _scratch(self) -> Buffer:
        out: Buffer = self.spare.pop() if self.spare else Buffer()
        out.size = 0
        return out

    def _join(self, ids: object, skip_special: cython.bint, out: Buffer) -> cython.int:
        if type(ids) is _ndarray and ids.dtype is _UINT32 and ids.ndim == 1 and ids.flags.c_contiguous:
            view = cython.declare(cython.Py_buffer)
            PyObject_GetBuffer(ids, address(view), PyBUF_SIMPLE)
            try:
                with cython.nogil:
                    done: i64 = self._append(cast(p_u32, view.buf), view.len // 4, skip_special, out)
            finally:
                PyBuffer_Release(address(view))
            if done < len(ids):
                raise UnknownId(int(ids[done]), done)
            return 0
        items: list = ids if type(ids) is list else ids.tolist() if type(ids) is _ndarray and ids.ndim else id_list(ids)
        chunk = cython.declare(u32[256])
        start: i64 = 0
        while start < len(items):
            count: i64 = 0
            while count < 256 and start + count < len(items):
                item = items[start + count]
                try:
                    chunk[count] = item if type(item) is int else _index(item)
                except (OverflowError, TypeError):
                    raise UnknownId(item, start + count) from None
                count += 1
            done = self._append(chunk, count, skip_special, out)
            if done < count:
                raise UnknownId(chunk[done], start + done)
            start += count
        return 0

    def _append(self, ids: p_u32, count: i64, skip_special: cython.bint, out: Buffer) -> i64:
        """Returns how many ids were good."""
        entries: p_u8 = self.entries.data
        known: i64 = self.count
        at: i64 = 0
        while at < count:
            stop: i64 = min(at + 4096, count)
            target: p_u8 = out.reserve(16 * (stop - at))
            while at < stop:
                if unlikely(ids[at] >= known):
                    return at
                entry: p_u8 = entries + 16 * cast(i64, ids[at])
                size: u32 = entry[15]
                memcpy(target, entry, 16)
                if unlikely(size > 15):
                    if size & _HOLE:
                        return at
                    if skip_special and size & _SPECIAL:
                        size = 0
                    elif size & _LONG:
                        size, out.size = cast(p_u32, entry)[1], target - out.data
                        target = out.reserve(size + 16 * (stop - at))
                        memcpy(target, self.spellings.data + cast(p_u32, entry)[0], size)
                    else:
                        size &= 15
                target += size
                at += 1
            out.size = target - out.data
        return count
