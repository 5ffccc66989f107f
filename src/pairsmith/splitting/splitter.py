"""One thread's way from a document to segments, and from a span to pieces."""

from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u8, p_u32, u32
from cython.cimports.pairsmith.native.utf8 import read_character
from cython.cimports.pairsmith.splitting.ranges import (
    CONTINUATION,
    OPENING,
    TEXT,
    Range,
    SplitText,
    p_Range,
    p_SplitText,
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _start(sheet: p_SplitText, text: p_u8, only: p_Range, size: i64, kind: i64) -> cython.void:
    only.start, only.end, only.kind = 0, size, kind
    sheet.text, sheet.ranges, sheet.count, sheet.origins, sheet.saw_special = text, only, size > 0, NULL, False


class Splitter:
    """The `front` steps run on every document. The `back` steps only split, so they can wait for a cache miss."""

    whole: Range
    span: Range
    segments: SplitText
    pieces: SplitText

    def __init__(self, front: Any, back: Any, cuts: bytes) -> None:
        self.front, self.back = front, back
        self.cuts = Buffer(cuts)
        self.document = Buffer()
        self.origins = Buffer()

    def find_segments(self, continued: cython.bint, special_as_text: cython.bint, trace: cython.bint) -> cython.int:
        """Fill `segments` from the text in `document`; with `trace`, its origins too."""
        kind: i64 = CONTINUATION if continued else OPENING
        _start(address(self.segments), self.document.data, address(self.whole), self.document.size, kind)
        self.segments.special_as_text = special_as_text
        if trace:
            self.segments.origins = self._number_characters()
        return 0 if self.front is None else self.front.run(address(self.segments))

    def find_pieces(self, text: p_u8, size: i64) -> cython.int:
        """Fill `pieces` from a span or a whole segment."""
        _start(address(self.pieces), text, address(self.span), size, TEXT)
        return 0 if self.back is None else self.back.run(address(self.pieces))

    def _number_characters(self) -> p_u32:
        text: p_u8 = self.document.data
        size: i64 = self.document.size
        self.origins.size = 0
        origins: p_u32 = cast(p_u32, self.origins.extend(4 * size))
        number: u32 = 0
        point = cython.declare(u32)
        at: i64 = 0
        while at < size:
            origins[at] = origins[at + 1] = origins[at + 2] = origins[at + 3] = number
            at += 1 if text[at] < 0x80 else read_character(text + at, size - at, address(point))
            number += 1
        return origins

    def split(self, text: bytes, special_as_text: cython.bint) -> list[tuple[bytes, int, int, int]]:
        """Each piece: its bytes, its first and past-last character in the text, and an added token's id or -1."""
        self.document = Buffer(text)
        self.find_segments(False, special_as_text, True)
        if self.back is not None:
            self.back.run(address(self.segments))
        result = []
        at: i64
        for at in range(self.segments.count):
            piece: Range = self.segments.ranges[at]
            first, last = self.segments.origins[piece.start], self.segments.origins[piece.end - 1]
            result.append((self.segments.text[piece.start : piece.end], first, last + 1, max(piece.kind, -1)))
        return result
