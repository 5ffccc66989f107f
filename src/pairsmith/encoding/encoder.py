"""One thread's way from documents to ids.

    a document   is cut at added tokens into segments, and normalized if that cannot wait
    a segment    is cut at sure cuts into spans, which are looked up in the cache that all threads share
    a span       that the cache lacks is normalized, and split by the patterns into pieces
    a piece      goes to the model's segmenter: directly if it is a short span's only one, or else through parts.py

A miss leaves a gap in a draft of the result. A few hundred are filled together, so that their waits for
memory overlap.
"""

from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.pairsmith.encoding.kinds import PART, SPAN
from cython.cimports.pairsmith.encoding.locator import Locator
from cython.cimports.pairsmith.encoding.parts import LONGEST_UNCUT, PartEncoder
from cython.cimports.pairsmith.encoding.survey import Survey
from cython.cimports.pairsmith.models.segmenter import LOST, UNKNOWN
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.draft import Draft, answer
from cython.cimports.pairsmith.native.shared_cache import CacheHandle, SharedCache
from cython.cimports.pairsmith.native.texts import Texts
from cython.cimports.pairsmith.native.types import Keys, i64, p_i32, p_i64, p_Keys, p_u8, p_u32, u32
from cython.cimports.pairsmith.splitting.ranges import p_Range, p_SplitText
from cython.cimports.pairsmith.splitting.spans import find_cuts
from cython.cimports.pairsmith.splitting.splitter import Splitter

_MOST_RESERVED = cython.declare(i64, 3 << 20)  # a larger buffer takes huge pages, and so is touched in large steps


