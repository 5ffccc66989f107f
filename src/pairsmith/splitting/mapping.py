"""Joining the rewrites that take one character at a time into one table.

BERT's normalizer is six such stages. Together they make `e` of `É`, and one look-up says so. A character has no
entry if its result can depend on its neighbours, as a combining mark's place does. A text with one takes the stages.
"""

import functools
from collections.abc import Iterable
from itertools import groupby

import numpy as np

from pairsmith.native.buffer import Buffer
from pairsmith.patterns import unicode
from pairsmith.splitting import conversions, mapping_step, steps
from pairsmith.splitting.mapping_step import MOST_BYTES, TABLE_SIZE
from pairsmith.splitting.sides import UNKNOWN, Points, runs
from pairsmith.splitting.stages import RewriteStage, Stage, chain

_NO_ENTRY = 0xD800
"""It stands in an image for what the table cannot tell. No text has this character."""


class _Images:
    """What each character of the table becomes: `lengths` code points, from `starts` on in `points`."""

    def __init__(self) -> None:
        self.points = np.arange(TABLE_SIZE, dtype=np.int32)
        self.starts, self.lengths = self.points.copy(), np.ones(TABLE_SIZE, np.int32)

    def set(self, olds: Points, points: Points, lengths: Points) -> None:
        self.starts[olds], self.lengths[olds] = len(self.points) + lengths.cumsum() - lengths, lengths
        self.points = np.concatenate([self.points, points], dtype=np.int32)

    def give_up(self, olds: Points) -> None:
        self.set(olds, np.full(len(olds), _NO_ENTRY), np.ones_like(olds))

    def of(self, points: Points) -> Points:
        """The images of some characters, one after another."""
        return self.points[runs(self.starts[points], self.lengths[points])]

    def put_first(self, stage: RewriteStage) -> None:
        """Take in a stage that runs before those that are in already."""
        if stage.form:  # it puts marks in order, which matters only for those that stay
            marks = conversions.combining_marks()
            self.give_up(marks[self.lengths[marks] > 0])
        olds = unicode.points(unicode.intersection(_matched(stage), (0, TABLE_SIZE)))
        olds = olds[olds != _NO_ENTRY]
        points, lengths = stage.images(olds)
        points = np.where(points < TABLE_SIZE, points, _NO_ENTRY)
        self.set(olds, self.of(points), _sums(self.lengths[points], lengths))
        self.give_up(olds[self.lengths[olds] > MOST_BYTES])  # or each stage could multiply the table's size


def _sums(values: Points, lengths: Points) -> Points:
    """The sum of each run of values."""
    return np.diff(np.append(0, values.cumsum())[lengths.cumsum()], prepend=0)


def _matched(stage: RewriteStage) -> unicode.CharSet:
    assert stage.pattern.dfa is not None
    return stage.pattern.dfa.first_characters


class MappingStage:
    """`olds` are the characters that change. `firsts` and `lasts` have the ends of what each becomes, or UNKNOWN."""

    def __init__(self, stages: tuple[RewriteStage, ...]) -> None:
        self.stages = stages
        self.changes_higher = any(max(_matched(stage), default=0) > TABLE_SIZE for stage in stages)
        """Whether any character beyond the table may change."""
        images = _Images()
        for stage in reversed(stages):
            images.put_first(stage)
        self.olds = np.flatnonzero(images.starts >= TABLE_SIZE)
        points, starts, self.lengths = images.of(self.olds), images.starts[self.olds], images.lengths[self.olds]
        has_entry = _sums(points == _NO_ENTRY, self.lengths) == 0
        is_known = has_entry & (self.lengths > 0)
        self.firsts = np.where(is_known, images.points.take(starts, mode="clip"), UNKNOWN)
        self.lasts = np.where(is_known, images.points[starts + self.lengths - 1], UNKNOWN)
        self._entries = Buffer(
            mapping_step.entries_of(self.olds, has_entry, _sums(unicode.sizes(points), self.lengths))
        )
        self._texts = Buffer(unicode.text_of(points).encode(errors="surrogatepass"))

    def step(self) -> steps.Step:
        return mapping_step.MappingStep(self._entries, self._texts, self.changes_higher, chain(self.stages))

    def only_image(self, character: str) -> str | None:
        """What a character becomes, if that surely is one character."""
        at = int(np.searchsorted(self.olds, ord(character)))
        if at < len(self.olds) and self.olds[at] == ord(character):
            return chr(self.firsts[at]) if self.lengths[at] == 1 and self.firsts[at] != UNKNOWN else None
        return None if self.changes_higher and ord(character) >= TABLE_SIZE else character


_joined = functools.lru_cache(maxsize=8)(MappingStage)


def _can_join(stage: Stage) -> bool:
    """Whether it rewrites each character by itself, but for the order of marks, and to a short text."""
    if not isinstance(stage, RewriteStage) or stage.pattern.dfa is None:
        return False
    if stage.form:
        return not stage.composes
    is_long = isinstance(stage.into, bytes) and len(stage.into) > MOST_BYTES
    return stage.pattern.dfa.matches_single_characters and not is_long


def with_mappings(stages: Iterable[Stage]) -> list[Stage | MappingStage]:
    joined: list[Stage | MappingStage] = []
    for can_join, run in groupby(stages, _can_join):
        members = tuple(run)
        joined += [_joined(members)] if can_join else members
    return joined
