"""What encoding a corpus finds besides ids: in each block, and in sum."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from pairsmith.errors import warn


class Literal(NamedTuple):
    """The text of a control token, or of several in a row. encoding/survey.py explains the numbers."""

    text: int
    number: int
    before: int
    after: int


@dataclass(frozen=True)
class Findings:
    """Of one block. Its first text may be continued from the last block, and its last may go on in the next."""

    tokens: int
    documents: int
    """Those that end here."""
    dropped_symbols: int
    unknown_tokens: int
    unknown_symbols: NDArray[np.int64]
    """How many symbols have become unknown tokens by the end of each text. Empty if none has."""
    special_tokens_as_text: int
    literals: list[Literal]
    groups: str | list[str]
    fingerprints: NDArray[np.uint64]
    """Of each text by itself, if the job asks for them."""
    first_head: bytes
    last_head: bytes
    """For the fingerprint of a document that spans blocks: the start of a continued first text, and of an unfinished
    last one."""


class Account(Struct):
    """The sums over a corpus."""

    tokens: int = 0
    dropped_symbols: int = 0
    unknown_tokens: int = 0
    unknown_symbols: int = 0
    """More than `unknown_tokens` where one of those stands for a run of symbols."""
    special_tokens_as_text: int = 0

    def add(self, findings: Findings) -> None:
        self.tokens += findings.tokens
        self.dropped_symbols += findings.dropped_symbols
        self.unknown_tokens += findings.unknown_tokens
        self.unknown_symbols += int(findings.unknown_symbols.max(initial=0))
        self.special_tokens_as_text += findings.special_tokens_as_text

    def describe_unknown(self) -> str:
        share = self.unknown_tokens / self.tokens
        text = f"{self.unknown_tokens:,} of {self.tokens:,} tokens ({share:.1%}) are the unknown token"
        if self.unknown_symbols > self.unknown_tokens:
            return f"{text}, in place of {self.unknown_symbols:,} symbols"
        return text

    def warn_of_losses(self) -> None:
        if self.dropped_symbols:
            warn(f"left out {self.dropped_symbols:,} symbols that have no token")
        if self.unknown_tokens:
            warn(self.describe_unknown())
