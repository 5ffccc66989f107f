from typing import Annotated

from pairsmith.cli.loading import load, loading_options
from pairsmith.cli.options import Force, Options, TokenizerPath
from pairsmith.cli.parameters import Option
from pairsmith.cli.terminal import say


def command(
    tokenizer: TokenizerPath,
    *,
    to: Annotated[str, Option("--to", metavar="TARGET", help="tiktoken, gguf or gpt2.")],
    output: Annotated[str, Option("-o", "--output", metavar="PATH", help="The file to write; for gpt2, the folder.")],
    verify: Annotated[bool, Option("--verify", help="Compare ids in the real runtime, if it is installed.")] = False,
    inexact: Annotated[bool, Option("--inexact", help="Write it even if some texts will get other ids.")] = False,
    loading: Annotated[Options, loading_options],
    force: Force = False,
) -> None:
    """Write a tokenizer for another runtime, if that gives the same ids."""
    from pairsmith.exports.api import export

    source = load(tokenizer, loading) if loading else tokenizer
    done = export(source, to, output, verify=verify, inexact=inexact, force=force)
    verified = f"; {done.runtime} gave the same {done.verified_ids:,} ids" if done.verified_ids else ""
    say(f"Wrote {', '.join(map(str, done.files))}{verified}")
    if done.converter_lines:
        say(
            "If llama.cpp's convert_hf_to_gguf.py does not recognize a model with this tokenizer, put these lines "
            "into its function get_vocab_base_pre, just before `if res is None:`"
        )
        print(done.converter_lines)
