"""Documents from records: JSON Lines and JSON lists."""

import functools
import json
import re
from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from pairsmith.corpus.blocks import Block
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.raw import SURROGATE, Raw, repaired, without_surrogates
from pairsmith.corpus.sources import Source
from pairsmith.corpus.streams import display_name
from pairsmith.errors import CorpusError
from pairsmith.native.texts import Texts

_LINE = re.compile(rb"[^\r\n]*\S[^\r\n]*")


class _BadRecord(Exception):
    pass


@functools.cache
def _decoder(text_field: str, group_field: str | None) -> msgspec.json.Decoder[Any]:
    fields: list[Any] = [("text", str), *([("group", str | int)] if group_field else [])]
    names = {"text": text_field, "group": group_field or "group"}
    return msgspec.json.Decoder(msgspec.defstruct("Record", fields, rename=names, gc=False))


def jsonl_block(raw: Raw) -> Block:
    """The quick parser takes a whole chunk; what it refuses is read again line by line, to repair or to report."""
    options = raw.options
    data, invalid = raw.valid()

    def place(index: int) -> str:
        starts = [line.start() for line in _LINE.finditer(raw.data)]
        return raw.place(starts[min(index, len(starts) - 1)])

    try:
        records = _decoder(options.text_field, options.group_field).decode_lines(data)
    except (msgspec.DecodeError, RecursionError):
        block = careful_block((line for line in data.splitlines() if line.strip()), _parse, place, raw.source, options)
    else:
        groups = [str(record.group) for record in records] if options.group_field else raw.source.group
        block = Block(Texts([record.text for record in records]), place, groups)
    block.invalid_sequences += invalid
    return block


def json_list_block(raw: Raw) -> Block:
    data, invalid = raw.valid()
    name = display_name(raw.source.path)
    try:
        records = _parse(data)
    except _BadRecord as problem:
        raise CorpusError(f"{name}: {problem}") from None
    records = records if isinstance(records, list) else [records]
    block = careful_block(records, lambda record: record, lambda i: f"{name}, record {i + 1}", raw.source, raw.options)
    block.invalid_sequences += invalid
    return block


def _parse(data: bytes | bytearray) -> Any:
    try:
        # Files joined with `cat` have a BOM in the middle; Python's own writer leaves NaN.
        return json.loads(data.decode("utf-8-sig"), strict=False)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if error.lineno > 1 else ""
        raise _BadRecord(f"not valid JSON: {error.msg.removesuffix(' at')} at {line}column {error.colno}") from None
    except (RecursionError, ValueError) as error:
        raise _BadRecord(f"the JSON is past a limit of Python's parser: {error}") from None


def careful_block(
    items: Iterable[Any], parse: Callable[[Any], Any], place: Callable[[int], str], source: Source, options: ReadOptions
) -> Block:
    kept: list[int] = []
    groups: list[str] = []
    block = Block(Texts(), lambda index: place(kept[index]), groups if options.group_field else source.group)
    for index, item in enumerate(items):
        try:
            record = parse(item)
            text, invalid = _text_of(record, options)
            if options.group_field:
                groups.append(str(_field(record, options.group_field, "--group-field", str | int)))
        except _BadRecord as problem:
            if options.errors != "skip":
                raise CorpusError(f"{place(index)}: {problem}. --errors skip leaves such records out") from None
            block.skipped_records += 1
        else:
            block.texts.append(text)
            block.invalid_sequences += invalid
            kept.append(index)
    return block


def _field(record: Any, name: str, option: str, kind: Any) -> Any:
    if not isinstance(record, dict):
        raise _BadRecord(f"expected a JSON object with the field {name!r}, not {_describe(record)}")
    if name not in record:
        raise _BadRecord(f"no field {name!r}; the record has {', '.join(map(repr, record)) or 'none'} (see {option})")
    if not isinstance(record[name], kind):
        raise _BadRecord(f"the field {name!r} is {_describe(record[name])}, not text")
    return record[name]


def _describe(value: Any) -> str:
    names = {type(None): "null", dict: "an object", list: "a list", str: "a string", bool: "true or false"}
    return names.get(type(value), "a number")


def _text_of(record: Any, options: ReadOptions) -> tuple[str | bytes, int]:
    text = _field(record, options.text_field, "--text-field", str | bytes)
    if isinstance(text, bytes):
        try:
            return repaired(text, options.errors)
        except UnicodeDecodeError as error:
            raise _BadRecord(f"byte {error.start} of the text is not valid UTF-8 (see --errors replace)") from None
    if options.errors == "strict" and (found := SURROGATE.search(text)):
        raise _BadRecord(f"a lone surrogate at character {found.start()} of the text (see --errors replace)")
    return without_surrogates(text, options.errors)
