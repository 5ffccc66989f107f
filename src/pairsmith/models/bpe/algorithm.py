"""BPE's answers to `Algorithm`."""

from pairsmith.models.algorithm import Algorithm


class BpeAlgorithm(Algorithm):
    pass
