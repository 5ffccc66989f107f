"""One thread's way from a document to segments, and from a span to pieces."""

from typing import Any

import cython
from cython import NULL, address
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u8, p_u32, u32
from cython.cimports.pairsmith.native.utf8 import FIRST_NON_ASCII, read_character
from cython.cimports.pairsmith.splitting.ranges import (
    CONTINUATION,
    OPENING,
    STARTS_DOCUMENT,
    TEXT,
    Range,
    SplitText,
    is_text,
    p_Range,
    p_SplitText,
)
from cython.cimports.pairsmith.splitting.steps import MarkStep


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _begin(split: p_SplitText, text: p_u8, size: i64, kind: i64, only_range: p_Range) -> cython.void:
    """Make a text that is not split yet. `only_range` is the memory for its one range."""
    only_range.start, only_range.end, only_range.kind = 0, size, kind
    split.text = text
    split.ranges = only_range
    split.count = 1 if size else 0
    split.origins = NULL
    split.saw_special = False


class Splitter:
    """The `front` steps run on every document. The `back` steps wait for a cache miss, and run on one span.

    If those need to know where a text starts, as a prefix does, then `marks_starts` puts a mark before each segment.
    """

    whole: Range
    span: Range
    segments: SplitText
    pieces: SplitText

    def __init__(self, front: Any, back: Any, cuts: bytes, marks_starts: bool = False) -> None:
        self.front, self.back = front, back
        self.marker = MarkStep() if marks_starts else None
        self.cuts = Buffer(cuts)
        self.document = Buffer()
        self.origins = Buffer()

    def find_segments(self, continued: cython.bint, special_as_text: cython.bint, trace: cython.bint) -> cython.int:
        """Fill `segments` from the text in `document`, to be cut into spans.

        With `trace` they have origins instead of marks, and `back` is to run on them whole.
        """
        kind: i64 = CONTINUATION if continued else OPENING
        _begin(address(self.segments), self.document.data, self.document.size, kind, address(self.whole))
        self.segments.special_as_text = special_as_text
        if trace:
            self.segments.origins = self._number_characters()
        if self.front is not None:
            self.front.run(address(self.segments))
        if self.marker is not None and not trace:
            self.marker.run(address(self.segments))
        return 0

    def find_pieces(self, text: p_u8, size: i64) -> cython.int:
        """Fill `pieces` from a span. Their text is the span's only if no step rewrites it."""
        if self.marker is None or text[0] < STARTS_DOCUMENT:
            _begin(address(self.pieces), text, size, CONTINUATION, address(self.span))
        else:
            kind: i64 = OPENING if text[0] == STARTS_DOCUMENT else TEXT
            _begin(address(self.pieces), text + 1, size - 1, kind, address(self.span))
        return 0 if self.back is None else self.back.run(address(self.pieces))

    def _number_characters(self) -> p_u32:
        """For each byte of the document, the number of its character."""
        text: p_u8 = self.document.data
        size: i64 = self.document.size
        self.origins.clear()
        origins: p_u32 = self.origins.extend_u32(size)
        number: u32 = 0
        point = cython.declare(u32)
        at: i64 = 0
        while at < size:
            # Write for the longest character. The next ones overwrite what is too much, or it falls in the slack.
            origins[at] = origins[at + 1] = origins[at + 2] = origins[at + 3] = number
            at += 1 if text[at] < FIRST_NON_ASCII else read_character(text + at, size - at, address(point))
            number += 1
        return origins

    def split(self, text: bytes, special_as_text: cython.bint) -> list[tuple[bytes, int, int, int]]:
        """Each piece: its bytes, its first and past-last character in the text, and an added token's id or -1."""
        self.document = Buffer(text)
        self.find_segments(continued=False, special_as_text=special_as_text, trace=True)
        split: p_SplitText = address(self.segments)
        if self.back is not None:
            self.back.run(split)
        pieces = []
        at: i64
        for at in range(split.count):
            piece: p_Range = split.ranges + at
            first: u32 = split.origins[piece.start]
            last: u32 = split.origins[piece.end - 1]
            added_id: i64 = -1 if is_text(piece) else piece.kind
            pieces.append((split.text[piece.start : piece.end], first, last + 1, added_id))
        return pieces
