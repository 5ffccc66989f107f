"""The part of an algorithm that encoding needs."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from pairsmith.models.segmenter import Segmenter
from pairsmith.models.whole_pieces import WholePieces
from pairsmith.native.strings import Strings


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


def bytes_before(symbol: bytes, texts: Strings, is_usable: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Each byte that stands before a symbol in a usable token."""
    data, bounds = texts.data.array(np.uint8), texts.bounds.array(np.int64)
    places = np.flatnonzero(data == symbol[0])  # the tokens are whole characters, so the rest follows
    for offset, byte in enumerate(symbol[1:], 1):
        places = places[data[places + offset] == byte]
    owners = np.searchsorted(bounds, places, side="right") - 1
    return np.asarray(data[places[is_usable[owners] & (places > bounds[owners])] - 1])
