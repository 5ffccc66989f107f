"""Parity-aware BPE: a merge serves the language that needs the most tokens for the same parallel text.

Such a merge is the most frequent pair in that language's own training text. Every merge is then applied to every
text, so the token counts are always those that the tokenizer would give.

Fair and ordinary merges are interleaved. So a smaller vocabulary is the start of a larger one, as in plain BPE.
"""

from __future__ import annotations

from collections.abc import Mapping

import cython
from cython import NULL, cast
from cython.cimports.pairsmith.models.bpe.cells import p_Pair
from cython.cimports.pairsmith.models.bpe.fairness import Language, p_Language
from cython.cimports.pairsmith.models.bpe.pairs import Pairs
from cython.cimports.pairsmith.models.bpe.vocabulary import Vocabulary
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, u64

from pairsmith.models.learning import Fairness


class FairMerges:
    """`training` and `parallel` have the same languages. `share` of the merges go to whichever is worst off.

    A merge that one text chose may be rare in another, so each must track all of its pairs.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        mix: Pairs,
        training: Mapping[str, Pairs],
        parallel: Mapping[str, Pairs],
        *,
        share: float,
        min_frequency: int,
        mix_unit: int,
    ) -> None:
        self.vocabulary, self.mix = vocabulary, mix
        self.owned = {name: (training[name], pairs) for name, pairs in parallel.items()}
        self.memory, self.exhausted = Buffer(), Buffer()
        self.language_count = len(self.owned)
        self.languages = cast(p_Language, self.memory.zeroed(self.language_count * cython.sizeof(Language)))
        for number, (its_training, its_parallel) in enumerate(self.owned.values()):
            self.languages[number].training = cast(cython.p_void, its_training)
            self.languages[number].parallel = cast(cython.p_void, its_parallel)
        self.share, self.fair_merges_owed = share, 0.0
        self.min_frequency, self.min_frequency_in_mix = min_frequency, min_frequency * mix_unit

    @property
    def fairness(self) -> Fairness:
        names = list(self.owned)
        chosen = {name: self.languages[number].chosen for number, name in enumerate(names)}
        return Fairness(chosen, [names[number] for number in self.exhausted.array("int64")])

    def add_merges(self, vocab_size: i64) -> None:
        """Merge until the vocabulary has this size, or no pair is frequent enough."""
        with cython.nogil:
            while self.vocabulary.texts.count() < vocab_size:
                pair: p_Pair = self._choose()
                if pair == NULL:
                    break
                self._merge_everywhere(pair.key)

    def _merge_everywhere(self, key: u64) -> cython.int:
        self.mix.merge_now(key)
        number: i64
        for number in range(self.language_count):
            if not self.languages[number].is_exhausted:
                cast(Pairs, self.languages[number].training).merge_now(key)
                cast(Pairs, self.languages[number].parallel).merge_now(key)
        return 0

    def _choose(self) -> p_Pair:
        self.fair_merges_owed += self.share
        pair: p_Pair
        if self.fair_merges_owed >= 1:
            self.fair_merges_owed -= 1
            pair = self._choose_fair()
            return pair if pair != NULL else self._choose_ordinary()
        pair = self._choose_ordinary()
        return pair if pair != NULL else self._choose_fair()

    def _choose_ordinary(self) -> p_Pair:
        return self.vocabulary.choose_merge(self.mix, self.min_frequency_in_mix)

    def _choose_fair(self) -> p_Pair:
        """A language whose text has no pair left gives way to the next worst off."""
        while self.exhausted.count_i64() < self.language_count:
            worst_off: p_Language = self._worst_off()
            pair: p_Pair = self.vocabulary.choose_merge(cast(Pairs, worst_off.training), self.min_frequency)
            if pair != NULL:
                worst_off.chosen += 1
                return pair
            worst_off.is_exhausted = True
            self.exhausted.push_i64(worst_off - self.languages)
        return NULL

    def _worst_off(self) -> p_Language:
        """The first of the languages that need the most tokens, among those that are still served."""
        worst_off: p_Language = NULL
        most: u64 = 0
        number: i64
        for number in range(self.language_count):
            language: p_Language = self.languages + number
            tokens: u64 = cast(Pairs, language.parallel).token_total
            if not language.is_exhausted and (worst_off == NULL or tokens > most):
                worst_off, most = language, tokens
        return worst_off
