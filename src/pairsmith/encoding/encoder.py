"""One thread's way from documents to ids. Each level is a cache in front of the next:

    segment   cut at sure cuts; look the spans up, many at a time
    span      run the patterns
    piece     look it up whole, if the model does; cut a long one where no merge can cross
    fragment  merge

A result with a lost symbol is never cached, so every loss is counted whatever the caches hold.
"""

from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.encoding.merger import Merger, Rules
from cython.cimports.pairsmith.encoding.symbols import NO_TOKEN, Located, p_Located, p_Symbol
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.table import Table, hash_bytes, value_of
from cython.cimports.pairsmith.native.texts import Texts
from cython.cimports.pairsmith.native.types import Keys, i64, p_i64, p_Keys, p_Record, p_u8, p_u32, u32, u64, unlikely
from cython.cimports.pairsmith.splitting.matcher import find_cuts
from cython.cimports.pairsmith.splitting.ranges import p_Range, p_Sheet
from cython.cimports.pairsmith.splitting.splitter import Splitter

_LONGEST_CACHED = cython.declare(i64, 128)
_LONGEST_UNCUT = cython.declare(i64, 24)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _push(out: Buffer, word: u32) -> cython.int:
    if unlikely(out.size + 4 > out.capacity):
        out.reserve(4)
    cast(p_u32, out.data + out.size)[0] = word
    out.size += 4
    return 0


