"""The encoder's second look into the cache, for the pieces of the spans that it lacks.

A long piece is cut at the seams where the model never joins two bytes, since its parts come again more often than it
does. The parts that it lacks too go to the model's segmenter, some hundreds at a time.
"""

import cython
from cython import NULL, address
from cython.cimports.pairsmith.encoding.parts import LONGEST_UNCUT
from cython.cimports.pairsmith.models.segmenter import Segmenter
from cython.cimports.pairsmith.models.whole_pieces import WholePieces
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.draft import Draft, answer
from cython.cimports.pairsmith.native.types import (
    WINDOW,
    Keys,
    i64,
    key_at,
    key_size_at,
    p_Keys,
    p_u8,
    p_u32,
)
from cython.cimports.pairsmith.splitting.spans import find_cuts


class PartEncoder:
    """After `start`, give it the pieces of some spans. After `finish`, `ends` has the bounds of each span's `ids`."""

    waiting: Keys
    cut: Keys

    def __init__(self, segmenter: Segmenter, whole_pieces: WholePieces, seams: bytes, draft: Draft) -> None:
        self.segmenter, self.whole_pieces, self.seams = segmenter, whole_pieces, Buffer(seams)
        self.draft = draft
        self.waiting_text, self.segmented, self.segmented_ends = Buffer(), Buffer(), Buffer()
        self.ids, self.ends = Buffer(), Buffer()

    def start(self) -> cython.int:
        self.ids.clear()
        self.ends.clear()
        return self.ends.push_i64(0)

    def add_piece(self, text: p_u8, size: i64) -> cython.int:
        token: p_u32 = self.whole_pieces.find(text, size)
        if token != NULL:
            self._look_up()  # the ids of the parts before it come first
            return self.draft.words.push_u32(token[0])
        if size <= LONGEST_UNCUT:
            return self._add_part(text, size)
        parts: p_Keys = address(self.cut)
        parts.text = text
        position: i64 = 0
        at: i64
        while position < size:
            position = find_cuts(self.seams.data, parts, position, size)
            for at in range(parts.count):
                self._add_part(key_at(parts, at), key_size_at(parts, at))
        return 0

    def end_span(self) -> cython.int:
        """The draft takes an empty key for a mark, and reports where each mark ends up."""
        return self._add_part(self.seams.data, 0)

    def finish(self) -> cython.int:
        self._look_up()
        return self._answer()

    def _add_part(self, text: p_u8, size: i64) -> cython.int:
        self.waiting_text.append_padded(text, size)
        self.waiting.count += 1
        self.waiting.bounds[self.waiting.count] = self.waiting_text.size
        if self.waiting.count == WINDOW // 2:
            self._look_up()
            if self.draft.is_due():
                self._answer()
        return 0

    def _look_up(self) -> cython.int:
        self.waiting.text = self.waiting_text.data
        self.draft.look_up(address(self.waiting))
        self.waiting.count = 0
        self.waiting_text.clear()
        return 0

    def _answer(self) -> cython.int:
        """Segment the parts that the cache lacks, and move the draft to `ids`."""
        at: i64
        for at in range(self.draft.asked):
            self.segmenter.add(self.draft.question_key(at), self.draft.question(at).size)
        self.segmenter.segment_all(self.segmented, self.segmented_ends)
        for at in range(self.draft.asked):
            answer(self.draft.question(at), self.segmented, self.segmented_ends.as_i64() + at)
        return self.draft.fill(self.ids, self.ends)
