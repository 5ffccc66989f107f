"""Joining the rewrites that take one character at a time into one table.

BERT's normalizer is six such stages. Together they make `e` of `É`, and one look-up says so. A character has no
entry if its result can depend on its neighbours, as a combining mark's place does. A text with one takes the stages.
"""

import functools
from collections.abc import Iterable
from itertools import groupby

import numpy as np

from pairsmith.native.buffer import Buffer
from pairsmith.native.strings import Strings
from pairsmith.patterns import unicode
from pairsmith.splitting import conversions, mapping_step, steps
from pairsmith.splitting.conversions import Images
from pairsmith.splitting.sides import UNKNOWN
from pairsmith.splitting.stages import RewriteStage, Stage, chain

_NO_ENTRY = "\ud800"
"""It stands in an image for what the table cannot tell. No text has this character."""


class MappingStage:
    """`olds` are the characters that change, and `firsts` and `lasts` the ends of what each becomes, or UNKNOWN."""

    def __init__(self, stages: tuple[RewriteStage, ...]) -> None:
        self.stages = stages
        self.images = _images_through(stages)
        self.changes_higher = any(_matched(stage)[-1:] > (mapping_step.TABLE_SIZE,) for stage in stages)
        """Whether any character beyond the table may change."""
        self.olds = np.fromiter(self.images, np.int64, len(self.images))
        self.lengths = np.fromiter(map(len, self.images.values()), np.int64, len(self.images))
        text = "".join(self.images.values()) + _NO_ENTRY  # so that an empty last image has a first character too
        points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.int64)
        ends = self.lengths.cumsum()
        has_entry = np.ones(len(self.olds), bool)
        has_entry[np.searchsorted(ends, np.flatnonzero(points[:-1] == ord(_NO_ENTRY)), "right")] = False
        is_known = has_entry & (self.lengths > 0)
        self.firsts = np.where(is_known, points[ends - self.lengths], UNKNOWN)
        self.lasts = np.where(is_known, points[ends - 1], UNKNOWN)
        texts = Strings(image if _NO_ENTRY not in image else "" for image in self.images.values())
        self._entries, self._texts = Buffer(mapping_step.entries_of(self.olds, has_entry, texts)), texts.data

    def step(self) -> steps.Step:
        return mapping_step.MappingStep(self._entries, self._texts, self.changes_higher, chain(self.stages))

    def image(self, character: str) -> str | None:
        """What a character becomes, if that is sure."""
        if ord(character) >= mapping_step.TABLE_SIZE:
            return None if self.changes_higher else character
        image = self.images.get(ord(character), character)
        return None if _NO_ENTRY in image else image


def _images_through(stages: tuple[RewriteStage, ...]) -> Images:
    """From the last stage to the first, so that `later` says what the rest make of a stage's results."""
    later: Images = {}
    for stage in reversed(stages):
        if stage.form:  # it puts marks in order, which matters only for those that stay
            later |= {mark: _NO_ENTRY for mark in conversions.combining_marks() if later.get(mark) != ""}
        images = stage.images(unicode.characters(unicode.intersection(_matched(stage), (0, mapping_step.TABLE_SIZE))))
        later |= {old: image.translate(later) for old, image in images.items()} if later else images
    return later


def _matched(stage: RewriteStage) -> unicode.CharSet:
    assert stage.pattern.dfa is not None
    return stage.pattern.dfa.first_characters


_joined = functools.lru_cache(maxsize=8)(MappingStage)


def with_mappings(stages: Iterable[Stage]) -> list[Stage | MappingStage]:
    joined: list[Stage | MappingStage] = []
    for can_join, run in groupby(stages, lambda stage: isinstance(stage, RewriteStage) and stage.takes_characters):
        members = tuple(run)
        joined += [_joined(members)] if can_join else members
    return joined
