"""`pairsmith.extend` and `pairsmith.prune`."""

import os
from collections.abc import Iterable
from typing import Any

from pairsmith.adaptation import extending, pruning, styles
from pairsmith.adaptation.renumbering import keeping_only
from pairsmith.adaptation.results import EVALUATION_FILES, Adapted, Extended, Pruned
from pairsmith.corpus.corpus import Corpus, Paths
from pairsmith.corpus.resources import Resources
from pairsmith.errors import UsageError, warn
from pairsmith.evaluation.suites import SuiteSource, read_suite
from pairsmith.exports.llama_cpp import llama_cpp_warning
from pairsmith.native.table import Table
from pairsmith.output import StrPath
from pairsmith.runs.api import take_corpus_options
from pairsmith.runs.outputs import require_free
from pairsmith.runs.pieces import count_corpus
from pairsmith.spec.model import MAX_TOKENS, Spec
from pairsmith.tokenizer import Tokenizer, as_tokenizer
from pairsmith.training import marks
from pairsmith.training.options import TrainingOptions, options_from
from pairsmith.training.space_markers import split_into_words

_SAMPLING = ("sample_ratio", "seed")
_MERGING = ("min_frequency", "max_token_length", "whole_characters")
_MANY_CUT_AT_MARKS = 0.05


def extend(
    tokenizer: Tokenizer | StrPath,
    files: Paths | None = None,
    *,
    add: int,
    texts: Iterable[str | bytes] | None = None,
    keep_marks: bool = False,
    output: StrPath | None = None,
    suite: SuiteSource = None,
    report: bool = True,
    force: bool = False,
    **options: Any,
) -> Extended:
    """Add tokens to a tokenizer by continuing BPE on new text. Every old id stays.

    >>> tok = pairsmith.extend("HuggingFaceTB/SmolLM2-135M-Instruct", ["hindi/"], add=4000, keep_marks=True)
    >>> tok.old_ids[49152]  # the old tokens that make up the first new one

    `keep_marks` makes the tokenizer's pattern keep combining marks with their letters. `options` are `min_frequency`,
    `max_token_length`, `whole_characters`, `sample_ratio` and `seed`, and those that say how to read a corpus.
    With `output`, that folder gets the tokenizer, new_tokens.json, and a before-and-after evaluation on `suite`.
    """
    reading, resources, training = _sorted_options(options, (*_SAMPLING, *_MERGING))
    _prepare_output(output, Extended, suite, report, force)
    old = as_tokenizer(tokenizer)
    styles.require_adaptable(old, "extend")
    _require_count("add", add, MAX_TOKENS - 1 - old.vocab_size)
    spec, can_gain = old.spec, marks.cuts_at_marks(old.spec)
    if keep_marks and can_gain:
        spec = marks.keeping_marks(spec)
        if llama_cpp_warning(spec) and not llama_cpp_warning(old.spec):
            warn(f"llama.cpp can run the pattern of {old.name}, but not the one that --keep-marks makes of it")
    elif keep_marks:
        warn(f"{old.name} keeps combining marks with their letters already, so --keep-marks changes nothing")

    pieces, excerpts = _count(Corpus.of(files, texts, **reading), spec, training, resources)
    if can_gain and not keep_marks and (share := marks.share_cut_at_marks(pieces)) >= _MANY_CUT_AT_MARKS:
        warn(
            f"the tokenizer's pattern cuts words at combining marks, where {share:.0%} of this text's pieces start. "
            "That is a ceiling which no new token can pass; --keep-marks (keep_marks=True) lifts it"
        )
    new = Extended(extending.extended(spec, pieces, add, training, resources), old, suite, excerpts)
    if (added := new.vocab_size - old.vocab_size) < add:
        warn(
            f"only {added:,} tokens of {add:,} were added: no other pair occurs {max(training.min_frequency, 1)} "
            "times or more within the length limit. Give it more text"
        )
    if output is not None:
        new.write(output, report=report, force=force)
    return new


def prune(
    tokenizer: Tokenizer | StrPath,
    files: Paths | None = None,
    *,
    vocab_size: int,
    texts: Iterable[str | bytes] | None = None,
    output: StrPath | None = None,
    suite: SuiteSource = None,
    report: bool = True,
    force: bool = False,
    **options: Any,
) -> Pruned:
    """Remove the tokens that a corpus needs least; without a corpus, those of the last merges. Ids change.

    >>> tok = pairsmith.prune("openai-community/gpt2", ["prose/"], vocab_size=32_000)
    >>> tok.old_to_new[50256]
    31999

    `options` are `sample_ratio` and `seed`, and those that say how to read a corpus.
    With `output`, that folder gets the tokenizer, id_map.json, and a before-and-after evaluation on `suite`.
    """
    reading, resources, training = _sorted_options(options, _SAMPLING)
    _prepare_output(output, Pruned, suite, report, force)
    old = as_tokenizer(tokenizer)
    styles.require_adaptable(old, "prune")
    _require_count("vocab_size", vocab_size, old.vocab_size)
    corpus = None if files is None and texts is None else Corpus.of(files, texts, **reading)
    forest = pruning.Forest(old.spec)
    forest.require_room(vocab_size)

    pieces, excerpts = (Table(), []) if corpus is None else _count(corpus, old.spec, training, resources)
    uses = pruning.uses_of_tokens(old.spec, pieces, resources.threads) if pieces else {}
    new = Pruned(keeping_only(old.spec, forest.survivors(vocab_size, uses)), old, suite, excerpts)
    if new.vocab_size < vocab_size:
        warn(f"only {new.vocab_size:,} tokens are left, not {vocab_size:,}: no text could ever give the others")
    if output is not None:
        new.write(output, report=report, force=force)
    return new


def _sorted_options(options: dict[str, Any], own: tuple[str, ...]) -> tuple[Any, Resources, TrainingOptions]:
    reading, resources = take_corpus_options(options)
    for name in options.keys() - own:
        raise UsageError(f"there is no option {name!r}")
    return reading, resources, options_from(None, options)


def _prepare_output(output: StrPath | None, kind: type[Adapted], suite: SuiteSource, report: bool, force: bool) -> None:
    if output is not None:
        require_free(output, (kind.MAP_FILE, *(EVALUATION_FILES if report else ())), force=force)
    if suite is not None and not report:
        raise UsageError("--suite has no effect with --no-report")
    if isinstance(suite, str | os.PathLike):
        read_suite(suite)  # a fault in it shows before the work


def _require_count(name: str, value: int, most: int) -> None:
    if not hasattr(value, "__index__") or not 1 <= value <= most:
        raise UsageError(f"{name} must be a whole number between 1 and {most:,} for this tokenizer, not {value!r}")


def _count(corpus: Corpus, spec: Spec, options: TrainingOptions, resources: Resources) -> tuple[Table, list[bytes]]:
    counts = count_corpus(corpus, split_into_words(spec), resources, options)
    return counts.groups[""], counts.excerpts
