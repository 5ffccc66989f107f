from typing import Annotated

from pairsmith.cli import options
from pairsmith.cli.loading import load, loading_options
from pairsmith.cli.options import Force, Json, Options, OutputFolder, Paths, TokenizerPath
from pairsmith.cli.parameters import Option
from pairsmith.cli.reading import reading_options
from pairsmith.cli.resources import cluster_options
from pairsmith.cli.terminal import print_json, progress_bar, say


def packing_options(
    shard_size: Annotated[
        str | None,
        Option(metavar="N", help="In tokens, as in 100M. Default: 100M, but one shard for megatron and nanogpt."),
    ] = None,
    val_ratio: Annotated[float | None, Option(metavar="R", help="The share of the corpus for validation.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Of the validation split. Default: 0.")] = None,
    dtype: Annotated[str | None, Option(metavar="TYPE", help="Default: the smallest that holds every id.")] = None,
    eos_token: Annotated[
        str | None, Option(metavar="TEXT", help="The end-of-text token. Default: the tokenizer's.")
    ] = None,
    eos_position: Annotated[
        str | None, Option(metavar="WHERE", help="after or before each document, or none. Default: the format's.")
    ] = None,
    template: Annotated[bool, Option("--template", help="Add the template's tokens, such as BOS, too.")] = False,
) -> None: ...


def command(
    tokenizer: TokenizerPath,
    paths: Paths,
    output: OutputFolder,
    *,
    format_: Annotated[str, Option("--format", metavar="NAME", help="megatron, nanogpt, modded-nanogpt, npy or raw.")],
    packing: Annotated[Options, packing_options],
    reading: Annotated[Options, reading_options],
    encoding: Annotated[Options, options.encoding_options],
    loading: Annotated[Options, loading_options],
    resources: Annotated[Options, cluster_options],
    as_json: Json = False,
    force: Force = False,
) -> None:
    """Encode a corpus into token shards, with a manifest. After a crash, the same command goes on."""
    from pairsmith.shards.api import pack

    tok = load(tokenizer, loading)
    with progress_bar() as progress:
        given = packing | reading | encoding | resources
        manifest = pack(tok, paths, output, format=format_, force=force, progress=progress, **given)
    if as_json:
        print_json(manifest, indent=2)
    settings = manifest["settings"]
    end = "no end token" if settings["eos_id"] is None else f"end token {tok.id_to_token(settings['eos_id'])}"
    say(f"Wrote {manifest['tokens']:,} tokens to {output}: {settings['dtype']}, {end}")
    for name, split in manifest["splits"].items():
        say(f"  {name}: tokens {split['tokens']:,}, documents {split['documents']:,}, shards {len(split['shards']):,}")
    if literals := manifest["special_tokens_as_text"]:
        say(f"  special tokens' texts that stayed plain text: {literals:,}")
