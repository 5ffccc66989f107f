"""Parity-aware BPE: a merge serves the language that needs the most tokens for the same parallel text.

Such a merge is the most frequent pair in that language's own training text. Every merge is then applied to every
text, so the token counts are always those that the tokenizer would give.

Fair and ordinary merges are interleaved. So a smaller vocabulary is the start of a larger one, as in plain BPE.
"""

from collections.abc import Mapping

from pairsmith.models.bpe.pairs import Pairs
from pairsmith.models.bpe.vocabulary import Merge, Vocabulary
from pairsmith.models.bpe.words import Words


class FairMerges:
    """`training` and `parallel` have the same languages. `share` of the merges go to whichever is worst off."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        mix: Words,
        training: Mapping[str, Words],
        parallel: Mapping[str, Words],
        *,
        share: float,
        min_frequency: int,
        mix_unit: int,
    ) -> None:
        self.vocabulary, self.share = vocabulary, share
        self.minimum, self.mix_minimum = min_frequency, min_frequency * mix_unit
        # A merge that one text chose may be rare in another, so each tracks all of its pairs.
        self.mix = Pairs(mix, len(vocabulary), 1)
        self.training = {name: Pairs(words, len(vocabulary), 1) for name, words in training.items()}
        self.parallel = {name: Pairs(words, len(vocabulary), 1) for name, words in parallel.items()}
        self.served = dict.fromkeys(training, 0)
        """How many merges each language chose."""
        self.exhausted: list[str] = []
        """The languages that were worst off when their text had no pair left."""
        self._owed = 0.0

    def step(self) -> bool:
        """Make one merge, if there is one."""
        self._owed += self.share
        if self._owed >= 1:
            self._owed -= 1
            merge = self._fair() or self._ordinary()
        else:
            merge = self._ordinary() or self._fair()
        if merge is None:
            return False
        left, right, token = merge
        for pairs in (self.mix, *self.training.values(), *self.parallel.values()):
            pairs.merge(left, right, token)
        return True

    def _ordinary(self) -> Merge | None:
        return self.vocabulary.next_merge(self.mix, self.mix_minimum)

    def _fair(self) -> Merge | None:
        while self.parallel:
            tokens = [pairs.tokens for pairs in self.parallel.values()]
            worst = list(self.parallel)[tokens.index(max(tokens))]
            if merge := self.vocabulary.next_merge(self.training[worst], self.minimum):
                self.served[worst] += 1
                return merge
            self.exhausted.append(worst)
            del self.parallel[worst], self.training[worst]
        return None
