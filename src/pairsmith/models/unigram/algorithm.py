"""Unigram's answers to `Algorithm`."""

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from pairsmith.errors import UsageError, option_name
from pairsmith.models.algorithm import Algorithm
from pairsmith.models.segmenting import Segmenting
from pairsmith.spec.models import Unigram
from pairsmith.spec.spec import Spec

if TYPE_CHECKING:
    from pairsmith.models.faults import Faults
    from pairsmith.models.learning import Learner, LearningTools, TokenLimits
    from pairsmith.models.outline import Outline
    from pairsmith.models.pruning import Pruner
    from pairsmith.models.unigram.reference import Reference

_LARGEST_ALPHA = 1000


class UnigramAlgorithm(Algorithm):
    name = "Unigram"

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        assert isinstance(spec.model, Unigram)
        self.model = spec.model

    def segmenting(self, controls: Collection[int] = (), *, guarded: bool = False) -> Segmenting:
        from pairsmith.models.unigram.segmenting import UnigramSegmenting

        return UnigramSegmenting(self.spec, self.model, controls, guarded)

    def reference(self, piece: str) -> list[str]:
        return self._reference.segment(piece)

    def sampling_rate(self, dropout: float | bool | None, alpha: float | None) -> float | None:
        if dropout:
            raise UsageError(
                f"{option_name('dropout')} skips merges, and a Unigram tokenizer has none. "
                f"{option_name('alpha')} makes its segmentation random"
            )
        if alpha is not None and not 0 <= alpha <= _LARGEST_ALPHA:
            raise UsageError(f"{option_name('alpha')} must be between 0 and {_LARGEST_ALPHA:,}, not {alpha}")
        return None if alpha is None else float(alpha)

    def faults(self) -> "Faults":
        from pairsmith.models.unigram.faults import UnigramFaults

        return UnigramFaults(self.spec, self.model)

    def outline(self) -> "Outline":
        import numpy as np

        from pairsmith.models.outline import Outline
        from pairsmith.models.unigram.scoring import scoring_of

        scoring = scoring_of(self.model, self.spec.flat_vocab)
        scores = np.full(self.spec.size, np.nan, np.float32)
        scores[self.spec.vocab_ids] = scoring.scores
        return Outline("best-sum", scores=scores, unknown_score=scoring.unknown_score)

    @cached_property
    def _reference(self) -> "Reference":
        from pairsmith.models.unigram.reference import Reference

        return Reference(self.model)

    def learner(self, limits: "TokenLimits", tools: "LearningTools") -> "Learner":
        from pairsmith.models.unigram.learner import UnigramLearner

        return UnigramLearner(self.spec, self.model, limits, tools)

    def pruner(self, protected: set[str]) -> "Pruner":
        from pairsmith.models.unigram.pruner import UnigramPruner

        return UnigramPruner(self.spec, self.model, protected)
