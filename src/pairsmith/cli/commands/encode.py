from typing import Annotated

from pairsmith.cli import options
from pairsmith.cli.loading import load, loading_options
from pairsmith.cli.options import Options, Text, TokenizerPath
from pairsmith.cli.parameters import Option
from pairsmith.cli.terminal import print_json
from pairsmith.errors import UsageError


def input_options(
    pair: Annotated[str | None, Option(metavar="TEXT", help="A second text.")] = None,
    max_length: Annotated[int | None, Option(metavar="N", help="Cut to N tokens. Default: the file's.")] = None,
    truncation: Annotated[
        str | None, Option(metavar="HOW", help="longest_first, only_first, only_second or none.")
    ] = None,
    stride: Annotated[int | None, Option(metavar="N", help="Tokens that each overflowing row repeats.")] = None,
    truncation_side: Annotated[str | None, Option(metavar="SIDE", help="The end to cut: left or right.")] = None,
    padding: Annotated[str | None, Option(metavar="HOW", help="A length, max_length, longest or none.")] = None,
    pad_to_multiple_of: Annotated[int | None, Option(metavar="N", help="Round the padded length up.")] = None,
    padding_side: Annotated[str | None, Option(metavar="SIDE", help="The end to pad: left or right.")] = None,
    pad_token: Annotated[str | None, Option(metavar="TOKEN", help="Default: the tokenizer's.")] = None,
) -> None: ...


def command(
    tokenizer: TokenizerPath,
    text: Text = None,
    *,
    template: Annotated[bool, Option(help="Add the tokens that the file puts around a text.")] = True,
    dropout: Annotated[float | None, Option(metavar="P", help="Skip each merge with this probability.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Makes dropout repeatable.")] = None,
    encoding: Annotated[Options, options.encoding_options],
    loading: Annotated[Options, loading_options],
    model_inputs: Annotated[
        bool, Option("--model-inputs", help="Print tokens, masks and offsets too. The options below need this.")
    ] = False,
    inputs: Annotated[Options, input_options],
) -> None:
    """Print a text's ids as a JSON list."""
    if inputs and not model_inputs:
        raise UsageError(f"--{next(iter(inputs)).replace('_', '-')} needs --model-inputs")
    tok = load(tokenizer, loading)
    common = {"template": template, "dropout": dropout, "seed": seed, **encoding}
    if model_inputs:
        inputs |= {name: _choice(inputs[name]) for name in ("truncation", "padding") if name in inputs}
        print_json(tok.model_inputs(options.text_or_input(text), **common, **inputs).to_dict())
    else:
        print_json(tok.encode(options.text_or_input(text), **common))


def _choice(word: str) -> str | int | bool:
    return False if word == "none" else int(word) if word.isdecimal() and len(word) < 99 else word
