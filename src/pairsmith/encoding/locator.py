"""Going through a document piece by piece: to say where each token is, and to segment at random."""

from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.libc.string import memcmp
from cython.cimports.pairsmith.encoding.kinds import TRACED_PIECE
from cython.cimports.pairsmith.encoding.located import Located, p_Located
from cython.cimports.pairsmith.encoding.locator import count_located, located_in, set_count_located
from cython.cimports.pairsmith.models.segmenter import Segmenter, Traced, p_Traced, push_traced
from cython.cimports.pairsmith.models.whole_pieces import WholePieces
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.shared_cache import CacheHandle, Entry, Value
from cython.cimports.pairsmith.native.table import hash_bytes
from cython.cimports.pairsmith.native.texts import Texts
from cython.cimports.pairsmith.native.types import i64, p_u8, p_u32, u32, unlikely
from cython.cimports.pairsmith.splitting.ranges import Range, p_Range, p_SplitText
from cython.cimports.pairsmith.splitting.splitter import Splitter


class Locator:
    """`first_lost` is the character that the first lost symbol came from."""

    def __init__(self, splitter: Splitter, segmenter: Segmenter, whole_pieces: WholePieces, cache: CacheHandle) -> None:
        self.splitter, self.segmenter, self.whole_pieces = splitter, segmenter, whole_pieces
        self.cache = cache
        self.trace, self.located, self.ids = Buffer(), Buffer(), Buffer()
        self.lost, self.first_lost = 0, -1

    def encode(self, texts: Texts, job: Any, out: Buffer) -> tuple[Buffer, int, int]:
        """Like `Encoder.encode`, for whole documents. A located job gives a Located for each token, and no template."""
        before: Buffer = Buffer(job.before)
        after: Buffer = Buffer(job.after)
        ends: Buffer = Buffer()
        special_as_text: cython.bint = job.special == "text"
        forbids_special: cython.bint = job.special == "error"
        with_offsets: cython.bint = job.located
        first_with_special: i64 = -1
        first_with_loss: i64 = -1
        index: i64
        out.clear()
        self.lost, self.first_lost = 0, -1
        if job.rate is not None:
            self.segmenter.sample(job.rate, job.seed)
        self.cache.open()
        with cython.nogil:
            for index in range(texts.count):
                texts.load(index, self.splitter.document)
                out.append(before.data, before.size)
                self._add_document(special_as_text, with_offsets, out)
                out.append(after.data, after.size)
                ends.push_i64(count_located(out) if with_offsets else out.count_u32())
                if self.lost and first_with_loss < 0:
                    first_with_loss = index
                if forbids_special and self.splitter.segments.saw_special:
                    first_with_special = index
                    break
        self.cache.close()
        self.segmenter.stop_sampling()
        return ends, self.lost, first_with_loss if self.lost and job.unknown == "error" else first_with_special

    def align(self, texts: Texts, special_as_text: cython.bint, out: Buffer, widths: Buffer) -> None:
        """Replace the texts' ids in `out`, of which none was lost, with a Located each.

        `widths` has the bytes that each id covers, or 0 if that varies: only such a token's piece is segmented again.
        """
        index: i64
        self.cache.open()
        with cython.nogil:
            self.ids.clear()
            self.ids.append(out.data, out.size)
            out.clear()
            out.reserve(self.ids.count_u32() * cython.sizeof(Located))
            for index in range(texts.count):
                texts.load(index, self.splitter.document)
                self._align_document(self._find_pieces(special_as_text), self.ids.as_u32(), widths.as_u32(), out)
        self.cache.close()

    def _add_document(self, special_as_text: cython.bint, with_offsets: cython.bint, out: Buffer) -> cython.int:
        """Append each token of the splitter's document: a Located, or only its id."""
        if self.segmenter.is_sampling:  # one seed must not make the same choices in every text
            self.segmenter.reseed(hash_bytes(self.splitter.document.data, self.splitter.document.size, 1))
        pieces: p_SplitText = self._find_pieces(special_as_text)
        word: i64
        at: i64
        for word in range(pieces.count):
            if with_offsets:
                self._locate_piece(pieces, word, out)
            else:
                self.located.clear()
                for at in range(self._locate_piece(pieces, word, self.located)):
                    out.push_u32(located_in(self.located)[at].id)
        return 0

    def _align_document(self, pieces: p_SplitText, ids: p_u32, widths: p_u32, out: Buffer) -> cython.int:
        """Lay the ids along the pieces. `out` has room for every id, and its next token is that of `ids[done]`."""
        tokens: p_Located = located_in(out)
        origins: p_u32 = pieces.origins
        done: i64 = count_located(out)
        total: i64 = self.ids.count_u32()
        word: i64
        for word in range(pieces.count):
            piece: Range = pieces.ranges[word]
            first: i64 = done
            at: i64 = piece.start
            while piece.kind < 0 and at < piece.end and done < total:
                end: i64 = at + widths[ids[done]]
                if unlikely(not at < end <= piece.end):
                    break
                tokens[done] = Located(ids[done], origins[at], origins[end - 1] + 1, word)
                at = end
                done += 1
            if unlikely(at < piece.end):  # an added token, or the widths did not fill the piece
                set_count_located(out, first)
                done = first + self._locate_piece(pieces, word, out)
                tokens = located_in(out)
        set_count_located(out, done)
        return 0

    def _find_pieces(self, special_as_text: cython.bint) -> p_SplitText:
        """Those of the splitter's document, with their origins."""
        self.splitter.find_segments(False, special_as_text, True)
        if self.splitter.back is not None:
            self.splitter.back.run(address(self.splitter.segments))
        return address(self.splitter.segments)

    def _locate_piece(self, pieces: p_SplitText, word: i64, out: Buffer) -> i64:
        """Append a Located for each token of one piece, and return how many there are."""
        piece: p_Range = pieces.ranges + word
        size: i64 = piece.end - piece.start
        origins: p_u32 = pieces.origins + piece.start
        added_token: Traced = Traced(piece.kind, 0, size)
        traced: p_Traced = address(added_token)
        count: i64 = 1
        if piece.kind < 0:
            count = self._trace_piece(pieces.text + piece.start, size, origins, address(traced))
        tokens: p_Located = cast(p_Located, out.extend(count * cython.sizeof(Located)))
        at: i64
        for at in range(count):
            tokens[at] = Located(traced[at].id, origins[traced[at].start], origins[traced[at].end - 1] + 1, word)
        return count

    def _trace_piece(self, text: p_u8, size: i64, origins: p_u32, tokens: cython.pointer[p_Traced]) -> i64:
        """Point `tokens` at a piece's tokens, from the cache if they are there, and return how many there are."""
        is_repeatable: cython.bint = not self.segmenter.is_sampling
        entry = cython.declare(Entry)
        if is_repeatable:
            self.cache.generation.probe_hashed(text, size, TRACED_PIECE, address(entry.probe))
            known: Value = self.cache.generation.find(address(entry.probe))
            if known.words != NULL and memcmp(known.words + known.count, text, size) == 0:
                tokens[0] = cast(p_Traced, known.words)
                return known.count * cython.sizeof(u32) // cython.sizeof(Traced)
        whole: p_u32 = self.whole_pieces.find(text, size) if is_repeatable else NULL
        self.trace.clear()
        if whole != NULL:
            push_traced(self.trace, whole[0], 0, size)
        else:
            self.segmenter.trace(text, size, self.trace)
            if self.segmenter.lost:
                if not self.lost:
                    self.first_lost = origins[self.segmenter.first_lost]
                self.lost += self.segmenter.lost
                is_repeatable = False  # a loss has to be counted each time
        if is_repeatable:
            entry.start, entry.size, entry.value = 0, size, Value(self.trace.as_u32(), self.trace.count_u32())
            self.cache.generation.keep(address(entry), 1, text)
            self.cache.keep_up()
        tokens[0] = cast(p_Traced, self.trace.data)
        return self.trace.size // cython.sizeof(Traced)
