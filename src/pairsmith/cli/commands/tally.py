from typing import Annotated

import pairsmith
from pairsmith.cli.parameters import Given
from pairsmith.cli.shared import Json
from pairsmith.cli.terminal import print_json, progress_bar, say
from pairsmith.training.options import TallyArguments


def command(given: Annotated[Given, TallyArguments], as_json: Json = False) -> None:
    """Count a corpus's pieces into a file that train and extend take in place of text; or add such files.

    A tally is as private as its corpus: in a script without spaces, a piece can be a whole sentence.
    """
    with progress_bar() as progress:
        summary = pairsmith.tally(progress=progress, **given)
    if as_json:
        print_json(summary)
    groups = f" in {len(summary['groups']):,} groups" if summary["groups"] else ""
    size = f"{summary['bytes'] / 1e6:,.1f} MB"
    say(f"Wrote {summary['pieces']:,} distinct pieces{groups} to {given['output']}, from {size}")
