"""The pieces that are one token, although the segmenter would cut them. Llama 3 has some hundreds."""

from typing import Any

from cython import NULL, cast
from cython.cimports.pairsmith.models.whole_pieces import sieve_place
from cython.cimports.pairsmith.native.table import Table, value_of
from cython.cimports.pairsmith.native.types import i64, p_Record, p_u8, p_u32


class WholePieces:
    """Every new piece is looked for here, and nearly none is found. So a sieve turns most away before the table."""

    sieve: Any

    def __init__(self, ids: dict[bytes, int]) -> None:
        self.ids = Table()
        self.ids.put_all(ids.items())
        piece: bytes
        for piece in ids:
            self.sieve[sieve_place(cast(p_u8, piece), len(piece))] = True

    def __len__(self) -> int:
        return len(self.ids)

    def _find(self, text: p_u8, size: i64) -> p_u32:
        record: p_Record = self.ids.find(text, size)
        return NULL if record == NULL else value_of(record)
