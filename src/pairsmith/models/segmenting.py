"""The part of an algorithm that encoding needs."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from pairsmith.models.segmenter import Segmenter
from pairsmith.models.whole_pieces import WholePieces


class Segmenting(ABC):
    """A model compiled into tables, which the threads share. The attributes are short cuts that it allows."""

    def __init__(self) -> None:
        self.never_joined: NDArray[np.bool_] = np.zeros((256, 256), bool)
        """[x, y] says that a piece may be cut between these bytes, and its two sides be segmented separately."""
        self.never_joined_to_space: NDArray[np.bool_] = np.zeros(256, bool)
        """[x] says the same of this byte and the spec's space marker, whose first byte starts other characters too."""
        self.whole_pieces = WholePieces({})
        """Pieces that are one token, although the segmenter would cut them."""
        self.has_every_symbol = False
        """Whether it is sure that no text is lost or becomes the unknown token."""
        self.sums_across_words = False
        """Whether tokens depend on all of their piece, even across `never_joined`. `Segmenter.settle` sees to that."""
        self.spelled_controls: set[int] = set()
        """The control tokens that the model, unless it is guarded, can make of plain text."""

    @abstractmethod
    def segmenter(self) -> Segmenter:
        """A kernel for one thread."""

    def widths(self) -> NDArray[np.uint32] | None:
        """How many bytes of a piece each id covers, or 0 where that varies. With these, offsets follow from the ids."""
        return None
