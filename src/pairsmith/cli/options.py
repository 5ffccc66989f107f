"""The options that several commands share, each declared once."""

import os
import re
import sys
from typing import Annotated, Any

from pairsmith.cli.parameters import Argument, Option
from pairsmith.errors import PairsmithError

Options = dict[str, Any]

TokenizerPath = Annotated[str, Argument(metavar="TOKENIZER", help="A file, a folder or a Hugging Face hub name.")]
Paths = Annotated[list[str], Argument(metavar="PATH...", help="Files, folders or globs; - is standard input.")]
Text = Annotated[str | None, Argument(metavar="[TEXT]", help="Without it, standard input less one final line end.")]
OutputFolder = Annotated[str, Option("-o", "--output", metavar="DIR", help="The folder to write.")]
Force = Annotated[bool, Option("--force", help="Replace the files of an earlier run.")]
Threads = Annotated[int | None, Option(metavar="N", help="Default: every core that may be used.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


_SPECIAL = (
    "A special token's text: match, text or error. Default: match; in a corpus, text unless it is formatted with them."
)
_UNKNOWN = "A character with no token: error or drop. For pack, keep accepts any share of unknown tokens."


def encoding_options(
    special: Annotated[str | None, Option(metavar="HOW", help=_SPECIAL)] = None,
    unknown: Annotated[str, Option(metavar="HOW", help=_UNKNOWN)] = "error",
) -> None: ...


def text_or_input(text: str | None) -> str:
    if text is not None:
        return os.fsencode(text).decode(errors="surrogateescape")  # UTF-8, whatever the locale says
    try:
        return re.sub(r"\r?\n\Z", "", sys.stdin.buffer.read().decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise PairsmithError(f"standard input, byte {error.start}: not valid UTF-8") from None
