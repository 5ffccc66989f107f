"""One thread's count of pieces. It counts spans, and runs the patterns once for each distinct span.

Short spans are counted in a cache, where a count costs one read of memory, and the rest in a table, where it costs two.
"""

from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.cache import Cache
from cython.cimports.pairsmith.native.table import Table, key_of, value_of
from cython.cimports.pairsmith.native.texts import Texts
from cython.cimports.pairsmith.native.types import WINDOW, Keys, i64, p_Keys, p_Record, p_Slot, p_u8, p_u64, u64
from cython.cimports.pairsmith.splitting.ranges import p_Range, p_SplitText
from cython.cimports.pairsmith.splitting.spans import find_cuts
from cython.cimports.pairsmith.splitting.splitter import Splitter

# Unspaced scripts make nearly every span distinct, so spans are split and forgotten when they reach this size.
_SPAN_BYTES = cython.declare(i64, 64 << 20)
_CACHE_BYTES = 32 << 20


class Counter:
    """`pieces` is complete after `finish`. Added tokens are not counted."""

    span_keys: Keys
    rest_keys: Keys
    piece_keys: Keys
    amounts: Any

    def __init__(self, splitter: Splitter) -> None:
        self.splitter = splitter
        self.short_spans, self.rest_text = Cache(_CACHE_BYTES), Buffer()
        self.spans = Table()
        self.pieces = Table()
        self.piece_text = Buffer()

    def memory(self) -> int:
        return self.short_spans.memory.capacity + self.spans.memory() + self.pieces.memory()

    def count(self, texts: Texts) -> None:
        sheet: p_SplitText = address(self.splitter.segments)
        index: i64
        at: i64
        with cython.nogil:
            for index in range(texts.count):
                texts.load(index, self.splitter.document)
                self.splitter.find_segments(texts.view(index).continued, False, False)
                for at in range(sheet.count):
                    segment: p_Range = sheet.ranges + at
                    if segment.kind < 0:
                        self._segment(sheet.text + segment.start, segment.end - segment.start)
            self._count_rest()
            if self.spans.memory() > _SPAN_BYTES:
                self._split_spans()
                self.spans.clear()

    def finish(self) -> Table:
        at: u64
        with cython.nogil:
            for at in range(cast(u64, 2) << self.short_spans.line_bits):
                slot: p_Slot = self.short_spans.slots + at
                if slot.tail:
                    self._split(cast(p_u8, slot), slot.tail >> 56, cast(p_u64, slot.words)[0])
            self._split_spans()
        self.short_spans, self.spans = Cache(_CACHE_BYTES), Table()
        return self.pieces

    def _segment(self, text: p_u8, size: i64) -> cython.int:
        keys: p_Keys = address(self.span_keys)
        keys.text = text
        position: i64 = 0
        while position < size:
            position = find_cuts(self.splitter.cuts.data, keys, position, size)
            if self.rest_keys.count + keys.count > WINDOW or self.rest_keys.count > 200:
                self._count_rest()
            self.short_spans.count(keys, address(self.rest_keys), self.rest_text)
        return 0

    def _count_rest(self) -> cython.int:
        self.rest_keys.text = self.rest_text.data
        self.spans.tally(address(self.rest_keys), NULL)
        self.rest_keys.count = self.rest_text.size = 0
        return 0

    def _split_spans(self) -> cython.int:
        record: p_Record = self.spans.following(NULL)
        while record != NULL:
            self._split(key_of(record), record.key_size, cast(p_u64, value_of(record))[0])
            record = self.spans.following(record)
        return self._count_pieces()

    def _split(self, span: p_u8, size: i64, count: u64) -> cython.int:
        sheet: p_SplitText = address(self.splitter.pieces)
        keys: p_Keys = address(self.piece_keys)
        at: i64
        self.splitter.find_pieces(span, size)
        for at in range(sheet.count):
            self.piece_text.append(span + sheet.ranges[at].start, sheet.ranges[at].end - sheet.ranges[at].start)
            self.amounts[keys.count] = count
            keys.count += 1
            keys.bounds[keys.count] = self.piece_text.size
            if keys.count == 256:
                self._count_pieces()
        return 0

    def _count_pieces(self) -> cython.int:
        self.piece_keys.text = self.piece_text.data
        self.pieces.tally(address(self.piece_keys), self.amounts)
        self.piece_keys.count = self.piece_text.size = 0
        return 0
