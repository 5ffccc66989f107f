"""WordPiece's answers to `Algorithm`."""

from collections.abc import Collection

from pairsmith.models.algorithm import Algorithm
from pairsmith.models.segmenting import Segmenting
from pairsmith.spec.models import WordPiece
from pairsmith.spec.spec import Spec


class WordPieceAlgorithm(Algorithm):
    name = "WordPiece"

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        assert isinstance(spec.model, WordPiece)
        self.model = spec.model

    def segmenting(self, controls: Collection[int] = (), *, guarded: bool = False) -> Segmenting:
        from pairsmith.models.wordpiece.segmenting import WordPieceSegmenting

        return WordPieceSegmenting(self.model, self.spec.byte_level, controls, guarded)

    def reference(self, piece: str) -> list[str]:
        from pairsmith.models.wordpiece.reference import segment

        return segment(self.model, piece)
