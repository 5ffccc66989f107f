"""Documents from a column of a Parquet or Arrow file."""

import contextlib
import functools
import itertools
from collections.abc import Iterator
from typing import Any

from pairsmith.corpus import blocks
from pairsmith.corpus.blocks import Block, Chunk
from pairsmith.corpus.names import display_name
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.records import as_it_is, careful_block, listed
from pairsmith.corpus.sources import Source
from pairsmith.corpus.streams import Stream, open_raw, open_stream
from pairsmith.errors import CorpusError, import_extra, option
from pairsmith.native.texts import Texts, is_utf8

_MOST_ROWS = 4096
_END_OF_STREAM = b"\0\0\0\0"
"""An Arrow stream that was cut between two batches shows it only by lacking this."""

Batches = Iterator[tuple[Any, int, int]]
"""Each batch, the number of rows before it, and the bytes of the file that it stands for."""


def chunks(source: Source, stream: Stream, options: ReadOptions, format_: str) -> Iterator[Chunk]:
    name, title = display_name(source.path), format_.capitalize()
    arrow = import_extra("pyarrow", "parquet", f"reading {name}")
    if source.size is None:
        raise CorpusError(f"{name}: {title} has to be a file whose size is known, not a pipe")
    if stream.compression:
        raise CorpusError(f"{name}: {title} inside {stream.compression} cannot be read. Unpack it first")
    read = _parquet_batches if format_ == "parquet" else _arrow_batches
    try:
        with open_raw(source.path) as file:
            for batch, first, share in read(arrow, file, source, options):
                yield Chunk(functools.partial(_block, arrow, batch, first, source, options), share)
    except (OSError, arrow.ArrowException) as error:
        raise CorpusError(f"cannot read {name} as {title}: {error}") from error


def has_text_column(source: Source, options: ReadOptions, format_: str) -> bool:
    with open_stream(source.path, options) as stream, contextlib.suppress(CorpusError):
        return any(chunks(source, stream, options, format_))
    return False


