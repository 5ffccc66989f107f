"""The parameters that several commands share, and what they do with them."""

import os
import re
import sys
from typing import Annotated

from pairsmith.cli.parameters import Given
from pairsmith.errors import PairsmithError
from pairsmith.formats.options import TOKENIZER, LoadOptions
from pairsmith.options.declaring import Argument, Option

TokenizerName = Annotated[str, TOKENIZER]
Loading = Annotated[Given, LoadOptions]
Text = Annotated[str | None, Argument("Without this text, standard input is read, less one final line end.", "[TEXT]")]
Json = Annotated[bool, Option("Print the whole result as JSON.", flag="--json")]


def with_loaded_tokenizer(given: Given, loading: Given) -> Given:
    """Without loading options the name is passed on, so that the job can refuse its output before anything loads."""
    if not loading:
        return given
    from pairsmith.tokenizer import load

    return given | {"tokenizer": load(given["tokenizer"], **loading)}


def text_or_input(text: str | None) -> str:
    if text is not None:
        return os.fsencode(text).decode(errors="surrogateescape")  # UTF-8, whatever the locale says
    try:
        return re.sub(r"\r?\n\Z", "", sys.stdin.buffer.read().decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise PairsmithError(f"standard input, byte {error.start}: not valid UTF-8") from None
