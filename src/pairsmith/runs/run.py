"""Running a training job, and the record of what it did."""

import functools
import time
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pairsmith.corpus.corpus import Corpus, Totals
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.resources import Resources
from pairsmith.corpus.sources import suffix_of
from pairsmith.errors import CorpusError, UsageError, warn
from pairsmith.native.table import Table
from pairsmith.runs.pieces import PieceEncoder
from pairsmith.runs.stages import Stages
from pairsmith.splitting.pipeline import Pipeline
from pairsmith.tokenizer import Tokenizer
from pairsmith.training import bans, presets
from pairsmith.training.counting import Counts, count_pieces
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
    rules = [bans.whole_characters] if options.whole_characters and options.byte_level else []
    vocabulary = Vocabulary(spec, options.max_token_length, rules)
    _add_alphabet(vocabulary, [], options)
    stages = Stages(options, resources, _parallel_text(options.fair) if options.fair else {})
    _check_before_counting(corpus, options, stages)

    by_group = options.by_group or corpus.options.group_field is not None
    ratio = options.sample_ratio or 1.0
    counts = count_pieces(corpus, spec, resources, sample_ratio=ratio, seed=options.seed, by_group=by_group)
    require_text(corpus, counts, ratio)
    if by_group:
        stages.set_mix(counts.groups)
    used = [table for name, table in counts.groups.items() if not stages.mix or name in stages.mix.factors]
    lay_out = functools.partial(_symbols, ids=_add_alphabet(vocabulary, used, options), bytewise=spec.byte_level)
    del used

    size = round(options.vocab_size * options.superword_start) if options.superwords else options.vocab_size
    stages.grow(vocabulary, counts.groups, lay_out, max(size, 1))
    notes = _add_superwords(vocabulary, corpus, counts.totals.bytes, stages) if options.superwords else {}
    _warn_of_shortfalls(vocabulary, stages)
    return Run(
        Tokenizer(vocabulary.to_spec(), "trained"),
        options,
        corpus.options,
        counts.totals,
        corpus.skipped,
        counts.excerpts,
        counts.notes | stages.notes() | notes,
        time.perf_counter() - started,
    )


def require_text(corpus: Corpus, counts: Counts, ratio: float) -> None:
    counts.totals.warn_of_repairs()
    if not any(counts.groups.values()):
        sampled = f" in a sample of {ratio} of its {counts.totals.documents:,} documents" if ratio < 1 else ""
        raise CorpusError(f"{corpus.describe()}: the corpus is empty; there is no text to train on{sampled}")


def has_tally(corpus: Corpus) -> bool:
    return any(suffix_of(source.path) == ".tally" for source in corpus.sources)


def _check_before_counting(corpus: Corpus, options: TrainingOptions, stages: Stages) -> None:
    if options.superwords:
        if has_tally(corpus):
            raise UsageError("--superwords needs the text itself: a tally holds no piece that spans words")
        if isinstance(corpus.texts, Iterator) or any(source.size is None for source in corpus.sources):
            raise UsageError(
                "--superwords reads the corpus twice, and a pipe or an iterator can be read only once. "
                "Give files, or a list of texts"
            )
        Pipeline(presets.skeleton(presets.widened(options)))  # a malformed pattern says so now
    if corpus.options.group_field is None and not has_tally(corpus):
        stages.require_groups({*(source.group for source in corpus.sources), *["texts"] * (corpus.texts is not None)})
    if options.bpe_dropout:
        warn(
            "the dropout is stored in the file: `tokenizers` 0.23 will then encode at random, even for inference, and "
            "1.0 refuses the file. pairsmith applies it only on request, with encode(..., dropout=True)"
        )


def _add_alphabet(vocabulary: Vocabulary, tables: list[Table], options: TrainingOptions) -> "array[int]":
    ids = vocabulary.add_alphabet(tables, all_bytes=options.alphabet == "full")
    vocabulary.require_room(min((options.vocab_size, *options.sweep)))
    return ids


def _symbols(table: Table, ids: "array[int]", bytewise: bool) -> Words:
    words = Words()
    words.add_pieces(table, ids, bytewise)
    return words


def _add_superwords(vocabulary: Vocabulary, corpus: Corpus, size: int, stages: Stages) -> dict[str, Any]:
    """Go on under the wider pattern, from what the merges so far make of its pieces, as encoding will.

    Nearly all of those pieces are distinct, so only a sample of the `size` bytes is counted.
    """
    options, resources = stages.options, stages.resources
    wide = presets.widened(options)
    vocabulary.spec = presets.skeleton(wide)
    vocabulary.rules.append(bans.words_at_most(options.superword_max_words))
    ratio = (options.sample_ratio or 1.0) * min(options.superword_sample_mb * 1e6 / size, 1.0)
    counts = count_pieces(
        corpus, vocabulary.spec, resources, sample_ratio=ratio, seed=options.seed, by_group=stages.mix is not None
    )
    require_text(corpus, counts, ratio)
    notes = {"pattern": presets.pattern_of(wide), "first_id": len(vocabulary), "sample_bytes": counts.totals.bytes}
    encoder = PieceEncoder(vocabulary.to_spec(), resources.threads)
    stages.grow(vocabulary, counts.groups, encoder.words, options.vocab_size)
    return {"superwords": notes}


def _warn_of_shortfalls(vocabulary: Vocabulary, stages: Stages) -> None:
    options = stages.options
    if len(vocabulary) < options.vocab_size:
        warn(
            f"the vocabulary came out short, {len(vocabulary):,} tokens of {options.vocab_size:,}: no other pair "
            f"occurs {max(options.min_frequency, 1)} times or more within the length limit. Give it more text"
        )
    elif stages.exhausted:
        warn(
            f"--fair ran out of pairs to merge for {', '.join(stages.exhausted)}, and served the next worst off. "
            "More text in those languages would make the tokenizer fairer"
        )


def _parallel_text(folder: str) -> dict[str, list[str]]:
    from pairsmith.evaluation.suites import read_suite

    suite = read_suite(folder)
    if uneven := [name for name in suite.languages if name not in suite.parallel]:
        lines = ", ".join(f"{name} has {len(suite.groups[name]):,}" for name in [*suite.parallel[:1], *uneven[:6]])
        raise CorpusError(
            f"{folder}: --fair needs parallel text, the same lines in two or more languages, with files named by "
            f"language code; but {lines}"
        )
    return {name: suite.groups[name] for name in suite.parallel}
