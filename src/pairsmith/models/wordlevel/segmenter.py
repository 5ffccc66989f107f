"""WordLevel's kernel. reference.py has the same in plain Python.

unit         ▁a▁cat     is looked up as
piece        ▁a▁cat
word         ▁a  ▁cat
character    ▁  a  ▁  c  a  t
"""

from typing import Any

import cython
from cython import NULL, cast
from cython.cimports.libc.string import memcmp
from cython.cimports.pairsmith.models.one_by_one import OneByOneSegmenter
from cython.cimports.pairsmith.models.segmenter import LOST, p_Traced, push_traced
from cython.cimports.pairsmith.models.wordlevel.segmenter import CHARACTER, PIECE, WORD
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.table import Table, value_of
from cython.cimports.pairsmith.native.types import i64, p_Record, p_u8
from cython.cimports.pairsmith.native.utf8 import FIRST_NON_ASCII, size_beyond_ascii

_UNITS = {"piece": PIECE, "word": WORD, "character": CHARACTER}
_SPACE = cython.declare(p_u8, b"\xe2\x96\x81")
_SPACE_SIZE = cython.declare(i64, 3)


class WordLevelSegmenter(OneByOneSegmenter):
    """`user_defined` finds the tokens that count as one character, or is None. `byte_ids` is empty with no fallback."""

    def __init__(
        self, words: Table, unit: str, user_defined: Any, byte_ids: Buffer, unknown_id: i64, byte_level: bool
    ) -> None:
        OneByOneSegmenter.__init__(self, unknown_id, byte_level)
        self.words, self.unit, self.user_defined, self.byte_ids = words, _UNITS[unit], user_defined, byte_ids

    def cut(self, text: p_u8, size: i64, tokens: Buffer) -> cython.int:
        start: i64 = 0
        while start < size:
            end: i64 = self._end_of_unit(text, start, size)
            word: p_Record = self.words.find(text + start, end - start)
            if word == NULL:
                self._add_unknown(text, start, end, tokens)
            else:
                push_traced(tokens, value_of(word)[0], start, end)
            start = end
        return 0

    def _end_of_unit(self, text: p_u8, start: i64, size: i64) -> i64:
        if self.unit == PIECE:
            return size
        end: i64
        if self.unit == WORD:
            for end in range(start + 1, size - _SPACE_SIZE + 1):
                if memcmp(text + end, _SPACE, _SPACE_SIZE) == 0:
                    return end
            return size
        end = start if self.user_defined is None else self.user_defined.match(text, start, size)
        if end > start:
            return end
        return start + (1 if text[start] < FIRST_NON_ASCII else size_beyond_ascii(text + start, size - start))

    def _add_unknown(self, text: p_u8, start: i64, end: i64, tokens: Buffer) -> cython.int:
        """Spell it in bytes, or join it to the unknown stretch before it, or start a new one."""
        at: i64
        if self.byte_ids.size:
            for at in range(start, end):
                push_traced(tokens, self.byte_ids.as_u32()[text[at]], at, at + 1)
            return 0
        if tokens.size:
            last: p_Traced = cast(p_Traced, tokens.end()) - 1
            if last.id == LOST:
                last.end = end
                return 0
        return push_traced(tokens, LOST, start, end)
