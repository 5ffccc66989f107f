"""Dividing a text into spans at its sure cuts. cuts.py says what those are, and makes the table."""

import cython
from cython import address, cast
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.native.types import WINDOW, i64, p_Keys, p_u8, p_u32, u16, u32, u64

_BITS = [[bit for bit in range(8) if mask >> bit & 1] for mask in range(256)]
_POSITIONS = cython.declare(u32[2048], [bit for bits in _BITS for bit in [*bits, *[0] * 8][:8]])
_COUNTS = cython.declare(u32[256], [len(bits) for bits in _BITS])


def find_cuts(table: p_u8, keys: p_Keys, position: i64, size: i64) -> i64:
    """Make the next spans of `keys.text` the keys, and return where to go on.

    Start with position 0; afterwards `keys` remembers where its last span ended. The table's entry for the pair at
    a position has bit 0 for a cut there and bit 1 for a cut at the next, so eight entries, shifted, make a mask of
    eight positions. Its positions come from another table, and nothing branches on the text.
    """
    keys.bounds[0] = keys.bounds[keys.count] if position else 0
    text: p_u8 = keys.text
    bound: p_u32 = keys.bounds + 1
    position = max(position, 1)
    stop: i64 = min(position + WINDOW, size)
    mask: u64 = _pair(table, text + position - 1) << 7
    while position < min(stop, size - 8):
        mask = _eight_pairs(table, text + position, mask)
        bound, position = _write_positions(bound, mask & 255, position), position + 8
    if position < stop:  # the last byte starts no pair, and the end is no cut
        last: i64 = size - 1 - position
        mask = _eight_pairs(table, text + position, mask) & (cast(u64, 1) << last) - 1
        bound = _write_positions(bound, mask | _pair(table, text + size - 2) >> 1 << last, position)
    bound[0] = size
    keys.count = bound - keys.bounds - (stop < size)
    return stop


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _eight_pairs(table: p_u8, text: p_u8, previous: u64) -> u64:
    mask: u64 = previous >> 8
    at: i64
    for at in range(8):
        mask |= _pair(table, text + at) << at
    return mask


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_positions(bound: p_u32, mask: u64, position: u32) -> p_u32:
    positions = cython.declare(u32[8])
    at: i64
    for at in range(8):
        positions[at] = _POSITIONS[8 * mask + at] + position
    memcpy(bound, positions, 32)
    return bound + _COUNTS[mask]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _pair(table: p_u8, text: p_u8) -> u64:
    pair = cython.declare(u16)
    memcpy(address(pair), text, 2)
    return table[pair]
