from typing import Annotated

from pairsmith.cli import options
from pairsmith.cli.loading import load, loading_options
from pairsmith.cli.options import Json, Options, Paths, TokenizerPath
from pairsmith.cli.parameters import Option
from pairsmith.cli.reading import reading_options
from pairsmith.cli.resources import cluster_options
from pairsmith.cli.terminal import print_json, progress_bar


def command(
    tokenizer: TokenizerPath,
    paths: Paths,
    *,
    as_json: Json = False,
    template: Annotated[bool, Option("--template", help="Count the template's tokens too.")] = False,
    reading: Annotated[Options, reading_options],
    encoding: Annotated[Options, options.encoding_options],
    loading: Annotated[Options, loading_options],
    resources: Annotated[Options, cluster_options],
) -> None:
    """Print the number of tokens in a corpus. --json adds its documents, bytes and unknown tokens."""
    tok = load(tokenizer, loading)
    with progress_bar() as progress:
        counted = tok.count_files(paths, template=template, progress=progress, **reading, **encoding, **resources)
    print_json(counted if as_json else counted["tokens"])
