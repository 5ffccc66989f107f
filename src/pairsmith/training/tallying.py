"""`pairsmith.tally`."""

import os
from collections.abc import Iterable
from typing import Any

from pairsmith.corpus.corpus import Corpus, Paths
from pairsmith.counting import counts as counting
from pairsmith.counting import tally_file
from pairsmith.counting.tally_file import Splitting
from pairsmith.counting.threads import Method
from pairsmith.errors import CorpusError, UsageError, option_name
from pairsmith.output import Claim, StrPath, claimed, local_path, staged
from pairsmith.own_files import FileKind
from pairsmith.spec.spec import Spec
from pairsmith.tokenizer import Tokenizer, as_tokenizer
from pairsmith.training import marks, presets
from pairsmith.training.arguments import Arguments, files_of
from pairsmith.training.config import ConfigSource
from pairsmith.training.option_groups import SAMPLING, SPLITTING
from pairsmith.training.space_markers import split_into_words


def tally(
    files: Paths | None = None,
    output: StrPath | None = None,
    *,
    texts: Iterable[str | bytes] | None = None,
    tokenizer: Tokenizer | StrPath | None = None,
    keep_marks: bool = False,
    by_group: bool = False,
    config: ConfigSource = None,
    force: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Count a corpus's pieces into the file `output`, which `train` and `extend` take in place of the text.

    >>> pairsmith.tally(["web/"], "web.tally", preset="llama3")
    >>> pairsmith.tally(["web.tally", "books.tally"], "all.tally")  # tallies add up
    >>> pairsmith.train(["all.tally"], preset="llama3", vocab_size=64_000)

    The text is split as `train` would with these `options` and this `config`; or, for `extend`, as `tokenizer` does.
    With neither, it is split like the first tally among `files`. `by_group` keeps each group's counts apart.
    Returns the number of distinct `pieces`, in all and for each of the `groups`, and the amount of text.

    A tally is as private as its corpus. It holds every piece as it was written, and in a script without spaces, such
    as Japanese or Thai, a piece can be a whole sentence.
    """
    if output is None:
        raise UsageError("tally needs output=, the file to write")
    path = local_path(output)
    if os.fspath(output).endswith(os.sep):
        raise UsageError(f"{output} names a folder, and a tally is one file, such as {path / 'corpus.tally'}")
    arguments = Arguments.of("tally", options, config, usable=(*SPLITTING, *SAMPLING))
    described = config is not None or any(name in options for name in SPLITTING)
    if described and tokenizer is not None:
        raise UsageError("a tokenizer decides the splitting; leave out the preset, the config and options like them")
    if keep_marks and tokenizer is None:
        raise UsageError(
            f"{option_name('keep_marks')} changes the pattern of a tokenizer; name one with {option_name('tokenizer')}"
        )
    if arguments.training.superwords:
        raise UsageError(f"{arguments.config.name} asks for superwords, which need the text itself, not a tally")

    with claimed({path: FileKind.TALLY}, force=force) as claim:
        corpus = arguments.corpus(files, texts)
        claim.refuse_inputs(files_of(corpus))
        spec = presets.skeleton(arguments.training) if described else None
        if tokenizer is not None:
            spec = _spec_for_extending(as_tokenizer(tokenizer).spec, keep_marks)
        return _count(corpus, spec, by_group, arguments, claim)


def _count(corpus: Corpus, spec: Spec | None, by_group: bool, arguments: Arguments, claim: Claim) -> dict[str, Any]:
    """Without a spec, split like the first tally in the corpus, or else as `train` does by default."""
    training = arguments.training
    text, tallies = counting.text_and_tallies(corpus)
    if spec is None:
        spec = tallies[0].footer.splitting.spec() if tallies else presets.skeleton(training)
    has_groups = corpus.options.group_field is not None or any(given.grouped for given in tallies)
    by_group = by_group or training.by_group or has_groups
    method = Method(spec, training.sample_ratio or 1.0, training.seed, by_group, text.size)
    samples = [sample for given in tallies for sample in given.footer.samples]
    if text.sources or text.texts is not None:
        samples.append(counting.sample_of(method))

    with counting.gathered(text, tallies, method, arguments.resources) as (store, totals, _):
        totals.warn_of_repairs()
        (path,) = claim.kinds
        with staged(path) as temporary, open(temporary, "wb") as file:
            groups = tally_file.write(file, store, Splitting.of(spec), samples, totals).groups
            if not groups:
                raise CorpusError(f"{corpus.describe()}: the corpus is empty; there is no text to count")
            claim.check()  # a file may have appeared during the work
    pieces = {group.name: group.pieces for group in groups}
    return {"pieces": sum(pieces.values()), "groups": pieces if by_group else {}, **vars(totals)}


def _spec_for_extending(spec: Spec, keep_marks: bool) -> Spec:
    return split_into_words(marks.keeping_marks(spec) if keep_marks and marks.cuts_at_marks(spec) else spec)
