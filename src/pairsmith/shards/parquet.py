"""A Parquet shard. It cannot grow from a checkpoint, so its ids go to a draft, from which it is made in one go."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pairsmith.errors import import_extra, option
from pairsmith.shards import formats, tagging
from pairsmith.shards.records import PackSettings

GROUP_TOKENS = 1 << 20
NO_LABEL = -100
"""PyTorch's losses pass over it."""


def require_pyarrow() -> Any:
    return import_extra("pyarrow.parquet", "parquet", option("format", "parquet"))


def write_parquet(draft: Path, lengths: Path, rows: range, settings: PackSettings, path: Path) -> None:
    """`lengths` is the split's file of them, and `rows` are the shard's numbers in it."""
    import pyarrow

    names = ["input_ids"]
    if settings.is_tagged:
        names += ["labels", "position_ids"]
    if settings.sequence_length:
        names.append("seq_lengths")
    schema = pyarrow.schema([(name, pyarrow.list_(pyarrow.int32())) for name in names])
    quick = {"use_dictionary": False, "write_statistics": False, "compression": "lz4", "write_batch_size": 1 << 14}
    with (
        open(draft, "rb") as source,
        open(path, "wb") as file,
        require_pyarrow().ParquetWriter(file, schema, **quick) as writer,
    ):
        for bounds in _groups(lengths, rows):
            columns = _columns(np.fromfile(source, np.uint32, bounds[-1]), bounds, settings)
            writer.write_batch(pyarrow.record_batch([_lists(pyarrow, *column) for column in columns], schema))


def _lists(pyarrow: Any, bounds: NDArray[Any], values: NDArray[Any]) -> Any:
    """`pyarrow.array` would import pandas, to see whether the values are of that."""
    offsets, items = (pyarrow.py_buffer(part.astype(np.int32, copy=False)) for part in (bounds, values))
    flat = pyarrow.Array.from_buffers(pyarrow.int32(), len(values), [None, items])
    return pyarrow.Array.from_buffers(pyarrow.list_(flat.type), len(bounds) - 1, [None, offsets], children=[flat])


def _groups(lengths: Path, rows: range) -> Iterator[NDArray[np.int64]]:
    """For each row group, the bounds of its rows. A row that is longer than a group is one by itself."""
    for some in formats.lengths_in(lengths, rows):
        bounds, first = np.concatenate([[0], np.cumsum(some)]), 0
        while first < len(some):
            last = max(int(np.searchsorted(bounds, bounds[first] + GROUP_TOKENS, "right")) - 1, first + 1)
            yield bounds[first : last + 1] - bounds[first]
            first = last


def _columns(
    tagged: NDArray[np.uint32], bounds: NDArray[np.int64], settings: PackSettings
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """The bounds and the values of each."""
    if not settings.is_tagged:
        yield bounds, tagged.view(np.int32)
        return
    ids, positions = np.empty((2, len(tagged)), np.int32)
    tagging.put_ids(tagged, ids)
    tagging.put_positions(tagged, positions)
    yield bounds, ids
    labels = ids.copy()
    labels[tagged >= tagging.NO_LOSS] = NO_LABEL
    yield bounds, labels
    yield bounds, positions
    if settings.sequence_length:
        starts = np.flatnonzero(positions == 0)
        yield np.searchsorted(starts, bounds), np.diff(starts, append=len(tagged))
