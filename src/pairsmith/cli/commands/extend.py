from typing import Annotated

from pairsmith.cli import learning
from pairsmith.cli.learning import MaxTokenLength, MinFrequency, NoReport, Suite, WholeCharacters
from pairsmith.cli.loading import load, loading_options
from pairsmith.cli.options import Force, Options, OutputFolder, Paths, TokenizerPath
from pairsmith.cli.parameters import Option
from pairsmith.cli.reading import reading_options
from pairsmith.cli.resources import resource_options
from pairsmith.cli.terminal import progress_bar


def merging_options(
    min_frequency: MinFrequency = None,
    max_token_length: MaxTokenLength = None,
    whole_characters: WholeCharacters = None,
) -> None: ...


def command(
    tokenizer: TokenizerPath,
    paths: Paths,
    output: OutputFolder,
    *,
    add: Annotated[int, Option(metavar="N", help="How many tokens to add.")],
    keep_marks: Annotated[
        bool, Option("--keep-marks", help="Make the pattern keep combining marks with their letters.")
    ] = False,
    merging: Annotated[Options, merging_options],
    sampling: Annotated[Options, learning.sampling_options],
    reading: Annotated[Options, reading_options],
    loading: Annotated[Options, loading_options],
    resources: Annotated[Options, resource_options],
    suite: Suite = None,
    no_report: NoReport = False,
    force: Force = False,
) -> None:
    """Add tokens to a tokenizer by continuing BPE on new text. Every old id stays."""
    from pairsmith.adaptation.api import extend

    old = load(tokenizer, loading) if loading else tokenizer
    given: Options = merging | sampling | reading | resources
    given |= {"suite": suite, "report": not no_report, "force": force}
    with progress_bar() as progress:
        new = extend(old, paths, add=add, keep_marks=keep_marks, output=output, progress=progress, **given)
    learning.print_adapted(new, output, report=not no_report)
