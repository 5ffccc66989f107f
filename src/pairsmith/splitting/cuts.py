r"""Deriving sure cuts from the patterns' tables.

A position is a sure cut when splitting its two sides separately gives the pieces of the whole. Call the character
before it `a` and the two after it `b` and `c`. The matches of a pattern do not depend on the cut if every attempt
that can be under way after `a`

- accepts before `b` exactly when it would accept at the end of the text, and
- accepts nothing later: it stops at `b`, or at `c`.

Then the cut is sure if the split puts an edge there anyway, or else if the later splits surely cut there.
With the GPT-2 pattern, "letter, space" is sure whatever follows, and "space, letter" is sure *before* the space.

The stretches between sure cuts are called spans.

All this is worked out for the pattern's classes of characters. The result is then projected onto pairs of bytes, in
which a byte stands for every character that it can belong to.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairsmith.patterns.dfa import DEAD, START, Dfa
from pairsmith.splitting.spans import BEFORE, BETWEEN
from pairsmith.splitting.stages import SplitStage

Grid = NDArray[np.bool_]

_STARTS_CHARACTER = (np.arange(256) & 0xC0) != 0x80


class Cuts(NamedTuple):
    """Both are indexed [first byte, second byte]."""

    between: Grid
    """Whether there is a sure cut between the two."""
    before: Grid
    """Whether there is one before the first."""

    def table(self) -> bytes:
        """The kernel's form. It reads two bytes as one little-endian number, so the second selects the row."""
        entries = self.before * np.uint8(BEFORE) | self.between * np.uint8(BETWEEN)
        return entries.T.tobytes()


def sure_cuts(stages: list[SplitStage], within_piece: Grid | None = None) -> Cuts:
    """The sure cuts of a chain of splits. `within_piece` has the pairs at which a piece may be cut without effect."""
    nowhere = np.zeros((256, 256), bool)
    cuts = Cuts(nowhere if within_piece is None else within_piece, nowhere)
    for stage in reversed(stages):
        dfa = stage.pattern.dfa
        cuts = Cuts(nowhere, nowhere) if dfa is None else _through(stage, dfa, cuts)
    return cuts


def touched(dfa: Dfa) -> Grid:
    """The classes that can be part of a match."""
    return np.asarray((dfa.moves != DEAD).any(axis=0))


def _through(stage: SplitStage, dfa: Dfa, later: Cuts) -> Cuts:
    """The sure cuts of one split, given those of the splits after it."""
    starts, ends = dfa.byte_roles

    def between_bytes(by_class: Grid) -> Grid:
        """From [a, b] to [a's last byte, b's first byte]."""
        return _for_all(ends, by_class, starts)

    def before_bytes(by_class: Grid) -> Grid:
        """From [b, c] to [b's only byte, c's first byte]."""
        return _for_all(starts, by_class, starts)

    independent_between, independent_before = _independent(dfa)
    is_edge = _edges(stage, dfa)
    between = between_bytes(independent_between) & (between_bytes(is_edge) | later.between)

    follows_edge = is_edge.all(axis=0)  # [b]: whatever `a` is
    is_edge_before = np.outer(follows_edge, np.ones_like(follows_edge))
    # A later split's cut before `b` counts on seeing `c`, so this split must not end the piece between them.
    untouched = ~touched(dfa)
    cut_later = later.before & before_bytes(np.outer(untouched, untouched))
    before = before_bytes(independent_before) & (before_bytes(is_edge_before) | cut_later)

    if not dfa.bytewise:
        between &= _STARTS_CHARACTER  # no cut lies inside a character
        before[128:] = False  # the second byte is the start of `c` only if `b` is ASCII
    return Cuts(between, before)


def _for_all(left: Grid, holds: Grid, right: Grid) -> Grid:
    """[x, y]: whether `holds` is true of every class that byte x can be and every class that byte y can be."""
    has_exception = left @ ~holds @ right.T  # of booleans, a matrix product asks "is there any"
    return np.asarray(~has_exception)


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


def _edges(stage: SplitStage, dfa: Dfa) -> Grid:
    """[a, b]: whether a piece ends between them, given that no match runs across."""
    always_matched = dfa.accepts[dfa.moves[START]].all(axis=1)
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
