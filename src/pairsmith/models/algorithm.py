"""What pairsmith asks of an algorithm. Each folder beside this file answers for one."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import ClassVar

from pairsmith.models.segmenting import Segmenting
from pairsmith.spec.spec import Spec


class Algorithm(ABC):
    """One algorithm, applied to one tokenizer's model. A method imports its part only when it is called."""

    name: ClassVar[str]

    def __init__(self, spec: Spec) -> None:
        self.spec = spec

    def require_runnable(self) -> None:  # noqa: B027
        """Raise TokenizerFileError for a fault that must keep the tokenizer from loading."""

    def can_sample(self) -> bool:
        """Whether it has random segmentations, as BPE has dropout."""
        return False

    @abstractmethod
    def segmenting(self, controls: Collection[int] = (), *, guarded: bool = False) -> Segmenting:
        """The model, compiled. If it is `guarded`, it makes none of these control tokens of plain text."""

    @abstractmethod
    def reference(self, piece: str) -> list[str]:
        """One piece's tokens, by slow and plain code. Both are spelled as in the vocabulary."""
