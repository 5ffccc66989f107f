"""Which tokens a search may use and what each adds to a sum. The three libraries that run Unigram differ in that."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairsmith.spec import alphabet
from pairsmith.spec.flat import FlatVocab
from pairsmith.spec.models import Unigram
from pairsmith.spec.scores import FlatScores

UNKNOWN_PENALTY = 10.0
"""An unknown symbol scores this much less than the worst token."""


class Scoring(NamedTuple):
    scores: NDArray[np.float64]
    """For each entry of the vocabulary, in its order. NaN is for one that never matches text."""
    unknown_score: float
    is_single_precision: bool
    """Whether sums are float32, and start from zero again when they grow large."""


def scoring_of(model: Unigram, vocab: FlatVocab) -> Scoring:
    scores = FlatScores.of(model.scores).along(vocab)
    if model.library == "tokenizers":
        return _as_in_tokenizers(model, vocab, scores)
    return _by_kind(model, vocab, scores)


def _as_in_tokenizers(model: Unigram, vocab: FlatVocab, scores: NDArray[np.float64]) -> Scoring:
    scores[np.isnan(scores)] = model.spare_score
    lowest = scores.min(initial=model.spare_score or np.inf)
    if model.byte_fallback:  # in `tokenizers` the text <0x41> becomes that token, which decodes as A
        scores[entries_of(vocab, map(alphabet.fallback_token, range(256)))] = np.nan
    return Scoring(scores, _below(lowest), is_single_precision=False)


def _by_kind(model: Unigram, vocab: FlatVocab, scores: NDArray[np.float64]) -> Scoring:
    is_sentencepiece = model.library == "sentencepiece"
    user_defined = entries_of(vocab, model.tokens_of_kind("user_defined"))
    unused = entries_of(vocab, model.tokens_of_kind("unused"))
    usable = scores.astype(np.float32)
    usable[entries_of(vocab, model.kinds)] = np.nan
    lowest = np.fmin.reduce(usable, initial=np.inf)  # of the normal tokens
    if is_sentencepiece:
        usable[user_defined] = 0.1 * (np.diff(vocab.texts.bounds.array(np.int64))[user_defined] - 1)
    else:
        usable[user_defined] = 0
        usable[unused] = scores[unused]
    return Scoring(usable.astype(np.float64), _below(lowest), is_single_precision=is_sentencepiece)


def _below(lowest: np.floating) -> float:
    """The difference is rounded to the precision of `lowest`. Where there is no token, any score will do."""
    return float(lowest - lowest.dtype.type(UNKNOWN_PENALTY)) if np.isfinite(lowest) else -UNKNOWN_PENALTY


def entries_of(vocab: FlatVocab, tokens: Iterable[str]) -> NDArray[np.intp]:
    """Where in a vocabulary these tokens are, of those that it has."""
    ids = [id_ for id_ in map(vocab.get, tokens) if id_ is not None]
    return np.flatnonzero(np.isin(vocab.ids, ids))
