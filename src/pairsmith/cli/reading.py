"""The options that say how files are read as documents."""

import re
from typing import Annotated

from pairsmith.cli.parameters import Option

_FORMATS = "text, jsonl, json, csv, tsv, plain-tsv, parquet, arrow or wet. Default: by content and name."


def _separator(text: str) -> str:
    return re.sub(r"\\([nrt\\])", lambda match: {"n": "\n", "r": "\r", "t": "\t"}.get(match[1], "\\"), text)


def reading_options(
    separator: Annotated[
        str | None,
        Option(metavar="TEXT", convert=_separator, help=r"Between documents in text files; \n is a line end."),
    ] = None,
    lines: Annotated[bool, Option("--lines", help="Each line of a text file is a document.")] = False,
    text_field: Annotated[
        str, Option(metavar="NAME", help="The field or column that holds the text; meta.text is a nested one.")
    ] = "text",
    split: Annotated[
        str | None, Option(metavar="NAME", help="Which split of a dataset to read, such as train; or all.")
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Leave these files out of folders and globs. Repeat for more.")
    ] = None,
    input_format: Annotated[str | None, Option(metavar="FORMAT", help=_FORMATS)] = None,
    encoding: Annotated[str, Option(metavar="NAME", help="Of text, JSON and CSV files.")] = "utf-8",
    errors: Annotated[str, Option(metavar="HOW", help="For invalid text: strict, replace or skip.")] = "strict",
) -> None: ...
