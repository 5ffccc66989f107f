"""Going through a document piece by piece: to say where each token is, and to merge with dropout."""

import cython
from cython import NULL, address, cast
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.encoding.located import Located, p_Located
from cython.cimports.pairsmith.models.segmenter import Segmenter, push_traced
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.table import Table, hash_bytes, value_of
from cython.cimports.pairsmith.native.texts import Texts
from cython.cimports.pairsmith.native.types import i64, p_Record, p_u8, p_u32, u32, u64, unlikely
from cython.cimports.pairsmith.splitting.ranges import Range, p_Range, p_SplitText
from cython.cimports.pairsmith.splitting.splitter import Splitter

_LONGEST_KEPT = cython.declare(i64, 128)


class Locator:
    """`lost` counts the symbols left out since `start`, and `first_lost` is the character that the first came from."""

    def __init__(self, splitter: Splitter, segmenter: Segmenter, whole: Table | None, cache_bytes: i64) -> None:
        self.splitter, self.segmenter, self.whole, self.cache_bytes = splitter, segmenter, whole, cache_bytes
        self.traces, self.trace, self.located, self.ids = Table(), Buffer(), Buffer(), Buffer()
        self.lost, self.first_lost = 0, -1

    def start(self, dropout: cython.double, seed: u64) -> cython.void:
        self.segmenter.sample(dropout, seed)
        self.lost, self.first_lost = 0, -1

    def finish(self) -> cython.void:
        self.segmenter.sample(0, 0)

    def add_document(self, special: cython.int, located: cython.bint, out: Buffer) -> cython.int:
        """Append each token of the splitter's document: a Located, or only its id."""
        if self.segmenter.is_sampling:  # one seed must not drop the same merges of every text
            self.segmenter.reseed(hash_bytes(self.splitter.document.data, self.splitter.document.size, 1))
        sheet: p_SplitText = self._pieces(special)
        word: i64
        at: i64
        for word in range(sheet.count):
            if located:
                self._merge_piece(sheet, word, out)
                continue
            self.located.size = 0
            for at in range(self._merge_piece(sheet, word, self.located)):
                out.append(cast(p_Located, self.located.data) + at, 4)
        return 0

    def align(self, texts: Texts, special: cython.int, out: Buffer, widths: Buffer) -> None:
        """Replace the texts' ids in `out`, of which none was lost, with a Located each.

        `widths` has the bytes that each id covers, or 0 if that varies: only such a token's piece is merged again.
        """
        index: i64
        with cython.nogil:
            self.ids.size = 0
            ids: p_u32 = cast(p_u32, self.ids.append(out.data, out.size))
            out.size = 0
            out.reserve(4 * self.ids.size)
            for index in range(texts.count):
                texts.load(index, self.splitter.document)
                self._align_document(self._pieces(special), ids, cast(p_u32, widths.data), out)

    def _align_document(self, sheet: p_SplitText, ids: p_u32, widths: p_u32, out: Buffer) -> cython.int:
        """`out` has room for every id, and its next token is that of `ids[done]`."""
        tokens: p_Located = cast(p_Located, out.data)
        origins: p_u32 = sheet.origins
        done: i64 = out.size // cython.sizeof(Located)
        total: i64 = self.ids.size // 4
        word: i64
        for word in range(sheet.count):
            piece: Range = sheet.ranges[word]
            first: i64 = done
            at: i64 = piece.start
            while piece.kind < 0 and at < piece.end and done < total:
                end: i64 = at + widths[ids[done]]
                if unlikely(not at < end <= piece.end):
                    break
                tokens[done] = Located(ids[done], origins[at], origins[end - 1] + 1, word)
                at, done = end, done + 1
            if unlikely(at < piece.end):
                out.size = first * cython.sizeof(Located)
                done = first + self._merge_piece(sheet, word, out)
                tokens = cast(p_Located, out.data)
        out.size = done * cython.sizeof(Located)
        return 0

    def _pieces(self, special: cython.int) -> p_SplitText:
        """Those of the splitter's document, with their origins."""
        self.splitter.find_segments(False, special, True)
        if self.splitter.back is not None:
            self.splitter.back.run(address(self.splitter.segments))
        return address(self.splitter.segments)

    def _merge_piece(self, sheet: p_SplitText, word: i64, out: Buffer) -> i64:
        """Append a Located for each token of one piece, and return how many there are."""
        piece: p_Range = sheet.ranges + word
        origins: p_u32 = sheet.origins + piece.start
        added = cython.declare(u32[3])
        triples = cython.declare(p_u32)
        count: i64 = 1
        at: i64
        if piece.kind < 0:
            count = self._trace_piece(sheet.text + piece.start, piece.end - piece.start, origins, address(triples))
        else:
            added[0], added[1], added[2], triples = piece.kind, 0, piece.end - piece.start, added
        token: p_Located = cast(p_Located, out.extend(count * cython.sizeof(Located)))
        for at in range(count):
            token[at].id, token[at].word = triples[3 * at], word
            token[at].start, token[at].end = origins[triples[3 * at + 1]], origins[triples[3 * at + 2] - 1] + 1
        return count

    def _trace_piece(self, text: p_u8, size: i64, origins: p_u32, triples: cython.pointer[p_u32]) -> i64:
        """Point `triples` at the id, first byte and past-last byte of each token, and return how many there are."""
        repeatable: cython.bint = not self.segmenter.is_sampling
        record: p_Record = self.traces.find(text, size) if repeatable else NULL
        if record != NULL:
            triples[0] = value_of(record)
            return record.value_size // 3
        self.trace.size = 0
        if self.whole is not None and repeatable:
            record = self.whole.find(text, size)
        if record != NULL:
            push_traced(self.trace, value_of(record)[0], 0, size)
        else:
            self.segmenter.trace(text, size, self.trace)
            if self.segmenter.lost:
                self.first_lost = self.first_lost if self.lost else origins[self.segmenter.first_lost]
                self.lost += self.segmenter.lost
                repeatable = False
        if repeatable and size <= _LONGEST_KEPT:
            self.traces.trim(self.cache_bytes)
            memcpy(self.traces.insert(text, size, self.trace.size // 4), self.trace.data, self.trace.size)
        triples[0] = cast(p_u32, self.trace.data)
        return self.trace.size // 12
