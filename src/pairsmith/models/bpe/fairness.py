"""Parity-aware BPE: a merge serves the language that needs the most tokens for the same parallel text.

Such a merge is the most frequent pair in that language's own training text. Every merge is then applied to every
text, so the token counts are always those that the tokenizer would give.

Fair and ordinary merges are interleaved. So a smaller vocabulary is the start of a larger one, as in plain BPE.
"""

from __future__ import annotations

from collections.abc import Mapping

import cython
from cython import NULL
from cython.cimports.pairsmith.models.bpe.cells import p_Pair
from cython.cimports.pairsmith.models.bpe.pairs import Pairs
from cython.cimports.pairsmith.models.bpe.vocabulary import Vocabulary
from cython.cimports.pairsmith.native.types import i64, u32, u64

from pairsmith.models.learning import Fairness


@cython.cclass
class _Language:
    name: str
    training: Pairs
    parallel: Pairs

    def __init__(self, name: str, training: Pairs, parallel: Pairs) -> None:
        self.name, self.training, self.parallel = name, training, parallel


@cython.cclass
class FairMerges:
    """`training` and `parallel` have the same languages. `share` of the merges go to whichever is worst off.

    A merge that one text chose may be rare in another, so each must track all of its pairs.
    """

    _vocabulary: Vocabulary
    _mix: Pairs
    _served: list[_Language]
    _exhausted: list[str]
    _chosen: dict[str, int]
    _share: cython.double
    _fair_merges_owed: cython.double
    _min_frequency: u64
    _min_frequency_in_mix: u64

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
        self._vocabulary, self._mix = vocabulary, mix
        self._served = [_Language(name, training[name], pairs) for name, pairs in parallel.items()]
        self._exhausted, self._chosen = [], dict.fromkeys(training, 0)
        self._share, self._fair_merges_owed = share, 0.0
        self._min_frequency, self._min_frequency_in_mix = min_frequency, min_frequency * mix_unit

    @property
    def fairness(self) -> Fairness:
        return Fairness(self._chosen, self._exhausted)

    def add_merges(self, vocab_size: i64) -> None:
        """Merge until the vocabulary has this size, or no pair is frequent enough."""
        language: _Language
        token: u32
        for token in range(self._vocabulary.texts.count(), vocab_size):
            pair: p_Pair = self._choose()
            if pair == NULL:
                return
            key: u64 = pair.key
            self._mix.merge(key, token)
            for language in self._served:
                language.training.merge(key, token)
                language.parallel.merge(key, token)

    @cython.cfunc
    @cython.exceptval(check=True)
    def _choose(self) -> p_Pair:
        self._fair_merges_owed += self._share
        pair: p_Pair
        if self._fair_merges_owed >= 1:
            self._fair_merges_owed -= 1
            pair = self._choose_fair()
            return pair if pair != NULL else self._choose_ordinary()
        pair = self._choose_ordinary()
        return pair if pair != NULL else self._choose_fair()

    @cython.cfunc
    @cython.exceptval(check=True)
    def _choose_ordinary(self) -> p_Pair:
        return self._vocabulary.choose_merge(self._mix, self._min_frequency_in_mix)

    @cython.cfunc
    @cython.exceptval(check=True)
    def _choose_fair(self) -> p_Pair:
        """A language whose text has no pair left gives way to the next worst off."""
        while self._served:
            worst_off: _Language = self._worst_off()
            pair: p_Pair = self._vocabulary.choose_merge(worst_off.training, self._min_frequency)
            if pair != NULL:
                self._chosen[worst_off.name] += 1
                return pair
            self._exhausted.append(worst_off.name)
            self._served.remove(worst_off)
        return NULL

    @cython.cfunc
    def _worst_off(self) -> _Language:
        """The first of the languages that need the most tokens."""
        worst_off: _Language = self._served[0]
        language: _Language
        for language in self._served:
            if language.parallel.token_total > worst_off.parallel.token_total:
                worst_off = language
        return worst_off
