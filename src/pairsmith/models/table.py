"""Which algorithm runs which model."""

from pairsmith.models.algorithm import Algorithm
from pairsmith.models.bpe.algorithm import BpeAlgorithm
from pairsmith.models.unigram.algorithm import UnigramAlgorithm
from pairsmith.models.wordpiece.algorithm import WordPieceAlgorithm
from pairsmith.spec.models import BPE, Model, Unigram, WordPiece
from pairsmith.spec.spec import Spec

_ALGORITHMS: dict[type, type[Algorithm]] = {BPE: BpeAlgorithm, Unigram: UnigramAlgorithm, WordPiece: WordPieceAlgorithm}


def algorithm_of(spec: Spec) -> Algorithm:
    return _ALGORITHMS[type(spec.model)](spec)


def untrained_model(vocab: dict[str, int], *, unk_token: str | None = None, dropout: float | None = None) -> Model:
    """A model that has these tokens and has learned nothing. Its type decides which algorithm trains it."""
    return BPE(vocab=vocab, merges=[], unk_token=unk_token, dropout=dropout)
