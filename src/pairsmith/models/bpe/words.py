"""The distinct pieces as one array of cells, ready for the merge loop. A cell is a token and the weight of its word.

    "to" 3 times, "the" 5 times        |  t  o  |  t  h  e  |        a wall stands between words
                                          3  3     5  5  5

A cell has only 11 bits for the weight, so it holds a code. A count below 1,024 is its own code. The rest of a larger
count is written in digits of 7 bits, and the other 1,024 codes each name a digit and its place. The word is laid out
once for each part that is not zero:

    "the" 200,000 times  =  320  +  67 * 1,024  +  1 * 1,024 * 128        three copies

Few words are that frequent, and so counts stay exact to 64 bits in cells of 32.
"""

import sys
from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.pairsmith.models.bpe.cells import WALL, make_cell, token_in
from cython.cimports.pairsmith.models.bpe.words import (
    CELLS_BETWEEN_CHECKS,
    DIGIT_LIMIT,
    PLACES,
    SMALL_LIMIT,
    code_of_digit,
    weight_of_digit,
)
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.table import Table, count_of, key_of
from cython.cimports.pairsmith.native.types import i64, p_Record, p_u8, p_u32, u32, u64, unlikely
from cython.cimports.pairsmith.native.utf8 import FIRST_NON_ASCII, read_character

from pairsmith.errors import CorpusError

MAX_CELLS = 2**32 - 2
"""A position in the cells has 32 bits."""


def symbols_seen(pieces: Table, bytewise: cython.bint) -> list[int]:
    """The bytes, or the code points, that occur in the pieces."""
    flags: Buffer = Buffer()
    seen: p_u8 = flags.zeroed(256 if bytewise else sys.maxunicode + 1)
    symbol = cython.declare(u32)
    record: p_Record = pieces.following(NULL)
    while record != NULL:
        at: i64 = 0
        while at < record.key_size:
            at += _read_symbol(key_of(record) + at, record.key_size - at, bytewise, address(symbol))
            seen[symbol] = True
        record = pieces.following(record)
    flag_count: i64 = flags.size
    return [at for at in range(flag_count) if seen[at]]


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _read_symbol(text: p_u8, available: i64, bytewise: cython.bint, symbol: p_u32) -> i64:
    """Read a byte or a character into `symbol`, and return its size."""
    if bytewise or text[0] < FIRST_NON_ASCII:
        symbol[0] = text[0]
        return 1
    return read_character(text, available, symbol)


class Words:
    """`weights` has the weight of each code. `token_total` is the number of tokens, weighted by their words' counts."""

    weights: Any

    def __init__(self) -> None:
        self.cells = Buffer()
        self.cells.push_u32(make_cell(WALL, 0))
        self.token_total = 0
        self.next_check = CELLS_BETWEEN_CHECKS
        small: i64
        place: i64
        digit: i64
        for small in range(SMALL_LIMIT):
            self.weights[small] = small
        for place in range(PLACES):
            for digit in range(DIGIT_LIMIT):
                self.weights[code_of_digit(digit, place)] = weight_of_digit(digit, place)

    def add_pieces(self, pieces: Table, ids: Any, bytewise: cython.bint) -> None:
        """Add counted pieces. `ids` is a 32-bit array with the token of each byte or code point that occurs."""
        id_buffer: Buffer = Buffer(ids)
        id_of: p_u32 = id_buffer.as_u32()
        symbol = cython.declare(u32)
        self.cells.reserve_u32(pieces.arena.size // 2)  # a guess: about half of a table's bytes are its keys
        record: p_Record = pieces.following(NULL)
        while record != NULL:
            text: p_u8 = key_of(record)
            text_size: i64 = record.key_size
            draft: p_u32 = self.cells.reserve_u32(text_size + 1)
            size: i64 = 0
            at: i64 = 0
            while at < text_size:
                at += _read_symbol(text + at, text_size - at, bytewise, address(symbol))
                draft[size] = make_cell(id_of[symbol], 0)
                size += 1
            self._add_word(size, count_of(record))
            record = pieces.following(record)

    def add_rows(self, ids: Any, bounds: Any, counts: Any) -> None:
        """Add words that are tokens already: 32-bit ids, the 64-bit bounds of each word, and 64-bit counts."""
        id_buffer: Buffer = Buffer(ids)
        bound_buffer: Buffer = Buffer(bounds)
        count_buffer: Buffer = Buffer(counts)
        row: i64
        at: i64
        for row in range(min(bound_buffer.count_i64() - 1, count_buffer.count_u64())):
            start: i64 = bound_buffer.as_i64()[row]
            end: i64 = bound_buffer.as_i64()[row + 1]
            if not 0 <= start <= end <= id_buffer.count_u32():
                raise IndexError("a word lies outside the ids")
            tokens: p_u32 = id_buffer.as_u32() + start
            size: i64 = end - start
            draft: p_u32 = self.cells.reserve_u32(size + 1)
            for at in range(size):
                draft[at] = make_cell(tokens[at], 0)
            self._add_word(size, count_buffer.as_u64()[row])

    def _add_word(self, size: i64, count: u64) -> cython.int:
        """Add the word that was drafted just past the last cell, in as many copies as its count takes."""
        self.token_total += size * count
        if size < 2:  # it has no pair
            return 0
        start: i64 = self.cells.count_u32()
        small_part: u32 = count % cast(u64, SMALL_LIMIT)
        if small_part:
            self._add_copy(start, size, small_part)
        rest: u64 = count // cast(u64, SMALL_LIMIT)
        place: u32 = 0
        while rest:
            digit: u32 = rest % cast(u64, DIGIT_LIMIT)
            if digit:
                self._add_copy(start, size, code_of_digit(digit, place))
            rest //= cast(u64, DIGIT_LIMIT)
            place += 1
        if unlikely(self.cells.count_u32() >= self.next_check):
            self._check()
        return 0

    def _add_copy(self, start: i64, size: i64, code: u32) -> cython.int:
        """Append the word at `start` with this code, and a wall. The first copy lies over the draft itself."""
        copy: p_u32 = self.cells.extend_u32(size + 1)
        word: p_u32 = self.cells.as_u32() + start  # only now, since the cells may have moved
        at: i64
        for at in range(size):
            copy[at] = make_cell(token_in(word[at]), code)
        copy[size] = make_cell(WALL, 0)
        return 0

    def _check(self) -> cython.int:
        """Let Ctrl-C through, and stop if the cells could pass their limit before the next check."""
        PyErr_CheckSignals()
        self.next_check = self.cells.count_u32() + CELLS_BETWEEN_CHECKS
        if self.next_check > MAX_CELLS:
            raise CorpusError("the distinct pieces hold more than the limit of 4 billion symbols; train on a sample")
        return 0
