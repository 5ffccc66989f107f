"""One case of the encoding benchmark for one tool: encode_tools.py TOOL CASE VOCABULARY TEXT_FILE

Each tool is called in its fastest documented way, and returns its own kind of result unless the case names one.
Imports, loading and one tiny call come before the clock. Prints seconds, peak memory and a digest as JSON.
"""

import gc
import json
import resource
import sys
import time
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

SEPARATOR = "<|endoftext|>"
LINES = 200_000
DECODED_BYTES = 30_000_000


def documents(path: str, size: int = -1) -> list[str]:
    with open(path, "rb") as file:
        found = file.read(size).split(SEPARATOR.encode())
    return [document.decode() for document in (found if size < 0 else found[:-1] or found)]


class Tool:
    encode: Callable[[str], list[int]]
    encode_batch: Callable[[list[str]], Any]
    decode: Callable[[list[int]], str]

    def encode_files(self, path: str) -> Any:
        return self.encode_batch(documents(path))

    def decode_batch(self, rows: list[list[int]]) -> list[str]:
        return list(map(self.decode, rows))

    def rows(self, batch: Any) -> Iterable[Any]:
        return batch


class Pairsmith(Tool):
    def __init__(self, path: str) -> None:
        tok = self.tok = MODULE.load(path)
        # Like the peers: no template, and a byte without a token is left out.
        self.encode = (
            tok.encode if not tok.spec.post_processor or not tok.engine.before else lambda t: tok.encode(t, False)
        )
        self.encode_batch = lambda texts: tok.encode_batch(texts, template=False, unknown="drop")
        self.decode, self.decode_batch = tok.decode, tok.decode_batch

    def encode_files(self, path: str) -> Any:
        return self.tok.encode_files([path], separator=SEPARATOR, unknown="drop")


class Gigatoken(Tool):
    def __init__(self, path: str) -> None:
        self.tok = MODULE.Tokenizer(path)
        encode, decode = self.tok.backend.encode, self.tok.backend.decode
        self.encode, self.encode_batch = lambda text: encode(text).tolist(), self.tok.encode_batch
        self.decode = lambda ids: decode(ids).decode(errors="replace")

    def encode_files(self, path: str) -> Any:
        return self.tok.encode_files(MODULE.TextFileSource([path], separator=SEPARATOR.encode()))

    def rows(self, batch: Any) -> Iterable[Any]:
        return np.split(np.asarray(batch.layout.content.data), np.asarray(batch.layout.offsets.data)[1:-1])


class Tokenizers(Tool):
    def __init__(self, path: str) -> None:
        tok = MODULE.Tokenizer.from_file(path)
        tok.post_processor = None
        tok = tok.compile()
        self.encode, self.encode_batch = lambda text: tok.encode(text).ids, tok.encode_batch
        self.decode = lambda ids: tok.decode(ids, skip_special_tokens=False)

    def rows(self, batch: Any) -> Iterable[Any]:
        return (encoding.ids for encoding in batch)


class Fastokens(Tool):
    def __init__(self, path: str) -> None:
        tok = MODULE.Tokenizer.from_file(path)
        self.encode, self.encode_batch = lambda text: tok.encode(text).ids, tok.encode_batch_flat
        self.decode, self.decode_batch = tok.decode, tok.decode_batch

    def rows(self, batch: Any) -> Iterable[Any]:
        return np.split(np.frombuffer(batch[0], np.uint32), np.frombuffer(batch[1], np.uint64)[1:-1].astype(int))


class Tiktoken(Tool):
    def __init__(self, path: str) -> None:
        from pairsmith.spec import alphabet, patterns

        vocab = json.loads(Path(path).read_bytes())["model"]["vocab"]
        ranks = {alphabet.to_bytes(token): rank for token, rank in vocab.items() if token != SEPARATOR}
        tok = MODULE.Encoding("", pat_str=patterns.NAMED[Path(path).stem], mergeable_ranks=ranks, special_tokens={})
        self.encode, self.encode_batch, self.decode = tok.encode_ordinary, tok.encode_ordinary_batch, tok.decode


def short_lines(path: str) -> list[str]:
    """Distinct lines of 20 to 100 bytes, so that no cache of whole inputs can help."""
    lines = (line for document in documents(path, 40_000_000) for line in document.split("\n"))
    return list(dict.fromkeys(line for line in lines if 20 <= len(line.encode()) <= 100))[:LINES]


def each(function: Callable[[Any], Any], items: list[Any]) -> None:
    for item in items:
        function(item)


def digest(rows: Iterable[Any]) -> str:
    checksum = 0
    for row in rows:
        checksum = zlib.crc32(row.encode() if isinstance(row, str) else np.asarray(row, np.uint32), checksum ^ len(row))
    return f"{checksum:08x}"


def prepare(kind: type[Tool], case: str, vocabulary: str, path: str) -> tuple[Callable[[], Any], Callable[[Any], Any]]:
    """What to time, and how to get rows from its result."""
    if case == "load":
        kind(str(Path(vocabulary).with_name("tiny.json"))).encode("a")
        return lambda: (tool := kind(vocabulary), tool.encode("Hello, world!")), lambda result: result[1:]
    tool = kind(vocabulary)
    tool.decode(tool.encode("a"))
    tool.encode_batch(["a", "b"])
    if case == "files":
        tool.encode_files(str(Path(vocabulary).with_name("tiny.json")))
        return lambda: tool.encode_files(path), tool.rows
    if case in ("line", "new_line"):
        lines = short_lines(path)
        if case == "line":  # a few thousand lines that have been seen, as a server sees its languages' words
            lines = lines[:2000] * (LINES // 2000)
            each(tool.encode, lines[:2000])
        return lambda: each(tool.encode, lines), lambda _: map(tool.encode, lines)
    texts = documents(path, DECODED_BYTES if case.startswith("decode") else -1)
    if case == "batch":
        return lambda: tool.encode_batch(texts), tool.rows
    rows = [np.asarray(row).tolist() for row in tool.rows(tool.encode_batch(texts))]
    if case == "decode":
        return lambda: each(tool.decode, rows), lambda _: map(tool.decode, rows)
    return lambda: tool.decode_batch(rows), lambda decoded: decoded


if __name__ == "__main__":
    name, *arguments = sys.argv[1:]
    MODULE = __import__(name)
    if name == "pairsmith":
        MODULE.load  # noqa: B018 - it imports on first use
    kinds = {kind.__name__.lower(): kind for kind in Tool.__subclasses__()}
    work, rows_of = prepare(kinds[name], *arguments)
    gc.collect()
    started = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(json.dumps([seconds, peak, digest(rows_of(result))]))
