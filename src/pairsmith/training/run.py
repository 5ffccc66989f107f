"""Running a training job, and the record of what it did."""

import functools
import time
from array import array
from dataclasses import dataclass
from typing import Any

from pairsmith.corpus.corpus import Corpus, Totals
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.resources import Resources
from pairsmith.corpus.sources import is_tally
from pairsmith.errors import CorpusError, UsageError, option, option_name, warn
from pairsmith.exports.llama_cpp import llama_cpp_warning
from pairsmith.models.bpe import rules as bans
from pairsmith.models.bpe.vocabulary import Vocabulary
from pairsmith.models.bpe.words import Words
from pairsmith.native.table import Table
from pairsmith.tokenizer import Tokenizer
from pairsmith.training import presets, superwords
from pairsmith.training.options import TrainingOptions
from pairsmith.training.pieces import count_corpus
from pairsmith.training.stages import Stages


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
    counts = count_corpus(corpus, spec, resources, options, by_group=by_group)
    if by_group:
        stages.set_mix(counts.groups)
    used = [table for name, table in counts.groups.items() if not stages.mix or name in stages.mix.factors]
    lay_out = functools.partial(_symbols, ids=_add_alphabet(vocabulary, used, options), bytewise=spec.byte_level)
    del used

    size = round(options.vocab_size * options.superword_start) if options.superwords else options.vocab_size
    stages.grow(vocabulary, counts.groups, lay_out, max(size, 1))
    notes = superwords.add(vocabulary, corpus, counts.totals.bytes, stages) if options.superwords else {}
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


def _check_before_counting(corpus: Corpus, options: TrainingOptions, stages: Stages) -> None:
    if options.superwords:
        superwords.require_possible(corpus, options, stages.resources)
    if options.fair and stages.resources.memory:
        raise UsageError(
            f"{option_name('fair')} and {option_name('max_memory')} cannot be combined: fair merging keeps every pair "
            f"of every language, which the limit does not allow for. {option_name('sample_ratio')} takes less memory"
        )
    if options.by_group and corpus.options.group_field is None and not any(map(is_tally, corpus.sources)):
        groups = {source.group for source in corpus.sources}
        stages.require_groups(groups if corpus.texts is None else {*groups, "texts"})
    if reason := llama_cpp_warning(presets.skeleton(presets.widened(options) if options.superwords else options)):
        warn(reason)
    if options.special_tokens and "eos_token" not in options.roles:
        warn(
            "none of the special tokens is known to end a text, so the tokenizer has no end token. "
            f"Name one with {option('eos_token')}"
        )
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


def _warn_of_shortfalls(vocabulary: Vocabulary, stages: Stages) -> None:
    options = stages.options
    if len(vocabulary) < options.vocab_size:
        warn(
            f"the vocabulary came out short, {len(vocabulary):,} tokens of {options.vocab_size:,}: no other pair "
            f"occurs {max(options.min_frequency, 1)} times or more within the length limit. Give it more text"
        )
    elif stages.exhausted:
        warn(
            f"{option_name('fair')} ran out of pairs to merge for {', '.join(stages.exhausted)}, and served the next "
            "worst off. More text in those languages would make the tokenizer fairer"
        )


def _parallel_text(folder: str) -> dict[str, list[str]]:
    from pairsmith.evaluation.suites import read_suite

    suite = read_suite(folder)
    if uneven := [name for name in suite.languages if name not in suite.parallel]:
        lines = ", ".join(f"{name} has {len(suite.groups[name]):,}" for name in [*suite.parallel[:1], *uneven[:6]])
        raise CorpusError(
            f"{folder}: {option_name('fair')} needs parallel text, the same lines in two or more languages, with files "
            f"named by language code; but {lines}"
        )
    return {name: suite.groups[name] for name in suite.parallel}
