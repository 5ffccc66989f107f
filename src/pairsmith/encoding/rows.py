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
    text_ends: Buffer
    """Where each text's tokens end, in 64 bits. Most jobs need no array of that, which is costly to make."""
    unfinished: bool
    """The last document goes on in the next block."""
    lost: int
    findings: Findings | None = None

    @property
    def ends(self) -> NDArray[np.int64]:
        return self.text_ends.array(np.int64)

    @property
    def token_count(self) -> int:
        return int(self.ends[-1]) if self.text_ends.size else 0

    @property
    def document_ends(self) -> NDArray[np.int64]:
        return self.ends[:-1] if self.unfinished else self.ends


class Collected(NamedTuple):
    """The tokens of all blocks in one buffer."""

    tokens: Buffer
    bounds: NDArray[np.int64]
    """Of each document."""
    lost: int

    def batch(self) -> Batch:
        return Batch(self.tokens.array(np.uint32), self.bounds, self.lost)
