"""Reading a file in chunks that end between documents or, in a very long document, at a safe place."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from pairsmith.corpus import parquet, records, sources
from pairsmith.corpus.blocks import Block, Chunk, Divide, parts
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.raw import Raw
from pairsmith.corpus.sources import Source
from pairsmith.corpus.streams import Stream, display_name, open_stream
from pairsmith.errors import CorpusError
from pairsmith.native.texts import Texts

MAX_UNDIVIDED = 2**30
"""The most bytes of one record, or of one document with no safe place to divide it."""


@dataclass(frozen=True)
class Layout:
    """What ends a document in one file."""

    format: str
    lines: bool
    separator: bytes | None

    @classmethod
    def of(cls, source: Source, stream: Stream, options: ReadOptions) -> "Layout":
        head = stream.head
        format_ = sources.format_of(source.path, head, options)
        if head.startswith(b"version https://git-lfs.github.com/spec/"):
            raise CorpusError(f"{display_name(source.path)} is a Git LFS pointer, not the data. Run `git lfs pull`")
        wide = head.startswith(sources.UTF16_BOMS) or head.count(0, 0, 256) > max(len(head[:256]) // 4, 3)
        if wide and format_ != "parquet" and options.input_format is None:
            raise CorpusError(
                f"{display_name(source.path)}, byte 0: not UTF-8 text, but UTF-16 or binary data. "
                "Name the encoding, as in --encoding utf-16, or leave the file out"
            )
        if format_ != "text":
            return cls(format_, format_ == "jsonl", None)
        separator = options.separator.encode() if options.separator else None
        if separator and b"\r" not in separator and 0 < head.count(b"\r\n") == head.count(b"\n"):
            separator = separator.replace(b"\n", b"\r\n")
        return cls(format_, options.lines, separator)

    def last_end(self, data: bytes | bytearray) -> int:
        """The position after the last line end or separator, or 0."""
        if self.lines:
            newline = data.rfind(b"\n")
            return (newline if newline >= 0 else data.rfind(b"\r")) + 1
        if self.separator is None or (start := data.rfind(self.separator)) < 0:
            return 0
        # Where occurrences overlap, as "\n\n" does in a run of line ends, they count from the left.
        size = len(self.separator)
        while (earlier := data.find(self.separator, max(start - size + 1, 0), start + size - 1)) >= 0:
            start = earlier
        while start >= 0:
            end = start + size
            start = data.find(self.separator, end)
        return end


def chunks_of_files(
    files: list[Source], options: ReadOptions, divide: Divide | None, size: int, step: int | None
) -> Iterator[Chunk]:
    """Chunks of about `size` bytes. With `step`, a longer document is divided just as `parts` would."""
    small: list[Raw] = []  # whole files that will share a block
    small_size = 0
    for source in files:
        for item in _file_chunks(source, options, divide, size, step):
            if isinstance(item, Raw):
                small.append(item)
                small_size += len(item.data) + 256
            if small and (isinstance(item, Chunk) or small_size >= size):
                yield _small_files(small)
                small, small_size = [], 0
            if isinstance(item, Chunk):
                yield item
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
        if layout.format == "parquet":
            yield from parquet.parquet_chunks(source, options)
            return
        if source.start:
            stream.seek(source.start)
        carry, continued, consumed = bytearray(), source.continued, source.start
        lines = 0 if source.size is None else None
        size = size if stream.compressed else min(size, (source.size or size) + 1)
        while True:
            position = stream.position - len(carry)
            wanted = max(size, min(len(carry), MAX_UNDIVIDED + 1 - len(carry)))
            data, last = _read_more(stream, carry, wanted, source.end)
            end, unfinished = (len(data), source.unfinished) if last else _chunk_end(data, layout, divide, step)
            if len(data) - end > MAX_UNDIVIDED:
                place = Raw(source, options, b"", position, lines).place(0)
                raise CorpusError(f"{place}: a document that cannot be divided is longer than the limit of 1 GiB")
            carry, data = (data[end:], data) if end else (data, bytearray())
            del data[end:]
            raw = Raw(source, options, data, position, lines)
            lines = None if lines is None else lines + data.count(b"\n")
            if last and not (continued or unfinished) and layout == Layout("text", False, None):
                yield raw
            elif data:
                reached = stream.consumed if source.end is None else stream.position
                yield Chunk(functools.partial(_block, raw, layout, continued, unfinished), reached - consumed)
                continued, consumed = unfinished, reached
            if last:
                return


def _read_more(stream: Stream, carry: bytearray, size: int, limit: int | None) -> tuple[bytearray, bool]:
    """`carry` and up to `size` more bytes, and whether that is the end."""
    wanted = size if limit is None else min(size, limit - stream.position)
    data = bytearray(len(carry) + wanted)
    data[: len(carry)] = carry
    with memoryview(data) as view:
        got = stream.read_into(view[len(carry) :])
    del data[len(carry) + got :]
    return data, got < size


def _chunk_end(data: bytearray, layout: Layout, divide: Divide | None, step: int | None) -> tuple[int, bool]:
    """How much of the data can go now, and whether that stops inside a document."""
    undecided = len(data) - len(layout.separator or b"") - 16  # a separator may have begun here
    if step is None and layout.format == "text" and divide:
        # Any safe place will do, so look near the end first, and spare the search through all the data.
        tail = data[-(len(data) // 16) :]
        if not layout.last_end(tail):
            place = divide(data, len(data) - len(tail) + len(layout.separator or b""))
            if 0 < place < undecided:
                return place, True
    end = layout.last_end(data)
    if end or layout.format != "text":
        return end, False
    starts = (start for start, _ in parts(data, divide, step or len(data) // 2))
    return max((start for start in starts if start < undecided), default=0), True


def _block(raw: Raw, layout: Layout, continued: bool, unfinished: bool) -> Block:
    if layout.format != "text":
        return records.jsonl_block(raw) if layout.format == "jsonl" else records.json_list_block(raw)
    data, invalid = raw.valid()
    texts = Texts()
    texts.split(data, layout.separator, layout.lines, continued)

    def place(index: int, offset: int = 0) -> str:
        start = end = 0
        for text in map(texts.__getitem__, range(index + 1)):
            start = data.find(text, end)
            end = start + len(text)
        return Raw(raw.source, raw.options, data, raw.position, raw.lines).place(start + offset)

    return Block(texts, place, raw.source.group, unfinished, invalid, line_of=place)
