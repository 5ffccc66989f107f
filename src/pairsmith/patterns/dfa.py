r"""Compiling a pattern to a table that matches as a backtracking engine would, without backtracking.

1. Unicode is partitioned into the few classes that the pattern tells apart; one more column stands for the end.
2. The tree becomes an NFA whose branches are ordered by priority.
3. A DFA state is an ordered list of NFA threads. When one accepts, those after it are dropped.

Acceptance depends on the next class, which is how `(?!\S)`, `$` and possessive repeats fit in. For `\s+(?!\S)|\s+`:

    state             next is a space      next is other    at the end
    start             go to A              stop             stop
    A (one space)     accept, go to B      accept           accept
    B (more spaces)   accept, go to B      stop             accept
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pairsmith.patterns import tree, unicode
from pairsmith.patterns.tree import Atomic, Capture, Chars, Choice, Look, Node, Repeat, Row
from pairsmith.spec import alphabet

MAX_CLASSES = 255
MAX_NODES = 5_000
MAX_STATES = 2_000
MAX_WORK = 2_000_000
DEAD, START = 0, 1
STRAY_BYTES = 0xDC00
"""A byte that is no part of a character counts as this code point plus its value, as in `surrogateescape`."""


class NeedsBacktracking(Exception):
    """The pattern has no table. The argument says why."""


@dataclass(frozen=True, eq=False)
class Dfa:
    classes: NDArray[np.uint8]
    """The class of each code point; or of each byte, if there are 256."""
    moves: NDArray[np.uint32]
    """[state, next class] is the next state."""
    accepts: NDArray[np.bool_]
    """[state, next class] says whether a match ends before that next character."""
    may_loop: bool = True

    @property
    def bytewise(self) -> bool:
        return len(self.classes) == 256

    @cached_property
    def packed(self) -> NDArray[np.uint32]:
        """The kernel's table: twice the offset of the next state's row, plus one to accept."""
        return (self.moves * np.uint32(2 * self.moves.shape[1]) + self.accepts).astype(np.uint32)

    @cached_property
    def byte_roles(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """[byte, class]: whether a character of the class can start with the byte, and whether it can end with it."""
        first = np.zeros((256, self.moves.shape[1]), bool)
        last = first.copy()
        single = np.arange(256)
        alone = self.classes[single if self.bytewise else np.where(single < 128, single, STRAY_BYTES + single)]
        first[single, alone] = last[single, alone] = True
        if not self.bytewise:
            starts = np.append(128, np.flatnonzero(self.classes[128:-1] != self.classes[129:]) + 129)[:, None]
            ends, kinds = np.append(starts[1:], unicode.LIMIT)[:, None] - 1, self.classes[starts]
            last[0x80 | np.minimum(starts + np.arange(64), ends) & 63, kinds] = True
            first[np.minimum(_lead_byte(starts) + np.arange(64), _lead_byte(ends)), kinds] = True
        return first, last

    @cached_property
    def openers(self) -> NDArray[np.bool_]:
        """Whether a match can start with each byte."""
        return np.asarray(self.byte_roles[0] @ (self.moves[START] != DEAD))

    def over_symbols(self) -> "Dfa":
        """The same pattern for text that is already in the byte alphabet."""
        return Dfa(self.classes[[ord(symbol) for symbol in alphabet.SYMBOLS]], self.moves, self.accepts)


def _lead_byte(points: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.select([points < 0x800, points < 0x10000], [0xC0 | points >> 6, 0xE0 | points >> 12], 0xF0 | points >> 18)


def of_literals(texts: Iterable[bytes]) -> Dfa:
    """A trie over bytes, which finds the leftmost and then longest of some texts."""
    edges: dict[tuple[int, int], int] = {}
    ends = []
    for text in texts:
        state = START
        for byte in text:
            state = edges.setdefault((state, byte), len(edges) + 2)
        ends.append(state)
    used = sorted({byte for _, byte in edges})
    classes = np.zeros(256, np.uint8)
    classes[used] = np.arange(1, len(used) + 1)
    moves = np.zeros((len(edges) + 2, len(used) + 2), np.uint32)
    moves[[state for state, _ in edges], classes[[byte for _, byte in edges]]] = list(edges.values())
    accepts = np.zeros(moves.shape, bool)
    accepts[ends] = True
    return Dfa(classes, moves, accepts, may_loop=False)


def of_tree(root: Node) -> Dfa:
    if tree.can_be_empty(root):
        raise NeedsBacktracking("it can match an empty text")
    classes, masks = partition(root)
    nfa = _Nfa(masks, int(classes.max()) + 1)
    states = {(): DEAD, (nfa.build(root, _ACCEPT),): START}
    pending = list(states)
    moves, accepts = [], []
    for threads in pending:
        for column in range(nfa.end + 1):
            following, accepted = nfa.advance(threads, 1 << column)
            if following not in states:
                states[following] = len(states)
                pending.append(following)
            moves.append(states[following])
            accepts.append(accepted)
        if len(states) > MAX_STATES or nfa.work > MAX_WORK:
            raise NeedsBacktracking("its table would be too large")
    shape = (len(states), nfa.end + 1)
    return Dfa(classes, np.array(moves, np.uint32).reshape(shape), np.array(accepts).reshape(shape))


def partition(root: Node) -> tuple[NDArray[np.uint8], dict[unicode.CharSet, int]]:
    """The class of each code point, and each set as a bit mask of classes."""
    sets = list(dict.fromkeys(node.chars for node in tree.walk(root) if isinstance(node, Chars)))
    starts = np.array(sorted({0}.union(*sets) - {unicode.LIMIT}))
    kinds = np.zeros(len(starts), np.int64)
    inside = []
    for chars in sets:
        inside.append(np.searchsorted(chars, starts, "right") % 2 == 1)
        kinds = np.unique(2 * kinds + inside[-1], return_inverse=True)[1]
        if kinds.max() >= MAX_CLASSES:
            raise NeedsBacktracking(f"it tells more than {MAX_CLASSES} kinds of character apart")
    masks = {
        chars: sum(1 << kind for kind in set(kinds[member].tolist()))
        for chars, member in zip(sets, inside, strict=True)
    }
    return np.repeat(kinds.astype(np.uint8), np.diff(starts, append=unicode.LIMIT)), masks


_ACCEPT = 0
_CONSUME, _PEEK, _BRANCH = range(3)


class _Nfa:
    """A node is (kind, mask of classes, next nodes). Node 0 accepts."""

    def __init__(self, masks: dict[unicode.CharSet, int], class_count: int) -> None:
        self.masks = masks
        self.end = class_count
        self.nodes: list[tuple[int, int, tuple[int, ...]]] = [(_BRANCH, 0, ())]
        self.work = 0

    def add(self, kind: int, mask: int, *following: int) -> int:
        if len(self.nodes) == MAX_NODES:
            raise NeedsBacktracking("its table would be too large")
        self.nodes.append((kind, mask, following))
        return len(self.nodes) - 1

    def build(self, node: Node, then: int) -> int:
        """Add the nodes that match `node` and go on to `then`; return the first."""
        match node:
            case Chars(chars):
                return self.add(_CONSUME, self.masks[chars], then)
            case Row(items):
                for item in reversed(items):
                    then = self.build(item, then)
                return then
            case Choice(options):
                return self.add(_BRANCH, 0, *(self.build(option, then) for option in options))
            case Capture(body):
                return self.build(body, then)
            case Look(behind=False):
                return self.add(_PEEK, self.next_classes(node), then)
            case Repeat():
                return self.repeat(node, then, then)
            case Atomic(Repeat(Chars(chars), lazy=False) as repeat):
                return self.repeat(repeat, then, self.add(_PEEK, ~self.masks[chars], then))
        kind = {Look: "lookbehind or an anchor that needs it", Atomic: "an atomic group"}
        raise NeedsBacktracking(f"it has {kind.get(type(node), 'a back reference')}")

    def repeat(self, node: Repeat, then: int, early: int) -> int:
        """`early` follows when the repeat stops short of its most."""
        if tree.can_be_empty(node.body) and node.high != 1:
            raise NeedsBacktracking("it repeats something that can be empty")

        def choices(again: int) -> tuple[int, ...]:
            return (early, again) if node.lazy else (again, early)

        if node.high is None:
            then = self.add(_BRANCH, 0)
            self.nodes[then] = (_BRANCH, 0, choices(self.build(node.body, then)))
        for _ in range((node.high or node.low) - node.low):
            then = self.add(_BRANCH, 0, *choices(self.build(node.body, then)))
        for _ in range(node.low):
            then = self.build(node.body, then)
        return then

    def next_classes(self, node: Node) -> int:
        """The classes, the end among them, before which `node` matches."""
        match node:
            case Chars(chars):
                return self.masks[chars]
            case Look(body, negative, behind=False):
                return ~self.next_classes(body) if negative else self.next_classes(body)
            case Choice(options):
                mask = 0
                for option in options:
                    mask |= self.next_classes(option)
                return mask
        raise NeedsBacktracking("it looks behind, or ahead by more than one character")

    def advance(self, threads: tuple[int, ...], column: int) -> tuple[tuple[int, ...], bool]:
        """The threads that survive the next class, and whether one accepts before it."""
        survivors: dict[int, None] = {}
        seen = set()
        stack = list(reversed(threads))
        while stack:
            at = stack.pop()
            self.work += 1
            if at == _ACCEPT:
                return tuple(survivors), True
            if at not in seen:
                seen.add(at)
                kind, mask, following = self.nodes[at]
                if kind == _BRANCH or (kind == _PEEK and mask & column):
                    stack += reversed(following)
                elif mask & column:
                    survivors[following[0]] = None
        return tuple(survivors), False
