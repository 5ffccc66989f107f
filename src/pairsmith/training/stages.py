"""One stage of merging: from counted pieces to a larger vocabulary, by the language mix and fairly if asked."""

from collections.abc import Callable, Collection
from typing import Any

from pairsmith.corpus.resources import Resources
from pairsmith.counting.counter import Counter
from pairsmith.errors import UsageError, option, option_name, warn
from pairsmith.evaluation.languages import language_of
from pairsmith.models.bpe.fairness import FairMerges
from pairsmith.models.bpe.vocabulary import Vocabulary
from pairsmith.models.bpe.words import Words
from pairsmith.native.table import Table
from pairsmith.native.texts import Texts
from pairsmith.splitting.pipeline import Pipeline
from pairsmith.training.mix import Mix, describe_groups, require_groups
from pairsmith.training.options import TrainingOptions
from pairsmith.training.pieces import PieceEncoder

LayOut = Callable[[Table], Words]
"""Counted pieces as the tokens that the vocabulary makes of them so far."""


class Stages:
    """What the stages of a run have in common. `parallel` has the lines of each language of the parallel text."""

    def __init__(self, options: TrainingOptions, resources: Resources, parallel: dict[str, list[str]]) -> None:
        self.options, self.resources, self.parallel = options, resources, parallel
        self.mix: Mix | None = None
        self.served: dict[str, int] = {}
        self.exhausted: dict[str, None] = {}

    def require_groups(self, groups: Collection[str]) -> None:
        require_groups(self.options.group_weights, groups)
        if self.options.fair and len(self._renamed(groups).keys() & groups) < 2:
            raise UsageError(
                f"{option_name('fair')} needs two or more groups that are named like languages in {self.options.fair} "
                f"({', '.join(self.parallel)}). {describe_groups(groups)}"
            )
        if self.options.temperature != 1 and len(groups) == 1:
            raise UsageError(f"{option_name('temperature')} has no effect on one group. {describe_groups(groups)}")

    def _renamed(self, groups: Collection[str]) -> dict[str, list[str]]:
        """The parallel text under the groups' names: `hin_Deva` serves `hi`, if there is only one of each."""

        def namesakes(name: str, among: Collection[str]) -> list[str]:
            return [other for other in among if language_of(name) and language_of(other) == language_of(name)]

        def renamed(name: str) -> str:
            theirs = namesakes(name, groups)
            return theirs[0] if len(theirs) == len(namesakes(name, self.parallel)) == 1 else name

        return {renamed(name): lines for name, lines in self.parallel.items()}

    def set_mix(self, groups: dict[str, Table]) -> None:
        self.require_groups(groups)
        self.parallel = self._renamed(groups)
        self.mix = Mix.of(groups, self.options.group_weights, self.options.temperature)
        if missing := [name for name in self.parallel if name not in self.mix.factors]:
            warn(f"{option_name('fair')} leaves out the languages that have no training text: {', '.join(missing)}")
        unserved = [name for name in self.mix.factors if name not in self.parallel]
        if self.options.fair and self.options.fair_share == 1 and unserved:
            warn(
                f"with {option('fair_share', 1)}, no merge is chosen for groups without parallel text: "
                f"{', '.join(unserved)}"
            )

    def grow(self, vocabulary: Vocabulary, groups: dict[str, Table], lay_out: LayOut, size: int) -> None:
        """Merge up to this size. `groups` is emptied first, so that its memory serves the merging."""
        options, progress = self.options, self.resources.progress
        unit = self.mix.unit if self.mix else 1
        languages = [name for name in self.parallel if self.mix and name in self.mix.factors and name in groups]
        training = {name: lay_out(groups[name]) for name in languages}
        words = lay_out(self.mix.table(groups) if self.mix else groups.pop(""))
        groups.clear()
        if not languages:
            vocabulary.grow(words, size, options.min_frequency * unit, progress)
            return
        merges = FairMerges(
            vocabulary,
            words,
            training,
            self._parallel_words(vocabulary, languages),
            share=options.fair_share,
            min_frequency=options.min_frequency,
            mix_unit=unit,
        )
        vocabulary.grow_by(merges.step, size, progress)
        self.served |= {name: self.served.get(name, 0) + count for name, count in merges.served.items()}
        self.exhausted = dict.fromkeys(merges.exhausted)

    def _parallel_words(self, vocabulary: Vocabulary, languages: list[str]) -> dict[str, Words]:
        pipeline, encoder = Pipeline(vocabulary.spec), PieceEncoder(vocabulary.to_spec())
        words = {}
        for name in languages:
            counter = Counter(pipeline.splitter())
            counter.count(Texts(self.parallel[name]))
            words[name] = encoder.words(counter.finish())
        return words

    def notes(self) -> dict[str, Any]:
        """For the report."""
        notes: dict[str, Any] = {"groups": self.mix.to_dict()} if self.mix else {}
        if self.options.fair:
            notes["fairness"] = {"merges_chosen": self.served, "ran_out_of_text": list(self.exhausted)}
        return notes
