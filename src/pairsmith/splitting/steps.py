"""The four kinds of step that every normalizer and pre-tokenizer reduces to.

A step takes a SplitText, which is a text with a list of ranges, and works on each range of text by itself:

    "a b<s>c"    AddedTokens           [a b] <s> [c]
                 Rewrite " " to "_"    [a_b] <s> [c]
                 Prefix "_"            [_a_b] <s> [_c]
                 Split before "_"      [_a] [_b] <s> [_c]

Steps keep their results in their own buffers, so each thread needs its own. No step leaves an empty range.
"""

from collections.abc import Callable
from typing import Any

import cython
from cython import NULL, cast
from cython.cimports.libc.string import memcmp, memcpy
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.table import Table, value_of
from cython.cimports.pairsmith.native.types import i64, p_i64, p_Record, p_u8, p_u32, u32, unlikely
from cython.cimports.pairsmith.native.utf8 import previous_character
from cython.cimports.pairsmith.patterns.matcher import Automaton, Matcher
from cython.cimports.pairsmith.splitting.ranges import (
    CONTINUATION,
    OPENING,
    TEXT,
    Range,
    p_Range,
    p_SplitText,
)

_BEHAVIORS = ("Isolated", "Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous")
_REMOVED = cython.declare(cython.int, 1)
_WITH_PREVIOUS = cython.declare(cython.int, 2)
_WITH_NEXT = cython.declare(cython.int, 3)
_CONTIGUOUS = cython.declare(cython.int, 4)

# An added token's entry is its id, shifted left by four, and these flags.
_SPECIAL = cython.declare(u32, 1)
_SINGLE_WORD = cython.declare(u32, 2)
_LSTRIP = cython.declare(u32, 4)
_RSTRIP = cython.declare(u32, 8)

_MEMO_BYTES = cython.declare(i64, 4 << 20)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _push(ranges: Buffer, start: i64, end: i64, kind: i64) -> cython.int:
    if unlikely(ranges.size + cast(i64, cython.sizeof(Range)) > ranges.capacity):
        ranges.reserve(cython.sizeof(Range))
    added: p_Range = cast(p_Range, ranges.data + ranges.size)
    added.start, added.end, added.kind = start, end, kind
    ranges.size += cython.sizeof(Range) if end > start else 0
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _push_part(ranges: Buffer, whole: p_Range, start: i64, end: i64) -> cython.int:
    return _push(ranges, start, end, whole.kind if start == whole.start else TEXT)


def entry_of(token: Any) -> int:
    flags = (
        (token.special, _SPECIAL),
        (token.single_word, _SINGLE_WORD),
        (token.lstrip, _LSTRIP),
        (token.rstrip, _RSTRIP),
    )
    return token.id << 4 | sum([flag for is_set, flag in flags if is_set])


class Step:
    def __init__(self) -> None:
        self.ranges = Buffer()
        self.following: Any = None

    def run(self, sheet: p_SplitText) -> cython.int:
        """Apply this step and those that follow it."""
        at: i64
        self._begin()
        for at in range(sheet.count):
            if sheet.ranges[at].kind < 0:
                self._text(sheet, sheet.ranges + at)
            else:
                self._token(sheet, sheet.ranges + at)
        self._finish(sheet)
        return 0 if self.following is None else self.following.run(sheet)

    def _begin(self) -> cython.int:
        self.ranges.size = 0
        return 0

    def _text(self, sheet: p_SplitText, whole: p_Range) -> cython.int:
        raise NotImplementedError

    def _token(self, sheet: p_SplitText, whole: p_Range) -> cython.int:
        return _push(self.ranges, whole.start, whole.end, whole.kind)

    def _finish(self, sheet: p_SplitText) -> cython.void:
        sheet.ranges = cast(p_Range, self.ranges.data)
        sheet.count = self.ranges.size // cython.sizeof(Range)


