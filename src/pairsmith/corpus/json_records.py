"""Documents from JSON: one record a line, or a whole file that holds a list of them."""

import functools
import json
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import msgspec

from pairsmith.corpus import conversations, streams
from pairsmith.corpus.blocks import Block, Chunk
from pairsmith.corpus.names import display_name
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.raw import Raw
from pairsmith.corpus.records import MISSING, BadRecord, careful_block, fields_of, listed, look_up
from pairsmith.corpus.sources import Source
from pairsmith.corpus.streams import Data, Stream
from pairsmith.errors import CorpusError, option
from pairsmith.native.json_field import read_field
from pairsmith.native.texts import Texts

_LINE = re.compile(rb"[^\r\n]*\S[^\r\n]*")
_BETWEEN_VALUES = re.compile(r"[\s\ufeff]*")  # files joined with `cat` have a BOM in the middle
_WRAPPERS = ("data", "rows", "records", "documents", "items", "examples")
"""Under other names, a list inside a record is a part of it, such as its comments."""
_PARSER = json.JSONDecoder(strict=False)


def lines_block(raw: Raw) -> Block:
    """A kernel reads the usual records. If it refuses one, all are parsed in a slower way."""
    options = raw.options

    def place(index: int) -> str:
        starts = [line.start() for line in _LINE.finditer(raw.data)]
        return raw.place(starts[min(index, len(starts) - 1)])

    if options.record_fields:
        data, invalid = raw.valid()
        records = functools.partial(conversations.parsed_lines, bytes(data), _parse_line)
        return conversations.record_block(records, place, raw.source.group, invalid)
    if (texts := read_field(raw.data, options.text_field)) is not None:
        if options.group_field is None:
            return Block(texts, place, raw.source.group)
        if (groups := read_field(raw.data, options.group_field)) is not None:
            return Block(texts, place, [group.decode() for group in groups])
    return _parsed_block(raw, place)


def _parsed_block(raw: Raw, place: Callable[[int], str]) -> Block:
    """msgspec takes a whole chunk; what it refuses is read again line by line, to repair or to report."""
    options = raw.options
    data, invalid = raw.valid()

    def parse(line: bytes) -> Any:
        return _with_field(_parse_line(line), options)

    decoder, text_of, group_of = _quick_parser(options.text_field, options.group_field)
    try:
        records = decoder.decode_lines(data)
    except (msgspec.DecodeError, RecursionError):
        lines = (line for line in bytes(data).splitlines() if line.strip())
        block = careful_block(lines, parse, place, raw.source, options)
    else:
        groups = list(map(str, map(group_of, records))) if options.group_field else raw.source.group
        block = Block(Texts(map(text_of, records)), place, groups)
    block.invalid_sequences += invalid
    return block


@functools.cache
def _quick_parser(text_field: str, group_field: str | None) -> tuple[Any, Callable[[Any], Any], Callable[[Any], Any]]:
    """A decoder of just the wanted fields, and what takes the text and the group from its results."""
    wanted: dict[str, Any] = {text_field: str} | ({group_field: str | int} if group_field else {})
    keys = sorted({key for name in wanted for key in name.split(".")})
    attributes = {key: f"field{number}" for number, key in enumerate(keys)}

    def record_type(fields: dict[str, Any]) -> Any:
        inner: dict[str, dict[str, Any]] = {}
        for name, kind in fields.items():
            key, _, rest = name.partition(".")
            inner.setdefault(key, {})[rest] = kind
        members = [(attributes[key], kinds.get("") or record_type(kinds)) for key, kinds in inner.items()]
        return msgspec.defstruct("Record", members, rename={attributes[key]: key for key in inner}, gc=False)

    def getter(name: str) -> Callable[[Any], Any]:
        return operator.attrgetter(".".join(attributes[key] for key in name.split(".")))

    return msgspec.json.Decoder(record_type(wanted)), getter(text_field), getter(group_field or text_field)


