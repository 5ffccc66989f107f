"""Parity-aware BPE: a merge serves the language that needs the most tokens for the same parallel text.

Such a merge is the most frequent pair in that language's own training text. Every merge is then applied to every
text, so the token counts are always those that the tokenizer would give.

Fair and ordinary merges are interleaved. So a smaller vocabulary is the start of a larger one, as in plain BPE.
"""

from collections.abc import Mapping

from pairsmith.models.bpe.pairs import Pairs
from pairsmith.models.bpe.vocabulary import Merge, Vocabulary
from pairsmith.models.bpe.words import Words
from pairsmith.models.learning import Fairness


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
        self.vocabulary = vocabulary
        self.share = share
        self.min_frequency = min_frequency
        self.min_frequency_in_mix = min_frequency * mix_unit
        # A merge that one text chose may be rare in another, so each tracks all of its pairs.
        self.mix = Pairs(mix, len(vocabulary), minimum=1)
        self.training = {name: Pairs(words, len(vocabulary), minimum=1) for name, words in training.items()}
        self.parallel = {name: Pairs(words, len(vocabulary), minimum=1) for name, words in parallel.items()}
        self.fairness = Fairness(chosen=dict.fromkeys(training, 0), exhausted=[])
        self._fair_merges_owed = 0.0

    def merge_once(self) -> bool:
        """Make one merge, or return False if there is none."""
        self._fair_merges_owed += self.share
        if self._fair_merges_owed >= 1:
            self._fair_merges_owed -= 1
            merge = self._choose_fair() or self._choose_ordinary()
        else:
            merge = self._choose_ordinary() or self._choose_fair()
        if merge is None:
            return False
        left, right, token = merge
        for pairs in (self.mix, *self.training.values(), *self.parallel.values()):
            pairs.merge(left, right, token)
        return True

    def _choose_ordinary(self) -> Merge | None:
        return self.vocabulary.choose_merge(self.mix, self.min_frequency_in_mix)

    def _choose_fair(self) -> Merge | None:
        """A language whose text has no pair left gives way to the next worst off."""
        while self.parallel:
            worst_off = self._worst_off()
            if merge := self.vocabulary.choose_merge(self.training[worst_off], self.min_frequency):
                self.fairness.chosen[worst_off] += 1
                return merge
            self.fairness.exhausted.append(worst_off)
            del self.parallel[worst_off], self.training[worst_off]
        return None

    def _worst_off(self) -> str:
        """The first of the languages that need the most tokens."""
        tokens = [pairs.tokens for pairs in self.parallel.values()]
        return list(self.parallel)[tokens.index(max(tokens))]
