"""Which algorithm runs which model."""

from pairsmith.models.algorithm import Algorithm
from pairsmith.models.bpe.algorithm import BpeAlgorithm
from pairsmith.spec.models import BPE
from pairsmith.spec.spec import Spec

_ALGORITHMS: dict[type, type[Algorithm]] = {BPE: BpeAlgorithm}


def algorithm_of(spec: Spec) -> Algorithm:
    return _ALGORITHMS[type(spec.model)](spec)