def whole_file_chunks(source: Source, stream: Stream, options: ReadOptions, size: int) -> Iterator[Chunk]:
    name = display_name(source.path)
    data = bytearray()
    file = streams.as_file(stream)
    while more := file.read(size):
        data += more
        if len(data) > streams.MAX_UNDIVIDED:
            raise CorpusError(f"{name}: JSON that is read whole has a limit of 1 GiB. Write it as JSON Lines")
    valid, invalid = Raw(source, options, data, lines=0).valid()
    try:
        records, inner = _records_of(_parse(valid), options)
    except BadRecord as problem:
        raise CorpusError(f"{name}: {problem}") from None
    at_once = max(len(records) * size // max(len(data), 1), 1)
    del data, valid

    def load(first: int) -> Block:
        def place(index: int) -> str:
            return f"{name}, record {first + index + 1}"

        some = records[first : first + at_once]
        if options.record_fields:
            block: Block = conversations.listed_block(some, place, source)
        else:
            block = careful_block(some, functools.partial(_with_field, options=inner), place, source, inner)
        block.invalid_sequences += invalid if first == 0 else 0
        return block

    for first in range(0, len(records), at_once):
        last = min(first + at_once, len(records))
        share = stream.consumed * last // len(records) - stream.consumed * first // len(records)
        yield Chunk(functools.partial(load, first), share)


def _parse_line(line: bytes) -> Any:
    values = _parse(line)
    if len(values) != 1:
        raise BadRecord(f"expected one JSON value on the line, not {len(values)}")
    return values[0]


def _parse(data: Data) -> list[Any]:
    """The values that follow one another in some text. Python's parser takes the NaN that its own writer leaves."""
    text, values, at = str(data, "utf-8"), [], 0
    try:
        while (gap := _BETWEEN_VALUES.match(text, at)) and gap.end() < len(text):
            value, at = _PARSER.raw_decode(text, gap.end())
            values.append(value)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if error.lineno > 1 else ""
        raise BadRecord(f"not valid JSON: {error.msg.removesuffix(' at')} at {line}column {error.colno}") from None
    except (RecursionError, ValueError) as error:
        raise BadRecord(f"the JSON is past a limit of Python's parser: {error}") from None
    return values


def _with_field(record: Any, options: ReadOptions) -> Any:
    """A bare string is a document, unless the user has named a field."""
    return {"text": record} if isinstance(record, str) and options.text_field == "text" else record


def _records_of(values: list[Any], options: ReadOptions) -> tuple[list[Any], ReadOptions]:
    """The records in a file's values, and the options under which their fields are found."""
    if options.record_fields:
        return conversations.records_in_json(values, options), options
    if len(values) != 1 or not isinstance(values[0], dict):
        return [record for value in values for record in (value if isinstance(value, list) else [value])], options
    top, field = values[0], options.text_field
    key, _, rest = field.partition(".")
    if rest and look_up(top, field) is MISSING and _holds_records(top.get(key), rest):
        group_field = options.group_field and options.group_field.removeprefix(f"{key}.")
        return top[key], replace(options, text_field=rest, group_field=group_field)
    lists = [key for key, value in top.items() if _holds_records(value, field)]
    found = look_up(top, field)
    if column := _as_column(found):
        return column, replace(options, text_field="text")
    if found is not MISSING:
        if not (lists := [key for key in lists if key in _WRAPPERS]):
            return [top], options
        example = option("text_field", f"{lists[0]}.{field}")
        raise BadRecord(f"it has both a field {field!r} and a list of records. {example} reads the records")
    if len(lists) == 1:
        return top[lists[0]], options
    if lists:
        example = option("text_field", f"{lists[0]}.{field}")
        raise BadRecord(f"it has several lists of records, {listed(lists)}. Name one, as in {example}")
    if top and all(isinstance(value, dict) and look_up(value, field) is not MISSING for value in top.values()):
        return list(top.values()), options  # records by their ids
    raise BadRecord(
        f"no field {field!r}; the file has {listed(_fields_inside(top))}. Name one with {option('text_field')}, "
        f"read the file as raw text with {option('input_format', 'text')}, or leave it out with {option('exclude')}"
    )


def _as_column(value: Any) -> list[Any]:
    """The texts of a table that is stored by columns: a list, or an object by row numbers as pandas writes it."""
    if isinstance(value, dict) and all(map(str.isdecimal, value)):
        value = list(value.values())
    return value if isinstance(value, list) and any(isinstance(item, str) for item in value) else []


def _holds_records(value: Any, field: str) -> bool:
    return isinstance(value, list) and any(
        isinstance(item, dict) and look_up(item, field) is not MISSING for item in value
    )


def _fields_inside(top: dict[str, Any]) -> Iterator[str]:
    for key, value in top.items():
        first = value[0] if isinstance(value, list) and value else value
        yield from fields_of({key: first})
