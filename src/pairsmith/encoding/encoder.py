"""One thread's way from documents to ids.

    segments   are cut at sure cuts into spans, which are looked up in a cache
    spans      that it lacks are split by the patterns into pieces
    pieces     if long, are cut where no merge can cross; the parts are looked up in a second cache
    parts      that it lacks are merged

Each level collects a few hundred misses before it calls on the next, so that their waits for memory overlap.
"""

from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.pairsmith.encoding.locator import Locator
from cython.cimports.pairsmith.encoding.survey import Survey
from cython.cimports.pairsmith.models.segmenter import LOST, UNKNOWN
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.cache import Cache
from cython.cimports.pairsmith.native.table import value_of
from cython.cimports.pairsmith.native.texts import Texts
from cython.cimports.pairsmith.native.types import (
    WINDOW,
    Keys,
    i64,
    p_i64,
    p_Keys,
    p_Question,
    p_Record,
    p_u8,
    p_u32,
    u32,
)
from cython.cimports.pairsmith.splitting.ranges import p_Range, p_SplitText
from cython.cimports.pairsmith.splitting.spans import find_cuts
from cython.cimports.pairsmith.splitting.splitter import Splitter

_LONGEST_UNCUT = cython.declare(i64, 15)
_MOST_ASKED = cython.declare(i64, 512)
_LONGEST_DRAFT = cython.declare(i64, 1 << 17)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _answer(question: p_Question, ids: Buffer, bounds: p_i64) -> p_i64:
    """Answer with the ids between the next two bounds, and step on."""
    question.answer, question.count = cast(p_u32, ids.data) + bounds[0], bounds[1] - bounds[0]
    return bounds + 1


