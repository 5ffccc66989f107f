"""WordLevel's answers to `Algorithm`."""

from collections.abc import Collection

from pairsmith.models.algorithm import Algorithm
from pairsmith.models.segmenting import Segmenting
from pairsmith.spec.models import WordLevel
from pairsmith.spec.spec import Spec


class WordLevelAlgorithm(Algorithm):
    name = "WordLevel"
    loses_whole_pieces = True

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        assert isinstance(spec.model, WordLevel)
        self.model = spec.model

    def segmenting(self, controls: Collection[int] = (), *, guarded: bool = False) -> Segmenting:
        from pairsmith.models.wordlevel.segmenting import WordLevelSegmenting

        return WordLevelSegmenting(self.model, self.spec.byte_level, controls, guarded)

    def reference(self, piece: str) -> list[str]:
        from pairsmith.models.wordlevel.reference import segment

        return segment(self.model, piece)
