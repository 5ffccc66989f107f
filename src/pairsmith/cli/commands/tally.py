import inspect
from typing import Annotated

from pairsmith.cli.commands.train import training_options
from pairsmith.cli.options import Force, Json, Options, Paths
from pairsmith.cli.parameters import Option
from pairsmith.cli.reading import reading_options
from pairsmith.cli.resources import resource_options
from pairsmith.cli.terminal import print_json, progress_bar, say
from pairsmith.training.option_groups import SAMPLING, SPLITTING

_DECIDE_THE_PIECES = (*SPLITTING, *SAMPLING)


def splitting_options() -> None:
    """Those of `train` that make a difference to the counts."""


splitting_options.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [option for name, option in inspect.signature(training_options).parameters.items() if name in _DECIDE_THE_PIECES]
)


def tally_options(
    config: Annotated[str | None, Option(metavar="FILE", help="Training options as JSON, or a report.json.")] = None,
    tokenizer: Annotated[
        str | None, Option("--tokenizer", metavar="TOKENIZER", help="Split as this one does, to extend it.")
    ] = None,
    keep_marks: Annotated[bool, Option("--keep-marks", help="For `extend --keep-marks`.")] = False,
    by_group: Annotated[bool, Option("--by-group", help="Count each file or folder inside PATH apart.")] = False,
    group_field: Annotated[str | None, Option(metavar="NAME", help="Count each value of this field apart.")] = None,
) -> None: ...


def command(
    paths: Paths,
    output: Annotated[str, Option("-o", "--output", metavar="FILE", help="The file to write, as in web.tally.")],
    *,
    splitting: Annotated[Options, splitting_options],
    own: Annotated[Options, tally_options],
    reading: Annotated[Options, reading_options],
    resources: Annotated[Options, resource_options],
    as_json: Json = False,
    force: Force = False,
) -> None:
    """Count a corpus's pieces into a file that train and extend take in place of text; or add such files.

    A tally is as private as its corpus: in a script without spaces, a piece can be a whole sentence.
    """
    from pairsmith.training.tallying import tally

    with progress_bar() as progress:
        counted = tally(paths, output, force=force, progress=progress, **splitting, **own, **reading, **resources)
    if as_json:
        print_json(counted)
    groups = f" in {len(counted['groups']):,} groups" if counted["groups"] else ""
    say(f"Wrote {counted['pieces']:,} distinct pieces{groups} to {output}, from {counted['bytes'] / 1e6:,.1f} MB")
