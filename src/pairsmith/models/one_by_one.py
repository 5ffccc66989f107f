"""The common part of the segmenters that take each piece by itself, since they gain nothing by waiting for more."""

import cython
from cython import cast
from cython.cimports.pairsmith.models.segmenter import FUSED, LOST, UNKNOWN, Segmenter, Traced, p_Traced, push_marks
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u8, p_u32, unlikely
from cython.cimports.pairsmith.native.utf8 import FIRST_NON_ASCII, size_beyond_ascii


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _count(tokens: Buffer) -> i64:
    return tokens.size // cython.sizeof(Traced)


class OneByOneSegmenter(Segmenter):
    """An algorithm overrides `cut`. `unknown_id` is -1 if there is no unknown token."""

    def __init__(self, unknown_id: i64, byte_level: cython.bint) -> None:
        self.unknown_id, self.byte_level = unknown_id, byte_level
        self.tokens, self.ids, self.ends = Buffer(), Buffer(), Buffer()

    def cut(self, text: p_u8, size: i64, tokens: Buffer) -> cython.int:
        """Fill the empty `tokens` with a Traced for each token. A stretch that has no token gets the id LOST."""
        raise NotImplementedError

    def add(self, text: p_u8, size: i64) -> cython.int:
        self.tokens.clear()
        self.cut(text, size, self.tokens)
        tokens: p_Traced = cast(p_Traced, self.tokens.data)
        ids: p_u32 = self.ids.reserve_u32(_count(self.tokens))
        has_gaps: cython.bint = False
        at: i64
        for at in range(_count(self.tokens)):
            if unlikely(tokens[at].id == LOST):
                has_gaps = True
                if self.unknown_id < 0:
                    continue
                ids[0] = self.unknown_id
            else:
                ids[0] = tokens[at].id
            ids += 1
        self.ids.set_end(ids)
        if has_gaps:
            self._add_marks(text)
        self.waiting += 1
        return self.ends.push_i64(self.ids.count_u32())

    def _add_marks(self, text: p_u8) -> cython.int:
        tokens: p_Traced = cast(p_Traced, self.tokens.data)
        at: i64
        for at in range(_count(self.tokens)):
            if tokens[at].id == LOST:
                count: i64 = self.symbols(text + tokens[at].start, tokens[at].end - tokens[at].start)
                if self.unknown_id < 0:
                    push_marks(self.ids, LOST, count)
                else:
                    push_marks(self.ids, UNKNOWN, 1)
                    push_marks(self.ids, FUSED, count - 1)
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
        self.tokens.clear()
        self.cut(text, size, self.tokens)
        at: i64
        for at in range(_count(self.tokens)):
            token: Traced = cast(p_Traced, self.tokens.data)[at]
            if token.id == LOST:
                if self.unknown_id < 0:
                    if not self.lost:
                        self.first_lost = token.start
                    self.lost += self.symbols(text + token.start, token.end - token.start)
                    continue
                token.id = self.unknown_id
            cast(p_Traced, tokens.extend(cython.sizeof(Traced)))[0] = token
        return 0

    def scratch_bytes(self) -> int:
        return self.tokens.capacity + self.ids.capacity

    def symbols(self, text: p_u8, size: i64) -> i64:
        """The number of a text's characters or, in a byte-level model, of its bytes."""
        if self.byte_level:
            return size
        count: i64 = 0
        at: i64 = 0
        while at < size:
            at += 1 if text[at] < FIRST_NON_ASCII else size_beyond_ascii(text + at, size - at)
            count += 1
        return count
