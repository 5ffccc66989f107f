from typing import Annotated

from pairsmith.cli import learning
from pairsmith.cli.learning import NoReport, Suite
from pairsmith.cli.loading import load, loading_options
from pairsmith.cli.options import Force, Options, OutputFolder, TokenizerPath
from pairsmith.cli.parameters import Argument, Option
from pairsmith.cli.reading import reading_options
from pairsmith.cli.resources import resource_options
from pairsmith.cli.terminal import progress_bar


def command(
    tokenizer: TokenizerPath,
    paths: Annotated[
        list[str] | None, Argument(metavar="[PATH]...", help="The text that matters. Without it, the last merges go.")
    ] = None,
    *,
    output: OutputFolder,
    vocab_size: Annotated[int, Option(metavar="N", help="The size to prune to, special tokens included.")],
    sampling: Annotated[Options, learning.sampling_options],
    reading: Annotated[Options, reading_options],
    loading: Annotated[Options, loading_options],
    resources: Annotated[Options, resource_options],
    suite: Suite = None,
    no_report: NoReport = False,
    force: Force = False,
) -> None:
    """Remove the tokens that a corpus needs least, and write the map from old ids to new."""
    from pairsmith.adaptation.api import prune

    old = load(tokenizer, loading) if loading else tokenizer
    given: Options = sampling | reading | resources
    given |= {"suite": suite, "report": not no_report, "force": force}
    with progress_bar() as progress:
        new = prune(old, paths or None, vocab_size=vocab_size, output=output, progress=progress, **given)
    learning.print_adapted(new, output, report=not no_report)
