"""WordPiece's answers to `Algorithm`."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from pairsmith.models.algorithm import Algorithm
from pairsmith.models.segmenting import Segmenting
from pairsmith.spec.models import WordPiece
from pairsmith.spec.spec import Spec

if TYPE_CHECKING:
    from pairsmith.models.faults import Faults
    from pairsmith.models.learning import Learner, LearningTools, TokenLimits
    from pairsmith.models.outline import Outline
    from pairsmith.models.pruning import Pruner


class WordPieceAlgorithm(Algorithm):
    name = "WordPiece"
    loses_whole_pieces = True

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        assert isinstance(spec.model, WordPiece)
        self.model = spec.model

    def segmenting(self, controls: Collection[int] = (), *, guarded: bool = False) -> Segmenting:
        from pairsmith.models.wordpiece.segmenting import WordPieceSegmenting

        return WordPieceSegmenting(self.spec, self.model, controls, guarded)

    def reference(self, piece: str) -> list[str]:
        from pairsmith.models.wordpiece.reference import segment

        return segment(self.model, piece)

    def faults(self) -> "Faults":
        from pairsmith.models.wordpiece.faults import WordPieceFaults

        return WordPieceFaults(self.spec, self.model)

    def outline(self) -> "Outline":
        from pairsmith.models.outline import Outline

        return Outline(
            "longest-first",
            longest_word=self.model.max_input_chars_per_word,
            uncounted_prefix=self.model.continuing_subword_prefix,
        )

    def learner(self, limits: "TokenLimits", tools: "LearningTools") -> "Learner":
        from pairsmith.models.wordpiece.learner import WordPieceLearner

        return WordPieceLearner(self.spec, self.model, limits, tools)

    def pruner(self, protected: set[str]) -> "Pruner":
        from pairsmith.models.wordpiece.pruner import WordPiecePruner

        return WordPiecePruner(self.spec, self.model, protected)
