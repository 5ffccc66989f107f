"""Documents from a WET file, in which Common Crawl keeps the text of web pages."""

import functools
import io
from collections.abc import Iterator

from pairsmith.corpus import streams
from pairsmith.corpus.blocks import Chunk
from pairsmith.corpus.names import display_name
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.records import careful_block
from pairsmith.corpus.sources import Source
from pairsmith.corpus.streams import Stream
from pairsmith.errors import CorpusError

_LONGEST_HEADER_LINE = 1 << 20
_MOST_HEADER_LINES = 1000


def wet_chunks(source: Source, stream: Stream, options: ReadOptions, size: int) -> Iterator[Chunk]:
    """A record's headers, such as WARC-Identified-Content-Language, can serve as the group field."""
    name = display_name(source.path)

    def chunk(records: list[tuple[int, dict[str, str], bytes]], consumed: int) -> Chunk:
        fields = [{**headers, options.text_field: text} for _, headers, text in records]
        load = functools.partial(
            careful_block, fields, dict, lambda index: f"{name}, record {records[index][0]}", source, options
        )
        return Chunk(load, stream.consumed - consumed)

    waiting: list[tuple[int, dict[str, str], bytes]] = []
    waiting_size = consumed = 0
    for number, (headers, content) in enumerate(_records(streams.as_file(stream), name), 1):
        kind = headers.get("WARC-Type")
        if kind == "warcinfo":
            continue
        if kind != "conversion":
            raise CorpusError(
                f"{name}, record {number}: a web archive with {kind!r} records holds raw HTTP and HTML, not text. "
                "Extract the text first, or take the crawl's WET files"
            )
        waiting.append((number, headers, content))
        waiting_size += len(content) + 256
        if waiting_size >= size:
            yield chunk(waiting, consumed)
            waiting, waiting_size, consumed = [], 0, stream.consumed
    if waiting:
        yield chunk(waiting, consumed)


def _records(file: io.BufferedReader, name: str) -> Iterator[tuple[dict[str, str], bytes]]:
    number = 0
    while line := file.readline(_LONGEST_HEADER_LINE):
        if not line.strip():
            continue
        number += 1
        headers = _headers(file) if line.startswith(b"WARC/") else {}
        length = headers.get("Content-Length", "")
        if not length.isdecimal() or len(length) > 12:
            raise CorpusError(f"{name}, record {number}: expected a WARC header with a Content-Length")
        if int(length) > streams.MAX_UNDIVIDED:
            raise CorpusError(f"{name}, record {number}: longer than the limit of 1 GiB")
        content = file.read(int(length))
        if len(content) < int(length):
            raise CorpusError(f"{name} is truncated: it ends inside record {number}")
        yield headers, content


def _headers(file: io.BufferedReader) -> dict[str, str]:
    headers: dict[str, str] = {}
    for _ in range(_MOST_HEADER_LINES):
        if not (line := file.readline(_LONGEST_HEADER_LINE).strip()):
            return headers
        key, _, value = line.decode(errors="replace").partition(":")
        headers[key] = value.strip()
    return {}
