"""Turning short keys into two words each, so that comparing them takes no loop, and sending for their slots.

    byte    0 1 2 3 4 5 6 7    8 9 . . . . 14  15
            ␣ t o k e n i z    e r 0 0 0 0 0   size 10, and four bits for the table
            head               tail

Every key must be followed by 16 readable bytes, as anything in a Buffer is.
"""

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.native.probes import LONGEST_IN_SLOT, NOT_SHORT, SIZE_SHIFT, Homes, home_of, p_KeyProbe
from cython.cimports.pairsmith.native.types import i64, p_Keys, p_u8, p_u32, prefetch, u64

from pairsmith.native.table import HEAD_MASKS, TAIL_MASKS

# For each size: the masks of a key's two words, and what is added to its tail. Every longer key takes the last entry.
_SHORT_SIZES = range(1, LONGEST_IN_SLOT + 1)
_HEAD_MASKS = cython.declare(u64[17], [*HEAD_MASKS[: LONGEST_IN_SLOT + 1], 0])
_TAIL_MASKS = cython.declare(u64[17], [*TAIL_MASKS[: LONGEST_IN_SLOT + 1], 0])
_SIZE_BITS = cython.declare(u64[17], [NOT_SHORT, *[size << SIZE_SHIFT for size in _SHORT_SIZES], NOT_SHORT])


def probe_keys(keys: p_Keys, homes: Homes, tag: u64, probes: p_KeyProbe) -> cython.void:
    """Write a probe for each key, with the bits of `tag` in its tail. Nothing branches on a key."""
    text: p_u8 = keys.text
    bounds: p_u32 = keys.bounds
    words = cython.declare(u64[2])
    at: i64
    for at in range(keys.count):
        shape: u64 = min(bounds[at + 1] - bounds[at], LONGEST_IN_SLOT + 1)
        memcpy(words, text + bounds[at], cython.sizeof(words))
        head: u64 = words[0] & _HEAD_MASKS[shape]
        tail: u64 = words[1] & _TAIL_MASKS[shape] | _SIZE_BITS[shape] | tag
        home = home_of(homes, head, tail)
        prefetch(home)
        probes[at].head, probes[at].tail, probes[at].home = head, tail, home