class Split(Step):
    def __init__(self, matcher: Matcher, behavior: str, invert: bool) -> None:
        Step.__init__(self)
        self.matcher, self.behavior, self.invert = matcher, _BEHAVIORS.index(behavior), invert

    def _text(self, sheet: p_SplitText, whole: p_Range) -> cython.int:
        count: i64 = self.matcher.find(sheet.text, whole.start, whole.end)
        found: p_i64 = cast(p_i64, self.matcher.found.data)
        done: i64 = whole.start
        previous: cython.int = -1
        at: i64
        for at in range(count):
            if found[2 * at] > done:
                previous = self._stretch(whole, done, found[2 * at], self.invert, previous)
            done = found[2 * at + 1]
            previous = self._stretch(whole, found[2 * at], done, not self.invert, previous)
        if done < whole.end:
            self._stretch(whole, done, whole.end, self.invert, previous)
        return 0

    def _stretch(self, whole: p_Range, start: i64, end: i64, matched: cython.int, previous: cython.int) -> cython.int:
        """Keep, drop or join one stretch. `previous` is what this returned for the one before, or -1.

        It returns `matched`, plus 2 if the piece so far is empty: an empty piece is not listed.
        """
        if not self.behavior:
            return _push_part(self.ranges, whole, start, end)
        joins: cython.bint = previous >= 0 and (
            (self.behavior == _CONTIGUOUS and matched == previous & 1)
            or (self.behavior == _WITH_PREVIOUS and matched > previous & 1)
            or (self.behavior == _WITH_NEXT and matched < previous & 1)
        )
        if joins and previous < 2:
            cast(p_Range, self.ranges.data + self.ranges.size)[-1].end = end
            return matched
        if not (matched and self.behavior == _REMOVED):
            _push_part(self.ranges, whole, start, end)
        return matched + 2 * (start == end)


class AddedTokens(Step):
    """`entries` maps each token's text to its `entry_of`. `word` and `space` match one character, if flags need it."""

    def __init__(self, matcher: Automaton, entries: Table, all_special: bool, word: Any, space: Any) -> None:
        Step.__init__(self)
        self.matcher, self.entries, self.all_special = matcher, entries, all_special
        self.word, self.space = word, space

    def _text(self, sheet: p_SplitText, whole: p_Range) -> cython.int:
        text: p_u8 = sheet.text
        as_text: cython.bint = sheet.special_as_text
        count: i64 = 0 if as_text and self.all_special else self.matcher.find(text, whole.start, whole.end)
        found: p_i64 = cast(p_i64, self.matcher.found.data)
        done: i64 = whole.start
        at: i64
        for at in range(count):
            start: i64 = found[2 * at]
            end: i64 = found[2 * at + 1]
            entry: u32 = value_of(self.entries.find(text + start, end - start))[0]
            if (as_text and entry & _SPECIAL) or (entry & _SINGLE_WORD and self._touches_word(text, whole, start, end)):
                continue
            if entry & _LSTRIP:
                start = max(self._space_before(text, done, start), done)
            if entry & _RSTRIP:
                end = max(end, done)
                while self.space.match(text, end, whole.end) > end:
                    end = self.space.match(text, end, whole.end)
            _push_part(self.ranges, whole, done, start)
            _push(self.ranges, start, end, entry >> 4)
            sheet.saw_special |= entry & _SPECIAL
            done = end
        return _push_part(self.ranges, whole, done, whole.end)

    def _touches_word(self, text: p_u8, whole: p_Range, start: i64, end: i64) -> cython.bint:
        if start > whole.start and self.word.match(text, previous_character(text, whole.start, start), start) == start:
            return True
        return self.word.match(text, end, whole.end) > end

    def _space_before(self, text: p_u8, limit: i64, position: i64) -> i64:
        while position > limit:
            previous: i64 = previous_character(text, limit, position)
            if self.space.match(text, previous, position) != position:
                break
            position = previous
        return position


class Copying(Step):
    """A step that writes a new text, and for each of its bytes where it came from."""

    def __init__(self) -> None:
        Step.__init__(self)
        self.text = Buffer()
        self.origins = Buffer()

    def _begin(self) -> cython.int:
        self.ranges.size = self.text.size = self.origins.size = 0
        return 0

    def _token(self, sheet: p_SplitText, whole: p_Range) -> cython.int:
        _push(self.ranges, self.text.size, self.text.size + whole.end - whole.start, whole.kind)
        return self._copy(sheet, whole.start, whole.end)

    def _finish(self, sheet: p_SplitText) -> cython.void:
        Step._finish(self, sheet)
        sheet.text = self.text.data
        if sheet.origins != NULL:
            sheet.origins = cast(p_u32, self.origins.data)

    def _copy(self, sheet: p_SplitText, start: i64, end: i64) -> cython.int:
        _append(self.text, sheet.text + start, end - start)
        if sheet.origins != NULL:
            self.origins.append(sheet.origins + start, 4 * (end - start))
        return 0

    def _insert(self, sheet: p_SplitText, content: Buffer, source: i64) -> cython.int:
        at: i64
        _append(self.text, content.data, content.size)
        if sheet.origins != NULL:
            origins: p_u32 = cast(p_u32, self.origins.extend(4 * content.size))
            for at in range(content.size):
                origins[at] = sheet.origins[source]
        return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _append(target: Buffer, source: p_u8, size: i64) -> cython.int:
    if size <= 32 and target.size + size <= target.capacity:
        memcpy(target.data + target.size, source, 32)
        target.size += size
    else:
        target.append(source, size)
    return 0


