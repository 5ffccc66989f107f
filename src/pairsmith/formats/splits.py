"""Every way to split a token into two others. A vocabulary has about a million places to try, so this is a kernel."""

from typing import Any

import cython
from cython import NULL
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.table import Table, value_of
from cython.cimports.pairsmith.native.types import i64, p_Record, p_u8


def splits_in_two(tokens: list[bytes], limit: i64) -> Any:
    """A row for each split, with the places of its two parts in `tokens`. It stops once it has more than `limit`.

    The tokens must differ from each other. The rows follow their order, and a token's rows go from left to right.
    """
    places: Table = Table()
    scratch: Buffer = Buffer()
    has_size: Buffer = Buffer()
    has_size.zeroed(max(map(len, tokens), default=0) + 1)
    for place, token in enumerate(tokens):
        places.insert(_padded(token, scratch), len(token), 1)[0] = place
        has_size.data[len(token)] = True

    found: Buffer = Buffer()
    for token in tokens:
        _push_splits(_padded(token, scratch), len(token), places, has_size, found)
        if found.count_u32() > 2 * limit:
            break
    return found.array("uint32").reshape(-1, 2)


@cython.cfunc
def _padded(token: bytes, scratch: Buffer) -> p_u8:
    """A table reads a little past the end of a key, which is safe only in a Buffer."""
    scratch.clear()
    return scratch.append(cython.cast(p_u8, token), len(token))


@cython.cfunc
def _push_splits(text: p_u8, size: i64, places: Table, has_size: Buffer, found: Buffer) -> cython.int:
    cut: i64
    for cut in range(1, size):
        if not has_size.data[cut] or not has_size.data[size - cut]:  # this spares a long token nearly all look-ups
            continue
        left: p_Record = places.find(text, cut)
        if left == NULL:
            continue
        right: p_Record = places.find(text + cut, size - cut)
        if right != NULL:
            found.push_u32(value_of(left)[0])
            found.push_u32(value_of(right)[0])
    return 0
