"""The second stage of superword training: merges across spaces and punctuation.

It goes on under a wider pattern, from what the first stage's merges make of the wider pieces, as encoding will.
Nearly all of those pieces are distinct, so only a sample of the corpus is counted.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any

from pairsmith.corpus.corpus import Corpus
from pairsmith.corpus.resources import Resources
from pairsmith.corpus.sources import is_tally
from pairsmith.counting.counts import count_pieces
from pairsmith.errors import CorpusError, UsageError, option_name
from pairsmith.models.bpe import rules as bans
from pairsmith.models.bpe.vocabulary import Vocabulary
from pairsmith.splitting.pipeline import Pipeline
from pairsmith.training import presets
from pairsmith.training.options import TrainingOptions
from pairsmith.training.pieces import PieceEncoder
from pairsmith.training.stages import Stages

_FIXED_MB, _MB_FOR_A_SAMPLED_MB = 600, 5
"""A little over the measured peaks."""


def require_possible(corpus: Corpus, options: TrainingOptions, resources: Resources) -> None:
    superwords = option_name("superwords")
    if any(map(is_tally, corpus.sources)):
        raise UsageError(f"{superwords} needs the text itself: a tally holds no piece that spans words")
    if isinstance(corpus.texts, Iterator) or any(source.size is None for source in corpus.sources):
        raise UsageError(
            f"{superwords} reads the corpus twice, and a pipe or an iterator can be read only once. "
            "Give files, or a list of texts"
        )
    needed = _FIXED_MB + _MB_FOR_A_SAMPLED_MB * options.superword_sample_mb
    if resources.memory and resources.memory < needed * 1e6:
        raise UsageError(
            f"{superwords} needs about {needed:,.0f} MB, which is more than {option_name('max_memory')}: "
            f"{_FIXED_MB} MB, and {_MB_FOR_A_SAMPLED_MB} for each MB of {option_name('superword_sample_mb')}"
        )
    Pipeline(presets.skeleton(presets.widened(options)))  # a malformed pattern says so now


def add(vocabulary: Vocabulary, corpus: Corpus, size: int, stages: Stages) -> dict[str, Any]:
    """Fill the vocabulary, and return notes for the report. The first stage read `size` bytes."""
    options, wide = stages.options, presets.widened(stages.options)
    vocabulary.spec = presets.skeleton(wide)
    vocabulary.rules.append(bans.words_at_most(options.superword_max_words))
    counts = count_pieces(
        corpus,
        vocabulary.spec,
        dataclasses.replace(stages.resources, max_memory=None),  # it would drop the pieces that occur once
        sample_ratio=(options.sample_ratio or 1.0) * min(options.superword_sample_mb * 1e6 / size, 1.0),
        seed=options.seed,
        by_group=stages.mix is not None,
        divide_as=presets.skeleton(options),  # the wider pattern has no cut in a document without digits
    )
    if not any(counts.groups.values()):
        raise CorpusError(
            f"{corpus.describe()}: the sample for superwords is empty; raise {option_name('superword_sample_mb')}"
        )
    notes = {"pattern": presets.pattern_of(wide), "first_id": len(vocabulary), "sample_bytes": counts.totals.bytes}
    encoder = PieceEncoder(vocabulary.to_spec(), stages.resources.threads)
    stages.grow(vocabulary, counts.groups, encoder.words, options.vocab_size)
    return {"superwords": notes}
