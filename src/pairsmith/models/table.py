"""Which algorithm runs which model."""

from pairsmith.models.algorithm import Algorithm
from pairsmith.models.bpe.algorithm import BpeAlgorithm
from pairsmith.models.wordpiece.algorithm import WordPieceAlgorithm
from pairsmith.spec.models import BPE, WordPiece
from pairsmith.spec.spec import Spec

_ALGORITHMS: dict[type, type[Algorithm]] = {BPE: BpeAlgorithm, WordPiece: WordPieceAlgorithm}


def algorithm_of(spec: Spec) -> Algorithm:
    return _ALGORITHMS[type(spec.model)](spec)
