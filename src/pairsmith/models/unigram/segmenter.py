"""Unigram's segmenter, by way of the reference."""

from typing import Any

import cython
from cython.cimports.pairsmith.models.segmenter import FUSED, LOST, UNKNOWN, Segmenter, push_marks, push_traced
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u8


class UnigramSegmenter(Segmenter):
    def __init__(self, steps: Any) -> None:
        self.steps = steps
        self.pieces: list[bytes] = []

    def add(self, text: p_u8, size: i64) -> cython.int:
        with cython.gil:
            self.pieces.append(text[:size])
        self.waiting += 1
        return 0

    def segment_all(self, ids: Buffer, ends: Buffer) -> cython.int:
        ids.clear()
        ends.clear()
        ends.push_i64(0)
        with cython.gil:
            for piece in self.pieces:
                for tokens, _, unknown in self.steps(piece):
                    for id_ in tokens:
                        ids.push_u32(id_)
                    if unknown:
                        push_marks(ids, UNKNOWN if tokens else LOST, 1)
                        push_marks(ids, FUSED if tokens else LOST, unknown - 1)
                ends.push_i64(ids.count_u32())
            self.pieces.clear()
        self.waiting = 0
        return 0

    def trace(self, text: p_u8, size: i64, tokens: Buffer) -> cython.int:
        self.lost = self.first_lost = 0
        start: i64 = 0
        with cython.gil:
            for found, width, unknown in self.steps(text[:size]):
                for id_ in found:
                    push_traced(tokens, id_, start, start + width)
                if not found:
                    self.first_lost = self.first_lost if self.lost else start
                    self.lost += unknown
                start += width
        return 0
