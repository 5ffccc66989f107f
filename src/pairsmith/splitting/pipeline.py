"""All of a tokenizer that comes before its model, compiled once and shared by the threads."""

from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from pairsmith.spec import controls
from pairsmith.spec.components import AddedToken
from pairsmith.spec.spec import Spec
from pairsmith.splitting import cuts, stages
from pairsmith.splitting.divider import Divider
from pairsmith.splitting.splitter import Splitter
from pairsmith.splitting.stages import AddedStage, RewriteStage, SplitStage, Stage


class Piece(NamedTuple):
    data: bytes
    """After normalization."""
    start: int
    end: int
    """Characters of the original text."""
    added_id: int
    """The added token that this is, or -1."""


class Pipeline:
    """`front` has every stage up to the last that is not a split; `back` has the splits after it."""

    def __init__(self, spec: Spec, within_piece: cuts.Grid | None = None) -> None:
        """`within_piece` has the pairs of bytes that the model never joins."""
        self._normalizer = list(stages.normalizer_stages(spec.normalizer))
        self._within_piece = within_piece
        special = controls.control_tokens(spec)  # from here on, whatever the file says
        special_first = sorted(spec.added, key=lambda token: not token.special)
        added = [replace(token, special=token.content in special) for token in special_first]
        raw = {token.content: token for token in added if not token.normalized}
        self.normalized_tokens: dict[str, AddedToken] = {}
        """The added tokens that are matched after normalization, by their normalized text."""
        normalizer = Splitter(stages.chain(self._normalizer), None, b"")
        for token in added:
            if token.normalized and (pieces := normalizer.split(token.content.encode(), 0)):
                self.normalized_tokens.setdefault(pieces[0][0].decode(), token)
        self.front: list[Stage] = [AddedStage(raw)] if raw else []
        self.front += self._normalizer
        self.front += [AddedStage(self.normalized_tokens)] if self.normalized_tokens else []
        self.front += stages.pre_tokenizer_stages(spec.pre_tokenizer)
        self.back: list[SplitStage] = []
        while self.front and isinstance(last := self.front[-1], SplitStage):
            self.back.insert(0, last)
            self.front.pop()

    @cached_property
    def cuts(self) -> cuts.Cuts:
        return cuts.sure_cuts(self.back, self._within_piece)

    @cached_property
    def divider(self) -> Divider:
        return Divider(self.front, self.cuts)

    @property
    def backtracking(self) -> dict[str, str]:
        """The file's patterns that run on the `regex` package, each with the reason."""
        found = (stage.pattern for stage in (*self.front, *self.back) if isinstance(stage, SplitStage | RewriteStage))
        return {pattern.source: pattern.reason for pattern in found if pattern.dfa is None}

    def splitter(self) -> Splitter:
        """A kernel for one thread."""
        return Splitter(stages.chain(self.front), stages.chain([*self.back]), self.cuts.table())

    def pieces(self, text: str | bytes, *, match_special: bool = True) -> list[Piece]:
        data = text.encode() if isinstance(text, str) else text
        return [Piece(*piece) for piece in self.splitter().split(data, not match_special)]
