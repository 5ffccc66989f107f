"""How files are read as documents."""

import codecs
from dataclasses import dataclass
from typing import Literal, TypedDict

from pairsmith.errors import UsageError, require_choice

Format = Literal["text", "jsonl", "json", "parquet"]


class Reading(TypedDict, total=False):
    """The keyword arguments of every function that reads a corpus; see ReadOptions."""

    separator: str | None
    lines: bool
    text_field: str
    group_field: str | None
    encoding: str
    errors: str
    input_format: str | None


@dataclass(frozen=True)
class ReadOptions:
    separator: str | None = None
    """The text between documents in a text file."""
    lines: bool = False
    """Each line of a text file is a document."""
    text_field: str = "text"
    group_field: str | None = None
    encoding: str = "utf-8"
    errors: str = "strict"
    """`replace` puts U+FFFD for invalid bytes; `skip` leaves them out, and broken records too."""
    input_format: str | None = None
    """For every file, whatever its name."""

    def __post_init__(self) -> None:
        require_choice("errors", self.errors, ("strict", "replace", "skip"))
        if self.input_format is not None:
            require_choice("input_format", self.input_format, ("text", "jsonl", "json", "parquet"))
        if self.separator is not None and (self.lines or not self.separator):
            raise UsageError("give a separator or --lines, not both" if self.lines else "the separator is empty")
        if self.group_field == self.text_field:
            raise UsageError("the group field and the text field are the same")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise UsageError(f"{self.encoding!r} is not a text encoding that Python knows") from None

    @property
    def utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")
