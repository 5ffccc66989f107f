"""What happens to a row's offsets after it is written. One such step is here, and the other in trimming.py.

text         n a ï v e
characters   0 1 2 3 4 5
bytes        0 1 2 4 5 6
"""

from typing import Any

import cython
from cython.cimports.pairsmith.inputs.rows import NO_SIDE, p_Offsets, p_Row
from cython.cimports.pairsmith.native.types import i64


class OffsetStep:
    def apply(self, row: p_Row, text: Any, pair: Any) -> cython.int:
        """Each side is a str, or a list of words."""
        raise NotImplementedError


def source_at(row: p_Row, at: i64, text: Any, pair: Any) -> str:
    """The str that a token's offsets count in: its text, or its word if the text came as words."""
    side = pair if row.sequence_ids[at] else text
    return side[row.word_ids[at]] if type(side) is list else side


class ByteCursor:
    """A place in a text. It stays there between rows, since the next row of a long text starts nearby."""

    def __init__(self) -> None:
        self.text, self.character, self.byte = "", 0, 0

    def move_to(self, text: str, character: i64) -> i64:
        """Returns how many bytes lie before that character."""
        if text is not self.text:
            self.text, self.character, self.byte = text, 0, 0
        while self.character < character:
            self.byte += _utf8_size(text[self.character])
            self.character += 1
        while self.character > character:
            self.character -= 1
            self.byte -= _utf8_size(text[self.character])
        return self.byte


class ByteCounter(OffsetStep):
    """Makes offsets count bytes. Threads can share one, since nothing interrupts it."""

    def __init__(self) -> None:
        self.in_text, self.in_pair = ByteCursor(), ByteCursor()

    def apply(self, row: p_Row, text: Any, pair: Any) -> cython.int:
        at: i64
        for at in range(row.length):
            if row.sequence_ids[at] != NO_SIDE:
                cursor: ByteCursor = self.in_pair if row.sequence_ids[at] else self.in_text
                source: str = source_at(row, at, text, pair)
                span: p_Offsets = row.offsets + at
                span.start = cursor.move_to(source, span.start)
                span.end = cursor.move_to(source, span.end)
        return 0


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _utf8_size(character: cython.Py_UCS4) -> i64:
    code: i64 = ord(character)
    if code < 0x80 or 0xD800 <= code < 0xE000:  # a surrogate stands for a byte that is not UTF-8
        return 1
    if code < 0x800:
        return 2
    return 3 if code < 0x10000 else 4
