"""WordLevel's answers to `Algorithm`."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from pairsmith.models.algorithm import Algorithm
from pairsmith.models.segmenting import Segmenting
from pairsmith.spec.models import WordLevel
from pairsmith.spec.spec import Spec

if TYPE_CHECKING:
    from pairsmith.models.faults import Faults
    from pairsmith.models.learning import Extender, LearningTools, TokenLimits
    from pairsmith.models.outline import Outline
    from pairsmith.models.pruning import Pruner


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

    def faults(self) -> "Faults":
        from pairsmith.models.wordlevel.faults import WordLevelFaults

        return WordLevelFaults(self.spec) if self.model.unit == "piece" else super().faults()

    def outline(self) -> "Outline":
        from pairsmith.models.outline import Outline

        return Outline("whole" if self.model.unit == "piece" else None)

    def extender(self, limits: "TokenLimits", tools: "LearningTools") -> "Extender":
        from pairsmith.models.wordlevel.adapting import WordLevelExtender

        return WordLevelExtender(self.spec, self.model, limits)

    def pruner(self, protected: set[str]) -> "Pruner":
        from pairsmith.models.wordlevel.adapting import WordLevelPruner

        return WordLevelPruner(self.spec, self.model, protected)
