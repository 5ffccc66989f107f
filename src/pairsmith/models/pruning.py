"""The part of an algorithm that removes tokens from a model."""

from typing import Protocol

from pairsmith.models.learning import LearningTools
from pairsmith.native.count_table import CountTable
from pairsmith.spec.models import Model


class Pruner(Protocol):
    """It is made with a set of protected tokens, which always stay. Sizes count the added tokens too."""

    def smallest_size(self) -> int:
        """The number of protected tokens, and of those that the model needs in order to give them."""

    def prune(self, pieces: CountTable, vocab_size: int, tools: LearningTools) -> Model:
        """The model without the tokens that these pieces need least. There may be no pieces.

        The tokens that stay keep their old ids, so the caller closes the gaps.
        """
