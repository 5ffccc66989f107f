r"""Deriving sure cuts from the patterns' tables.

A position is a sure cut when splitting its two sides separately gives the pieces of the whole. Call the character
before it `a` and the two after it `b` and `c`. The matches of a pattern do not depend on the cut if every attempt
that can be under way after `a`

- accepts before `b` exactly when it would accept at the end of the text, and
- accepts nothing later: it stops at `b`, or at `c`.

Then the cut is sure if the split puts an edge there anyway, or else if the later splits surely cut there.
With the GPT-2 pattern, "letter, space" is sure whatever follows, and "space, letter" is sure *before* the space.

The result is projected onto pairs of bytes, a byte standing for every character that it can belong to:
bit 0 of `table[x | y << 8]` means a cut before x, and bit 1 a cut between x and y.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairsmith.patterns.dfa import DEAD, START, Dfa
from pairsmith.splitting.stages import SplitStage

Grid = NDArray[np.bool_]

_STARTS_CHARACTER = (np.arange(256) & 0xC0) != 0x80


class Cuts(NamedTuple):
    """Both are indexed [first byte, second byte]."""

    between: Grid
    before: Grid

    def table(self) -> bytes:
        return (self.before + 2 * self.between.astype(np.uint8)).T.tobytes()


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
    first, last = dfa.byte_roles
    free_between, free_before = _independent(dfa)
    edge = _edges(stage, dfa)
    outside = ~touched(dfa)
    # A later split's cut before `b` counts on seeing `c`, so this split must not end the piece between them.
    stays_whole = _for_all(first, np.outer(outside, outside), first)
    between = _for_all(last, free_between, first) & (_for_all(last, edge, first) | later.between)
    edge_before = np.broadcast_to(edge.all(axis=0, keepdims=True).T, edge.shape)
    before = _for_all(first, free_before, first) & (_for_all(first, edge_before, first) | later.before & stays_whole)
    if not dfa.bytewise:
        between &= _STARTS_CHARACTER
        before[128:] = False
    return Cuts(between, before)


def _for_all(left: Grid, holds: Grid, right: Grid) -> Grid:
    """[x, y]: whether `holds` is true of every class that byte x can be and every class that byte y can be."""
    return np.asarray(~(left @ ~holds @ right.T))


def _independent(dfa: Dfa) -> tuple[Grid, Grid]:
    """Where matches do not depend on the cut: by [a, b] for any c, and by [b, c] for any a."""
    moves, accepts = dfa.moves, dfa.accepts
    columns = np.arange(moves.shape[1])
    after = np.zeros(moves.shape, bool)  # [state, a]
    after[moves, columns] = True
    after[DEAD] = False
    same_acceptance = accepts == accepts[:, -1:]  # [state, b]
    over = ~accepts & (moves == DEAD)  # [state after b, c]
    between = ~(after.T @ ~(same_acceptance & over.all(axis=1)[moves]))
    live = after.any(axis=1)
    before = np.array([over[moves[live, b]].all(axis=0) & same_acceptance[live, b].all() for b in columns])
    return between, before


def _edges(stage: SplitStage, dfa: Dfa) -> Grid:
    """[a, b]: whether a piece ends between them, given that no match runs across."""
    matched = dfa.accepts[dfa.moves[START]].all(axis=1)  # always part of a match
    unmatched = ~touched(dfa)
    if stage.invert and stage.behavior == "Removed":
        return np.ones((len(matched), len(matched)), bool)
    if stage.behavior in ("Isolated", "Removed"):
        return np.logical_or.outer(matched, matched)
    if stage.invert:
        matched, unmatched = unmatched & False, matched  # a gap could go on across the position
    anything = np.ones_like(matched)
    if stage.behavior == "Contiguous":
        return np.outer(matched, unmatched) | np.outer(unmatched, matched)
    return np.outer(matched, anything) if stage.behavior == "MergedWithPrevious" else np.outer(anything, matched)
