"""Where a long document may be divided, so that threads and machines can take its parts.

A sure cut is one of the split patterns. The stages before them have to agree too, so a place is judged by the two
characters before it and the three after it: none may start, end or straddle an added token, and a normalizer must
either leave them alone or change them one character at a time.
"""

from collections.abc import Iterator

import numpy as np

from pairsmith.patterns import unicode
from pairsmith.patterns.dfa import DEAD, START
from pairsmith.splitting import cuts
from pairsmith.splitting.stages import AddedStage, PrefixStage, RewriteStage, Stage

_PROBE = 256
_BEFORE, _AFTER = 2, 3


class Divider:
    """`divider(text, start)` is a place at or after `start`, or -1. More text after it would give the same place."""

    def __init__(self, stages: list[Stage], table: cuts.Cuts) -> None:
        self.table = table.table()
        self.checks: list[_AddedCheck | _RewriteCheck] = []
        self.possible = bool(table.between.any() or table.before.any())
        for stage in stages:
            if isinstance(stage, AddedStage):
                self.checks.append(_AddedCheck(stage))
            elif isinstance(stage, RewriteStage) and stage.pattern.dfa is not None:
                self.checks.append(_RewriteCheck(stage))
            elif not isinstance(stage, PrefixStage):
                self.possible = False

    def __call__(self, text: str | bytes | bytearray, start: int) -> int:
        for begin in _probes(start, len(text)) if self.possible else ():
            probe = text[begin : begin + _PROBE]
            characters = probe if isinstance(probe, str) else probe.decode(errors="surrogateescape")
            for at in range(_BEFORE, len(characters) - _AFTER + 1):
                if self._is_safe(characters[at - _BEFORE : at + _AFTER]):
                    before = characters[:at]
                    return begin + (at if isinstance(probe, str) else len(before.encode(errors="surrogateescape")))
        return -1

    def _is_safe(self, window: str | None) -> bool:
        for check in self.checks:
            window = window and check(window)
        if not window or any("\ud800" <= character <= "\udfff" for character in window):
            return False
        last, following = window[_BEFORE - 1].encode()[-1], window[_BEFORE:].encode()
        return bool(self.table[last | following[0] << 8] & 2 or self.table[following[0] | following[1] << 8] & 1)


def _probes(start: int, end: int) -> Iterator[int]:
    """Places to look, ever further apart, so that a text with no cuts is soon given up."""
    gap = _PROBE
    while start < end:
        yield start
        start, gap = start + gap, gap + gap // 4


class _AddedCheck:
    def __init__(self, stage: AddedStage) -> None:
        texts = stage.tokens
        self.firsts, self.lasts = {text[0] for text in texts}, {text[-1] for text in texts}
        self.heads, self.tails = {text[:2] for text in texts}, {text[-2:] for text in texts}
        self.pairs = {text[at : at + 2] for text in texts for at in range(len(text) - 1)}
        self.strips = any(token.lstrip or token.rstrip for token in texts.values())

    def __call__(self, window: str) -> str | None:
        ends = window[0] in self.lasts or self.tails & {window[1], window[:2]}
        starts = window[4] in self.firsts or self.heads & {window[2], window[3], window[2:4], window[3:]}
        if ends or starts or window[1:3] in self.pairs:
            return None
        if self.strips:
            spaces = "".join(str(int(unicode.contains(unicode.named("space"), character))) for character in window)
            return None if "11" in spaces else window
        return window


class _RewriteCheck:
    def __init__(self, stage: RewriteStage) -> None:
        assert stage.pattern.dfa is not None
        self.dfa, self.into = stage.pattern.dfa, stage.into
        self.touched = cuts.touched(self.dfa)
        ends = self.dfa.moves[START]
        # Whether every match is one character, whatever follows it.
        self.singly = np.all(self.dfa.moves[ends] == DEAD) and self.dfa.accepts[ends[ends != DEAD]].all()

    def __call__(self, window: str) -> str | None:
        changed = "".join(map(self._rewritten, window))
        return changed if len(changed) == len(window) else None

    def _rewritten(self, character: str) -> str:
        """One character, or none if the result is not exactly one."""
        if not self.touched[self.dfa.classes[ord(character)]]:
            return character
        if not self.singly or "\ud800" <= character <= "\udfff":
            return ""
        into = self.into if isinstance(self.into, bytes) else bytes(byte for byte, _ in self.into(character.encode()))
        return into.decode() if len(into.decode()) == 1 else ""
