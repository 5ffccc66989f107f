"""Compressed files, read to their very end or refused.

The standard library's readers for xz and bzip2 stop without a word at a later stream that they cannot read, so the
streams of a file are walked here.
"""

import io
import re
from collections.abc import Callable
from typing import Any

from pairsmith.native.lending import copy_into

SUFFIXES = (".gz", ".gzip", ".zst", ".zstd", ".xz", ".lzma", ".bz2")
MAGIC_BYTES = 10
_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"  # a frame, or one that is to be skipped
    rb"|(?P<xz>\xfd7zXZ\x00|\x5d\x00\x00)"
    rb"|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))"
)
_READ_BYTES = 1 << 19
_LARGEST_ZSTD_WINDOW = 1 << 31
"""What `zstd --long=31` writes."""


class Damaged(Exception):
    """Compressed data is cut short or has changed."""


def compression_of(start: bytes) -> str | None:
    found = _MAGIC.match(start)
    return found and found.lastgroup


def window_size(start: bytes) -> int:
    """The memory that a file's decompressor takes, if that is zstd's. Only that format has windows of gigabytes."""
    if compression_of(start) != "zstd":
        return 0
    import zstandard

    try:
        return zstandard.get_frame_parameters(start).window_size
    except zstandard.ZstdError:  # reading the file reports that
        return 0


def decompressed(file: Any, compression: str) -> io.BufferedReader:
    return io.BufferedReader(_OPENERS[compression](file))


class _Checked(io.RawIOBase):
    """Reads through a function, and raises Damaged for its `errors`."""

    def __init__(self, read_into: Callable[[Any], int], *errors: Any) -> None:
        self._read_into = read_into
        self._errors: tuple[type[Exception], ...] = (EOFError, *errors)

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        try:
            return self._read_into(target)
        except self._errors as error:
            if isinstance(error, OSError) and error.errno:  # the disk failed, not the data
                raise
            raise Damaged(str(error)) from error


def _copying(read: Callable[[int], bytes]) -> Callable[[Any], int]:
    return lambda target: copy_into(target, read(len(target)))


class _Streams:
    """One stream after another, with nothing between them but zero bytes as padding."""

    def __init__(self, file: Any, new_decompressor: Callable[[], Any]) -> None:
        self._file, self._new_decompressor = file, new_decompressor
        self._decompressor = new_decompressor()

    def read(self, size: int) -> bytes:
        while True:
            data = b""
            if self._decompressor.eof:
                if not (data := self._after_padding(self._decompressor.unused_data)):
                    return b""
                self._decompressor = self._new_decompressor()
            elif self._decompressor.needs_input and not (data := self._file.read(_READ_BYTES)):
                raise EOFError("the file ends inside a compressed stream")
            if content := self._decompressor.decompress(data, size):
                return bytes(content)

    def _after_padding(self, data: bytes) -> bytes:
        while not (data := data.lstrip(b"\0")):
            if not (data := self._file.read(_READ_BYTES)):
                break
        return data


def _gzip(file: Any) -> _Checked:
    from isal import igzip, isal_zlib

    return _Checked(_copying(igzip.IGzipFile(fileobj=file).read), OSError, isal_zlib.error)


def _zstd(file: Any) -> _Checked:
    """Unlike the standard library's, this decompressor writes where it is told to, so nothing is copied."""
    import zstandard

    from pairsmith.corpus.zstd_frames import WholeFrames

    frames: Any = WholeFrames(file, _READ_BYTES)
    decompressor = zstandard.ZstdDecompressor(max_window_size=_LARGEST_ZSTD_WINDOW)
    return _Checked(decompressor.stream_reader(frames, read_across_frames=True).readinto, zstandard.ZstdError)


def _xz(file: Any) -> _Checked:
    import lzma

    return _Checked(_copying(_Streams(file, lzma.LZMADecompressor).read), lzma.LZMAError)


def _bzip2(file: Any) -> _Checked:
    import bz2

    return _Checked(_copying(_Streams(file, bz2.BZ2Decompressor).read), OSError)


_OPENERS = {"gzip": _gzip, "zstd": _zstd, "xz": _xz, "bzip2": _bzip2}
