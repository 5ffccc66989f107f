"""The counts for the second stage of superword training, whose tokens may cross spaces and punctuation.

That stage splits the corpus by a wider pattern. Nearly all such pieces are distinct, so only a sample is counted.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any

from pairsmith.corpus.corpus import Corpus
from pairsmith.corpus.resources import Resources
from pairsmith.corpus.sources import is_tally
from pairsmith.counting.counts import Counts, count_pieces
from pairsmith.counting.plan import Sample
from pairsmith.errors import CorpusError, UsageError, option_name
from pairsmith.spec.spec import Spec
from pairsmith.splitting.pipeline import Pipeline
from pairsmith.training import presets
from pairsmith.training.handover import sample_of
from pairsmith.training.settings import TrainingOptions

# A little over the measured peaks of memory.
_FIXED_MB = 600
_MB_FOR_A_SAMPLED_MB = 5


def wide_skeleton(options: TrainingOptions) -> Spec:
    return presets.skeleton(presets.widened(options))


def first_stage_size(options: TrainingOptions) -> int:
    return max(round(options.vocab_size * options.superword_start), 1)


def require_possible(corpus: Corpus, options: TrainingOptions, resources: Resources) -> None:
    superwords = option_name("superwords")
    if any(map(is_tally, corpus.sources)):
        raise UsageError(f"{superwords} needs the text itself: a tally holds no piece that spans words")
    if isinstance(corpus.texts, Iterator) or any(source.size is None for source in corpus.sources):
        raise UsageError(
            f"{superwords} reads the corpus twice, and a pipe or an iterator can be read only once. "
            "Give files, or a list of texts"
        )
    needed_mb = _FIXED_MB + _MB_FOR_A_SAMPLED_MB * options.superword_sample_mb
    if resources.memory and resources.memory < needed_mb * 1e6:
        raise UsageError(
            f"{superwords} needs about {needed_mb:,.0f} MB, which is more than {option_name('max_memory')}: "
            f"{_FIXED_MB} MB, and {_MB_FOR_A_SAMPLED_MB} for each MB of {option_name('superword_sample_mb')}"
        )
    Pipeline(wide_skeleton(options))  # a malformed pattern says so now


def count_wide_pieces(
    corpus: Corpus, options: TrainingOptions, resources: Resources, *, bytes_read: int, by_group: bool
) -> Counts:
    """Count a part of the sample that the first stage read, which had `bytes_read` bytes."""
    first_sample = sample_of(options)
    share = min(options.superword_sample_mb * 1e6 / bytes_read, 1.0)
    counts = count_pieces(
        corpus,
        wide_skeleton(options),
        dataclasses.replace(resources, max_memory=None),  # a limit would drop the pieces that occur once
        Sample(first_sample.ratio * share, first_sample.seed),
        by_group=by_group,
        divide_as=presets.skeleton(options),  # the wider pattern has no cut in a document without digits
    )
    if counts.is_empty:
        raise CorpusError(
            f"{corpus.describe()}: the sample for superwords is empty; raise {option_name('superword_sample_mb')}"
        )
    return counts


def notes(options: TrainingOptions, *, first_id: int | None, wide: Counts) -> dict[str, Any]:
    """What the report says of the second stage."""
    pattern = presets.pattern_of(presets.widened(options))
    return {"superwords": {"pattern": pattern, "first_id": first_id, "sample_bytes": wide.totals.bytes}}
