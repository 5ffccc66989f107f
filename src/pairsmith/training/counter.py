"""One thread's count of pieces. It counts spans, and runs the patterns once for each distinct span."""

import cython
from cython import NULL, address, cast
from cython.cimports.pairsmith.native.table import Table, key_of, value_of
from cython.cimports.pairsmith.native.texts import Texts
from cython.cimports.pairsmith.native.types import Keys, i64, p_Keys, p_Record, p_u8, p_u64, u64
from cython.cimports.pairsmith.splitting.matcher import find_cuts
from cython.cimports.pairsmith.splitting.ranges import MATCH_SPECIAL, p_Range, p_Sheet
from cython.cimports.pairsmith.splitting.splitter import Splitter

# Longer spans, which unspaced scripts are made of, seldom repeat: they are split at once.
_LONGEST_SPAN = cython.declare(i64, 48)
_SPAN_BYTES = cython.declare(i64, 96 << 20)


class Counter:
    """`pieces` is complete after `finish`. Added tokens are not counted."""

    keys: Keys

    def __init__(self, splitter: Splitter) -> None:
        self.splitter = splitter
        self.spans = Table(_LONGEST_SPAN)
        self.pieces = Table()

    def count(self, texts: Texts) -> None:
        sheet: p_Sheet = address(self.splitter.segments)
        index: i64
        at: i64
        with cython.nogil:
            for index in range(texts.count):
                texts.load(index, self.splitter.document)
                self.splitter.find_segments(texts.view(index).continued, MATCH_SPECIAL, False)
                for at in range(sheet.count):
                    segment: p_Range = sheet.ranges + at
                    if segment.kind < 0:
                        self._segment(sheet.text + segment.start, segment.end - segment.start)
            if self.spans.memory() > _SPAN_BYTES:
                self._split_spans()
                self.spans.clear()

    def finish(self) -> Table:
        with cython.nogil:
            self._split_spans()
        self.spans = Table(_LONGEST_SPAN)
        return self.pieces

    def _segment(self, text: p_u8, size: i64) -> cython.int:
        keys: p_Keys = address(self.keys)
        keys.text = text
        position: i64 = 0
        while position < size:
            position = find_cuts(self.splitter.cuts.data, keys, position, size)
            self.spans.prepare(keys)
            at: i64 = self.spans.tally(keys, 0)
            while at < keys.count:
                self._split(text + keys.bounds[at], keys.bounds[at + 1] - keys.bounds[at], 1)
                at = self.spans.tally(keys, at + 1)
        return 0

    def _split(self, text: p_u8, size: i64, count: u64) -> cython.int:
        self.splitter.find_pieces(text, size)
        sheet: p_Sheet = address(self.splitter.pieces)
        at: i64
        for at in range(sheet.count):
            self.pieces.add(text + sheet.ranges[at].start, sheet.ranges[at].end - sheet.ranges[at].start, count)
        return 0

    def _split_spans(self) -> cython.int:
        record: p_Record = self.spans.following(NULL)
        while record != NULL:
            self._split(key_of(record), record.key_size, cast(p_u64, value_of(record))[0])
            record = self.spans.following(record)
        return 0
