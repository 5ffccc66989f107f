"""`pairsmith.extend` and `pairsmith.prune`."""

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any

from pairsmith.adaptation import extending, pruning
from pairsmith.adaptation.results import EVALUATION_FILES, Adapted, Extended, Pruned
from pairsmith.corpus.corpus import Corpus, Paths
from pairsmith.errors import UsageError, option, option_name
from pairsmith.evaluation.suites import SuiteSource, read_suite
from pairsmith.folders.saved_configuration import require_own_splitting
from pairsmith.folders.writing import ClaimedFolder, claimed_folder, files_read_from
from pairsmith.output import StrPath
from pairsmith.spec.spec import MAX_TOKENS
from pairsmith.tokenizer import Tokenizer, as_tokenizer
from pairsmith.training.arguments import Arguments, files_of, require_output_for_force
from pairsmith.training.option_groups import MERGING, SAMPLING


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
    arguments = _arguments("extend", options, (*SAMPLING, *MERGING))
    suite = _checked(suite, report)
    with _claimed(output, Extended, tokenizer, report, force) as folder:
        old = as_tokenizer(tokenizer)
        _require_count("add", add, MAX_TOKENS - 1 - old.vocab_size)
        spec = extending.starting_spec(old, keep_marks=keep_marks)
        if folder:
            require_own_splitting(spec, folder.path, force=force)
        corpus = _corpus(arguments, files, texts, folder)
        new = extending.run_extension(old, spec, corpus, add, arguments.training, arguments.resources, suite)
        if folder:
            folder.write(new.files(report=report))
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
    arguments = _arguments("prune", options, SAMPLING)
    has_corpus = files is not None or texts is not None
    if not has_corpus:
        arguments.require_no_corpus_options()
    suite = _checked(suite, report)
    with _claimed(output, Pruned, tokenizer, report, force) as folder:
        old = as_tokenizer(tokenizer)
        _require_count("vocab_size", vocab_size, old.vocab_size)
        corpus = _corpus(arguments, files, texts, folder) if has_corpus else None
        new = pruning.run_pruning(old, corpus, vocab_size, arguments.training, arguments.resources, suite)
        if folder:
            folder.write(new.files(report=report))
    return new


def _arguments(job: str, options: dict[str, Any], usable: tuple[str, ...]) -> Arguments:
    if options.get("group_field") is not None:
        raise UsageError(f"there is no option 'group_field' for `{job}`, in which all text counts alike")
    return Arguments.of(job, options, usable=usable)


def _checked(suite: SuiteSource, report: bool) -> SuiteSource:
    """A fault in the suite shows before the work. Texts that were given as iterators come back as lists."""
    if suite is None:
        return None
    if not report:
        raise UsageError(f"{option_name('suite')} has no effect with {option('report', False, flag='--no-report')}")
    groups = read_suite(suite).groups
    return groups if isinstance(suite, Mapping) else suite


def _claimed(
    output: StrPath | None,
    kind: type[Adapted],
    source: Tokenizer | StrPath,
    report: bool,
    force: bool,
) -> contextlib.AbstractContextManager[ClaimedFolder | None]:
    require_output_for_force(output, force)
    if output is None:
        return contextlib.nullcontext()
    names = [kind.MAP_FILE, *EVALUATION_FILES] if report else [kind.MAP_FILE]
    inputs = files_read_from(source)  # the map of ids is of no use without the original
    return claimed_folder(output, names, force=force, inputs=inputs, is_run=True, new_ids=kind is Pruned)


def _require_count(name: str, value: int, most: int) -> None:
    if isinstance(value, bool) or not hasattr(value, "__index__") or not 1 <= value <= most:
        raise UsageError(
            f"{option_name(name)} must be a whole number between 1 and {most:,} for this tokenizer, not {value!r}"
        )


def _corpus(
    arguments: Arguments, files: Paths | None, texts: Iterable[str | bytes] | None, folder: ClaimedFolder | None
) -> Corpus:
    corpus = arguments.corpus(files, texts)
    if folder:
        folder.refuse_inputs(files_of(corpus))
    return corpus
