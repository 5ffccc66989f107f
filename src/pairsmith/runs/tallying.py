"""`pairsmith.tally`."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pairsmith.corpus import urls
from pairsmith.corpus.corpus import Corpus, Paths
from pairsmith.corpus.options import Reading
from pairsmith.corpus.resources import Resources
from pairsmith.corpus.sources import TALLY_MAGIC
from pairsmith.errors import CorpusError, OutputError, UsageError
from pairsmith.output import StrPath, check_writable, staged
from pairsmith.spec.model import Spec
from pairsmith.tokenizer import Tokenizer, as_tokenizer
from pairsmith.training import counting, marks, presets, tally_file
from pairsmith.training.options import options_from
from pairsmith.training.space_markers import split_into_words
from pairsmith.training.tally_file import Splitting
from pairsmith.training.text_counting import Method


def tally(
    files: Paths | None = None,
    output: StrPath | None = None,
    *,
    texts: Iterable[str | bytes] | None = None,
    tokenizer: Tokenizer | StrPath | None = None,
    keep_marks: bool = False,
    by_group: bool = False,
    config: StrPath | Mapping[str, Any] | None = None,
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
    """
    if output is None or urls.is_url(os.fspath(output)):
        raise UsageError("the output must be a file on this machine")
    resources = Resources.taken_from(options)
    reading: Any = {name: options.pop(name) for name in Reading.__annotations__ if name in options}
    training = options_from(config, options)
    described = config is not None or bool(options.keys() - {"sample_ratio", "seed"})
    if described and tokenizer is not None:
        raise UsageError("a tokenizer decides the splitting; leave out the preset, the config and options like them")
    if keep_marks and tokenizer is None:
        raise UsageError("--keep-marks changes the pattern of a tokenizer; name one with --tokenizer")
    _require_room(Path(output), force)

    corpus = Corpus.of(files, texts, **reading)
    text, tallies = counting.text_and_tallies(corpus)
    if tokenizer is not None:
        spec = _spec_for_extending(as_tokenizer(tokenizer).spec, keep_marks)
    else:
        spec = tallies[0].footer.splitting.spec() if tallies and not described else presets.skeleton(training)
    by_group = by_group or corpus.options.group_field is not None or any(given.grouped for given in tallies)
    method = Method(spec, training.sample_ratio or 1.0, training.seed, by_group, text.size)
    samples = [sample for given in tallies for sample in given.footer.samples]
    samples += [counting.sample_of(method)] * bool(text.sources or texts is not None)

    with counting.gathered(text, tallies, method, resources) as (store, totals, _), staged(Path(output)) as temporary:
        totals.warn_of_repairs()
        with open(temporary, "wb") as file:
            groups = tally_file.write(file, store, Splitting.of(spec), samples, totals).groups
        if not groups:
            raise CorpusError(f"{corpus.describe()}: the corpus is empty; there is no text to count")
    pieces = {group.name: group.pieces for group in groups}
    return {"pieces": sum(pieces.values()), "groups": pieces if by_group else {}, **vars(totals)}


def _require_room(output: Path, force: bool) -> None:
    check_writable([output], force=force)
    if output.exists():
        with open(output, "rb") as file:
            if not output.is_file() or file.read(len(TALLY_MAGIC)) != TALLY_MAGIC:
                raise OutputError(f"{output} is not a tally, so --force does not replace it")


def _spec_for_extending(spec: Spec, keep_marks: bool) -> Spec:
    return split_into_words(marks.keeping_marks(spec) if keep_marks and marks.cuts_at_marks(spec) else spec)
