from typing import Annotated

import pairsmith
from pairsmith.adaptation.options import PruneArguments
from pairsmith.cli.adapted_display import print_adapted
from pairsmith.cli.parameters import Given
from pairsmith.cli.shared import Loading, with_loaded_tokenizer
from pairsmith.cli.terminal import progress_bar


def command(given: Annotated[Given, PruneArguments], loading: Loading) -> None:
    """Remove the tokens that a corpus needs least, and write the map from old ids to new."""
    given = with_loaded_tokenizer(given, loading)
    with progress_bar() as progress:
        new = pairsmith.prune(progress=progress, **given)
    print_adapted(new, PruneArguments(**given))
