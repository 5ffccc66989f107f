"""The files of a shard that have one value for each token: its ids, and perhaps its mask and its positions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairsmith.shards import formats, tagging
from pairsmith.shards.records import PackSettings
from pairsmith.shards.spool import Cargo


class ShardColumn(NamedTuple):
    suffix: str
    dtype: str
    put: Callable[[NDArray[np.uint32], NDArray[Any]], None] | None = None
    """It makes the values from tagged ids. Without it, the file takes the ids as they come."""

    def cargo(self, ids: Cargo) -> Cargo:
        return _DerivedCargo(ids, self) if self.put else ids


def columns_of(settings: PackSettings) -> list[ShardColumn]:
    """The ids come first."""
    format_ = formats.FORMATS[settings.format]
    if format_.is_drafted or not settings.is_tagged:
        return [ShardColumn(format_.suffix, settings.carried_dtype)]
    columns = [
        ShardColumn(format_.suffix, settings.dtype, tagging.put_ids),
        ShardColumn(".mask", "bool", tagging.put_mask),
    ]
    if settings.position_dtype:
        columns.append(ShardColumn(".positions", settings.position_dtype, tagging.put_positions))
    return columns


class _DerivedCargo(Cargo):
    """Its bytes are made by whoever reads it, which is a worker."""

    __slots__ = ("_column", "_tagged")

    def __init__(self, tagged: Cargo, column: ShardColumn) -> None:
        self._tagged, self._column, self.file = tagged, column, tagged.file
        self.size = tagged.size // np.dtype(np.uint32).itemsize * np.dtype(column.dtype).itemsize

    def __reduce__(self) -> tuple[Any, ...]:
        return _DerivedCargo, (self._tagged, self._column)

    def read(self, memory: Callable[[int], Any] = bytearray) -> memoryview:
        assert self._column.put is not None
        data = memoryview(memory(self.size))
        self._column.put(np.frombuffer(self._tagged.read(memory), np.uint32), np.frombuffer(data, self._column.dtype))
        return data
