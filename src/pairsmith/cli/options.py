"""The options that several commands share, each declared once."""

import os
import re
import sys
from typing import TYPE_CHECKING, Annotated, Any

from pairsmith.cli.parameters import Argument, Option
from pairsmith.errors import PairsmithError, UsageError

if TYPE_CHECKING:
    from pairsmith.tokenizer import Tokenizer

Options = dict[str, Any]

TokenizerPath = Annotated[str, Argument(metavar="TOKENIZER", help="A file, a folder or a Hugging Face hub name.")]
Paths = Annotated[list[str], Argument(metavar="PATH...", help="Files, folders or globs; - is standard input.")]
Text = Annotated[str | None, Argument(metavar="[TEXT]", help="Without it, standard input less one final line end.")]
OutputFolder = Annotated[str, Option("-o", "--output", metavar="DIR", help="The folder to write.")]
Force = Annotated[bool, Option("--force", help="Replace the files of an earlier run.")]
Threads = Annotated[int | None, Option(metavar="N", help="Default: every core.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def _separator(text: str) -> str:
    return re.sub(r"\\([nrt\\])", lambda match: {"n": "\n", "r": "\r", "t": "\t"}.get(match[1], "\\"), text)


def reading_options(
    separator: Annotated[
        str | None,
        Option(metavar="TEXT", convert=_separator, help=r"Between documents in text files; \n is a line end."),
    ] = None,
    lines: Annotated[bool, Option("--lines", help="Each line of a text file is a document.")] = False,
    text_field: Annotated[str, Option(metavar="NAME", help="The field or column that holds the text.")] = "text",
    input_format: Annotated[
        str | None, Option(metavar="FORMAT", help="text, jsonl, json or parquet. Default: by name, then by content.")
    ] = None,
    encoding: Annotated[str, Option(metavar="NAME", help="Of text and JSONL files.")] = "utf-8",
    errors: Annotated[str, Option(metavar="HOW", help="For invalid text: strict, replace or skip.")] = "strict",
) -> None: ...


def encoding_options(
    special: Annotated[
        str | None,
        Option(
            metavar="HOW", help="A special token's text: match, text or error. Default: text in a corpus, else match."
        ),
    ] = None,
    unknown: Annotated[str, Option(metavar="HOW", help="A character with no token: error or drop.")] = "error",
) -> None: ...


def loading_options(
    preset: Annotated[str | None, Option(metavar="NAME", help="The pattern of a tiktoken rank file, by name.")] = None,
    pattern: Annotated[str | None, Option(metavar="REGEX", help="The pattern of a tiktoken rank file.")] = None,
    special_id: Annotated[
        list[str] | None, Option(metavar="TEXT=ID", help="A special token of a tiktoken rank file. Repeat for more.")
    ] = None,
) -> None: ...


def load_arguments(loading: Options) -> Options:
    """`loading_options` as the keyword arguments of `pairsmith.load`."""
    entries = [entry.rpartition("=") for entry in loading.get("special_id", ())]
    if not all(text and id_.isdecimal() for text, _, id_ in entries):
        raise UsageError("--special-id takes TEXT=ID, as in '<|endoftext|>=100257'")
    special = {text: int(id_) for text, _, id_ in entries}
    return {"preset": loading.get("preset"), "pattern": loading.get("pattern"), "special_tokens": special}


def load(source: str, loading: Options) -> "Tokenizer":
    from pairsmith import tokenizer

    return tokenizer.load(source, **load_arguments(loading))


def text_or_input(text: str | None) -> str:
    if text is not None:
        return os.fsencode(text).decode(errors="surrogateescape")  # UTF-8, whatever the locale says
    try:
        return re.sub(r"\r?\n\Z", "", sys.stdin.buffer.read().decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise PairsmithError(f"standard input, byte {error.start}: not valid UTF-8") from None
