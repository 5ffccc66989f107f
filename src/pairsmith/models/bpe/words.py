"""The distinct pieces as one array of cells, a cell for each symbol, ready for the merge loop.

A cell has 11 bits for its word's count. Counts below 1024 fit; a larger one is a sum of 7-bit digits, and the word
is laid out once for each. That is rare, and keeps counts exact to 64 bits in cells of 32.
"""

from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.pairsmith.models.bpe.cells import CODE_BITS, CODE_MASK, WALL
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.table import Table, key_of, value_of
from cython.cimports.pairsmith.native.types import i64, p_i64, p_Record, p_u8, p_u32, p_u64, u32, u64
from cython.cimports.pairsmith.native.utf8 import read_character

from pairsmith.errors import CorpusError

MAX_CELLS = 2**32 - 2


def symbols_seen(pieces: Table, bytewise: cython.bint) -> list[int]:
    """The bytes, or the code points, that occur."""
    marks: Buffer = Buffer()
    seen: p_u8 = marks.zeroed(256 if bytewise else 0x110000)
    record: p_Record = pieces.following(NULL)
    point = cython.declare(u32)
    while record != NULL:
        at: i64 = 0
        while at < record.key_size:
            at += _read_symbol(key_of(record) + at, record.key_size - at, bytewise, address(point))
            seen[point] = 1
        record = pieces.following(record)
    return [point for point in range(marks.size) if seen[point]]


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _read_symbol(text: p_u8, available: i64, bytewise: cython.bint, point: p_u32) -> i64:
    point[0] = text[0]
    return 1 if bytewise or text[0] < 0x80 else read_character(text, available, point)


class Words:
    """`tokens` is the number of symbols, weighted by their words' counts."""

    weights: Any

    def __init__(self) -> None:
        self.cells = Buffer()
        cast(p_u32, self.cells.extend(4))[0] = cast(u32, WALL) << CODE_BITS
        self.tokens = 0
        code: u64
        for code in range(2048):
            self.weights[code] = code if code < 1024 else (code & 127) << (10 + 7 * ((code >> 7) - 8))

    def add_pieces(self, pieces: Table, ids: Any, bytewise: cython.bint) -> None:
        """Add counted pieces. `ids` is a 32-bit array with the token of each byte or code point that occurs."""
        table: Buffer = Buffer(ids)
        record: p_Record = pieces.following(NULL)
        self.cells.reserve(4 * pieces.arena.size // 2)
        point = cython.declare(u32)
        while record != NULL:
            word: p_u32 = cast(p_u32, self.cells.reserve(4 * cast(i64, record.key_size) + 4))
            key: p_u8 = key_of(record)
            length: i64 = record.key_size
            size: i64 = 0
            at: i64 = 0
            while at < length:
                at += _read_symbol(key + at, length - at, bytewise, address(point))
                word[size] = cast(p_u32, table.data)[point] << CODE_BITS
                size += 1
            self._finish_word(size, cast(p_u64, value_of(record))[0])
            record = pieces.following(record)

    def add_rows(self, ids: Any, bounds: Any, counts: Any) -> None:
        """Add words that are tokens already: 32-bit ids, the 64-bit bounds of each word, and 64-bit counts."""
        tokens: Buffer = Buffer(ids)
        edges: Buffer = Buffer(bounds)
        weights: Buffer = Buffer(counts)
        row: i64
        at: i64
        for row in range(min(edges.size // 8 - 1, weights.size // 8)):
            start: i64 = cast(p_i64, edges.data)[row]
            size: i64 = cast(p_i64, edges.data)[row + 1] - start
            if not 0 <= start <= start + size <= tokens.size // 4:
                raise IndexError("a word lies outside the ids")
            word: p_u32 = cast(p_u32, self.cells.reserve(4 * size + 4))
            for at in range(size):
                word[at] = cast(p_u32, tokens.data)[start + at] << CODE_BITS
            self._finish_word(size, cast(p_u64, weights.data)[row])

    def _finish_word(self, size: i64, count: u64) -> cython.int:
        """Give the symbols just past the end their count, in as many copies as it takes."""
        self.tokens += size * count
        start: i64 = self.cells.size // 4
        code: u32 = count & 1023
        digit: u32 = 8
        at: i64
        count >>= 10
        while size > 1 and (code & (1023 if digit == 8 else 127) or count):
            if code & (1023 if digit == 8 else 127):
                copy: p_u32 = cast(p_u32, self.cells.extend(4 * size + 4))
                word: p_u32 = cast(p_u32, self.cells.data) + start
                for at in range(size):
                    copy[at] = word[at] & ~cast(u32, CODE_MASK) | code
                copy[size] = cast(u32, WALL) << CODE_BITS
            code, count, digit = digit << 7 | count & 127, count >> 7, digit + 1
        if self.cells.size >> 24 != start >> 22:
            PyErr_CheckSignals()
            if self.cells.size // 4 > MAX_CELLS - (1 << 22):
                raise CorpusError(
                    "the distinct pieces hold more than the limit of 4 billion symbols; train on a sample"
                )
        return 0
