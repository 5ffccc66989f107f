"""One thread's count of pieces. It counts spans, and runs the patterns only once for each distinct span.

    document -> segments -> spans -+-> short_spans -+-> pieces
                                   +-> other_spans -+

Short spans are counted in a cache, where a count costs one read of memory. Those that are long, or find no room there,
are counted in a table, where it costs two.
"""

import cython
from cython import NULL, address
from cython.cimports.pairsmith.counting.counter import count_in
from cython.cimports.pairsmith.native.cache import Cache, claimed_key, claimed_key_size, is_claimed_by, likely_slot
from cython.cimports.pairsmith.native.key_batch import KeyBatch
from cython.cimports.pairsmith.native.table import Table, count_of, key_of
from cython.cimports.pairsmith.native.texts import Texts
from cython.cimports.pairsmith.native.types import (
    Keys,
    i64,
    key_at,
    key_size_at,
    p_Keys,
    p_Probe,
    p_Record,
    p_Slot,
    p_u8,
    u64,
    unlikely,
)
from cython.cimports.pairsmith.splitting.ranges import is_text, p_Range, p_SplitText
from cython.cimports.pairsmith.splitting.spans import find_cuts
from cython.cimports.pairsmith.splitting.splitter import Splitter

# Unspaced scripts make nearly every span distinct, so spans are split and forgotten when they reach this size.
_SPAN_BYTES = cython.declare(i64, 64 << 20)
_CACHE_BYTES = 32 << 20


class Counter:
    """`pieces` is complete after `finish`. Added tokens are not counted."""

    window: Keys

    def __init__(self, splitter: Splitter) -> None:
        self.splitter = splitter
        self.short_spans = Cache(_CACHE_BYTES)
        self.other_spans, self.waiting_spans = Table(), KeyBatch()
        self.pieces, self.waiting_pieces = Table(), KeyBatch()

    def memory(self) -> int:
        return self.short_spans.memory.capacity + self.other_spans.memory() + self.pieces.memory()

    def count(self, texts: Texts) -> None:
        index: i64
        with cython.nogil:
            for index in range(texts.count):
                texts.load(index, self.splitter.document)
                self._count_document(texts.view(index).continued)
            self.other_spans.add_batch(self.waiting_spans)
            if self.other_spans.memory() > _SPAN_BYTES:
                self._split_other_spans()
                self.other_spans.clear()

    def finish(self) -> Table:
        with cython.nogil:
            self._split_short_spans()
            self._split_other_spans()
        self.short_spans, self.other_spans = Cache(_CACHE_BYTES), Table()
        return self.pieces

    def _count_document(self, continued: cython.bint) -> cython.int:
        self.splitter.find_segments(continued, special_as_text=False, trace=False)
        segments: p_SplitText = address(self.splitter.segments)
        at: i64
        for at in range(segments.count):
            segment: p_Range = segments.ranges + at
            if is_text(segment):
                self._count_segment(segments.text + segment.start, segment.end - segment.start)
        return 0

    def _count_segment(self, text: p_u8, size: i64) -> cython.int:
        spans: p_Keys = address(self.window)
        spans.text = text
        position: i64 = 0
        while position < size:
            position = find_cuts(self.splitter.cuts.data, spans, position, size)
            self._count_spans(spans)
        return 0

    def _count_spans(self, spans: p_Keys) -> cython.int:
        self.short_spans.probe(spans)
        first: p_Probe = self.short_spans.probes
        end: p_Probe = first + spans.count
        probe: p_Probe = first
        while probe < end:
            slot: p_Slot = likely_slot(probe)
            if unlikely(not is_claimed_by(slot, probe)):
                self._count_new_span(spans, probe - first)
            else:
                count_in(slot)[0] += 1
            probe += 1
        return self.short_spans.grow_if_crowded()

    def _count_new_span(self, spans: p_Keys, index: i64) -> cython.int:
        """Count a span that was not in its likely slot."""
        slot: p_Slot = self.short_spans.claim(self.short_spans.probes + index)
        if slot != NULL:
            count_in(slot)[0] += 1
            return 0
        self.waiting_spans.push(key_at(spans, index), key_size_at(spans, index), 1)
        if self.waiting_spans.is_full():
            self.other_spans.add_batch(self.waiting_spans)
        return 0

    def _split_short_spans(self) -> cython.int:
        at: i64
        for at in range(self.short_spans.slot_count()):
            slot: p_Slot = self.short_spans.slots + at
            if claimed_key_size(slot):
                self._count_pieces(claimed_key(slot), claimed_key_size(slot), count_in(slot)[0])
        return self.pieces.add_batch(self.waiting_pieces)

    def _split_other_spans(self) -> cython.int:
        record: p_Record = self.other_spans.following(NULL)
        while record != NULL:
            self._count_pieces(key_of(record), record.key_size, count_of(record))
            record = self.other_spans.following(record)
        return self.pieces.add_batch(self.waiting_pieces)

    def _count_pieces(self, span: p_u8, size: i64, count: u64) -> cython.int:
        """Split a span that was seen `count` times."""
        self.splitter.find_pieces(span, size)
        pieces: p_SplitText = address(self.splitter.pieces)
        at: i64
        for at in range(pieces.count):
            piece: p_Range = pieces.ranges + at
            self.waiting_pieces.push(span + piece.start, piece.end - piece.start, count)
            if self.waiting_pieces.is_full():
                self.pieces.add_batch(self.waiting_pieces)
        return 0
