"""`pairsmith.extend` and `pairsmith.prune`."""

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any

from pairsmith.adaptation import caveats, styles
from pairsmith.adaptation.renumbering import keeping_only
from pairsmith.adaptation.results import EVALUATION_FILES, Adapted, Extended, Pruned
from pairsmith.corpus.corpus import Corpus, Paths
from pairsmith.errors import UsageError, option, option_name, warn
from pairsmith.evaluation.suites import SuiteSource, read_suite
from pairsmith.exports.llama_cpp import llama_cpp_warning
from pairsmith.folders.saved_configuration import require_own_splitting
from pairsmith.folders.writing import ClaimedFolder, claimed_folder, files_read_from
from pairsmith.models.bpe import extending, pruning
from pairsmith.native.table import Table
from pairsmith.output import StrPath
from pairsmith.spec.spec import MAX_TOKENS, Spec
from pairsmith.tokenizer import Tokenizer, as_tokenizer
from pairsmith.training import marks
from pairsmith.training.arguments import Arguments, files_of, require_output_for_force
from pairsmith.training.option_groups import MERGING, SAMPLING
from pairsmith.training.pieces import count_corpus
from pairsmith.training.space_markers import split_into_words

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
    arguments = _arguments("extend", options, (*SAMPLING, *MERGING))
    suite = _checked(suite, report)
    with _claimed(output, Extended, tokenizer, report, force) as folder:
        old = as_tokenizer(tokenizer)
        styles.require_adaptable(old, "extend")
        _require_count("add", add, MAX_TOKENS - 1 - old.vocab_size)
        spec = _keeping_marks(old) if keep_marks else old.spec
        if folder:
            require_own_splitting(spec, folder.path, force=force)
        pieces, excerpts = _count(arguments.corpus(files, texts), spec, arguments, folder)
        _warn_of_cuts_at_marks(spec, pieces)
        new = Extended(
            extending.extended(spec, pieces, add, arguments.training, arguments.resources), old, suite, excerpts
        )
        for caveat in caveats.of_extension(old.spec, new.spec):
            warn(caveat)
        if (added := new.vocab_size - old.vocab_size) < add:
            warn(
                f"only {added:,} tokens of {add:,} were added: no other pair occurs "
                f"{max(arguments.training.min_frequency, 1)} times or more within the length limit. Give it more text"
            )
        if folder:
            folder.write(new.files(report=report))
    return new


def _keeping_marks(old: Tokenizer) -> Spec:
    keep_marks = option("keep_marks", True)
    if not marks.cuts_at_marks(old.spec):
        warn(f"{old.name} keeps combining marks with their letters already, so {keep_marks} changes nothing")
        return old.spec
    spec = marks.keeping_marks(old.spec)
    if llama_cpp_warning(spec) and not llama_cpp_warning(old.spec):
        warn(f"llama.cpp can run the pattern of {old.name}, but not the one that {keep_marks} makes of it")
    return spec


def _warn_of_cuts_at_marks(spec: Spec, pieces: Table) -> None:
    if marks.cuts_at_marks(spec) and (share := marks.share_cut_at_marks(pieces)) >= _MANY_CUT_AT_MARKS:
        warn(
            f"the tokenizer's pattern cuts words at combining marks, where {share:.0%} of this text's pieces start. "
            f"That is a ceiling which no new token can pass; {option('keep_marks', True)} lifts it"
        )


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
        styles.require_adaptable(old, "prune")
        _require_count("vocab_size", vocab_size, old.vocab_size)
        corpus = arguments.corpus(files, texts) if has_corpus else None
        forest = pruning.Forest(old.spec)
        forest.require_room(vocab_size)

        pieces, excerpts = _count(corpus, old.spec, arguments, folder) if corpus else (Table(), [])
        uses = pruning.uses_of_tokens(old.spec, pieces, arguments.resources.threads) if pieces else {}
        new = Pruned(keeping_only(old.spec, forest.survivors(vocab_size, uses)), old, suite, excerpts)
        if new.vocab_size < vocab_size:
            warn(f"only {new.vocab_size:,} tokens are left, not {vocab_size:,}: no text could ever give the others")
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


def _count(corpus: Corpus, spec: Spec, arguments: Arguments, folder: ClaimedFolder | None) -> tuple[Table, list[bytes]]:
    if folder:
        folder.refuse_inputs(files_of(corpus))
    counts = count_corpus(corpus, split_into_words(spec), arguments.resources, arguments.training)
    return counts.groups[""], counts.excerpts
