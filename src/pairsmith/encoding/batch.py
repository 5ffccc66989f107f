"""The ids of many texts, in one array."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from pairsmith.encoding.lists import ListMaker
from pairsmith.native.buffer import Buffer

_MOST_SHARED_INTEGERS = 1 << 18


class Batch(Sequence[NDArray[np.uint32]]):
    """Rows of ids. `batch[i]` is a view of `ids[bounds[i]:bounds[i + 1]]`.

    >>> batch = tok.encode_batch(["Hello world", "Hi"])
    >>> batch.ids, batch.bounds, batch.tolist()
    (array([15496, 995, 17250], dtype=uint32), array([0, 2, 3]), [[15496, 995], [17250]])
    """

    def __init__(self, ids: NDArray[np.uint32], bounds: NDArray[np.int64], lost: int = 0) -> None:
        self.ids = ids
        self.bounds = bounds
        self.lost = lost
        """Symbols that had no token and were left out, with `unknown="drop"`."""

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.bounds)

    @property
    def input_ids(self) -> list[NDArray[np.int64]]:
        """A copy of the rows in 64 bits, which torch takes as indices and as labels."""
        return rows_of(self.ids.astype(np.int64), self.bounds)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @overload
    def __getitem__(self, index: int) -> NDArray[np.uint32]: ...

    @overload
    def __getitem__(self, index: slice) -> list[NDArray[np.uint32]]: ...

    def __getitem__(self, index: int | slice) -> NDArray[np.uint32] | list[NDArray[np.uint32]]:
        rows = range(len(self))[index]
        if isinstance(rows, range):
            return [self[row] for row in rows]
        return self.ids[self.bounds[rows] : self.bounds[rows + 1]]

    def __iter__(self) -> Iterator[NDArray[np.uint32]]:
        return (self.ids[start:end] for start, end in pairwise(self.bounds.tolist()))

    def tolist(self) -> list[list[int]]:
        return ListMaker(min(len(self.ids), _MOST_SHARED_INTEGERS)).rows(buffer_of(self.ids), Buffer(self.bounds))

    def __repr__(self) -> str:
        return f"<Batch of {len(self):,} rows, {len(self.ids):,} ids>"


def rows_of(flat: NDArray[Any], bounds: NDArray[np.int64]) -> list[NDArray[Any]]:
    return [flat[start:end] for start, end in pairwise(bounds.tolist())]


def buffer_of(ids: NDArray[np.uint32]) -> Buffer:
    """The Buffer that an array is a whole view of; or else a copy."""
    owner = ids.base.obj if isinstance(ids.base, memoryview) else ids.base
    return owner if isinstance(owner, Buffer) and owner.size == ids.nbytes else Buffer(np.ascontiguousarray(ids))
