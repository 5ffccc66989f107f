from typing import Annotated

import pairsmith
from pairsmith.cli.parameters import Given
from pairsmith.cli.shared import Json, Loading
from pairsmith.cli.terminal import print_json, progress_bar, say
from pairsmith.shards.options import PackArguments


def command(given: Annotated[Given, PackArguments], loading: Loading, as_json: Json = False) -> None:
    """Encode a corpus or conversations into token shards, with a manifest. After a crash, the same command goes on."""
    tok = pairsmith.load(given.pop("tokenizer"), **loading)
    with progress_bar() as progress:
        manifest = pairsmith.pack(tok, progress=progress, **given)
    if as_json:
        print_json(manifest, indent=2)
    settings = manifest["settings"]
    end = "with a mask" if "chat" in manifest else "no end token"
    if "chat" not in manifest and (eos_id := settings["eos_id"]) is not None:
        added = {token.id: token.content for token in tok.spec.added}  # quicker than a list of all tokens
        end = f"end token {added.get(eos_id) or tok.id_to_token(eos_id)}"
    say(f"Wrote {manifest['tokens']:,} tokens to {given['output']}: {settings['dtype']}, {end}")
    for name, split in manifest["splits"].items():
        held = f"{'conversations' if 'chat' in manifest else 'documents'} {split['documents']:,}"
        if rows := split.get("rows"):
            held += f", rows {rows:,} ({split['tokens'] / rows / settings['sequence_length']:.1%} full)"
        say(f"  {name}: tokens {split['tokens']:,}, {held}, shards {len(split['shards']):,}")
    if chat := manifest.get("chat"):
        say(f"  tokens with a loss: {chat['learned_tokens']:,} ({chat['learned_tokens'] / manifest['tokens']:.1%})")
    if literals := manifest["special_tokens_as_text"]:
        say(f"  special tokens' texts that stayed plain text: {literals:,}")