class Encoder:
    """Appends to `out`. Each of its three caches is emptied when it reaches its share of `cache_bytes`."""

    span_keys: Keys
    part_keys: Keys

    def __init__(self, splitter: Splitter, rules: Rules, seams: bytes, cache_bytes: i64) -> None:
        self.splitter, self.merger, self.whole = splitter, Merger(rules), rules.whole
        self.seams, self.cache_bytes = Buffer(seams), cache_bytes
        self.spans, self.parts, self.traces = Table(_LONGEST_CACHED), Table(_LONGEST_CACHED), Table(_LONGEST_CACHED)
        self.out, self.trace = Buffer(), Buffer()
        self.first_lost = -1

    def encode(self, texts: Texts, job: Any, unfinished: cython.bint) -> tuple[Buffer, int, int]:
        """Replace `out` with the texts' tokens, as a Job asks for them.

        Returns where each text ends in `out`, the number of lost symbols, and the first text that lost one or
        has a special token that the job forbids (or -1).
        """
        before: Buffer = Buffer(job.before)
        after: Buffer = Buffer(job.after)
        special: cython.int = job.special == "text"
        forbid_special: cython.bint = job.special == "error"
        forbid_loss: cython.bint = job.unknown == "error"
        located: cython.bint = job.located
        seed: u64 = job.seed
        ends: Buffer = Buffer()
        failed: i64 = -1
        index: i64
        self.merger.dropout, self.merger.lost, self.out.size, self.first_lost = job.dropout, 0, 0, -1
        with cython.nogil:
            for index in range(texts.count):
                texts.load(index, self.splitter.document)
                continued: cython.bint = texts.view(index).continued
                if before.size and not continued:
                    self.out.append(before.data, before.size)
                if located or self.merger.dropout:
                    self.merger.random = seed + index * cast(u64, 0xD1342543DE82EF95)
                    self.merger.random ^= hash_bytes(self.splitter.document.data, self.splitter.document.size, 1)
                    self._locate_document(special, located)
                else:
                    self.encode_document(continued, special)
                if after.size and not (unfinished and index == texts.count - 1):
                    self.out.append(after.data, after.size)
                cast(p_i64, ends.extend(8))[0] = self.out.size >> (4 if located else 2)
                if (forbid_loss and self.merger.lost) or (forbid_special and self.splitter.segments.saw_special):
                    failed = index
                    break
        self.merger.dropout = 0
        return ends, self.merger.lost, failed

    def scratch_bytes(self) -> int:
        """What the longest document and piece so far have made this hold on to, roughly."""
        return self.splitter.document.capacity + self.splitter.origins.capacity + self.merger.symbols.capacity

    def encode_document(self, continued: cython.bint, special: cython.int) -> cython.int:
        """Encode the splitter's document."""
        self.splitter.find_segments(continued, special, False)
        sheet: p_Sheet = address(self.splitter.segments)
        at: i64
        for at in range(sheet.count):
            segment: p_Range = sheet.ranges + at
            if segment.kind < 0:
                self._segment(sheet.text + segment.start, segment.end - segment.start)
            else:
                _push(self.out, segment.kind)
        return 0

    def _segment(self, text: p_u8, size: i64) -> cython.int:
        keys: p_Keys = address(self.span_keys)
        keys.text = text
        position: i64 = 0
        while position < size:
            position = find_cuts(self.splitter.cuts.data, keys, position, size)
            self.spans.trim(self.cache_bytes // 2)
            self.spans.prepare(keys)
            at: i64 = self.spans.gather(keys, 0, self.out)
            while at < keys.count:
                self._span(text + keys.bounds[at], keys.bounds[at + 1] - keys.bounds[at])
                at = self.spans.gather(keys, at + 1, self.out)
        return 0

    def _span(self, text: p_u8, size: i64) -> cython.int:
        start: i64 = self.out.size
        lost: i64 = self.merger.lost
        self.splitter.find_pieces(text, size)
        sheet: p_Sheet = address(self.splitter.pieces)
        at: i64
        for at in range(sheet.count):
            self._piece(text + sheet.ranges[at].start, sheet.ranges[at].end - sheet.ranges[at].start, sheet.count == 1)
        return self._remember(self.spans, text, size, start, lost)

    def _piece(self, text: p_u8, size: i64, alone: cython.bint) -> cython.int:
        """A piece that is `alone` in its span is about to be cached as that span."""
        record: p_Record = NULL
        if self.whole is not None:
            record = self.whole.find(text, size)
            if record != NULL:
                return _push(self.out, value_of(record)[0])
        if size > _LONGEST_UNCUT:
            return self._fragments(text, size)
        if alone:
            return self._merge(text, size, False)
        self.parts.trim(self.cache_bytes // 4)
        record = self.parts.find(text, size)
        if record == NULL:
            return self._merge(text, size, True)
        self.out.append(value_of(record), 4 * record.value_size)
        return 0

    def _fragments(self, text: p_u8, size: i64) -> cython.int:
        keys: p_Keys = address(self.part_keys)
        keys.text = text
        position: i64 = 0
        while position < size:
            position = find_cuts(self.seams.data, keys, position, size)
            self.parts.trim(self.cache_bytes // 4)
            self.parts.prepare(keys)
            at: i64 = self.parts.gather(keys, 0, self.out)
            while at < keys.count:
                self._merge(text + keys.bounds[at], keys.bounds[at + 1] - keys.bounds[at], True)
                at = self.parts.gather(keys, at + 1, self.out)
        return 0

    def _merge(self, text: p_u8, size: i64, remember: cython.bint) -> cython.int:
        start: i64 = self.out.size
        lost: i64 = self.merger.lost
        symbols: p_Symbol = self.merger.merge(text, size)
        symbol: p_Symbol = symbols + symbols.next
        while symbol.id != NO_TOKEN:
            _push(self.out, symbol.id)
            symbol = symbols + symbol.next
        return self._remember(self.parts, text, size, start, lost) if remember else 0

    def _remember(self, cache: Table, text: p_u8, size: i64, start: i64, lost: i64) -> cython.int:
        """Cache what `out` has gained since `start`."""
        if size <= cache.longest and lost == self.merger.lost:
            memcpy(cache.insert(text, size, (self.out.size - start) // 4), self.out.data + start, self.out.size - start)
        return 0

    def _locate_document(self, special: cython.int, located: cython.bint) -> cython.int:
        """Piece by piece, for dropout and for offsets; if `located`, `out` gets a Located for each token."""
        self.splitter.find_segments(False, special, True)
        sheet: p_Sheet = address(self.splitter.segments)
        if self.splitter.back is not None:
            self.splitter.back.run(sheet)
        added = cython.declare(u32[3])
        triples = cython.declare(p_u32)
        word: i64
        at: i64
        for word in range(sheet.count):
            piece: p_Range = sheet.ranges + word
            origins: p_u32 = sheet.origins + piece.start
            count: i64 = 1
            if piece.kind < 0:
                count = self._trace_piece(sheet.text + piece.start, piece.end - piece.start, address(triples))
                if unlikely(self.merger.lost != 0) and self.first_lost < 0:
                    self.first_lost = origins[self.merger.first_lost]
            else:
                added[0], added[1], added[2], triples = piece.kind, 0, piece.end - piece.start, added
            if not located:
                for at in range(count):
                    _push(self.out, triples[3 * at])
                continue
            token: p_Located = cast(p_Located, self.out.extend(count * cython.sizeof(Located)))
            for at in range(count):
                token[at].id, token[at].word = triples[3 * at], word
                token[at].start, token[at].end = origins[triples[3 * at + 1]], origins[triples[3 * at + 2] - 1] + 1
        return 0

    def _trace_piece(self, text: p_u8, size: i64, triples: cython.pointer[p_u32]) -> i64:
        """Point `triples` at the id, first byte and past-last byte of each token, and return how many there are."""
        record: p_Record = NULL if self.merger.dropout else self.traces.find(text, size)
        if record != NULL:
            triples[0] = value_of(record)
            return record.value_size // 3
        lost: i64 = self.merger.lost
        self.trace.size = 0
        if self.whole is not None and not self.merger.dropout:
            record = self.whole.find(text, size)
        if record != NULL:
            _push_triple(self.trace, value_of(record)[0], 0, size)
        else:
            symbols: p_Symbol = self.merger.merge(text, size)
            symbol: p_Symbol = symbols + symbols.next
            while symbol.id != NO_TOKEN:
                _push_triple(self.trace, symbol.id, symbol.start, symbol.end)
                symbol = symbols + symbol.next
        if size <= self.traces.longest and lost == self.merger.lost and not self.merger.dropout:
            self.traces.trim(self.cache_bytes // 4)
            memcpy(self.traces.insert(text, size, self.trace.size // 4), self.trace.data, self.trace.size)
        triples[0] = cast(p_u32, self.trace.data)
        return self.trace.size // 12


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _push_triple(out: Buffer, id_: u32, start: u32, end: u32) -> cython.int:
    triple: p_u32 = cast(p_u32, out.extend(12))
    triple[0], triple[1], triple[2] = id_, start, end
    return 0
