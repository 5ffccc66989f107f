"""Unigram's answers to `Algorithm`."""

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from pairsmith.models.algorithm import Algorithm
from pairsmith.models.segmenting import Segmenting
from pairsmith.spec.models import Unigram
from pairsmith.spec.spec import Spec

if TYPE_CHECKING:
    from pairsmith.models.unigram.reference import Reference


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

    @cached_property
    def _reference(self) -> "Reference":
        from pairsmith.models.unigram.reference import Reference

        return Reference(self.model)
