"""A corpus's files as lanes of chunks, each by the reader for its format. native/lanes.py says what a lane is."""

import functools

from pairsmith.corpus import urls
from pairsmith.corpus.blocks import Chunk, Cutting
from pairsmith.corpus.layout import COLUMNAR, WHOLE_TEXT, Layout
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.ranges import PlainFile
from pairsmith.corpus.raw import Raw
from pairsmith.corpus.raw_blocks import block_of_files
from pairsmith.corpus.sequential import stream_lane
from pairsmith.corpus.small_files import read_files
from pairsmith.corpus.sources import Source, require_unchanged
from pairsmith.corpus.streams import Stream, open_stream
from pairsmith.errors import PairsmithError
from pairsmith.native.lanes import ALONE, Lane
from pairsmith.own_files import HEAD_BYTES

_COST_OF_A_FILE = 256
"""In bytes, so that a block of empty files is bounded too."""


def lane_of_files(sources: list[Source], first: int, options: ReadOptions, cutting: Cutting) -> Lane:
    """It has a lane for each file, or for a block's worth of small ones. `first` is the number of the first source."""
    start = waiting_size = 0
    for number, source in enumerate(sources):
        cost = cutting.size if source.size is None else source.size + _COST_OF_A_FILE
        if waiting_size + cost > cutting.size and number > start:
            yield _lane_of_a_few(sources[start:number], first + start, options, cutting)
            start, waiting_size = number, 0
        waiting_size += cost
    yield _lane_of_a_few(sources[start:], first + start, options, cutting)


def _lane_of_a_few(sources: list[Source], first: int, options: ReadOptions, cutting: Cutting) -> Lane:
    """Files that are one short document each share a chunk."""
    yield Chunk(lambda: None, 0, range(first, first + len(sources)))
    contents = _contents(sources, cutting.size)
    short: list[Raw] = []
    short_size = 0
    try:
        for source in sources:
            for item in _lane_of_one(source, contents.get(source.path), options, cutting):
                if isinstance(item, Raw):
                    short.append(item)
                    short_size += len(item.data)
                if short and (not isinstance(item, Raw) or short_size >= cutting.size):
                    yield _chunk_of_files(short)
                    short, short_size = [], 0
                if not isinstance(item, Raw):
                    yield item
    except PairsmithError:
        if short:  # an error in those comes first
            yield _chunk_of_files(short)
        raise
    if short:
        yield _chunk_of_files(short)


def _contents(sources: list[Source], size: int) -> dict[str, bytes | None]:
    """By their paths, those on this machine that take longer to open than to read. None fills a block of `size`."""
    tiny = {source.path: source.size for source in sources if source.size and source.size < min(HEAD_BYTES, size)}
    paths = [path for path in tiny if not urls.is_url(path)]
    return dict(zip(paths, read_files(paths, [tiny[path] for path in paths]), strict=True)) if paths else {}


def _chunk_of_files(files: list[Raw]) -> Chunk:
    return Chunk(functools.partial(block_of_files, files), sum(file.source.size or len(file.data) for file in files))


def _lane_of_one(source: Source, content: bytes | None, options: ReadOptions, cutting: Cutting) -> Lane:
    if urls.has_one_connection(source.path):
        yield ALONE
    with open_stream(source.path, options, content) as stream:
        layout = Layout.of(source, stream, options)
        if layout.format == "json" or stream.takes_much_memory:
            yield ALONE
        if layout.format not in ("text", "jsonl"):
            yield from _record_lane(source, stream, options, layout.format, cutting)
        elif layout == WHOLE_TEXT and len(stream.start) < min(HEAD_BYTES, cutting.size) and source.is_whole:
            yield Raw(source, options, stream.head, stream.position, 0)
        elif _has_ranges(source, stream, options, layout, cutting):
            yield from PlainFile(source, stream, options, layout, cutting).lane()
        else:
            yield from stream_lane(source, stream, options, layout, cutting)
    if urls.is_url(source.path):
        require_unchanged(source)


def _has_ranges(source: Source, stream: Stream, options: ReadOptions, layout: Layout, cutting: Cutting) -> bool:
    """Whether a file of text or JSON Lines is worth reading from the middle, and edges can be found there."""
    if source.length <= cutting.size or stream.compression or not options.utf8 or urls.is_url(source.path):
        return False
    if layout.format == "jsonl":
        return b"\n" in stream.head or b"\r" not in stream.head  # an edge comes after an LF
    return cutting.step is None and bool(layout.lines or layout.separator or cutting.divide)


def _record_lane(source: Source, stream: Stream, options: ReadOptions, format_: str, cutting: Cutting) -> Lane:
    """The formats that are read record by record. Most jobs meet none, so their readers are imported here."""
    from pairsmith.corpus import columnar, json_records, tables, web_archives

    if format_ in COLUMNAR:
        yield from columnar.lane(source, stream, options, format_, cutting)
    elif format_ == "json":
        yield from json_records.whole_file_chunks(source, stream, options, cutting.size)
    elif format_ == "wet":
        yield from web_archives.wet_chunks(source, stream, options, cutting.size)
    else:
        yield from tables.table_chunks(source, stream, options, cutting.size, format_=format_)
