"""What the encoder gives for one block of texts, and for all."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairsmith.encoding.batch import Batch
from pairsmith.encoding.findings import Findings
from pairsmith.native.buffer import Buffer

LOCATED = np.dtype([("id", np.uint32), ("start", np.uint32), ("end", np.uint32), ("word", np.uint32)])
"""A token with its characters in the original text and the number of its piece."""


class Rows(NamedTuple):
    """One block's tokens. Hand them to `Engine.recycle` when done, and their memory serves a later block."""

    tokens: Buffer
    ends: NDArray[np.int64]
    """Where each text's tokens end."""
    unfinished: bool
    """The last document goes on in the next block."""
    lost: int
    findings: Findings | None = None

    @property
    def token_count(self) -> int:
        return int(self.ends[-1]) if len(self.ends) else 0

    @property
    def document_ends(self) -> NDArray[np.int64]:
        return self.ends[: len(self.ends) - self.unfinished]


class Collected(NamedTuple):
    """The tokens of all blocks in one buffer."""

    tokens: Buffer
    bounds: NDArray[np.int64]
    """Of each document."""
    lost: int

    def batch(self) -> Batch:
        return Batch(self.tokens.array(np.uint32), self.bounds, self.lost)
