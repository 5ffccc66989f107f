"""Reading a file in chunks that end between documents or, in a very long document, at a safe place."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from pairsmith.corpus import json_records, streams, urls
from pairsmith.corpus.blocks import Block, Chunk, Divide, parts
from pairsmith.corpus.layout import COLUMNAR, Layout
from pairsmith.corpus.names import display_name
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.raw import Raw
from pairsmith.corpus.sources import Source, require_unchanged
from pairsmith.corpus.streams import Stream, open_stream
from pairsmith.corpus.usage import missing_separator
from pairsmith.errors import CorpusError, PairsmithError
from pairsmith.native.lanes import ALONE, Lane
from pairsmith.native.texts import Texts

_COST_OF_A_FILE = 256
"""In bytes, so that a block of empty files is bounded too."""


@dataclass(frozen=True)
class FileReader:
    """Makes chunks of about `size` bytes. With `step`, a longer document is divided just as `parts` would."""

    options: ReadOptions
    divide: Divide | None
    step: int | None
    size: int

    def lane(self, sources: list[Source], first: int) -> Lane:
        """A lane for each file, or for a block's worth of small ones. `first` is the number of the first."""
        start = waiting_size = 0
        for number, source in enumerate(sources):
            cost = self.size if source.size is None else source.size + _COST_OF_A_FILE
            if waiting_size + cost > self.size and number > start:
                yield self._lane_of_files(sources[start:number], first + start)
                start, waiting_size = number, 0
            waiting_size += cost
        yield self._lane_of_files(sources[start:], first + start)

    def _lane_of_files(self, sources: list[Source], first: int) -> Lane:
        yield Chunk(lambda: None, 0, range(first, first + len(sources)))
        small: list[Raw] = []  # whole files that will share a block
        small_size = 0
        try:
            for source in sources:
                for item in _file_chunks(source, self.options, self.divide, self.size, self.step):
                    if isinstance(item, Raw):
                        small.append(item)
                        small_size += len(item.data)
                    if small and (not isinstance(item, Raw) or small_size >= self.size):
                        yield _small_files(small)
                        small, small_size = [], 0
                    if not isinstance(item, Raw):
                        yield item
                if urls.is_url(source.path):
                    require_unchanged(source)
        except PairsmithError:
            if small:  # an error in those comes first
                yield _small_files(small)
            raise
        if small:
            yield _small_files(small)


def _small_files(files: list[Raw]) -> Chunk:
    def load() -> Block:
        block = Block(Texts(), lambda index: display_name(files[index].source.path), [f.source.group for f in files])
        for file in files:
            data, invalid = file.valid()
            block.texts.split(data, None, False, False)
            block.invalid_sequences += invalid
        return block

    return Chunk(load, sum(file.source.size or len(file.data) for file in files))


def _file_chunks(
    source: Source, options: ReadOptions, divide: Divide | None, size: int, step: int | None
) -> Iterator[Chunk | Raw]:
    with open_stream(source.path, options) as stream:
        layout = Layout.of(source, stream, options)
        if layout.format in ("text", "jsonl"):
            yield from _byte_chunks(source, stream, options, layout, divide, size, step)
        else:
            if layout.format == "json":
                yield ALONE  # type: ignore[misc]
            yield from _record_chunks(source, stream, options, layout.format, size)


def _record_chunks(source: Source, stream: Stream, options: ReadOptions, format_: str, size: int) -> Iterator[Chunk]:
    """The formats that are read record by record. Most jobs meet none, so their readers are imported here."""
    from pairsmith.corpus import columnar, tables, web_archives

    if format_ in COLUMNAR:
        return columnar.chunks(source, stream, options, format_)
    if format_ == "json":
        return json_records.whole_file_chunks(source, stream, options, size)
    if format_ == "wet":
        return web_archives.wet_chunks(source, stream, options, size)
    return tables.table_chunks(source, stream, options, size, format_=format_)


