"""Looking up very many texts at once, several times as fast as a dict, which waits for memory at each."""

from collections.abc import Iterable
from typing import Any

import cython
from cython import address, cast
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.key_batch import KeyBatch
from cython.cimports.pairsmith.native.table import Table
from cython.cimports.pairsmith.native.texts import copy_text, view_text
from cython.cimports.pairsmith.native.types import TextView, i64, u64


def look_up_all(mapping: dict[str, int], wanted: Iterable[str]) -> Any:
    """The value of each wanted key as an int64 array, with -1 for a key that is absent. No value may be negative."""
    table: Table = Table()
    batch: KeyBatch = KeyBatch()
    scratch: Buffer = Buffer()
    # Each value is stored as a count that is one higher, because an absent key has the count 0.
    for key, value in mapping.items():
        _push_text(batch, scratch, key, cast(i64, value) + 1)
        if batch.is_full():
            table.add_batch(batch)
    table.add_batch(batch)

    counts: Buffer = Buffer()
    for key in wanted:
        _push_text(batch, scratch, key, 0)
        if batch.is_full():
            table.read_batch(batch, counts)
    table.read_batch(batch, counts)
    return counts.array("int64") - 1


@cython.cfunc
def _push_text(batch: KeyBatch, scratch: Buffer, key: object, amount: u64) -> cython.int:
    view = cython.declare(TextView)
    view_text(key, address(view))
    if not copy_text(address(view), scratch):
        raise ValueError(f"{key!r} has a lone surrogate")
    return batch.push(scratch.data, scratch.size, amount)
