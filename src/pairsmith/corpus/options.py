"""How files are read as documents."""

import codecs
from dataclasses import dataclass, fields
from typing import Literal, TypedDict, get_args

from pairsmith.errors import UsageError, option, option_name, require_choice

Format = Literal["text", "jsonl", "json", "csv", "tsv", "plain-tsv", "parquet", "arrow", "wet"]


class Reading(TypedDict, total=False):
    """The keyword arguments of every function that reads a corpus; see ReadOptions."""

    separator: str | None
    lines: bool
    text_field: str
    group_field: str | None
    encoding: str
    errors: str
    input_format: str | None
    split: str | None
    exclude: str | list[str] | None


@dataclass(frozen=True)
class ReadOptions:
    separator: str | None = None
    """The text between documents in a text file."""
    lines: bool = False
    """Each line of a text file is a document."""
    text_field: str = "text"
    """A dot leads into a nested field."""
    group_field: str | None = None
    encoding: str = "utf-8"
    errors: str = "strict"
    """`replace` puts U+FFFD for invalid bytes; `skip` leaves them out, and broken records too."""
    input_format: str | None = None
    """For every file, whatever its name."""
    split: str | None = None
    """Which of a dataset's splits to read: one name, several with commas between them, or `all`."""
    exclude: list[str] | None = None
    """Glob patterns for what to leave out of folders and globs."""

    @classmethod
    def of(cls, reading: Reading) -> "ReadOptions":
        for name in sorted(reading.keys() - Reading.__annotations__.keys()):
            raise UsageError(f"there is no option {name!r}")
        given = dict(reading)
        exclude = reading.get("exclude") or ()
        given["exclude"] = list(map(str, exclude if isinstance(exclude, list | tuple | set) else [exclude])) or None
        return cls(**given)  # type: ignore[arg-type]

    def __post_init__(self) -> None:
        for name in ("separator", "text_field", "group_field", "encoding", "split"):
            value = getattr(self, name)
            if value is None and name not in ("text_field", "encoding"):
                continue
            if not isinstance(value, str) or not value:
                raise UsageError(f"{option_name(name)} must be a text that is not empty, not {value!r}")
        require_choice("lines", self.lines, (True, False))
        require_choice("errors", self.errors, ("strict", "replace", "skip"))
        if self.input_format is not None:
            require_choice("input_format", self.input_format, get_args(Format))
        if self.separator is not None and self.lines:
            raise UsageError(f"give {option('separator')} or {option('lines', True)}, not both")
        if self.group_field == self.text_field:
            raise UsageError("the group field and the text field are the same")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise UsageError(f"{self.encoding!r} is not a text encoding that Python knows") from None

    @property
    def utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")

    @property
    def given(self) -> list[str]:
        """The names of the options that differ from their defaults."""
        changed = [field.name for field in fields(self) if getattr(self, field.name) != field.default]
        return [name for name in changed if name != "encoding" or not self.utf8]