class Encoder:
    """Writes to `out`. Its `locator` is the slower way for offsets and dropout, and uses the same splitter."""

    span_keys: Keys

    def __init__(self, splitter: Splitter, segmenting: Any, seams: bytes, cache: SharedCache) -> None:
        self.splitter, self.segmenter = splitter, segmenting.segmenter()
        self.has_every_symbol = segmenting.has_every_symbol
        self.cache = CacheHandle(cache)
        self.draft = Draft(self.cache, SPAN)
        self.parts = PartEncoder(segmenting.segmenter(), segmenting.whole_pieces, seams, Draft(self.cache, PART))
        self.locator = Locator(splitter, self.segmenter, segmenting.whole_pieces, self.cache)
        self.is_simple, self.segmented, self.segmented_ends = Buffer(), Buffer(), Buffer()
        self.out, self.ends = Buffer(), Buffer()
        self.unknown_tokens, self.unknown_symbols = 0, Buffer()

    def encode(
        self, texts: Texts, job: Any, unfinished: cython.bint, survey: Survey | None = None
    ) -> tuple[Buffer, int, int]:
        """Replace `out` with the texts' ids, as a Job asks for them, and show each text to the survey.

        Returns where each text ends in `out`, the number of lost symbols, and the first text that the job forbids
        for a lost symbol or a special token (or -1).
        """
        before: Buffer = Buffer(job.before)
        after: Buffer = Buffer(job.after)
        special_as_text: cython.bint = job.special == "text"
        forbids_special: cython.bint = job.special == "error"
        first_special: i64 = -1
        first_lost: i64 = -1
        index: i64
        self.out.clear()
        self.ends.clear()
        self.out.reserve(min(8 * texts.length, _MOST_RESERVED))  # untouched memory is free, and growing is not
        self.cache.open()
        with cython.nogil:
            for index in range(texts.count):
                texts.load(index, self.splitter.document)
                opens: cython.bint = not texts.view(index).continued
                closes: cython.bint = not (unfinished and index == texts.count - 1)
                if survey is not None:
                    survey.add(self.splitter.document, index, opens, closes)
                if opens and before.size:
                    self.draft.words.append(before.data, before.size)
                self.add_document(not opens, special_as_text)
                if closes and after.size:
                    self.draft.words.append(after.data, after.size)
                self.draft.mark()
                if forbids_special and self.splitter.segments.saw_special:
                    first_special = index
                    break
            self.flush()
            lost: i64 = self.remove_marks(address(first_lost))
        self.cache.close()
        return Buffer(self.ends), lost, first_lost if lost and job.unknown == "error" else first_special

    def scratch_bytes(self) -> int:
        """What the longest document and piece so far have made this hold on to, roughly."""
        for_pieces = self.segmenter.scratch_bytes() + self.parts.segmenter.scratch_bytes()
        return self.splitter.document.capacity + self.splitter.origins.capacity + for_pieces

    def add_document(self, continued: cython.bint, special_as_text: cython.bint) -> cython.int:
        """Encode the splitter's document. Its ids are in `out` after `flush`."""
        self.splitter.find_segments(continued, special_as_text, False)
        segments: p_SplitText = address(self.splitter.segments)
        at: i64
        for at in range(segments.count):
            segment: p_Range = segments.ranges + at
            if segment.kind < 0:
                self._add_segment(segments.text + segment.start, segment.end - segment.start)
            else:
                self.draft.words.push_u32(segment.kind)  # an added token's id
        return 0

    def _add_segment(self, text: p_u8, size: i64) -> cython.int:
        spans: p_Keys = address(self.span_keys)
        spans.text = text
        position: i64 = 0
        while position < size:
            position = find_cuts(self.splitter.cuts.data, spans, position, size)
            self.draft.look_up(spans)
            if self.draft.is_due():
                self.flush()
        return 0

    def flush(self) -> cython.int:
        """Move the draft to `out`."""
        if self.draft.asked:
            self._answer()
        self.draft.fill(self.out, self.ends)
        return self.cache.keep_up()

    def _answer(self) -> cython.int:
        """Encode the spans that the cache lacks."""
        is_simple: p_u8 = self.is_simple.reserve(self.draft.asked)
        at: i64
        self.parts.start()
        for at in range(self.draft.asked):
            is_simple[at] = self._hand_on(self.draft.question_key(at), self.draft.question(at).size)
        if self.draft.asked > self.segmenter.waiting:
            self.parts.finish()
        self.segmenter.segment_all(self.segmented, self.segmented_ends)
        simple_bounds: p_i64 = self.segmented_ends.as_i64()
        other_bounds: p_i64 = self.parts.ends.as_i64()
        for at in range(self.draft.asked):
            if is_simple[at]:
                answer(self.draft.question(at), self.segmented, simple_bounds)
                simple_bounds += 1
            else:
                answer(self.draft.question(at), self.parts.ids, other_bounds)
                other_bounds += 1
        return 0

    def _hand_on(self, span: p_u8, size: i64) -> cython.bint:
        """Split a span. Returns whether it is simple: one short piece, which the cache would lack as a part too."""
        self.splitter.find_pieces(span, size)
        pieces: p_Range = self.splitter.pieces.ranges
        count: i64 = self.splitter.pieces.count
        text: p_u8 = self.splitter.pieces.text
        if count == 1:
            size = pieces.end - pieces.start
            if size <= LONGEST_UNCUT and self.parts.whole_pieces.find(text + pieces.start, size) == NULL:
                self.segmenter.add(text + pieces.start, size)
                return True
        at: i64
        for at in range(count):
            self.parts.add_piece(text + pieces[at].start, pieces[at].end - pieces[at].start)
        self.parts.end_span()
        return False

    def has_marks(self, ids: Buffer) -> cython.bint:
        """It does not stop at the first, so that the loop becomes vector instructions."""
        if self.has_every_symbol:
            return False
        signed_ids: p_i32 = cast(p_i32, ids.data)
        found: cython.int = 0
        at: i64
        for at in range(ids.count_u32()):
            found |= signed_ids[at] >= LOST
        return found

    def remove_marks(self, first_lost: p_i64) -> i64:
        """Take the marks out of `out`. Returns how many symbols were lost, and sets the first text that lost one.

        It counts `unknown_tokens`, and lists in `unknown_symbols` how many they stand for by the end of each text.
        """
        self.unknown_tokens = 0
        self.unknown_symbols.clear()
        if not self.has_marks(self.out):
            return 0
        self.segmenter.settle(self.out, self.ends)
        ids: p_u32 = self.out.as_u32()
        ends: p_i64 = self.ends.as_i64()
        unknown_symbols: p_i64 = self.unknown_symbols.extend_i64(self.ends.count_i64())
        unknown_tokens: i64 = 0
        lost: i64 = 0
        kept: i64 = 0
        at: i64 = 0
        text: i64
        for text in range(self.ends.count_i64()):
            while at < ends[text]:
                # Each id is copied, and only a token is stepped over. So nothing branches on it.
                id_: u32 = ids[at]
                ids[kept] = id_
                kept += id_ < LOST
                lost += id_ == LOST
                unknown_tokens += id_ == UNKNOWN
                at += 1
            if lost and first_lost[0] < 0:
                first_lost[0] = text
            ends[text] = kept
            unknown_symbols[text] = at - kept - lost
        self.out.set_count_u32(kept)
        self.unknown_tokens = unknown_tokens
        return lost
