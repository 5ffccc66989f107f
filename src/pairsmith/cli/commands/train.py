from typing import Annotated

from typer import Option

from pairsmith.cli import options
from pairsmith.cli.options import Force, Options, OutputFolder, Paths, with_groups
from pairsmith.cli.resources import resource_options
from pairsmith.cli.terminal import progress_bar, say

_PRESETS = "multilingual (default), llama3, gpt2, cl100k, o200k, qwen2 or whitespace."


def training_options(
    preset: Annotated[str | None, Option(metavar="NAME", help=_PRESETS)] = None,
    vocab_size: Annotated[int | None, Option(metavar="N", help="Special tokens included. Default: 32000.")] = None,
    min_frequency: Annotated[int | None, Option(metavar="N", help="The rarest pair to merge. Default: 2.")] = None,
    max_token_length: Annotated[int | None, Option(metavar="N", help="In bytes, inclusive. Default: 64.")] = None,
    single_digit: Annotated[bool | None, Option(help="Keep each digit a token of its own.")] = None,
    bpe_dropout: Annotated[float | None, Option(metavar="P", help="Store this dropout in the file.")] = None,
    sample_ratio: Annotated[float | None, Option(metavar="R", help="Train on this share of the documents.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Of the sample. Default: 0.")] = None,
    special_tokens: Annotated[
        list[str] | None, Option("--special-token", metavar="TEXT", help="Repeat for more. Default: <|endoftext|>.")
    ] = None,
    pattern: Annotated[str | None, Option(metavar="REGEX", help="Split by this, not by the preset's pattern.")] = None,
    prefix_space: Annotated[bool | None, Option(help="Put a space before each text.")] = None,
    normalize: Annotated[
        list[str] | None, Option(metavar="HOW", help="nfc, nfd, nfkc, nfkd, lowercase or strip-accents. Repeatable.")
    ] = None,
    alphabet: Annotated[str | None, Option(metavar="WHICH", help="full (all 256 bytes; default) or seen.")] = None,
    bos_token: Annotated[str | None, Option(metavar="TEXT", help="The token that starts a text.")] = None,
    eos_token: Annotated[str | None, Option(metavar="TEXT", help="The token that ends a text.")] = None,
    pad_token: Annotated[str | None, Option(metavar="TEXT", help="The padding token.")] = None,
    unk_token: Annotated[str | None, Option(metavar="TEXT", help="The token for unseen symbols.")] = None,
    add_bos: Annotated[bool | None, Option(help="Store a template that puts BOS before each text.")] = None,
    add_eos: Annotated[bool | None, Option(help="Store a template that puts EOS after each text.")] = None,
    truncation: Annotated[int | None, Option(metavar="N", help="Store truncation to N tokens in the file.")] = None,
) -> None: ...


@with_groups
def command(
    paths: Paths,
    output: OutputFolder,
    *,
    training: Annotated[Options, training_options],
    config: Annotated[str | None, Option(metavar="FILE", help="Options as JSON, or a report.json. Flags win.")] = None,
    reading: Annotated[Options, options.reading_options],
    resources: Annotated[Options, resource_options],
    no_report: Annotated[bool, Option("--no-report", help="Write the tokenizer only.")] = False,
    force: Force = False,
) -> None:
    """Train a tokenizer, and write it with its report."""
    from pairsmith.runs.api import train_and_write

    with progress_bar() as progress:
        given = training | reading | resources | {"progress": progress}
        run = train_and_write(paths, None, output, config, not no_report, force, given)
    size = f"{run.totals.bytes / 1e6:,.1f} MB"
    say(f"Wrote {run.tokenizer.vocab_size:,} tokens to {output}, from {size} in {run.seconds:.1f} s")
