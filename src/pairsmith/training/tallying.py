"""`pairsmith.tally`."""

import os
from collections.abc import Iterable
from typing import Any

from pairsmith.corpus.corpus import Paths
from pairsmith.counting.tallying import splitting_for_extension, write_tally
from pairsmith.errors import UsageError, option_name
from pairsmith.output import StrPath, claimed, local_path
from pairsmith.own_files import FileKind
from pairsmith.tokenizer import Tokenizer, as_tokenizer
from pairsmith.training import presets
from pairsmith.training.arguments import Arguments, files_of
from pairsmith.training.config import ConfigSource
from pairsmith.training.handover import sample_of
from pairsmith.training.option_groups import SAMPLING, SPLITTING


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
            spec = splitting_for_extension(as_tokenizer(tokenizer).spec, keep_marks=keep_marks)
        return write_tally(
            corpus,
            claim,
            arguments.resources,
            spec=spec,
            default_spec=presets.skeleton(arguments.training),
            sample=sample_of(arguments.training),
            by_group=by_group or arguments.training.by_group,
        )
