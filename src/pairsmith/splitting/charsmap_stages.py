"""The shared, immutable side of the steps that run a precompiled charsmap."""

import numpy as np

from pairsmith.native.buffer import Buffer
from pairsmith.patterns import dfa, graphemes
from pairsmith.patterns.matcher import Automaton
from pairsmith.spec import components as parts
from pairsmith.spec.charsmap import read_charsmap
from pairsmith.splitting import charsmap_steps, steps

_NO_UNITS = bytes(256 * 4)


class Rules:
    """A charsmap, which may be empty, in the kernels' form. They also stop where one of the `others` may start."""

    def __init__(self, data: bytes, others: tuple[bytes, ...] = ()) -> None:
        self.charsmap = charsmap = read_charsmap(data) if data else None
        self.units = Buffer(charsmap.units if charsmap else _NO_UNITS)
        self.root = charsmap.root if charsmap else 0
        self.replacements = Buffer(charsmap.replacements if charsmap else b"")

        may_start = np.zeros((256, 256), bool)  # [first byte, second byte]
        if charsmap and charsmap.levels:
            for edge in charsmap.levels[0]:
                seconds = charsmap.labels[charsmap.parents == charsmap.children[edge]]
                may_start[charsmap.labels[edge], slice(None) if charsmap.ends_key[edge] else seconds] = True
        for text in others:
            may_start[tuple(text[:2])] = True
        may_start[0x80:0xC0] = False  # nothing starts inside a character
        self.openers = Buffer(may_start.T.tobytes())  # the kernel reads two bytes as one little-endian number


class PrecompiledStage:
    def __init__(self, part: parts.Precompiled) -> None:
        self.rules = Rules(part.precompiled_charsmap)

    def step(self) -> steps.Step:
        return charsmap_steps.PrecompiledStep(self.rules, Automaton(graphemes.cluster()))


class SentencePieceStage:
    def __init__(self, part: parts.SentencePieceNormalizer) -> None:
        self.part = part
        needs_protection = part.charsmap or part.remove_extra_whitespaces  # otherwise nothing could change them
        self.protected = tuple(piece.encode() for piece in part.user_defined if piece and needs_protection)
        self.rules = Rules(part.charsmap, (b" ", *self.protected))
        self._trie = dfa.of_literals(self.protected) if self.protected else None

    def step(self) -> steps.Step:
        protected = None if self._trie is None else Automaton(self._trie)
        return charsmap_steps.SentencePieceStep(self.rules, protected, self.part)
