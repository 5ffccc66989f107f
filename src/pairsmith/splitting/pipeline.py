"""All of a tokenizer that comes before its model, compiled once and shared by the threads."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from pairsmith.spec import controls
from pairsmith.spec.components import AddedToken
from pairsmith.spec.spec import Spec
from pairsmith.splitting import cuts, stages
from pairsmith.splitting.charsmap_stages import SentencePieceStage
from pairsmith.splitting.divider import Divider
from pairsmith.splitting.splitter import Splitter
from pairsmith.splitting.stages import AddedStage, RewriteStage, SplitStage, Stage

_LONGEST_FOR_A_KEPT_SPLITTER = 1 << 16
"""A splitter holds on to memory for the longest text that it has seen."""


class TextPiece(NamedTuple):
    data: bytes
    """After normalization."""
    start: int
    end: int
    """Characters of the original text."""
    added_id: int
    """The added token that this is, or -1."""


class Pipeline:
    """`front` has every stage up to the last that is not a split; `back` has the splits after it."""

    def __init__(self, spec: Spec, within_piece: cuts.Grid | None = None, aliases: Iterable[AddedToken] = ()) -> None:
        """`within_piece` has the pairs of bytes that the model never joins. `aliases` are more texts for old ids."""
        self._within_piece = within_piece
        normalizer = list(stages.normalizer_stages(spec.normalizer))
        added = [*_added_tokens(spec), *aliases]
        raw_tokens = {token.content: token for token in added if not token.normalized}
        self.normalized_tokens = _by_normalized_text([token for token in added if token.normalized], normalizer)
        """The added tokens that are matched after normalization, by their normalized text."""

        self.front: list[Stage] = []
        if raw_tokens:
            self.front.append(AddedStage(raw_tokens))
        self.front += normalizer
        if self.normalized_tokens:
            self.front.append(AddedStage(self.normalized_tokens))
        self.front += stages.pre_tokenizer_stages(spec.pre_tokenizer)
        self.back: list[SplitStage] = []
        while self.front and isinstance(last := self.front[-1], SplitStage):
            self.back.insert(0, last)
            self.front.pop()
        self._spare_splitters: list[Splitter] = []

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
        return self._new_splitter(self.cuts.table())

    def _new_splitter(self, cut_table: bytes) -> Splitter:
        return Splitter(stages.chain(self.front), stages.chain(self.back), cut_table)

    def pieces(self, text: str | bytes, *, match_special: bool = True) -> list[TextPiece]:
        data = text.encode() if isinstance(text, str) else text
        try:
            splitter = self._spare_splitters.pop()  # no other thread has it meanwhile
        except IndexError:
            splitter = self._new_splitter(b"")  # it splits whole texts, so it needs no cuts
        found = splitter.split(data, not match_special)
        if len(data) <= _LONGEST_FOR_A_KEPT_SPLITTER:
            self._spare_splitters.append(splitter)
        return [TextPiece(*piece) for piece in found]


def _added_tokens(spec: Spec) -> list[AddedToken]:
    """Those that the file flags as special come first. Then the flag is set for just the control tokens."""
    special = controls.control_tokens(spec)
    special_first = sorted(spec.added, key=lambda token: not token.special)
    return [replace(token, special=token.content in special) for token in special_first]


def _by_normalized_text(tokens: list[AddedToken], normalizer: list[Stage]) -> dict[str, AddedToken]:
    """Of tokens that become the same text the first counts, and one that becomes nothing is left out."""
    # sentencepiece's user-defined pieces are already spelled as they stand in normalized text.
    normalizer = [stage for stage in normalizer if not isinstance(stage, SentencePieceStage)]
    texts = stages.normalized(normalizer, (token.content.encode() for token in tokens))
    by_text: dict[str, AddedToken] = {}
    for text, token in zip(texts, tokens, strict=True):
        if text:
            by_text.setdefault(text.decode(errors="replace"), token)
    return by_text
