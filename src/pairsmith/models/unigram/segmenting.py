"""A Unigram model made ready to encode."""

from collections.abc import Collection

from pairsmith.models.segmenter import Segmenter
from pairsmith.models.segmenting import Segmenting
from pairsmith.models.unigram.reference import Reference
from pairsmith.models.unigram.segmenter import UnigramSegmenter
from pairsmith.spec import alphabet
from pairsmith.spec.models import Unigram
from pairsmith.spec.spec import Spec


class UnigramSegmenting(Segmenting):
    def __init__(self, spec: Spec, model: Unigram, controls: Collection[int], guarded: bool) -> None:
        super().__init__()
        self._plain, self._byte_level = Reference(model), spec.byte_level
        self.spelled_controls = set(controls)
        for id_ in controls if guarded else ():
            self._plain.scores.pop(spec.tokens[id_] or "", None)

    def segmenter(self) -> Segmenter:
        return UnigramSegmenter(self._steps)

    def _steps(self, data: bytes) -> list[tuple[list[int], int, int]]:
        plain, steps = self._plain, []
        piece = alphabet.to_symbols(data) if self._byte_level else data.decode(errors="surrogateescape")
        for text, is_unknown in plain.cut(piece):
            tokens = plain.tokens_for(text, is_unknown)
            size = len(text) if self._byte_level else len(text.encode(errors="surrogateescape"))
            unknown = len(text) if tokens in ([], [plain.model.unk_token]) else 0
            steps.append(([plain.model.vocab[token] for token in tokens], size, unknown))
        return steps
