"""The part of an algorithm that learns tokens: counts of pieces go in, and a model comes out.

A learner starts from the model of the spec that its `Algorithm` was made for, and never sees text or files.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Protocol, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from pairsmith.corpus.corpus import Progress
from pairsmith.models.counted_pieces import MakeEncoder
from pairsmith.native.count_table import CountTable
from pairsmith.spec.models import Model
from pairsmith.spec.spec import Spec

M = TypeVar("M", bound=Model)


class TokenLimits(Struct, frozen=True, kw_only=True):
    """Which tokens may be learned. docs/training.md describes the options of the same names."""

    min_frequency: int
    max_token_length: int | None
    whole_characters: bool


class LearningTools(Struct, frozen=True):
    """What a learner or a pruner is handed from the rooms above it. None of it changes a result."""

    make_encoder: MakeEncoder
    progress: Progress | None = None
    threads: int | None = None


class LanguageCounts(Struct, frozen=True):
    """A language that the vocabulary is to be fair to."""

    training: CountTable
    """The pieces of its share of the corpus, from which its tokens are learned."""
    parallel: CountTable
    """The pieces of the text that every language has, which shows who is worst off."""


class TrainingCounts(Struct):
    """What a learner learns from."""

    pieces: CountTable
    """The whole corpus, with each group weighted as the mix says."""
    unit: int = 1
    """What one occurrence counts in `pieces`. It is above 1 if the mix has fractional weights."""
    languages: dict[str, LanguageCounts] = field(default_factory=dict)
    """Empty unless the training is to be fair."""
    fair_share: float = 0.0
    """The share of the tokens that go to whichever of the languages is worst off."""

    def release(self) -> None:
        """Free the tables. A learner calls this once it has its own form of them, so that their memory serves it."""
        self.pieces = CountTable()
        self.languages = {}


class Fairness(Struct, frozen=True):
    """How fair training went."""

    chosen: dict[str, int]
    """How many tokens each language chose."""
    exhausted: list[str]
    """The languages that were worst off when their text had nothing more to learn from."""


class Learned(Struct, frozen=True):
    model: Model
    """It has fewer tokens than were asked for if the counts gave no more."""
    smaller: Mapping[int, Model] = field(default_factory=dict)
    """The model for each of the smaller sizes that were asked for."""
    fairness: Fairness | None = None
    keeps_ids: bool = True
    """The model that was grown is still there, and the new tokens follow it."""


class Extender(Protocol):
    def extend(self, pieces: CountTable, add: int) -> Model:
        """Anyone's model with at most `add` more tokens. Every id stays, those of added tokens too."""


class Learner(Extender, Protocol):
    def add_alphabet(self, pieces: CountTable, *, all_bytes: bool) -> Model:
        """The model with the tokens that it needs to spell these pieces, or any bytes. Training starts from that."""

    def train(self, counts: TrainingCounts, vocab_size: int, smaller_sizes: Collection[int] = ()) -> Learned:
        """Grow a model that has only its special tokens and the alphabet of these counts."""

    def add_superwords(self, counts: TrainingCounts, vocab_size: int, max_words: int) -> Learned:
        """Grow a trained model further, on pieces that are wider than those that it was trained on."""


def with_more_tokens(spec: Spec, model: M, tokens: Iterable[str]) -> M:
    """The spec's model with the next ids for those of these tokens that have none. Its added tokens keep theirs."""
    new = dict.fromkeys(token for token in tokens if token not in spec.ids)
    return replace(model, vocab=spec.ids | {token: id_ for id_, token in enumerate(new, spec.size)})
