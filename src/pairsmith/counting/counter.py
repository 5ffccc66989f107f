"""Counting pieces. Threads count spans, so that the patterns run only once for each distinct span.

                 each thread's own                  shared by all threads
    document -> segments -> spans -+-> short_spans -+-> counts of spans --split_spans--> counts of pieces
                                   +-> long_spans --+

What a thread has of its own is small, and takes in most spans without a lock. Long ones are counted in a table,
where a count costs two reads of memory instead of one.
"""

import cython
from cython import NULL, address
from cython.cimports.pairsmith.counting.short_spans import ShortSpans
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.count_table import CountTable, Outbox
from cython.cimports.pairsmith.native.key_batch import KeyBatch
from cython.cimports.pairsmith.native.table import Table, count_of, key_of
from cython.cimports.pairsmith.native.texts import Texts
from cython.cimports.pairsmith.native.types import Keys, i64, key_at, key_size_at, p_Keys, p_Record, p_u8, p_u32
from cython.cimports.pairsmith.splitting.ranges import is_text, p_Range, p_SplitText
from cython.cimports.pairsmith.splitting.spans import find_cuts
from cython.cimports.pairsmith.splitting.splitter import Splitter

_SHARES = 5
"""Long spans get one of them."""
_KEY_BYTES = 1 << 18


class Counter:
    """One thread's count of spans, in about `memory` bytes. `spans` has them all after `finish`.

    Added tokens are not counted.
    """

    window: Keys
    long_ones: p_u32

    def __init__(self, splitter: Splitter, spans: CountTable, memory: int) -> None:
        self.splitter = splitter
        self.outbox = Outbox(spans)
        self.short_spans = ShortSpans(self.outbox, memory - memory // _SHARES)
        self.long_spans, self.room_for_long = Table(), memory // _SHARES
        self.waiting = KeyBatch()

    def memory(self) -> int:
        return self.short_spans.size() + self.long_spans.memory()

    def count(self, texts: Texts) -> None:
        index: i64
        with cython.nogil:
            for index in range(texts.count):
                texts.load(index, self.splitter.document)
                self._count_document(texts.view(index).continued)

    def finish(self) -> None:
        with cython.nogil:
            self.short_spans.send_all()
            self._send_long_spans()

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
            if self.long_spans.arena.size > self.room_for_long:
                self._send_long_spans()
        return self.long_spans.add_batch(self.waiting)

    def _count_spans(self, spans: p_Keys) -> cython.int:
        at: i64
        for at in range(self.short_spans.count(spans, self.long_ones)):
            self.waiting.push(key_at(spans, self.long_ones[at]), key_size_at(spans, self.long_ones[at]), 1)
            if self.waiting.is_full():
                self.long_spans.add_batch(self.waiting)
        return 0

    def _send_long_spans(self) -> cython.int:
        record: p_Record = self.long_spans.following(NULL)
        while record != NULL:
            self.outbox.push(key_of(record), record.key_size, count_of(record))
            record = self.long_spans.following(record)
        self.outbox.send()
        return self.long_spans.clear()


def split_spans(spans: Table, splitter: Splitter, into: CountTable) -> None:
    """Add the pieces of each span as often as the span was seen. This uses `spans` up.

    Most spans are one piece. Those stay where they are, so that their table can become a part of `into`.
    """
    outbox: Outbox = Outbox(into)
    keys: Buffer = Buffer()  # a piece lasts only until the next span is split, and the outbox needs it for longer
    keys.reserve(_KEY_BYTES)
    pieces: p_SplitText = address(splitter.pieces)
    at: i64
    with cython.nogil:
        span: p_Record = spans.following(NULL)
        while span != NULL:
            splitter.find_pieces(key_of(span), span.key_size)
            is_one_piece: cython.bint = pieces.count == 1 and pieces.text == key_of(span)
            if not is_one_piece or pieces.ranges.end - pieces.ranges.start != span.key_size:
                for at in range(pieces.count):
                    piece: p_Range = pieces.ranges + at
                    size: i64 = piece.end - piece.start
                    if not keys.has_room(size):
                        outbox.send()
                        keys.clear()
                    outbox.push(keys.append(pieces.text + piece.start, size), size, count_of(span))
                spans.remove(span)
            span = spans.following(span)
        outbox.send()
    into.adopt(spans)
