"""The keyword arguments of a job that counts a corpus: train, tally, extend or prune. None is passed over."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pairsmith.corpus.corpus import Corpus, Paths
from pairsmith.corpus.options import Reading, ReadOptions
from pairsmith.corpus.resources import Resources
from pairsmith.corpus.sources import is_tally
from pairsmith.counting import tally_file
from pairsmith.errors import UsageError, option_name
from pairsmith.output import StrPath
from pairsmith.training.config import Config, ConfigSource, read_config
from pairsmith.training.option_groups import SAMPLING
from pairsmith.training.options import TrainingOptions


@dataclass(frozen=True)
class Arguments:
    training: TrainingOptions
    resources: Resources
    reading: dict[str, Any]
    """As the caller gave them, without the config's."""
    config: Config

    @classmethod
    def of(
        cls,
        job: str,
        options: Mapping[str, Any],
        config: ConfigSource = None,
        usable: Collection[str] = TrainingOptions.__struct_fields__,
    ) -> "Arguments":
        """`usable` names the training options that make a difference to the job. A config may have the others too."""
        given = dict(options)
        resources = Resources.taken_from(given)
        reading = {name: given.pop(name) for name in Reading.__annotations__ if name in given}
        for name in given:
            if name in TrainingOptions.__struct_fields__ and name not in usable:
                raise UsageError(f"there is no option {name!r} for `{job}`: only `train` has a use for it")
        stored = read_config(config)
        return cls(stored.options(given), resources, reading, stored)

    def corpus(self, files: Paths | None, texts: Iterable[str | bytes] | None) -> Corpus:
        corpus = Corpus.of(files, texts, **self.config.reading_under(self.reading))
        if texts is None and corpus.sources and all(map(is_tally, corpus.sources)):
            self._require_nothing_to_read(corpus)
        return corpus

    def _require_nothing_to_read(self, tallies: Corpus) -> None:
        unused = self._chosen_reading()
        if "group_field" in unused and any(tally_file.read(source).grouped for source in tallies.sources):
            unused.remove("group_field")
        if unused:
            raise UsageError(
                f"{option_name(unused[0])} has no effect on {tallies.describe()}: a tally's text has been read "
                "already. Give the option to `tally` when it counts the text"
            )

    def require_no_corpus_options(self) -> None:
        """For a job that was given no corpus."""
        unused = self._chosen_reading()
        unused += [name for name in ("executor", "scheduler", "max_memory") if getattr(self.resources, name)]
        defaults = TrainingOptions()
        unused += [name for name in SAMPLING if getattr(self.training, name) != getattr(defaults, name)]
        if unused:
            raise UsageError(
                f"{option_name(unused[0])} has no effect without a corpus. Give one, or leave the option out"
            )

    def _chosen_reading(self) -> list[str]:
        defaults = ReadOptions()
        return [name for name, value in self.reading.items() if value != getattr(defaults, name)]


def require_output_for_force(output: StrPath | None, force: bool) -> None:
    if force and output is None:
        raise UsageError("force=True has no effect without output=, since nothing is written")


def files_of(corpus: Corpus) -> list[str]:
    return [source.path for source in corpus.sources]
