"""Dealing documents to `train` and `val` by their content, so that copies of a document stay together.

A document's fingerprint gives it a draw from 0 to 1. That range is cut into folds as wide as the ratio, and the seed
picks the fold that becomes `val`:

    ratio 0.25, seed 1     | train | val | train | train |

With few documents a fold can be far from the ratio. So a small corpus is held back until its end, and can then be
dealt more carefully. For a large one, the other folds' sizes tell which seed would do.
"""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pairsmith.encoding.corpora import Encoded
from pairsmith.errors import CorpusError, option, option_name
from pairsmith.native.mixing import mixed_fractions
from pairsmith.shards.fingerprints import Fingerprinted, Fingerprinter
from pairsmith.shards.writer import ShardWriter

SMALL_TOKENS = 1 << 23
"""A corpus with no more than these is held back in memory."""
_MOST_FOLDS = 64
_SMALLEST_DRAW = 2**-53
_TOLERANCE = 2
"""A split may have this many times its share of the tokens, or that much less."""


class UnevenSplit(CorpusError):
    """The documents do not divide in the ratio that was asked for."""


class Dealer:
    """Passes blocks on to a writer, each document to its split."""

    def __init__(self, writer: ShardWriter) -> None:
        self._writer, self._state = writer, writer.checkpoint.dealing
        self._ratio, self._seed = writer.settings.val_ratio, writer.settings.seed
        self._folds = int(min(1 / self._ratio, _MOST_FOLDS)) if self._ratio else 1
        self._val_fold = self._seed % self._folds
        self._small: list[Fingerprinted] = []
        self._small_tokens = 0
        self._fingerprinter = Fingerprinter(self._state)

    @property
    def holds_back(self) -> bool:
        """Whether some of what was added has not reached the writer."""
        return bool(self._small) or self._fingerprinter.holds_back

    def add(self, encoded: Encoded) -> None:
        if not self._ratio:
            self._writer.add(encoded.ids, encoded.ends, None)
        elif texts := self._fingerprinter.add(encoded):
            self._deal(texts)

    def _deal(self, texts: Fingerprinted) -> None:
        is_large = bool(self._state.fold_tokens)
        if is_large:
            self._deal_by_fold(texts)
            return
        self._small.append(texts._replace(ids=texts.ids.copy()))
        self._small_tokens += len(texts.ids)
        if self._small_tokens > SMALL_TOKENS:
            self._state.fold_tokens = [0] * self._folds
            for held_back in self._small:
                self._deal_by_fold(held_back)
            self._small = []

    def _deal_by_fold(self, texts: Fingerprinted) -> None:
        folds = self._fold_of(texts.fingerprints)
        tokens = np.bincount(folds, texts.lengths, self._folds + 1)[: self._folds].astype(np.int64)
        self._state.fold_tokens = (tokens + self._state.fold_tokens).tolist()
        self._writer.add(texts.ids, texts.ends, folds == self._val_fold)

    def finish(self) -> None:
        """Write what was held back. Raises UnevenSplit unless both splits are near their shares."""
        if self._small:
            self._deal_small()
        total = self._writer.tokens("train") + self._writer.tokens("val")
        if self._ratio and total and not self._is_near(self._writer.tokens("val") / total):
            raise self._refusal(total)

    def _deal_small(self) -> None:
        prints = np.concatenate([texts.fingerprints for texts in self._small])
        lengths = np.concatenate([texts.lengths for texts in self._small])
        distinct, copies = np.unique(prints, return_inverse=True)
        tokens = np.bincount(copies, lengths)
        held = self._fold_of(distinct) == self._val_fold
        if tokens.any() and not self._is_near(tokens[held].sum() / tokens.sum()):
            held = self._filled(distinct, tokens)
        for texts in self._small:
            self._writer.add(texts.ids, texts.ends, held[np.searchsorted(distinct, texts.fingerprints)])
        self._small = []

    def _filled(self, prints: NDArray[np.uint64], tokens: NDArray[Any]) -> NDArray[np.bool_]:
        """Go on from the fold's start, and take each document that brings `val` nearer to its share."""
        fold_start = self._val_fold * self._ratio
        order = np.argsort((self._draws(prints) - fold_start) % 1, kind="stable")
        held = np.zeros(len(prints), np.bool_)
        missing = self._ratio * tokens.sum()
        for document, size in zip(order.tolist(), tokens[order].tolist(), strict=True):
            if size < 2 * missing:
                held[document] = True
                missing -= size
        return held

    def _draws(self, prints: NDArray[np.uint64]) -> NDArray[np.float64]:
        """A number from 0 to 1 for each fingerprint. Seeds share their draws until each fold has been used."""
        key = hashlib.sha256(str(self._seed // self._folds).encode()).digest()
        return mixed_fractions(prints ^ np.uint64(int.from_bytes(key[:8])))

    def _fold_of(self, prints: NDArray[np.uint64]) -> NDArray[np.int64]:
        """What lies past the last fold counts as one more."""
        width = max(self._ratio, _SMALLEST_DRAW)  # dividing by less could overflow
        return np.minimum(self._draws(prints) // width, self._folds).astype(np.int64)

    def _is_near(self, share: float) -> bool:
        shares = ((share, self._ratio), (1 - share, 1 - self._ratio))
        return all(wanted / _TOLERANCE <= got <= wanted * _TOLERANCE for got, wanted in shares)

    def _refusal(self, total: int) -> UnevenSplit:
        val, documents = self._writer.tokens("val"), self._writer.checkpoint.documents
        advice = (
            f"A document and its copies go to one split, and a text file is one document unless "
            f"{option_name('separator')} or {option_name('lines')} divides it. Use one of those, or another ratio"
        )
        shares = [tokens / total for tokens in self._state.fold_tokens]
        near = [fold for fold, share in enumerate(shares) if self._is_near(share)]
        if near:
            best = min(near, key=lambda fold: abs(shares[fold] - self._ratio))
            seed = self._seed - self._val_fold + best
            advice = f"With {option('seed', seed)} it gets {round(shares[best] * total):,}"
        return UnevenSplit(
            f"the documents ({documents:,}) are too few or too uneven for {option('val_ratio', self._ratio)}: "
            f"the val split would get {val:,} of {total:,} tokens. {advice}"
        )
