"""Documents from a column of a Parquet file."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

from pairsmith.corpus.blocks import BLOCK_BYTES, Block, Chunk
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.records import careful_block
from pairsmith.corpus.sources import Source
from pairsmith.corpus.streams import display_name, open_raw
from pairsmith.errors import CorpusError, import_extra
from pairsmith.native.texts import Texts, is_utf8


def parquet_chunks(source: Source, options: ReadOptions) -> Iterator[Chunk]:
    shown = display_name(source.path)
    arrow = import_extra("pyarrow", "parquet", f"reading {shown}")
    parquet = import_extra("pyarrow.parquet", "parquet", f"reading {shown}")
    if source.size is None:
        raise CorpusError(f"{shown}: Parquet has to be a file, not a pipe")
    columns = [name for name in (options.text_field, options.group_field) if name]
    try:
        with open_raw(source.path) as raw, parquet.ParquetFile(raw, buffer_size=BLOCK_BYTES, pre_buffer=False) as file:
            for name in set(columns) - set(file.schema_arrow.names):
                present = ", ".join(map(repr, file.schema_arrow.names))
                raise CorpusError(f"{shown}: no column {name!r}; the file has {present} (see --text-field)")
            rows = file.metadata.num_rows
            groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
            content = sum(group.total_byte_size for group in groups)
            firsts = [0, *itertools.accumulate(group.num_rows for group in groups)]
            # A range of the file stands for the row groups that begin in the same share of its rows.
            start, end = source.start * rows, (source.end or source.size) * rows
            chosen = [index for index in range(len(groups)) if start <= firsts[index] * source.size < end]
            if not chosen:
                return
            done = firsts[chosen[0]]
            batch_rows = min(max(rows * BLOCK_BYTES // max(content, 1), 1), 4096)
            for batch in file.iter_batches(batch_rows, chosen, columns=columns, use_threads=False):
                share = source.size * (done + len(batch)) // rows - source.size * done // rows
                yield Chunk(functools.partial(_parquet_block, arrow, batch, done, source, options), share)
                done += len(batch)
    except (OSError, arrow.ArrowException) as error:
        raise CorpusError(f"cannot read {shown} as Parquet: {error}") from error


def _parquet_block(arrow: Any, batch: Any, first: int, source: Source, options: ReadOptions) -> Block:
    def place(index: int) -> str:
        return f"{display_name(source.path)}, row {first + index + 1}"

    column = batch.column(options.text_field)
    kind = column.type.value_type if arrow.types.is_dictionary(column.type) else column.type
    if ("string" not in str(kind) and "binary" not in str(kind)) or arrow.types.is_nested(kind):
        raise CorpusError(f"{display_name(source.path)}: the column {options.text_field!r} holds {kind}, not text")
    fields = {options.text_field: column.cast(arrow.large_binary()).to_pylist()}
    if options.group_field:
        fields[options.group_field] = batch.column(options.group_field).to_pylist()
    elif not column.null_count and is_utf8(b"\n".join(fields[options.text_field])):
        return Block(Texts(fields[options.text_field]), place, source.group)
    rows = zip(*fields.values(), strict=True)
    return careful_block(rows, lambda row: dict(zip(fields, row, strict=True)), place, source, options)
