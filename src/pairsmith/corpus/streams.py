"""A file as a stream of UTF-8 bytes: decompressed, recoded if the user names an encoding, and without its BOM."""

import codecs
import contextlib
import io
import sys
import zlib
from collections.abc import Iterator
from typing import Any

from pairsmith.corpus import urls
from pairsmith.corpus.options import ReadOptions
from pairsmith.errors import CorpusError, describe_os_error

STDIN = "-"
HEAD = 1 << 16
_COMPRESSED = (b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18", b"\xfd7zXZ\x00")

# What another encoding cannot decode becomes a byte that is invalid in UTF-8 too, so one check handles both.
codecs.register_error("pairsmith.mark", lambda error: ("\udcff", error.end))


def display_name(path: str) -> str:
    return "standard input" if path == STDIN else urls.without_secrets(path) if urls.is_url(path) else path


def open_raw(path: str) -> Any:
    if urls.is_url(path):
        return urls.open_url(path)
    return contextlib.nullcontext(sys.stdin.buffer) if path == STDIN else open(path, "rb")


class Stream:
    """`head` is the start of the content, which `read_into` has yet to give."""

    def __init__(self, raw: Any, options: ReadOptions, stack: contextlib.ExitStack) -> None:
        self._raw = self._file = raw
        self._seekable = raw.seekable()
        magic = raw.peek(10)[:10]
        self.compressed = magic.startswith(_COMPRESSED) or magic[:3] + magic[4:] == b"BZh1AY&SY"
        if self.compressed:
            from xopen import xopen

            self._file = stack.enter_context(xopen(raw, "rb", threads=0))
        self._text = None
        if not options.utf8:
            self._text = io.TextIOWrapper(self._file, options.encoding, "pairsmith.mark", newline="")
            stack.callback(self._text.detach)
        self.head = self._read(HEAD)
        self.position = len(codecs.BOM_UTF8) * self.head.startswith(codecs.BOM_UTF8)
        """Bytes of content given or passed over so far."""
        self.head = self.head[self.position :]
        self._waiting = self.head

    def _read(self, size: int) -> bytes:
        if self._text is None:
            return bytes(self._file.read(size))
        return self._text.read(size).encode(errors="surrogateescape")

    def read_into(self, target: memoryview) -> int:
        """Fill `target`, unless the content ends first, and return the number of bytes."""
        done = 0
        while done < len(target):
            if self._text is not None and not self._waiting:
                self._waiting = self._read(HEAD)
            size = min(len(self._waiting), len(target) - done)
            target[done : done + size], self._waiting = self._waiting[:size], self._waiting[size:]
            if not (size := size or self._file.readinto(target[done:])):
                break
            done += size
        self.position += done
        return done

    def seek(self, position: int) -> None:
        """Only for a plain UTF-8 file."""
        self._file.seek(position)
        self.position, self._waiting = position, b""

    @property
    def consumed(self) -> int:
        """Bytes of the file itself that have been read."""
        return int(self._raw.tell()) if self._seekable else self.position


@contextlib.contextmanager
def open_stream(path: str, options: ReadOptions) -> Iterator[Stream]:
    try:
        with contextlib.ExitStack() as stack:
            yield Stream(stack.enter_context(open_raw(path)), options, stack)
    except OSError as error:
        raise CorpusError(f"cannot read {display_name(path)}: {describe_os_error(error)}") from error
    except Exception as error:
        # Each decompressor has an error class of its own.
        if isinstance(error, EOFError | zlib.error) or type(error).__name__ in ("ZstdError", "LZMAError", "IsalError"):
            raise CorpusError(f"{display_name(path)} is damaged or truncated: {error}") from error
        if isinstance(error, UnicodeError):
            raise CorpusError(f"cannot read {display_name(path)} as {options.encoding}: {error}") from error
        raise


def lines_before(path: str, options: ReadOptions, position: int) -> int:
    """Read a file again to count the line ends before a position; only errors need them."""
    lines, buffer = 0, bytearray(1 << 20)
    with open_stream(path, options) as stream:
        while size := stream.read_into(memoryview(buffer)[: max(position - stream.position, 0)]):
            lines += buffer.count(b"\n", 0, size)
    return lines
