"""Compressed files, read to their very end or refused.

The standard library's readers for xz and bzip2 stop without a word at a later stream that they cannot read, so the
streams of a file are walked here.
"""

import io
import re
import sys
from collections.abc import Callable
from typing import Any

SUFFIXES = (".gz", ".gzip", ".zst", ".zstd", ".xz", ".lzma", ".bz2")
MAGIC_BYTES = 10
_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"  # a frame, or one that is to be skipped
    rb"|(?P<xz>\xfd7zXZ\x00|\x5d\x00\x00)"
    rb"|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))"
)
_READ_BYTES = 1 << 17
_ZSTD_HEADER_BYTES = 18
_LARGEST_ZSTD_WINDOW_LOG = 31
"""What `zstd --long=31` writes."""


class Damaged(Exception):
    """Compressed data is cut short or has changed."""


def compression_of(start: bytes) -> str | None:
    found = _MAGIC.match(start)
    return found and found.lastgroup


def has_large_window(start: bytes, most: int) -> bool:
    """Whether a zstd file's decompressor takes more than `most` bytes. Only that format has windows of gigabytes."""
    zstd = _zstd_module()
    try:
        zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: most.bit_length() - 1}).decompress(
            start[:_ZSTD_HEADER_BYTES]
        )
    except zstd.ZstdError:
        return True
    return False


def decompressed(file: Any, compression: str) -> io.BufferedReader:
    return io.BufferedReader(_OPENERS[compression](file))


class _Checked(io.RawIOBase):
    """Reads through a function, and raises Damaged for its `errors`."""

    def __init__(self, read: Callable[[int], bytes], *errors: Any) -> None:
        self._read = read
        self._errors: tuple[type[Exception], ...] = (EOFError, *errors)

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        try:
            data = self._read(len(target))
        except self._errors as error:
            if isinstance(error, OSError) and error.errno:  # the disk failed, not the data
                raise
            raise Damaged(str(error)) from error
        target[: len(data)] = data
        return len(data)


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

    return _Checked(igzip.IGzipFile(fileobj=file).read, OSError, isal_zlib.error)


def _zstd_module() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def _zstd(file: Any) -> _Checked:
    zstd = _zstd_module()
    limits: dict[int, int] = {zstd.DecompressionParameter.window_log_max: _LARGEST_ZSTD_WINDOW_LOG}
    return _Checked(_Streams(file, lambda: zstd.ZstdDecompressor(options=limits)).read, zstd.ZstdError)


def _xz(file: Any) -> _Checked:
    import lzma

    return _Checked(_Streams(file, lzma.LZMADecompressor).read, lzma.LZMAError)


def _bzip2(file: Any) -> _Checked:
    import bz2

    return _Checked(_Streams(file, bz2.BZ2Decompressor).read, OSError)


_OPENERS = {"gzip": _gzip, "zstd": _zstd, "xz": _xz, "bzip2": _bzip2}
