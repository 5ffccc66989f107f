"""The two steps that run a precompiled charsmap: as `tokenizers` does, and as sentencepiece does.

    text                 " ﬁ  e´ ｶﾞ"    ´ stands for a combining accent, and ｶﾞ is two characters in six bytes
    PrecompiledStep      " fi  é カ゛"   a key of several characters counts only inside a short grapheme cluster
    SentencePieceStep    "▁fi▁é▁ガ"     the longest key counts anywhere; spaces are trimmed, joined and marked

Most text starts no key. A table of byte pairs, `openers`, says where one may start, and all else is copied in runs.
"""

# mypy cannot see the methods that the .pxd files define.
# mypy: disable-error-code="attr-defined"

from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.libc.string import memcmp, memcpy, strlen
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u8, p_u32, u16, u32, unlikely
from cython.cimports.pairsmith.native.utf8 import FIRST_NON_ASCII, is_continuation, is_valid, size_beyond_ascii
from cython.cimports.pairsmith.splitting.charsmap_steps import LONGEST_JOINT_CLUSTER, Rule
from cython.cimports.pairsmith.splitting.ranges import CONTINUATION, OPENING, p_Range, p_SplitText
from cython.cimports.pairsmith.splitting.rules import ends_key, has_label, offset_of, replacement_start
from cython.cimports.pairsmith.splitting.steps import CopyingStep, copy_text, insert_text, push_range

_REPLACEMENT_CHARACTER = cython.declare(Buffer, Buffer("\ufffd\0".encode()))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _character_size(text: p_u8, at: i64, end: i64) -> i64:
    return 1 if text[at] < FIRST_NON_ASCII else size_beyond_ascii(text + at, end - at)


class CharsmapStep(CopyingStep):
    """`rules` has the shared tables, as in charsmap_stages.py."""

    def __init__(self, rules: Any) -> None:
        CopyingStep.__init__(self)
        self.units, self.root = rules.units, rules.root
        self.replacements, self.openers = rules.replacements, rules.openers

    def _skip(self, text: p_u8, at: i64, end: i64) -> i64:
        """The next place where a key may start, or `end`."""
        openers: p_u8 = self.openers.data
        pair = cython.declare(u16)
        while at < end:
            memcpy(address(pair), text + at, 2)
            if openers[pair]:
                break
            at += 1
        return at

    def _longest_rule(self, text: p_u8, at: i64, end: i64) -> Rule:
        """Its size is 0 if no key starts here."""
        units: p_u32 = self.units.as_u32()
        position: u32 = self.root
        rule: Rule = Rule(0, NULL)
        place: i64
        for place in range(at, end):
            position ^= text[place]
            unit: u32 = units[position]
            if text[place] == 0 or not has_label(unit, text[place]):
                break
            position ^= offset_of(unit)
            if ends_key(unit):
                rule = Rule(place + 1 - at, self.replacements.data + replacement_start(units[position]))
        return rule


class PrecompiledStep(CharsmapStep):
    """`tokenizers` lets the shortest key replace all of a short cluster. Here the rest of the cluster is kept."""

    def __init__(self, rules: Any, clusters: Any) -> None:
        CharsmapStep.__init__(self, rules)
        self.clusters = clusters

    def _take_text(self, split: p_SplitText, whole: p_Range) -> cython.int:
        written: i64 = self.text.size
        self.cluster_start = self.cluster_end = whole.start
        done: i64 = whole.start
        at: i64 = self._skip(split.text, done, whole.end)
        while at < whole.end:
            rule: Rule = self._rule_at(split.text, at, whole.end)
            if rule.size:
                copy_text(self, split, done, at)
                self._replace(split, at, rule)
                done = at + rule.size
            at = self._skip(split.text, max(done, at + 1), whole.end)
        copy_text(self, split, done, whole.end)
        return push_range(self.ranges, written, self.text.size, whole.kind)

    def _rule_at(self, text: p_u8, at: i64, end: i64) -> Rule:
        character_end: i64 = at + _character_size(text, at, end)
        rule: Rule = self._longest_rule(text, at, min(at + LONGEST_JOINT_CLUSTER, end))
        if rule.size == 1 and text[at] == ord("\r") and at + 1 < end and text[at + 1] == ord("\n"):
            # The two are one cluster. Where both would become the same, that is written once.
            if self._longest_rule(text, at + 1, at + 2).replacement == rule.replacement:
                rule.size = 2
            return rule
        if at + rule.size <= character_end:
            return rule
        # The key has several characters. That is rare, so only now are the clusters found.
        while self.cluster_end <= at:
            self.cluster_start = self.cluster_end
            self.cluster_end = self.clusters.match(text, self.cluster_start, end)
        is_short: cython.bint = self.cluster_end - self.cluster_start <= LONGEST_JOINT_CLUSTER
        if is_short and self._longest_rule(text, self.cluster_start, self.cluster_end).size:
            return self._longest_rule(text, at, self.cluster_end)
        return self._longest_rule(text, at, character_end)

    def _replace(self, split: p_SplitText, at: i64, rule: Rule) -> cython.int:
        """Each new character comes from the next old one, or from the last when those run out."""
        size: i64 = strlen(cast(cython.p_char, rule.replacement))
        self.text.append_padded(rule.replacement, size)
        if split.origins == NULL:
            return 0
        origins: p_u32 = self.origins.extend_u32(size)
        end: i64 = at + rule.size
        place: i64
        for place in range(size):
            if place > 0 and not is_continuation(rule.replacement[place]):
                at = min(at + _character_size(split.text, at, end), end - 1)
            origins[place] = split.origins[at]
        return 0


