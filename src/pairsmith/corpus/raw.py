"""Bytes from a file, with what it takes to say where in the file something is."""

import re
from typing import NamedTuple

from pairsmith.corpus import streams
from pairsmith.corpus.names import display_name
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.sources import Source
from pairsmith.corpus.streams import Data
from pairsmith.errors import CorpusError, option
from pairsmith.native.texts import is_utf8

SURROGATE = re.compile("[\ud800-\udfff]")


class Raw(NamedTuple):
    source: Source
    options: ReadOptions
    data: Data
    position: int = 0
    """Of `data` in the file's content."""
    lines: int | None = None
    """Line ends before it, for a pipe; a file is read again when an error needs them."""

    def place(self, offset: int) -> str:
        before = self.lines
        if before is None:
            before = streams.lines_before(self.source.path, self.options, self.position)
        line = before + bytes(self.data[:offset]).count(b"\n") + 1
        return f"{display_name(self.source.path)}, line {line}"

    def valid(self) -> tuple[Data, int]:
        """The data as valid UTF-8, and the number of invalid sequences that were replaced or skipped."""
        if is_utf8(self.data):
            return self.data, 0
        try:
            return repaired(bytes(self.data), self.options.errors)
        except UnicodeDecodeError as error:
            utf8 = self.options.utf8
            byte = f", byte {self.position + error.start} (0x{self.data[error.start]:02X})" if utf8 else ""
            raise CorpusError(
                f"{self.place(error.start)}{byte}: not valid {'UTF-8' if utf8 else self.options.encoding}. "
                f"Name the file's encoding with {option('encoding')}, "
                f"or use {option('errors', 'replace')} or {option('errors', 'skip')}"
            ) from None


def without_surrogates(text: str, errors: str) -> tuple[str, int]:
    return SURROGATE.subn("" if errors == "skip" else "\ufffd", text)


def repaired(data: bytes, errors: str) -> tuple[bytes, int]:
    """Apply the `errors` option, and count the invalid sequences."""
    text = data.decode(errors="strict" if errors == "strict" else "replace")
    count = text.count("\ufffd") - data.count("\ufffd".encode())
    return (data.decode(errors="ignore") if errors == "skip" else text).encode(), count
