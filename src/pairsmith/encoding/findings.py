"""What encoding a corpus finds besides ids: in each block, and in sum."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from pairsmith.corpus.blocks import Block
from pairsmith.encoding.encoder import Encoder
from pairsmith.encoding.survey import HEAD_BYTES, Survey
from pairsmith.errors import warn
from pairsmith.native.buffer import Buffer


class ControlRun(NamedTuple):
    """The text of a control token, or of several in a row. survey.pxd explains the fields."""

    text: int
    number: int
    before: bytes
    after: bytes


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
    literals: list[ControlRun]
    groups: str | list[str]
    fingerprints: NDArray[np.uint64]
    """Of each text by itself, if the job asks for them."""
    first_head: bytes
    last_head: bytes
    """For the fingerprint of a document that spans blocks: the start of a continued first text, and of an unfinished
    last one."""

    @classmethod
    def of(cls, block: Block, encoder: Encoder, survey: Survey, lost: int) -> "Findings":
        """Just after the encoder has encoded the block."""
        texts = block.texts

        def head(index: int, spans_blocks: bool) -> bytes:
            return texts.head(index, HEAD_BYTES) if survey.fingerprints and spans_blocks and len(texts) else b""

        return cls(
            tokens=encoder.out.size // np.dtype(np.uint32).itemsize,
            documents=max(len(texts) - block.unfinished, 0),
            dropped_symbols=lost,
            unknown_tokens=encoder.unknown_tokens,
            unknown_symbols=Buffer(encoder.unknown_symbols if encoder.unknown_tokens else None).array(np.int64),
            special_tokens_as_text=survey.literals,
            literals=list(map(ControlRun._make, survey.described_runs())),
            groups=block.groups,
            fingerprints=survey.prints.array(np.uint64),
            first_head=head(0, texts.is_continued(0)),
            last_head=head(len(texts) - 1, block.unfinished),
        )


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
