"""The shared, immutable side of the steps that run a precompiled charsmap, and what the cuts need to know of them."""

from functools import cached_property

import numpy as np

from pairsmith.native.buffer import Buffer
from pairsmith.patterns import dfa, graphemes, unicode
from pairsmith.patterns.matcher import Automaton
from pairsmith.spec import components as parts
from pairsmith.spec.charsmap import EMPTY, read_charsmap
from pairsmith.splitting import charsmap_steps, steps
from pairsmith.splitting.sides import UNKNOWN

Rewrites = tuple[list[int], list[int]]
"""Old characters, and beside each a new one or UNKNOWN."""
_MOST_FOLLOWED = 2000
"""Edges that are followed from one character, before its keys are taken to give anything."""


class Rules:
    """A charsmap in the kernels' form. They also stop where one of the `others` may start."""

    def __init__(self, data: bytes, others: tuple[bytes, ...] = ()) -> None:
        self.charsmap = charsmap = read_charsmap(data or EMPTY)
        self.units, self.root, self.replacements = Buffer(charsmap.units), charsmap.root, Buffer(charsmap.replacements)
        self._others = others
        first_edges = charsmap.edges_from(charsmap.root)
        self.is_empty = not first_edges
        self._ascii_edges = {int(charsmap.labels[edge]): edge for edge in first_edges if charsmap.labels[edge] < 128}

        may_start = np.zeros((256, 256), bool)  # [first byte, second byte]
        for edge in first_edges:
            seconds = slice(None) if charsmap.ends_key[edge] else charsmap.labels[charsmap.edges_after(edge)]
            may_start[charsmap.labels[edge], seconds] = True
        for text in others:
            may_start[tuple(text[:2])] = True
        may_start[0x80:0xC0] = False  # nothing starts inside a character
        self.openers = Buffer(may_start.T.tobytes())  # the kernel reads two bytes as one little-endian number

    @cached_property
    def ascii_bases(self) -> list[int]:
        """The ASCII characters that start a longer key."""
        return [byte for byte, edge in self._ascii_edges.items() if self.charsmap.edges_after(edge)]

    @cached_property
    def inner_ascii(self) -> list[int]:
        """The ASCII characters that a key, or one of the others, has after its first."""
        inner = self.charsmap.inner_bytes.union(*(text[1:] for text in self._others))
        return [byte for byte in inner if byte < 128]

    @cached_property
    def ascii_lasts(self) -> Rewrites:
        """The ASCII characters that are keys, and the last character of each one's replacement."""
        keys = {byte: edge for byte, edge in self._ascii_edges.items() if self.charsmap.ends_key[edge]}
        return list(keys), [self._new_character(edge, -1) for edge in keys.values()]

    @cached_property
    def ascii_firsts(self) -> Rewrites:
        """The ASCII characters that start a key, and what can then stand first."""
        pairs = [(byte, first) for byte, edge in self._ascii_edges.items() for first in self._firsts(byte, edge)]
        return [old for old, _ in pairs], [new for _, new in pairs]

    def _firsts(self, byte: int, first_edge: int) -> set[int]:
        edges = [first_edge]
        for edge in edges:  # it grows meanwhile
            edges += self.charsmap.edges_after(edge)
            if len(edges) > _MOST_FOLLOWED:
                return {UNKNOWN}
        firsts = {self._new_character(edge, 0) for edge in edges if self.charsmap.ends_key[edge]}
        return firsts if self.charsmap.ends_key[first_edge] else firsts | {byte}

    def _new_character(self, edge: int, index: int) -> int:
        replacement = self.charsmap.replacement_at(edge)
        return ord(replacement[index]) if replacement else UNKNOWN


class PrecompiledStage:
    def __init__(self, part: parts.Precompiled) -> None:
        self.rules = Rules(part.precompiled_charsmap)
        self.prepended = unicode.characters(graphemes.kind("Prepend"))
        """The characters that make a grapheme cluster with whatever follows."""

    def step(self) -> steps.Step:
        return charsmap_steps.PrecompiledStep(self.rules, Automaton(graphemes.cluster()))


class SentencePieceStage:
    def __init__(self, part: parts.SentencePieceNormalizer) -> None:
        self.part = part
        self.only_marks_spaces = not part.charsmap and not part.remove_extra_whitespaces
        self.adds_suffix = part.whitespace_as_suffix and part.dummy_prefix != "never"
        self.protected = () if self.only_marks_spaces else tuple(filter(None, part.user_defined))
        """The user-defined pieces, if anything could change them."""
        protected = [piece.encode() for piece in self.protected]
        self.rules = Rules(part.charsmap, (b" ", *protected))
        self._trie = dfa.of_literals(protected) if protected else None

    def step(self) -> steps.Step:
        protected = None if self._trie is None else Automaton(self._trie)
        return charsmap_steps.SentencePieceStep(self.rules, protected, self.part)

    @property
    def leaves_single_spaces(self) -> bool:
        """Whether each word gets just one space before it, however the text before it ends."""
        if not self.part.remove_extra_whitespaces or self.part.dummy_prefix != "always":
            return False
        charsmap = self.rules.charsmap
        written = "\0".join((charsmap.replacements.decode(), *self.protected))
        marker = charsmap.last_edge("▁")
        marker_stays = "▁" in written or marker is None or not charsmap.ends_key[marker]
        return "  " not in written and not (self.part.escape_whitespaces and marker_stays)
