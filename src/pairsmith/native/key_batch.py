"""Keys that are gathered one by one, so that a Table can take them together."""

from typing import Any

import cython
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import Keys, i64, p_u8, u64


class KeyBatch:
    """Copies of some keys, each with an amount. Whoever finds it full must hand it to a table before the next push."""

    keys: Keys
    amounts: Any

    def __init__(self) -> None:
        self.text = Buffer()
        self.clear()

    def push(self, key: p_u8, size: i64, amount: u64) -> cython.int:
        """The key must lie in a Buffer."""
        self.text.append_padded(key, size)
        self.keys.text = self.text.data  # it may have moved
        self.amounts[self.keys.count] = amount
        self.keys.count += 1
        self.keys.bounds[self.keys.count] = self.text.size
        return 0

    def clear(self) -> cython.void:
        self.text.clear()
        self.keys.count = 0
        self.keys.bounds[0] = 0
