"""How BPE learns. reference_learning.py shows the same in a few slow lines.

    counted pieces  ->  Words            ->  Pairs                     ->  Vocabulary
                        their tokens now     the most frequent pair        takes it as a merge, if it is allowed

Training, superwords and extending all run that loop. They differ in where the words start and in what is allowed.
"""

import time
from array import array
from collections.abc import Callable, Collection
from functools import cached_property, partial
from itertools import islice

from msgspec.structs import replace

from pairsmith.models import rules
from pairsmith.models.bpe import extending
from pairsmith.models.bpe.fairness import FairMerges
from pairsmith.models.bpe.pairs import Pairs
from pairsmith.models.bpe.vocabulary import Vocabulary
from pairsmith.models.bpe.words import Words, symbols_seen
from pairsmith.models.counted_pieces import ModelEncoder, encode_counted
from pairsmith.models.learning import Fairness, Learned, LearningTools, TokenLimits, TrainingCounts
from pairsmith.native.count_table import CountTable
from pairsmith.spec import alphabet
from pairsmith.spec.models import BPE
from pairsmith.spec.spec import Spec

_SHORTEST_STRETCH = 0.03
"""In seconds. Merges get ever quicker, so more and more of them go between two reports of progress."""


class BpeLearner:
    """`models.learning.Learner` says what each public method does."""

    def __init__(self, spec: Spec, limits: TokenLimits, tools: LearningTools) -> None:
        self.spec = spec
        self.limits = limits
        self.tools = tools

    def add_alphabet(self, pieces: CountTable, *, all_bytes: bool) -> BPE:
        if not self.spec.byte_level:
            symbols = [chr(point) for point in symbols_seen(pieces, bytewise=False)]
        elif all_bytes:
            symbols = list(alphabet.SYMBOLS)
        else:
            symbols = [alphabet.SYMBOLS[byte] for byte in symbols_seen(pieces, bytewise=True)]
        vocabulary = Vocabulary(self.spec)
        vocabulary.add_tokens(sorted(symbols))
        return vocabulary.to_model()

    def train(self, counts: TrainingCounts, vocab_size: int, smaller_sizes: Collection[int] = ()) -> Learned:
        vocabulary = self._vocabulary()
        fairness = self._grow(vocabulary, counts, self._words_of_symbols, vocab_size)
        model = vocabulary.to_model()
        return Learned(model, {size: _stopped_at(model, size) for size in smaller_sizes}, fairness)

    def add_superwords(self, counts: TrainingCounts, vocab_size: int, max_words: int) -> Learned:
        """The new merges start from what the old ones make of the wider pieces, as they will in encoding."""
        vocabulary = self._vocabulary(rules.words_at_most(max_words))
        fairness = self._grow(vocabulary, counts, partial(_words_of_tokens, self._encoder), vocab_size)
        return Learned(vocabulary.to_model(), fairness=fairness)

    def extend(self, pieces: CountTable, add: int) -> BPE:
        """extending.py says why this merges on trial, and keeps only a part."""
        missing = extending.missing_symbols(self.spec, pieces, self.limits.min_frequency)
        trial = self._vocabulary(*rules.conventions_of(self.spec))
        trial.add_tokens(missing)
        with_symbols = replace(self.spec, model=trial.to_model())
        words = _words_of_tokens(self.tools.make_encoder(with_symbols), pieces)
        self._merge(trial, words, len(trial) + add, self.limits.min_frequency)
        return extending.with_most_frequent(self.spec, missing, trial, add)

    def _vocabulary(self, *more_rules: rules.Rule) -> Vocabulary:
        all_rules = list(more_rules)
        if self.limits.whole_characters and self.spec.byte_level:
            all_rules.append(rules.has_whole_characters)
        return Vocabulary(self.spec, self.limits.max_token_length, all_rules)

    def _grow(
        self, vocabulary: Vocabulary, counts: TrainingCounts, words_of: Callable[[CountTable], Words], vocab_size: int
    ) -> Fairness | None:
        """Merge up to this size, and fairly if the counts have languages."""
        mix = words_of(counts.pieces)
        training = {name: words_of(language.training) for name, language in counts.languages.items()}
        # Parallel text may have symbols that the corpus lacks, and only the encoder knows what becomes of those.
        parallel = {
            name: _words_of_tokens(self._encoder, language.parallel) for name, language in counts.languages.items()
        }
        counts.release()

        min_frequency = self.limits.min_frequency
        if not training:
            self._merge(vocabulary, mix, vocab_size, min_frequency * counts.unit)
            return None
        all_pairs = partial(Pairs, id_count=len(vocabulary), minimum=1, threads=self.tools.threads)
        merges = FairMerges(
            vocabulary,
            all_pairs(mix),
            {name: all_pairs(words) for name, words in training.items()},
            {name: all_pairs(words) for name, words in parallel.items()},
            share=counts.fair_share,
            min_frequency=min_frequency,
            mix_unit=counts.unit,
        )
        self._in_stretches(merges.add_merges, vocabulary, vocab_size)
        return merges.fairness

    def _merge(self, vocabulary: Vocabulary, words: Words, vocab_size: int, min_frequency: int) -> None:
        # On real text the last merge's count is a little over a hundredth of the symbols per token.
        last_count = words.token_total // vocab_size // 100
        pairs = Pairs(words, len(vocabulary), min_frequency, last_count, self.tools.threads)
        self._in_stretches(partial(vocabulary.add_merges, pairs), vocabulary, vocab_size)

    def _in_stretches(self, merge_up_to: Callable[[int], None], vocabulary: Vocabulary, vocab_size: int) -> None:
        """Between two calls of the kernel, Ctrl-C gets its turn."""
        stretch = 1
        while len(vocabulary) < vocab_size:
            goal = min(len(vocabulary) + stretch, vocab_size)
            started = time.perf_counter()
            merge_up_to(goal)
            if len(vocabulary) < goal:
                return
            if time.perf_counter() - started < _SHORTEST_STRETCH:
                stretch *= 2
            if self.tools.progress:
                self.tools.progress("Merging", goal, vocab_size, "tokens")

    @cached_property
    def _encoder(self) -> ModelEncoder:
        return self.tools.make_encoder(self.spec)

    def _words_of_symbols(self, pieces: CountTable) -> Words:
        """Before the first merge each symbol is a token, so no encoder is needed."""
        words = Words()
        words.add_pieces(pieces, _ids_of_symbols(self.spec), self.spec.byte_level)
        return words


def _words_of_tokens(encoder: ModelEncoder, pieces: CountTable) -> Words:
    words = Words()
    for rows in encode_counted(encoder, pieces):
        words.add_rows(rows.ids, rows.bounds, rows.counts)
    return words


def _ids_of_symbols(spec: Spec) -> "array[int]":
    """The id of each byte, or of each code point up to the highest that has a token. The others get 0."""
    vocab = spec.model.vocab
    if spec.byte_level:
        return array("I", [vocab.get(symbol, 0) for symbol in alphabet.SYMBOLS])
    id_of_point = {ord(token): id_ for token, id_ in vocab.items() if len(token) == 1}
    ids = array("I", [0]) * (max(id_of_point, default=0) + 1)
    for point, id_ in id_of_point.items():
        ids[point] = id_
    return ids


def _stopped_at(model: BPE, size: int) -> BPE:
    """What training would have given for a smaller size. Each merge made the token of the next id."""
    too_many = max(len(model.vocab) - size, 0)
    vocab = dict(islice(model.vocab.items(), size))
    return replace(model, vocab=vocab, merges=model.merges[: len(model.merges) - too_many])
