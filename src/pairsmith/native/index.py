"""Looking up very many strings at once, several times as fast as a dict, which waits for memory at each."""

from typing import Any

import cython
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.key_batch import KeyBatch
from cython.cimports.pairsmith.native.strings import Strings
from cython.cimports.pairsmith.native.table import Table
from cython.cimports.pairsmith.native.types import i64


@cython.cclass
class Index:
    _table: Table

    def __init__(self, keys: Strings) -> None:
        """No two keys may be equal."""
        self._table = Table()
        batch: KeyBatch = KeyBatch()
        at: i64
        for at in range(keys.count()):
            batch.push(keys.start(at), keys.size(at), at + 1)  # one higher, because an absent key has the count 0
            if batch.is_full():
                self._table.add_batch(batch)
        self._table.add_batch(batch)

    def places(self, wanted: Strings) -> Any:
        """Where each wanted string is among the keys, as an int64 array, with -1 for one that is absent."""
        batch: KeyBatch = KeyBatch()
        counts: Buffer = Buffer()
        counts.reserve_i64(wanted.count())
        at: i64
        for at in range(wanted.count()):
            batch.push(wanted.start(at), wanted.size(at), 0)
            if batch.is_full():
                self._table.read_batch(batch, counts)
        self._table.read_batch(batch, counts)
        places = counts.array("int64")
        places -= 1
        return places