class SentencePieceStep(CharsmapStep):
    """`part` is a SentencePieceNormalizer. `protected` finds its user-defined pieces, or is None."""

    def __init__(self, rules: Any, protected: Any, part: Any) -> None:
        CharsmapStep.__init__(self, rules)
        self.protected, self.space = protected, Buffer(part.space.encode())
        self.trims, self.adds_behind = part.remove_extra_whitespaces, part.whitespace_as_suffix
        self.adds_to_opening, self.adds_to_others = part.dummy_prefix != "never", part.dummy_prefix == "always"

    def _take_text(self, split: p_SplitText, whole: p_Range) -> cython.int:
        written: i64 = self.text.size
        opens: cython.bint = whole.kind != CONTINUATION
        adds_space: cython.bint = opens and (self.adds_to_opening if whole.kind == OPENING else self.adds_to_others)
        self.after_space = opens and self.trims
        start: i64 = self._skip_spaces(split.text, whole.start, whole.end) if self.after_space else whole.start
        if start == whole.end:
            return 0
        if adds_space and not self.adds_behind:
            insert_text(self, split, self.space, start)
        self._normalize(split, start, whole.end)
        if self.trims:
            self._trim_end(split, written)
        if adds_space and self.adds_behind:
            insert_text(self, split, self.space, whole.end - 1)
        return push_range(self.ranges, written, self.text.size, whole.kind)

    def _rule_at(self, text: p_u8, at: i64, end: i64) -> Rule:
        """What becomes of the text here: a user-defined piece, a key, a character or a stray byte."""
        if self.protected is not None:
            piece_end: i64 = self.protected.match(text, at, end)
            if piece_end > at:
                return Rule(piece_end - at, NULL)
        rule: Rule = self._longest_rule(text, at, end)
        if rule.size:
            return rule
        size: i64 = _character_size(text, at, end)
        is_stray: cython.bint = size == 1 and text[at] >= FIRST_NON_ASCII
        rule.size, rule.replacement = size, _REPLACEMENT_CHARACTER.data if is_stray else NULL
        return rule

    def _skip_spaces(self, text: p_u8, at: i64, end: i64) -> i64:
        """Past all that becomes one space each."""
        while at < end:
            rule: Rule = self._rule_at(text, at, end)
            if rule.replacement == NULL:
                if rule.size != 1 or text[at] != ord(" "):
                    break
            elif rule.replacement[0] != ord(" ") or rule.replacement[1] != 0:
                break
            at += rule.size
        return at

    def _normalize(self, split: p_SplitText, at: i64, end: i64) -> cython.int:
        has_stray_bytes: cython.bint = not is_valid(split.text + at, end - at)
        while at < end:
            stop: i64 = at if unlikely(has_stray_bytes) else self._skip(split.text, at, end)
            if stop > at:
                copy_text(self, split, at, stop)
                self.after_space = False
            if stop == end:
                break
            rule: Rule = self._rule_at(split.text, stop, end)
            self._write(split, stop, rule)
            at = stop + rule.size
        return 0

    def _write(self, split: p_SplitText, at: i64, rule: Rule) -> cython.int:
        """Write what a rule gives, with its spaces marked. Those at its start are dropped after another space."""
        is_kept: cython.bint = rule.replacement == NULL
        content: p_u8 = split.text + at if is_kept else rule.replacement
        size: i64 = rule.size if is_kept else strlen(cast(cython.p_char, content))
        first: i64 = 0
        while self.after_space and first < size and content[first] == ord(" "):
            first += 1
        place: i64
        for place in range(first, size):
            source: i64 = at + place if is_kept else at
            if not is_kept and 0 < place == size - 1:  # a replacement ends where its key ends
                source = at + rule.size - 1
            if content[place] == ord(" "):
                insert_text(self, split, self.space, source)
            else:
                self.text.reserve(1)[0] = content[place]
                self.text.size += 1
                if split.origins != NULL:
                    self.origins.push_u32(split.origins[source])
        if first < size:
            self.after_space = self.trims and content[size - 1] == ord(" ")
        return 0

    def _trim_end(self, split: p_SplitText, start: i64) -> cython.void:
        """Take the marks for spaces from the end of the new text, as far back as `start`."""
        size: i64 = self.space.size
        while self.text.size - size >= start and memcmp(self.text.end() - size, self.space.data, size) == 0:
            self.text.size -= size
        if split.origins != NULL:
            self.origins.set_count_u32(self.text.size)