class Prefix(Copying):
    def __init__(self, content: bytes, unless_present: bool, opening_only: bool) -> None:
        Copying.__init__(self)
        self.content, self.unless_present, self.opening_only = Buffer(content), unless_present, opening_only

    def _text(self, sheet: p_SplitText, whole: p_Range) -> cython.int:
        start: i64 = self.text.size
        size: i64 = self.content.size
        wanted: cython.bint = whole.kind == OPENING if self.opening_only else whole.kind != CONTINUATION
        if wanted and self.unless_present and whole.end - whole.start >= size:
            wanted = memcmp(sheet.text + whole.start, self.content.data, size) != 0
        if wanted:
            self._insert(sheet, self.content, whole.start)
        self._copy(sheet, whole.start, whole.end)
        return _push(self.ranges, start, self.text.size, whole.kind)


class Rewrite(Copying):
    """Replaces each match with a constant, or with what a function makes of it.

    The function returns each new byte with the offset in the match that it came from. Its answers are remembered,
    so it seldom runs. `with_previous` takes the character before each match into it.
    """

    def __init__(self, matcher: Matcher, into: bytes | Callable[[bytes], Any], with_previous: bool) -> None:
        Copying.__init__(self)
        self.matcher, self.with_previous = matcher, with_previous
        self.content = Buffer(into) if isinstance(into, bytes) else None
        self.convert: Any = into
        self.memo = Table()

    def _text(self, sheet: p_SplitText, whole: p_Range) -> cython.int:
        count: i64 = self.matcher.find(sheet.text, whole.start, whole.end)
        found: p_i64 = cast(p_i64, self.matcher.found.data)
        written: i64 = self.text.size
        kind: i64 = whole.kind
        done: i64 = whole.start
        at: i64
        for at in range(count):
            start: i64 = found[2 * at]
            if self.with_previous and start > done:
                start = previous_character(sheet.text, done, start)
            Copying._copy(self, sheet, done, start)
            done = found[2 * at + 1]
            if self.content is None:
                self._converted(sheet, start, done)
            else:
                Copying._insert(self, sheet, self.content, max(done - 1, whole.start))
            if unlikely(kind == OPENING and start == whole.start):
                # The document's first character may be gone: a constant stands for the last that it replaces.
                moved: cython.bint = self.content is not None and previous_character(sheet.text, start, done) > start
                kind = TEXT if done > start and (moved or self.text.size == written) else kind
        Copying._copy(self, sheet, done, whole.end)
        return _push(self.ranges, written, self.text.size, kind)

    def _converted(self, sheet: p_SplitText, start: i64, end: i64) -> cython.int:
        record: p_Record = self.memo.find(sheet.text + start, end - start)
        if unlikely(record == NULL):
            with cython.gil:
                self._learn(sheet.text + start, end - start)
            record = self.memo.find(sheet.text + start, end - start)
        value: p_u32 = value_of(record)
        size: i64 = record.value_size // 2
        target: p_u8 = self.text.extend(size)
        at: i64
        for at in range(size):
            target[at] = value[2 * at]
        if sheet.origins != NULL:
            origins: p_u32 = cast(p_u32, self.origins.extend(4 * size))
            for at in range(size):
                origins[at] = sheet.origins[start + value[2 * at + 1]]
        return 0

    def _learn(self, key: p_u8, size: i64) -> cython.int:
        pairs = self.convert(key[:size])
        self.memo.trim(_MEMO_BYTES)
        value: p_u32 = self.memo.insert(key, size, 2 * len(pairs))
        at: i64
        for at, pair in enumerate(pairs):
            value[2 * at], value[2 * at + 1] = pair
        return 0
