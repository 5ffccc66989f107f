"""Drawing a lot for each text. Its content and a seed decide, so order and storage change nothing."""

from typing import Any

import cython
from cython import cast
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.mixing import as_fraction, golden
from cython.cimports.pairsmith.native.table import hash_bytes
from cython.cimports.pairsmith.native.texts import Texts, copy_text
from cython.cimports.pairsmith.native.types import i64, p_i64, u64

_SEED_FACTOR = cython.declare(u64, 0xD6E8FEB86659FD93)  # spreads a small seed over all 64 bits


def draw_lots(texts: Texts, seed: Any) -> tuple[Any, Any]:
    """Two arrays: for each text a float from 0 up to 1, and its size in UTF-8.

    A text that cannot be written as UTF-8 gets 0 for both, so that it is drawn and its reader reports it.
    """
    key: u64 = (cast(u64, seed % 2**64) + 1) * _SEED_FACTOR
    text: Buffer = Buffer()
    lots: Buffer = Buffer()
    sizes: Buffer = Buffer()
    lot = cast(cython.p_double, lots.zeroed(texts.count * cython.sizeof(cython.double)))
    size: p_i64 = sizes.zeroed_i64(texts.count)
    index: i64
    with cython.nogil:
        for index in range(texts.count):
            if copy_text(texts.view(index), text):
                lot[index] = as_fraction(hash_bytes(text.data, text.size, key) * golden())
                size[index] = text.size
    return lots.array("float64"), sizes.array("int64")
