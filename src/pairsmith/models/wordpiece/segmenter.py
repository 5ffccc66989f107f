"""WordPiece's kernel. reference.py has the same in plain Python.

u n a f f a b l e     "una" is the longest token that starts the word
      f f a b l e     "##ff" is the longest inner token here
          a b l e     "##able"
"""

import cython
from cython import NULL, address, cast
from cython.cimports.pairsmith.models.segmenter import (
    FUSED,
    LOST,
    UNKNOWN,
    Segmenter,
    Traced,
    p_Traced,
    push_marks,
    push_traced,
)
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.table import Table, value_of
from cython.cimports.pairsmith.native.types import i64, p_Record, p_u8, u32, unlikely
from cython.cimports.pairsmith.native.utf8 import read_character


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _longest_token(tokens: Table, text: p_u8, available: i64) -> p_Record:
    """The longest token that the text starts with, or NULL."""
    size: i64
    for size in range(min(available, tokens.longest), 0, -1):
        token: p_Record = tokens.find(text, size)
        if token != NULL:
            return token
    return NULL


class WordPieceSegmenter(Segmenter):
    """`unknown_id` is -1 if there is no unknown token. `longest_word` counts symbols."""

    def __init__(
        self, first_tokens: Table, inner_tokens: Table, unknown_id: i64, longest_word: i64, byte_level: cython.bint
    ) -> None:
        self.first_tokens, self.inner_tokens = first_tokens, inner_tokens
        self.unknown_id, self.longest_word, self.byte_level = unknown_id, longest_word, byte_level
        self.tokens, self.ids, self.ends = Buffer(), Buffer(), Buffer()

    def add(self, text: p_u8, size: i64) -> cython.int:
        """The tables are small, so nothing is gained by waiting for more pieces."""
        self.tokens.clear()
        at: i64
        if self._match(text, size, self.tokens):
            for at in range(self.tokens.size // cast(i64, cython.sizeof(Traced))):
                self.ids.push_u32(cast(p_Traced, self.tokens.data)[at].id)
        elif self.unknown_id >= 0:
            self.ids.push_u32(self.unknown_id)
            push_marks(self.ids, UNKNOWN, 1)
            push_marks(self.ids, FUSED, self._symbols(text, size) - 1)
        else:
            push_marks(self.ids, LOST, self._symbols(text, size))
        self.ends.push_i64(self.ids.count_u32())
        self.waiting += 1
        return 0

    def segment_all(self, ids: Buffer, ends: Buffer) -> cython.int:
        ids.clear()
        ends.clear()
        ids.append(self.ids.data, self.ids.size)
        ends.push_i64(0)
        ends.append(self.ends.data, self.ends.size)
        self.ids.clear()
        self.ends.clear()
        self.waiting = 0
        return 0

    def trace(self, text: p_u8, size: i64, tokens: Buffer) -> cython.int:
        self.lost = self.first_lost = 0
        if self._match(text, size, tokens):
            return 0
        if self.unknown_id >= 0:
            return push_traced(tokens, self.unknown_id, 0, size)
        self.lost = self._symbols(text, size)
        return 0

    def scratch_bytes(self) -> int:
        return self.tokens.capacity + self.ids.capacity

    def _match(self, text: p_u8, size: i64, tokens: Buffer) -> cython.bint:
        """Append a word's tokens. If it is too long or has a dead end, append none and return False."""
        if unlikely(size > self.longest_word) and self._symbols(text, size) > self.longest_word:
            return False
        before: i64 = tokens.size
        token = cython.declare(p_Record)
        start: i64 = 0
        while start < size:
            if start == 0:
                token = _longest_token(self.first_tokens, text, size)
            else:
                token = _longest_token(self.inner_tokens, text + start, size - start)
            if token == NULL:
                tokens.size = before
                return False
            push_traced(tokens, value_of(token)[0], start, start + token.key_size)
            start += token.key_size
        return True

    def _symbols(self, text: p_u8, size: i64) -> i64:
        """The number of a word's characters or, in a byte-level model, of its bytes."""
        if self.byte_level:
            return size
        point = cython.declare(u32)
        count: i64 = 0
        at: i64 = 0
        while at < size:
            at += read_character(text + at, size - at, address(point))
            count += 1
        return count
