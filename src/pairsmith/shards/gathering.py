"""Copying some of a block's texts out of its 32-bit ids, into ids as wide as a shard's.

ids      a a a b b d d d d e        ends    3 5 5 9 10
texts    1 to 4, chosen: no, yes, yes, yes

gives    d d d d e                  and the lengths 4 1, since the empty c is left out
"""

from typing import Any

import cython
from cython import NULL, cast
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.native.buffer import Buffer, memory_of
from cython.cimports.pairsmith.native.types import i64, p_i64, p_u8, p_u16, p_u32, u16, u32


def gather(ids: Buffer, ends: Buffer, texts: range, chosen: Any, width: i64, memory: Any) -> tuple[Any, Buffer]:
    """Returns the ids in `width` bytes each, in what `memory(size)` gives, and the lengths in 64 bits.

    `ends` has 64 bits for each text of the block. `chosen` is a bool array for those in the range, or None.
    """
    first: i64 = texts.start
    count: i64 = len(texts)
    if first < 0 or first + count > ends.count_i64() or (chosen is not None and len(chosen) != count):
        raise IndexError("the texts are not those of the block")
    end_of: p_i64 = ends.as_i64()
    is_chosen: p_u8 = NULL
    if chosen is not None:
        is_chosen = cast(p_u8, memory_of(chosen))

    tokens: i64 = 0
    text: i64
    for text in range(first, first + count):
        if is_chosen == NULL or is_chosen[text - first]:
            tokens += end_of[text] - _start_of(end_of, text)
    gathered = memory(tokens * width)

    target: p_u8 = cast(p_u8, memory_of(gathered))
    lengths: Buffer = Buffer()
    with cython.nogil:
        for text in range(first, first + count):
            start: i64 = _start_of(end_of, text)
            length: i64 = end_of[text] - start
            if length and (is_chosen == NULL or is_chosen[text - first]):
                _convert(ids.as_u32() + start, length, target, width)
                target += length * width
                lengths.push_i64(length)
    return gathered, lengths


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _start_of(end_of: p_i64, text: i64) -> i64:
    return end_of[text - 1] if text else 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _convert(ids: p_u32, count: i64, target: p_u8, width: i64) -> cython.void:
    at: i64
    if width == cython.sizeof(u32):
        memcpy(target, ids, count * width)
    elif width == cython.sizeof(u16):
        for at in range(count):
            cast(p_u16, target)[at] = cast(u16, ids[at])
    else:
        for at in range(count):
            cast(p_i64, target)[at] = ids[at]
