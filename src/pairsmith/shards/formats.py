"""The formats of token shards: what each can hold, and the bytes around its ids. All are little-endian."""

import io
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pairsmith.errors import PairsmithError, UsageError

MAX_INT32 = 2**31 - 1
_LENGTHS_AT_ONCE = 1 << 18


def _no_header(dtype: str, tokens: int) -> bytes:
    return b""


def _modded_header(dtype: str, tokens: int) -> bytes:
    return struct.pack("<3i", 20240520, 1, tokens).ljust(1024, b"\0")


def _npy_header(dtype: str, tokens: int) -> bytes:
    """NumPy pads it so that its size does not depend on the number of tokens."""
    header = io.BytesIO()
    description = {"descr": stored_type(dtype).str, "fortran_order": False, "shape": (tokens,)}
    np.lib.format.write_array_header_1_0(header, description)
    return header.getvalue()


@dataclass(frozen=True)
class Format:
    suffix: str
    dtypes: dict[str, int]
    """Each type that its readers take, with the largest vocabulary for it. The first that fits is the default."""
    shard_size: int | None
    """The default, in tokens. None is one shard for each split."""
    header: Callable[[str, int], bytes] = _no_header
    indexed: bool = False
    """Shards hold whole documents, and each has an .idx file."""


FORMATS = {
    "megatron": Format(".bin", {"uint16": 65_499, "int32": 2**31}, None, indexed=True),
    "nanogpt": Format(".bin", {"uint16": 2**16}, None),
    "modded-nanogpt": Format(".bin", {"uint16": 2**16}, 10**8, _modded_header),
    "npy": Format(".npy", {"uint16": 2**16, "uint32": 2**32, "int32": 2**31, "int64": 2**63}, 10**8, _npy_header),
}


def stored_type(dtype: str) -> np.dtype:
    return np.dtype(dtype).newbyteorder("<")


def choose_dtype(format_: str, wanted: str | None, vocab_size: int) -> str:
    """A cast to a type that is too small would wrap without a word, so it is refused here."""
    dtypes = FORMATS[format_].dtypes
    if wanted is not None and wanted not in dtypes:
        raise UsageError(f"the {format_} format takes the dtype {' or '.join(dtypes)}, not {wanted!r}")
    fitting = [dtype for dtype, most in dtypes.items() if vocab_size <= most]
    dtype = wanted or next(iter(fitting or dtypes))
    if dtype not in fitting:
        raise PairsmithError(
            f"the {format_} format with {dtype} holds a vocabulary of {dtypes[dtype]:,} tokens at most, and this one "
            f"has {vocab_size:,}. Use {f'--dtype {fitting[0]}' if fitting else '--format megatron or npy'}"
        )
    return dtype


def megatron_index(lengths: Path, count: int, dtype: str) -> Iterator[bytes]:
    """An .idx file, bit by bit, from the last `count` of a file of 32-bit lengths. Each document is one sequence."""
    first = lengths.stat().st_size - 4 * count
    starts = range(0, count, _LENGTHS_AT_ONCE)

    def read(start: int) -> np.ndarray:
        return np.fromfile(lengths, "<i4", _LENGTHS_AT_ONCE, offset=first + 4 * start)

    yield b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, {"uint16": 8, "int32": 4}[dtype], count, count + 1)
    for start in starts:
        yield read(start).tobytes()
    offset = 0
    for start in starts:
        sizes = read(start).astype(np.int64) * np.dtype(dtype).itemsize
        yield (offset + np.cumsum(sizes) - sizes).astype("<i8").tobytes()
        offset += int(sizes.sum())
    for start in range(0, count + 1, _LENGTHS_AT_ONCE):
        yield np.arange(start, min(start + _LENGTHS_AT_ONCE, count + 1), dtype="<i8").tobytes()
