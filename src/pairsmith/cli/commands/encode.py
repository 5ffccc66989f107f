from typing import Annotated

from typer import Option

from pairsmith.cli import options
from pairsmith.cli.options import Options, Text, TokenizerPath, with_groups
from pairsmith.cli.terminal import print_json


@with_groups
def command(
    tokenizer: TokenizerPath,
    text: Text = None,
    *,
    template: Annotated[bool, Option(help="Add the tokens that the file puts around a text.")] = True,
    dropout: Annotated[float | None, Option(metavar="P", help="Skip each merge with this probability.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Makes dropout repeatable.")] = None,
    encoding: Annotated[Options, options.encoding_options],
    loading: Annotated[Options, options.loading_options],
) -> None:
    """Print a text's ids as a JSON list."""
    tok = options.load(tokenizer, loading)
    print_json(tok.encode(options.text_or_input(text), template, dropout=dropout, seed=seed, **encoding))
