"""The options that say how files are read as documents."""

import re
from typing import Annotated

from pairsmith.cli.parameters import Option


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