def _parquet_batches(arrow: Any, raw: Any, source: Source, options: ReadOptions) -> Batches:
    parquet = import_extra("pyarrow.parquet", "parquet", f"reading {display_name(source.path)}")
    size = source.size or 0
    with parquet.ParquetFile(
        raw, buffer_size=blocks.BLOCK_BYTES, pre_buffer=False, page_checksum_verification=True
    ) as file:
        columns = list(map(_parquet_column, _paths(arrow, file.schema_arrow, source, options)))
        rows = file.metadata.num_rows
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
        content = sum(group.total_byte_size for group in groups)
        firsts = [0, *itertools.accumulate(group.num_rows for group in groups)]
        # A range of the file stands for the row groups that begin in the same share of its rows.
        start, end = source.start * rows, (source.end or size) * rows
        chosen = [index for index in range(len(groups)) if start <= firsts[index] * size < end]
        if not chosen:
            return
        done = firsts[chosen[0]]
        batch_rows = min(max(rows * blocks.BLOCK_BYTES // max(content, 1), 1), _MOST_ROWS)
        for batch in file.iter_batches(batch_rows, chosen, columns=columns, use_threads=False):
            yield batch, done, size * (done + len(batch)) // rows - size * done // rows
            done += len(batch)


def _parquet_column(path: list[str]) -> str:
    """A field of a struct can be read alone, but a list only as a whole."""
    return ".".join([path[0], *itertools.takewhile(lambda step: not step.isdecimal(), path[1:])])


def _arrow_batches(arrow: Any, raw: Any, source: Source, options: ReadOptions) -> Batches:
    """Both of Arrow's forms: the stream that `datasets` writes, and the file, or Feather."""
    if raw.peek(6).startswith(b"ARROW1"):
        reader = arrow.ipc.open_file(raw)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    else:
        batches = reader = arrow.ipc.open_stream(raw)
    _paths(arrow, reader.schema, source, options)
    done = consumed = after_batches = 0
    for batch in batches:
        rows = min(max(len(batch) * blocks.BLOCK_BYTES // max(batch.nbytes, 1), 1), _MOST_ROWS)
        for start in range(0, len(batch), rows):
            reached = max(raw.tell(), consumed)
            yield batch.slice(start, rows), done + start, reached - consumed
            consumed = reached
        done += len(batch)
        after_batches = raw.tell()
    if batches is reader:
        _require_end_of_stream(raw, after_batches, source)


def _require_end_of_stream(raw: Any, after_batches: int, source: Source) -> None:
    name, end = display_name(source.path), raw.tell()
    if end != source.size:
        raise CorpusError(f"{name}: more data follows the end of its Arrow stream, at byte {end:,}")
    raw.seek(end - len(_END_OF_STREAM))
    if end == after_batches or raw.read() != _END_OF_STREAM:
        raise CorpusError(f"{name} is truncated: its Arrow stream has no end mark")


def _paths(arrow: Any, schema: Any, source: Source, options: ReadOptions) -> list[list[str]]:
    """The steps to the text field, and to the group field if there is one."""
    paths = []
    for keyword, field in (("text_field", options.text_field), ("group_field", options.group_field)):
        if field is None:
            continue
        path = [field] if field in schema.names else field.split(".")
        kind = _type_at(arrow, arrow.struct(list(schema)), path)
        name = display_name(source.path)
        if kind is None:
            present = listed(_column_names(arrow, schema))
            raise CorpusError(f"{name}: no column {field!r}; the file has {present} (see {option(keyword)})")
        kind = kind.value_type if arrow.types.is_dictionary(kind) else kind
        is_text = ("string" in str(kind) or "binary" in str(kind)) and not arrow.types.is_nested(kind)
        if keyword == "text_field" and not is_text and not arrow.types.is_null(kind):
            raise CorpusError(f"{name}: the column {field!r} holds {kind}, not text (see {option(keyword)})")
        paths.append(path)
    return paths


def _type_at(arrow: Any, kind: Any, path: list[str]) -> Any:
    for step in path:
        if arrow.types.is_struct(kind) and kind.get_field_index(step) >= 0:
            kind = kind.field(step).type
        elif step.isdecimal() and (arrow.types.is_list(kind) or arrow.types.is_large_list(kind)):
            kind = kind.value_type
        else:
            return None
    return kind


def _column_names(arrow: Any, schema: Any) -> Iterator[str]:
    for column in schema:
        if arrow.types.is_struct(column.type):
            yield from (f"{column.name}.{inner.name}" for inner in column.type)
        else:
            yield column.name


def _column(arrow: Any, batch: Any, field: str) -> Any:
    """A row that lacks a step on the way has null."""
    if field in batch.schema.names:
        return batch.column(field)
    first, *steps = field.split(".")
    column = batch.column(first)
    for step in steps:
        if arrow.types.is_struct(column.type):
            column = column.flatten()[column.type.get_field_index(step)]
        else:
            items = [row[int(step)] if row and int(step) < len(row) else None for row in column.to_pylist()]
            column = arrow.array(items, column.type.value_type)
    return column


def _block(arrow: Any, batch: Any, first: int, source: Source, options: ReadOptions) -> Block:
    def place(index: int) -> str:
        return f"{display_name(source.path)}, row {first + index + 1}"

    try:
        column = _column(arrow, batch, options.text_field)
        if not arrow.types.is_null(column.type):
            column = column.dictionary_decode() if arrow.types.is_dictionary(column.type) else column
            column = column.cast(arrow.large_binary())
        column.validate(full=True)  # Arrow has no checksums, and a damaged offset leads anywhere
        fields = {options.text_field: column.to_pylist()}
        if options.group_field:
            fields[options.group_field] = _column(arrow, batch, options.group_field).to_pylist()
    except (arrow.ArrowException, UnicodeError) as error:
        raise CorpusError(f"{place(0)} or one after it is damaged: {error}") from error
    if not options.group_field and not column.null_count and is_utf8(b"\n".join(fields[options.text_field])):
        return Block(Texts(fields[options.text_field]), place, source.group)
    records = (dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True))
    return careful_block(records, as_it_is, place, source, options)
