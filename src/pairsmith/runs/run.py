"""Running a training job, and the record of what it did."""

import time
from dataclasses import dataclass
from typing import Any

from pairsmith.corpus.corpus import Corpus, Totals
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.resources import Resources
from pairsmith.errors import CorpusError, warn
from pairsmith.tokenizer import Tokenizer
from pairsmith.training import presets
from pairsmith.training.counting import count_pieces
from pairsmith.training.options import TrainingOptions
from pairsmith.training.vocabulary import Vocabulary
from pairsmith.training.words import Words


@dataclass(frozen=True)
class Run:
    tokenizer: Tokenizer
    options: TrainingOptions
    reading: ReadOptions
    totals: Totals
    skipped: dict[str, str]
    """Paths left out of folders, with the reason."""
    excerpts: list[bytes]
    notes: dict[str, Any]
    """Anything else for the report, as JSON."""
    seconds: float


def run_training(corpus: Corpus, options: TrainingOptions, resources: Resources) -> Run:
    started = time.perf_counter()
    spec = presets.skeleton(options)
    vocabulary = Vocabulary(spec, options.max_token_length)
    all_bytes = options.alphabet == "full"
    vocabulary.add_alphabet([], all_bytes=all_bytes)
    vocabulary.require_room(options.vocab_size)
    if options.bpe_dropout:
        warn(
            "the dropout is stored in the file: `tokenizers` 0.23 will then encode at random, even for inference, and "
            "1.0 refuses the file. pairsmith applies it only on request, with encode(..., dropout=True)"
        )

    ratio = options.sample_ratio or 1.0
    counts = count_pieces(corpus, spec, resources, sample_ratio=ratio, seed=options.seed)
    counts.totals.warn_of_repairs()
    if not any(counts.groups.values()):
        sampled = f" in a sample of {ratio} of its {counts.totals.documents:,} documents" if ratio < 1 else ""
        raise CorpusError(f"{corpus.describe()}: the corpus is empty; there is no text to train on{sampled}")

    symbol_ids = vocabulary.add_alphabet(counts.groups.values(), all_bytes=all_bytes)
    vocabulary.require_room(options.vocab_size)
    words = Words()
    words.add_pieces(counts.groups.pop(""), symbol_ids, spec.byte_level)
    vocabulary.grow(words, options.vocab_size, options.min_frequency, resources.progress)
    if len(vocabulary) < options.vocab_size:
        warn(
            f"the vocabulary came out short, {len(vocabulary):,} tokens of {options.vocab_size:,}: no other pair "
            f"occurs {max(options.min_frequency, 1)} times or more within the length limit. Give it more text"
        )
    tokenizer = Tokenizer(vocabulary.to_spec(), "trained")
    seconds = time.perf_counter() - started
    return Run(
        tokenizer, options, corpus.options, counts.totals, corpus.skipped, counts.excerpts, counts.notes, seconds
    )
