"""Which algorithm runs which model."""

from pairsmith.models.algorithm import Algorithm
from pairsmith.models.bpe.algorithm import BpeAlgorithm
from pairsmith.models.unigram.algorithm import UnigramAlgorithm
from pairsmith.models.wordpiece.algorithm import WordPieceAlgorithm
from pairsmith.spec.models import BPE, Unigram, WordPiece
from pairsmith.spec.spec import Spec

_ALGORITHMS: dict[type, type[Algorithm]] = {BPE: BpeAlgorithm, Unigram: UnigramAlgorithm, WordPiece: WordPieceAlgorithm}


def algorithm_of(spec: Spec) -> Algorithm:
    return _ALGORITHMS[type(spec.model)](spec)
