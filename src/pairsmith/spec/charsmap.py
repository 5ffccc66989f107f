"""sentencepiece's "precompiled charsmap": rules that each replace a few characters.

    a 32-bit size | that many bytes of 32-bit units | the replacements, each ended by a zero byte

The units are a trie of the rules' keys, as a double array. A node is a position, and its child by a byte is the unit at
`position ^ byte`, if that has the byte as its label. The unit's offset leads on to the child's own position. If a key
ends there, the unit at that position says where its replacement starts. splitting/rules.pxd walks it so.
"""

import functools

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 16 << 20
LONGEST_KEY = 255
"""In bytes. It also rules out a cycle."""

_SIZE_BYTES = 4
_BLOCK_BYTES = 1024
"""256 units, so that `position ^ byte` stays in the array."""
_LABEL, _ENDS_KEY, _FAR, _OFFSET_SHIFT, _IS_VALUE = 0xFF, 1 << 8, 1 << 9, 10, 1 << 31


class Charsmap:
    """A map that is safe to walk. Its edges are listed in `parents`, `labels`, `children` and `ends_key`."""

    def __init__(self, data: bytes) -> None:
        """Raises ValueError if the data is damaged."""
        self.units, self.replacements = _parts(data)
        units = self.units.astype(np.int64)
        offsets = (units >> _OFFSET_SHIFT) << np.where(units & _FAR, 8, 0)
        self.root = int(offsets[0])
        edges = np.flatnonzero((units < _IS_VALUE) & (units & _LABEL != 0))
        self.labels = units[edges] & _LABEL
        self.parents, self.children = edges ^ self.labels, edges ^ offsets[edges]
        self.ends_key = units[edges] & _ENDS_KEY != 0
        if max(self.root, self.children.max(initial=0)) >= len(units):
            raise ValueError("its trie points past its own end")
        self._check_replacements(self._starts(self.children[self.ends_key]))
        self.levels = self._levels()
        """The edges for the first byte of a key, for the second, and so on."""

    def _starts(self, positions: NDArray[np.int64]) -> NDArray[np.uint32]:
        return np.asarray(self.units[positions] & np.uint32(_IS_VALUE - 1))

    def _check_replacements(self, starts: NDArray[np.uint32]) -> None:
        if starts.max(initial=0) >= len(self.replacements):
            raise ValueError("a rule points past the end of the replacements")
        if np.any(np.frombuffer(self.replacements, np.uint8)[starts] & 0xC0 == 0x80):
            raise ValueError("a replacement starts inside a character")

    def _levels(self) -> list[NDArray[np.intp]]:
        levels: list[NDArray[np.intp]] = []
        edges = np.flatnonzero(self.parents == self.root)
        while len(edges):
            if len(levels) == LONGEST_KEY:
                raise ValueError(f"a key is longer than the limit of {LONGEST_KEY} bytes")
            levels.append(edges)
            is_reached = np.zeros(len(self.units), bool)
            is_reached[self.children[edges]] = True
            edges = np.flatnonzero(is_reached[self.parents])
        return levels

    def replacement_at(self, edge: int) -> bytes:
        """That of the key which ends with this edge."""
        start = int(self._starts(self.children[edge]))
        return self.replacements[start : self.replacements.index(0, start)]


def _parts(data: bytes) -> tuple[NDArray[np.uint32], bytes]:
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    size = int.from_bytes(data[:_SIZE_BYTES], "little")
    replacements = data[_SIZE_BYTES + size :]
    if not replacements.endswith(b"\0"):
        raise ValueError("it is cut short")
    if size == 0 or size % _BLOCK_BYTES:
        raise ValueError(f"its trie has {size} bytes, which are not whole blocks of {_BLOCK_BYTES}")
    try:
        replacements.decode()
    except UnicodeDecodeError:
        raise ValueError("its replacements are not UTF-8") from None
    return np.frombuffer(data[_SIZE_BYTES : _SIZE_BYTES + size], np.uint32), replacements


@functools.lru_cache(maxsize=4)
def read_charsmap(data: bytes) -> Charsmap:
    """Raises ValueError, which msgspec turns into an error that names the place."""
    try:
        return Charsmap(data)
    except ValueError as error:
        raise ValueError(f"the precompiled charsmap is damaged: {error}") from None