def _byte_chunks(
    source: Source,
    stream: Stream,
    options: ReadOptions,
    layout: Layout,
    divide: Divide | None,
    size: int,
    step: int | None,
) -> Iterator[Chunk | Raw]:
    """Text and JSON Lines: the bytes are only cut here, and parsed on other threads."""
    first_position = stream.position  # after a BOM
    if source.start:
        stream.seek(source.start)
    carry, continued, consumed = bytearray(), source.continued, source.start
    lines = 0 if source.size is None else None
    lacks_separator = "separator" in source.must_use
    if not stream.compression:
        size = min(size, (source.size or size) + 1)
    while True:
        position = stream.position - len(carry)
        wanted = max(size, min(len(carry), streams.MAX_UNDIVIDED + 1 - len(carry)))
        data, last = _read_more(stream, carry, wanted, source.end)
        lacks_separator = lacks_separator and not layout.has_end(data)
        if last and lacks_separator:
            raise missing_separator(options)
        if last and source.end is None:
            follows_separator = position > first_position and not continued
            del data[len(data) - layout.final_line_end(data, follows_separator) :]
        end, unfinished = (len(data), source.unfinished) if last else _chunk_end(data, layout, divide, step)
        if len(data) - end > streams.MAX_UNDIVIDED:
            place = Raw(source, options, b"", position, lines).place(0)
            raise CorpusError(f"{place}: a document that cannot be divided is longer than the limit of 1 GiB")
        carry, data = (data[end:], data) if end else (data, bytearray())
        del data[end:]
        raw = Raw(source, options, data, position, lines)
        lines = None if lines is None else lines + data.count(b"\n")
        if last and not (continued or unfinished) and layout == Layout("text"):
            yield raw
        elif data:
            start = (
                position if source.size and options.utf8 and not stream.compression and position > first_position else 0
            )
            reached = stream.consumed if source.end is None else stream.position
            yield Chunk(functools.partial(_block, raw, layout, continued, unfinished, start), reached - consumed)
            continued, consumed = unfinished, reached
        if last:
            return


def _read_more(stream: Stream, carry: bytearray, size: int, limit: int | None) -> tuple[bytearray, bool]:
    """`carry` and up to `size` more bytes, and whether that is the end."""
    wanted = size if limit is None else min(size, limit - stream.position)
    data = bytearray(len(carry) + wanted)
    data[: len(carry)] = carry
    # Each view is released at once: a profiler that keeps a frame would otherwise keep `data` from shrinking.
    with memoryview(data) as view, view[len(carry) :] as rest:
        got = stream.read_into(rest)
    del data[len(carry) + got :]
    return data, got < size


def _chunk_end(data: bytearray, layout: Layout, divide: Divide | None, step: int | None) -> tuple[int, bool]:
    """How much of the data can go now, and whether that stops inside a document."""
    undecided = len(data) - layout.margin - 16  # a separator may have begun here
    if step is None and layout.format == "text" and divide:
        # Any safe place will do, so look near the end first, and spare the search through all the data.
        tail = data[-(len(data) // 16) :]
        if not layout.has_end(tail):
            place = divide(data, len(data) - len(tail) + layout.margin)
            if 0 < place < undecided:
                return place, True
    end = layout.last_end(data)
    if end or layout.format != "text":
        return end, False
    starts = (start for start, _ in parts(data, divide, step or len(data) // 2))
    return max((start for start in starts if start < undecided), default=0), True


def _block(raw: Raw, layout: Layout, continued: bool, unfinished: bool, start: int) -> Block:
    if layout.format == "jsonl":
        block = json_records.lines_block(raw)
        block.start = start
        return block
    data, invalid = raw.valid()
    texts = Texts()
    texts.split(data, layout.separator, layout.lines, continued)

    def place(index: int, offset: int = 0) -> str:
        start = end = 0
        for text in map(texts.__getitem__, range(index + 1)):
            start = data.find(text, end)
            end = start + len(text)
        return Raw(raw.source, raw.options, data, raw.position, raw.lines).place(start + offset)

    return Block(texts, place, raw.source.group, unfinished, invalid, line_of=place, start=start)
