r"""Deriving sure cuts from the patterns' tables.

A position is a sure cut when splitting its two sides separately gives the pieces of the whole. Call the character
before it `a` and the two after it `b` and `c`. The matches of a pattern do not depend on the cut if every attempt
that can be under way after `a`

- accepts before `b` exactly when it would accept at the end of the text, and
- accepts nothing later: it stops at `b`, or at `c`.

Then the cut is sure if the split puts an edge there anyway, or else if the later stages surely cut there;
raw_cuts.py goes through them all.
With the GPT-2 pattern, "letter, space" is sure whatever follows, and "space, letter" is sure *before* the space.

The stretches between sure cuts are called spans.

All this is worked out for the pattern's classes of characters. The result is then projected onto pairs of bytes, in
which a byte stands for every character that it can belong to.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pairsmith.patterns.dfa import DEAD, START, Dfa
from pairsmith.splitting.sides import Side, any_of
from pairsmith.splitting.spans import BEFORE, BETWEEN
from pairsmith.splitting.stages import SplitStage

Grid = NDArray[np.bool_]

STARTS_CHARACTER = (np.arange(256) & 0xC0) != 0x80


@dataclass(frozen=True)
class Cuts:
    """Both are indexed [first byte, second byte]."""

    between: Grid
    """Whether there is a sure cut between the two."""
    before: Grid
    """Whether there is one before the first."""

    def __and__(self, other: "Cuts") -> "Cuts":
        return Cuts(self.between & other.between, self.before & other.before)

    def __or__(self, other: "Cuts") -> "Cuts":
        return Cuts(self.between | other.between, self.before | other.before)

    def any(self) -> bool:
        return bool(self.between.any() or self.before.any())

    def table(self) -> bytes:
        """The kernel's form. It reads two bytes as one little-endian number, so the second selects the row."""
        entries = self.before * np.uint8(BEFORE) | self.between * np.uint8(BETWEEN)
        return entries.T.tobytes()


NOWHERE = Cuts(*np.zeros((2, 256, 256), bool))
ANYWHERE = Cuts(*np.ones((2, 256, 256), bool))


def touched(dfa: Dfa) -> Grid:
    """The classes that can be part of a match."""
    return np.asarray((dfa.moves != DEAD).any(axis=0))


def through_split(stage: SplitStage, left: Side, right: Side, prefix_follows: bool) -> tuple[Cuts, Cuts]:
    """Where the split settles that there is a sure cut, and where it leaves that to the stages after it."""
    dfa = stage.pattern.dfa
    if dfa is None or (prefix_follows and stage.invert):
        return NOWHERE, NOWHERE
    untouched = np.outer(~touched(dfa), ~touched(dfa))
    if prefix_follows:
        # A span's first piece gets no prefix. So it must go on with the last one, or come after a removed delimiter.
        anything = np.ones(len(untouched), bool)
        is_edge = np.outer(anything, _always_matched(dfa) & (stage.behavior == "Removed"))
        is_passed = untouched
    else:
        is_edge, is_passed = _edges(stage, dfa), np.ones_like(untouched)
    follows_edge = is_edge.all(axis=0)  # [b]: whatever `a` is
    settled = _by_bytes(dfa, left, right, is_edge, np.outer(follows_edge, np.ones_like(follows_edge)))
    # A later split's cut before `b` counts on seeing `c`, so this split must not end the piece between them.
    passed = _by_bytes(dfa, left, right, is_passed, untouched & (not prefix_follows))
    is_independent = independent(dfa, left, right)
    return is_independent & settled, is_independent & passed


def independent(dfa: Dfa, left: Side, right: Side) -> Cuts:
    """Where a pattern's matches do not depend on the cut."""
    cuts = _by_bytes(dfa, left, right, *_independent(dfa))
    if dfa.bytewise:
        cuts.before[:128] &= ~right.may_be_from(128)[:128, None]  # a rewrite has made several bytes of `b`
    else:
        cuts.between[:, ~STARTS_CHARACTER] = False  # no cut lies inside a character
        cuts.before[128:] = False  # the second byte is the start of `c` only if `b` is ASCII
    return cuts


def _by_bytes(dfa: Dfa, left: Side, right: Side, between: Grid, before: Grid) -> Cuts:
    """From [a, b] to [a's last byte, b's first byte], and from [b, c] to [b's only byte, c's first byte]."""
    ends, starts = left.classes(dfa), right.classes(dfa)
    return Cuts(for_all(ends, between, starts), for_all(starts, before, starts))


def for_all(left: Grid, holds: Grid, right: Grid) -> Grid:
    """[x, y]: whether `holds` is true of everything that byte x can be and everything that byte y can be."""
    if holds.all() or not holds.any():
        return np.full((len(left), len(right)), holds.all())
    exceptions = any_of(left, ~holds)  # [x, what y can be]
    return ~any_of(right, exceptions.T).T


def _independent(dfa: Dfa) -> tuple[Grid, Grid]:
    """Where matches do not depend on the cut: by [a, b] for any c, and by [b, c] for any a."""
    moves, accepts = dfa.moves, dfa.accepts
    classes = np.arange(moves.shape[1])
    # [state, a]: whether an attempt can be under way in the state after `a`.
    can_follow = np.zeros(moves.shape, bool)
    can_follow[moves, classes] = True
    can_follow[DEAD] = False
    # [state, b]: whether the state accepts before `b` exactly if it does at the end, which is the last column.
    accepts_as_at_end = accepts == accepts[:, -1:]
    # [state after b, c]: whether the attempt stops at `c` with nothing more accepted.
    stops = ~accepts & (moves == DEAD)

    always_stops = stops.all(axis=1)
    is_harmless = accepts_as_at_end & always_stops[moves]  # [state, b]
    between = ~(can_follow.T @ ~is_harmless)

    under_way = can_follow.any(axis=1)
    before = np.zeros((len(classes), len(classes)), bool)
    for b in classes:
        if accepts_as_at_end[under_way, b].all():
            before[b] = stops[moves[under_way, b]].all(axis=0)
    return between, before


def _always_matched(dfa: Dfa) -> Grid:
    """The classes with which a match starts whatever follows."""
    return np.asarray(dfa.accepts[dfa.moves[START]].all(axis=1))


def _edges(stage: SplitStage, dfa: Dfa) -> Grid:
    """[a, b]: whether a piece ends between them, given that no match runs across."""
    always_matched = _always_matched(dfa)
    anything = np.ones_like(always_matched)
    if stage.invert and stage.behavior == "Removed":  # only matches are kept, and each is a piece
        return np.outer(anything, anything)
    if stage.behavior in ("Isolated", "Removed"):
        return np.logical_or.outer(always_matched, always_matched)

    # The other behaviors join delimiters to their neighbours. These classes surely end or start a stretch of each kind.
    if stage.invert:
        delimiter = np.zeros_like(anything)  # none: a stretch between matches could go on across the position
        other = always_matched
    else:
        delimiter = always_matched
        other = ~touched(dfa)
    if stage.behavior == "Contiguous":
        return np.outer(delimiter, other) | np.outer(other, delimiter)
    if stage.behavior == "MergedWithPrevious":
        return np.outer(delimiter, anything)
    return np.outer(anything, delimiter)
