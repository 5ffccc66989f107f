import re
import sys
from typing import Annotated

from pairsmith.cli import options
from pairsmith.cli.loading import load, loading_options
from pairsmith.cli.options import Options, TokenizerPath
from pairsmith.cli.parameters import Argument, Option
from pairsmith.cli.terminal import inert
from pairsmith.errors import DecodeError


def command(
    tokenizer: TokenizerPath,
    ids: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="Numbers or a JSON list; default: standard input.")
    ] = None,
    *,
    skip_special: Annotated[bool, Option("--skip-special", help="Leave special tokens out.")] = False,
    loading: Annotated[Options, loading_options],
) -> None:
    """Print the text of some ids, and a line end."""
    tok = load(tokenizer, loading)
    listed = options.text_or_input(" ".join(ids) if ids else None).strip().removeprefix("[").removesuffix("]")
    words = listed.replace(",", " ").split()
    try:
        if "_" in listed:  # which Python's `int` passes over
            raise ValueError
        numbers = list(map(int, words))
    except ValueError:
        position, word = next(item for item in enumerate(words) if not re.fullmatch(r"-?[0-9]{1,99}", item[1]))
        raise DecodeError(f"{word[:40]!r} at position {position} is not an id") from None
    text = tok.decode(numbers, skip_special)
    if sys.stdout.isatty():
        text = re.sub(r"[^\n\t]+", lambda match: inert(match[0]), text)
    sys.stdout.buffer.write(text.encode() + b"\n")
