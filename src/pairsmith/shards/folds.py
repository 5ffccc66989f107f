"""Which documents belong to `val`. Their content decides, so that copies of a document stay together.

A document's fingerprint gives it a draw from 0 to 1. That range is cut into folds as wide as the ratio, and the seed
picks the fold that becomes `val`:

    ratio 0.25, seed 1     | train | val | train | train |
"""

import hashlib

import numpy as np
from numpy.typing import NDArray

from pairsmith.native.mixing import mixed_fractions

_MOST_FOLDS = 64
_SMALLEST_DRAW = 2**-53


class Folds:
    def __init__(self, ratio: float, seed: int) -> None:
        self.count = int(min(1 / ratio, _MOST_FOLDS))
        self.val = seed % self.count
        self._width = max(ratio, _SMALLEST_DRAW)  # dividing by less could overflow
        key = hashlib.sha256(str(seed // self.count).encode()).digest()
        self._key = np.uint64(int.from_bytes(key[:8]))

    def draws(self, prints: NDArray[np.uint64]) -> NDArray[np.float64]:
        """A number from 0 to 1 for each fingerprint. Seeds share their draws until each fold has been used."""
        return mixed_fractions(prints ^ self._key)

    def of(self, prints: NDArray[np.uint64]) -> NDArray[np.int64]:
        """What lies past the last fold counts as one more."""
        return np.minimum(self.draws(prints) // self._width, self.count).astype(np.int64)