class Encoder:
    """Writes to `out`. `whole` has the tokens that the model gives for a whole piece although merging would not."""

    span_keys: Keys
    part_keys: Keys
    seam_keys: Keys

    def __init__(self, splitter: Splitter, segmenting: Any, seams: bytes, cache_bytes: i64) -> None:
        self.splitter, self.whole, self.seams = splitter, segmenting.whole_pieces, Buffer(seams)
        self.segmenter, self.lone_segmenter = segmenting.segmenter(), segmenting.segmenter()
        self.spans, self.parts = Cache(cache_bytes // 2), Cache(cache_bytes // 4)
        self.locator = Locator(splitter, self.segmenter, self.whole, cache_bytes // 4)
        self.part_text, self.merged, self.merged_ends = Buffer(), Buffer(), Buffer()
        self.answers, self.answer_ends, self.out, self.ends = Buffer(), Buffer(), Buffer(), Buffer()
        self.unknown_tokens, self.unknown_symbols = 0, Buffer()

    def encode(
        self, texts: Texts, job: Any, unfinished: cython.bint, survey: Survey | None = None
    ) -> tuple[Buffer, int, int]:
        """Replace `out` with the texts' tokens, as a Job asks for them, and show each text to the survey.

        Returns where each text ends in `out`, the number of lost symbols, and the first text that the job forbids
        for a lost symbol or a special token (or -1).
        """
        before: Buffer = Buffer(job.before)
        after: Buffer = Buffer(job.after)
        special: cython.int = job.special == "text"
        forbid_special: cython.bint = job.special == "error"
        located: cython.bint = job.located
        plainly: cython.bint = located or job.dropout > 0
        draft: Buffer = self.out if plainly else self.spans.draft
        first_special: i64 = -1
        first_lost: i64 = -1
        index: i64
        self.out.size = self.ends.size = 0
        self.out.reserve(min(8 * texts.length, 1 << 23))  # untouched memory is free, and growing is not
        self.locator.start(job.dropout, job.seed)
        with cython.nogil:
            for index in range(texts.count):
                texts.load(index, self.splitter.document)
                continued: cython.bint = texts.view(index).continued
                closes: cython.bint = not (unfinished and index == texts.count - 1)
                if survey is not None:
                    survey.add(self.splitter.document, index, not continued, closes)
                if before.size and not continued:
                    draft.append(before.data, before.size)
                if plainly:
                    self.locator.add_document(special, located, self.out)
                    first_lost = index if first_lost < 0 and self.locator.lost else first_lost
                else:
                    self.add_document(continued, special)
                if after.size and closes:
                    draft.append(after.data, after.size)
                if plainly:
                    cast(p_i64, self.ends.extend(8))[0] = self.out.size >> (4 if located else 2)
                else:
                    self.spans.mark()
                if forbid_special and self.splitter.segments.saw_special:
                    first_special = index
                    break
            self.flush()
            lost: i64 = self.locator.lost if plainly else self.remove_marks(address(first_lost))
        self.locator.finish()
        return Buffer(self.ends), lost, first_lost if lost and job.unknown == "error" else first_special

    def scratch_bytes(self) -> int:
        """What the longest document and piece so far have made this hold on to, roughly."""
        return self.splitter.document.capacity + self.splitter.origins.capacity + self.segmenter.scratch_bytes()

    def add_document(self, continued: cython.bint, special: cython.int) -> cython.int:
        """Encode the splitter's document; its ids are in `out` after `flush`."""
        self.splitter.find_segments(continued, special, False)
        sheet: p_SplitText = address(self.splitter.segments)
        at: i64
        for at in range(sheet.count):
            segment: p_Range = sheet.ranges + at
            if segment.kind < 0:
                self._segment(sheet.text + segment.start, segment.end - segment.start)
            else:
                cast(p_u32, self.spans.draft.extend(4))[0] = segment.kind
        return 0

    def _segment(self, text: p_u8, size: i64) -> cython.int:
        keys: p_Keys = address(self.span_keys)
        keys.text = text
        position: i64 = 0
        while position < size:
            position = find_cuts(self.splitter.cuts.data, keys, position, size)
            self.spans.look_up(keys)
            if self.spans.asked >= _MOST_ASKED or self.spans.draft.size >= _LONGEST_DRAFT:
                self.flush()
        return 0

    def flush(self) -> cython.int:
        """Answer the span cache's questions, and move its draft to `out`."""
        questions: p_Question = cast(p_Question, self.spans.questions.data)
        sheet: p_SplitText = address(self.splitter.pieces)
        self.answers.size = self.answer_ends.size = 0
        cast(p_i64, self.answer_ends.extend(8))[0] = 0
        number: i64
        at: i64
        for number in range(self.spans.asked):
            span: p_u8 = self.spans.texts.data + questions[number].start
            size: i64 = questions[number].size
            self.splitter.find_pieces(span, size)
            # A short span that is one piece would only miss in the second cache too.
            alone: cython.bint = sheet.count == 1 and sheet.ranges.end - sheet.ranges.start == size <= _LONGEST_UNCUT
            alone = alone and self._whole_token(span, size) == NULL
            questions[number].count = alone
            if alone:
                self.lone_segmenter.add(span, size)
                continue
            for at in range(sheet.count):
                self._piece(span + sheet.ranges[at].start, sheet.ranges[at].end - sheet.ranges[at].start)
            self._part(span, 0)
        if self.spans.asked > self.lone_segmenter.waiting:
            self._look_up_parts()
            self._merge_parts()
        self.lone_segmenter.segment_all(self.merged, self.merged_ends)
        lone_end: p_i64 = cast(p_i64, self.merged_ends.data)
        other_end: p_i64 = cast(p_i64, self.answer_ends.data)
        for number in range(self.spans.asked):
            if questions[number].count:
                lone_end = _answer(questions + number, self.merged, lone_end)
            else:
                other_end = _answer(questions + number, self.answers, other_end)
        return self.spans.fill(self.out, self.ends)

    def _whole_token(self, text: p_u8, size: i64) -> p_Record:
        return NULL if self.whole is None or size > self.whole.longest else self.whole.find(text, size)

    def _piece(self, text: p_u8, size: i64) -> cython.int:
        record: p_Record = self._whole_token(text, size)
        if record != NULL:
            self._look_up_parts()
            self.parts.draft.append(value_of(record), 4)
        elif size <= _LONGEST_UNCUT:
            self._part(text, size)
        else:
            keys: p_Keys = address(self.seam_keys)
            keys.text = text
            position: i64 = 0
            at: i64
            while position < size:
                position = find_cuts(self.seams.data, keys, position, size)
                for at in range(keys.count):
                    self._part(text + keys.bounds[at], keys.bounds[at + 1] - keys.bounds[at])
        return 0

    def _part(self, text: p_u8, size: i64) -> cython.int:
        """Queue a key for the second cache. An empty one marks the end of a span."""
        keys: p_Keys = address(self.part_keys)
        self.part_text.append(text, size)
        keys.count += 1
        keys.bounds[keys.count] = self.part_text.size
        if keys.count == WINDOW // 2:
            self._look_up_parts()
            if self.parts.asked >= 2 * _MOST_ASKED:
                self._merge_parts()
        return 0

    def _look_up_parts(self) -> cython.int:
        self.part_keys.text = self.part_text.data
        self.parts.look_up(address(self.part_keys))
        self.part_keys.count = self.part_text.size = 0
        return 0

    def _merge_parts(self) -> cython.int:
        questions: p_Question = cast(p_Question, self.parts.questions.data)
        number: i64
        for number in range(self.parts.asked):
            self.segmenter.add(self.parts.texts.data + questions[number].start, questions[number].size)
        self.segmenter.segment_all(self.merged, self.merged_ends)
        end: p_i64 = cast(p_i64, self.merged_ends.data)
        for number in range(self.parts.asked):
            end = _answer(questions + number, self.merged, end)
        return self.parts.fill(self.answers, self.answer_ends)

    def has_marks(self) -> cython.bint:
        return self.segmenter.has_marks or self.lone_segmenter.has_marks

    def remove_marks(self, first_lost: p_i64) -> i64:
        """Take the marks out of `out`. Returns how many symbols were lost, and sets the first text that lost one.

        It counts `unknown_tokens`, and lists in `unknown_symbols` how many they stand for by the end of each text.
        """
        self.unknown_tokens = self.unknown_symbols.size = 0
        if not self.has_marks():
            return 0
        ids: p_u32 = cast(p_u32, self.out.data)
        ends: p_i64 = cast(p_i64, self.ends.data)
        unknown_symbols: p_i64 = cast(p_i64, self.unknown_symbols.extend(self.ends.size))
        unknown_tokens: i64 = 0
        lost: i64 = 0
        kept: i64 = 0
        at: i64 = 0
        text: i64
        for text in range(self.ends.size // 8):
            while at < ends[text]:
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
        self.out.size, self.unknown_tokens = 4 * kept, unknown_tokens
        return lost
