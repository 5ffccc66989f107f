"""Dividing a text into spans at its sure cuts. cuts.py says what those are, and makes their table.

The table's entry for the pair of bytes at a position has bit 0 for a cut at that position and bit 1 for a cut at the
next. So the entries of eight positions, each shifted by one more, add up to a mask of the cuts among them:

    text   a _ c a t , _ i      (_ is a space)
    mask   0 1 0 0 0 1 1 0      cuts at 1, 5 and 6

A second table turns the mask into positions. Nothing branches on the text, so nothing is mispredicted.
"""

import cython
from cython import address, cast
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.native.types import WINDOW, i64, p_Keys, p_u8, p_u32, u16, u32, u64
from cython.cimports.pairsmith.splitting.spans import CUT_BEFORE, CUT_BETWEEN

# The bits of an entry, for Python callers.
BEFORE = CUT_BEFORE
BETWEEN = CUT_BETWEEN

# For each mask of eight bits: how many are set, and eight numbers that start with the positions of those.
_COUNTS = cython.declare(u32[256])
_POSITIONS = cython.declare(u32[2048])


@cython.cfunc
def _fill_tables() -> cython.void:
    mask: u32
    bit: u32
    for mask in range(256):
        for bit in range(8):
            if mask >> bit & 1:
                _POSITIONS[8 * mask + _COUNTS[mask]] = bit
                _COUNTS[mask] += 1


_fill_tables()


def find_cuts(table: p_u8, keys: p_Keys, position: i64, size: i64) -> i64:
    """Make the next spans of `keys.text` the keys, and return where to go on.

    Start with position 0; afterwards `keys` remembers where its last span ended.
    """
    keys.bounds[0] = keys.bounds[keys.count] if position else 0
    text: p_u8 = keys.text
    bound: p_u32 = keys.bounds + 1
    position = max(position, 1)  # the start is no cut
    stop: i64 = min(position + WINDOW, size)
    mask: u64 = _entry(table, text + position - 1) << 7  # as if the eight positions before had just been read
    while position < min(stop, size - 8):
        mask = _next_mask(table, text + position, mask)
        bound = _write_positions(bound, mask & 0xFF, position)
        position += 8
    if position < stop:
        bound = _write_positions(bound, _last_mask(table, text + position, size - position, mask), position)
    bound[0] = size
    keys.count = bound - keys.bounds
    if stop < size:
        keys.count -= 1  # the last span has not ended yet
    return stop


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _entry(table: p_u8, text: p_u8) -> u64:
    pair = cython.declare(u16)
    memcpy(address(pair), text, 2)
    return table[pair]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _next_mask(table: p_u8, text: p_u8, previous: u64) -> u64:
    """The cuts at eight positions. A ninth bit is for the position after them, and is carried into the next mask."""
    mask: u64 = previous >> 8
    at: i64
    for at in range(8):
        mask |= _entry(table, text + at) << at
    return mask


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _last_mask(table: p_u8, text: p_u8, size: i64, previous: u64) -> u64:
    """The cuts among a text's last bytes. The very last starts no pair, so only the pair before it can cut there."""
    last: i64 = size - 1
    last_bit: u64 = cast(u64, 1) << last
    mask: u64 = _next_mask(table, text, previous) & (last_bit - 1)
    cut_at_last: u64 = (_entry(table, text + last - 1) & CUT_BETWEEN) != 0
    return mask | cut_at_last << last


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_positions(bound: p_u32, mask: u64, position: u32) -> p_u32:
    """Write the cuts of a mask, and return where the next go. Writing eight, however few there are, takes no branch."""
    positions = cython.declare(u32[8])
    at: i64
    for at in range(8):
        positions[at] = _POSITIONS[8 * mask + at]
    for at in range(8):  # in a loop of its own, or the compiler would fear that a write changes the table
        bound[at] = positions[at] + position
    return bound + _COUNTS[mask]
