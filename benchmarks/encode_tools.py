"""One timed call of one tool: encode_tools.py TOOL CALL VOCABULARY TEXT_FILE

`encode_records` takes a folder of records in place of the text file, and then a tiny folder of the same format.

Each tool is called in its fastest documented way. The loops are written out for each, so that none pays for a wrapper.
A batch is the tool's own kind of result; a short line becomes a list of ids, and ids become a `str`.
The imports come before the clock. So do loading and a tiny call of each kind, unless the call is `load`.
"""

import importlib
import os
import sys
import tempfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

import measure
import msgspec
import numpy as np
import outside
from inputs import SEPARATOR

Ids = list[int]


def documents(path: str) -> list[str]:
    return Path(path).read_bytes().decode().split(SEPARATOR)


def files_in(folder: str) -> list[str]:
    return sorted(map(str, Path(folder).iterdir()))


class Record(msgspec.Struct):
    text: str


def texts_of_records(path: str) -> list[str]:
    """For a tool that reads no files: by the fastest libraries that we know."""
    import pyarrow.parquet

    if path.endswith(".parquet"):
        return pyarrow.parquet.read_table(path, columns=["text"])["text"].to_pylist()
    with pyarrow.input_stream(path, compression="detect") as file:
        return [record.text for record in msgspec.json.Decoder(Record).decode_lines(file.read())]


class Tool:
    """What a tool does where it has no call of its own."""

    def encode_records(self, folder: str) -> Any:
        return self.encode_batch([text for path in files_in(folder) for text in texts_of_records(path)])

    def encode_files(self, path: str) -> Any:
        return self.encode_batch(documents(path))

    def decode_batch(self, rows: list[Ids]) -> list[str]:
        return self.decode_each(rows)

    def rows(self, batch: Any) -> Iterable[Any]:
        """A batch's rows of ids, for the digest."""
        return batch


class Pairsmith(Tool):
    """Set to do what the peers do: no template, special tokens are matched, and a byte without a token is left out."""

    def __init__(self, module: ModuleType, path: str) -> None:
        self.tok = module.load(path)

    def encode_files(self, path: str) -> Any:
        return self.tok.encode_files([path], separator=SEPARATOR, special="match", unknown="drop")

    def encode_records(self, folder: str) -> Any:
        return self.tok.encode_files(files_in(folder), special="match", unknown="drop")

    def encode_batch(self, texts: list[str]) -> Any:
        return self.tok.encode_batch(texts, template=False, unknown="drop")

    def encode_each(self, lines: list[str]) -> list[Ids]:
        encode = self.tok.encode
        return [encode(line) for line in lines]

    def decode_each(self, rows: list[Ids]) -> list[str]:
        decode = self.tok.decode
        return [decode(ids) for ids in rows]

    def decode_batch(self, rows: list[Ids]) -> list[str]:
        return self.tok.decode_batch(rows)


class Gigatoken(Tool):
    def __init__(self, module: ModuleType, path: str) -> None:
        self.tok = module.Tokenizer(path)
        self.module = module

    def encode_files(self, path: str) -> Any:
        return self.tok.encode_files(self.module.TextFileSource([path], separator=SEPARATOR))

    def encode_records(self, folder: str) -> Any:
        paths = files_in(folder)
        source = self.module.ParquetFileSource if paths[0].endswith(".parquet") else self.module.JsonlFileSource
        return self.tok.encode_files(source(paths))

    def encode_batch(self, texts: list[str]) -> Any:
        return self.tok.encode_batch(texts)

    def encode_each(self, lines: list[str]) -> list[Ids]:
        encode = self.tok.backend.encode
        return [encode(line).tolist() for line in lines]

    def decode_each(self, rows: list[Ids]) -> list[str]:
        decode = self.tok.backend.decode
        return [decode(ids).decode("utf-8", "replace") for ids in rows]

    def rows(self, batch: Any) -> Iterable[Any]:
        return np.split(np.asarray(batch.layout.content.data), np.asarray(batch.layout.offsets.data)[1:-1])


class Tokenizers(Tool):
    def __init__(self, module: ModuleType, path: str) -> None:
        tok = module.Tokenizer.from_file(path)
        tok.post_processor = None
        self.tok = tok.compile()

    def encode_batch(self, texts: list[str]) -> Any:
        return self.tok.encode_batch(texts)

    def encode_each(self, lines: list[str]) -> list[Ids]:
        encode = self.tok.encode
        return [encode(line).ids for line in lines]

    def decode_each(self, rows: list[Ids]) -> list[str]:
        decode = self.tok.decode
        return [decode(ids, False) for ids in rows]

    def rows(self, batch: Any) -> Iterable[Any]:
        return (np.from_dlpack(encoding.ids_dlpack) for encoding in batch)


class Fastokens(Tool):
    def __init__(self, module: ModuleType, path: str) -> None:
        self.tok = module.Tokenizer.from_file(path)

    def encode_batch(self, texts: list[str]) -> Any:
        return self.tok.encode_batch_flat(texts)

    def encode_each(self, lines: list[str]) -> list[Ids]:
        encode = self.tok.encode
        return [encode(line).ids for line in lines]

    def decode_each(self, rows: list[Ids]) -> list[str]:
        decode = self.tok.decode
        return [decode(ids) for ids in rows]

    def decode_batch(self, rows: list[Ids]) -> list[str]:
        return self.tok.decode_batch(rows)

    def rows(self, batch: Any) -> Iterable[Any]:
        ids, bounds = batch
        return np.split(np.frombuffer(ids, np.uint32), np.frombuffer(bounds, np.uint64)[1:-1].astype(int))


class Tiktoken(Tool):
    """It reads the same vocabulary in its own format. Its `decode_batch` is slower than a loop."""

    def __init__(self, module: ModuleType, path: str) -> None:
        ranks = module.load.load_tiktoken_bpe(path)
        self.tok = module.Encoding("", pat_str=self.pattern, mergeable_ranks=ranks, special_tokens={})

    @classmethod
    def use(cls, vocabulary: Path) -> str:
        """Take the pattern of this tokenizer.json, and return the path of its ranks."""
        from tiktoken_ext.openai_public import r50k_pat_str

        cls.pattern = r50k_pat_str if vocabulary.stem == "gpt2" else outside.split_pattern(vocabulary)
        return str(outside.ranks(vocabulary.stem))

    def encode_batch(self, texts: list[str]) -> Any:
        return self.tok.encode_ordinary_batch(texts, num_threads=os.cpu_count())

    def encode_each(self, lines: list[str]) -> list[Ids]:
        encode = self.tok.encode_ordinary
        return [encode(line) for line in lines]

    def decode_each(self, rows: list[Ids]) -> list[str]:
        decode = self.tok.decode
        return [decode(ids) for ids in rows]


def digest(rows: Iterable[Any]) -> str:
    """Of texts or rows of ids. Where each one ends counts too."""
    checksum = 0
    for row in rows:
        data = row.encode() if isinstance(row, str) else np.asarray(row, np.uint32)
        checksum = zlib.crc32(data, checksum ^ len(row))
    return f"{checksum:08x}"


def warm_up(tool: Tool) -> None:
    """Whatever a tool imports or starts on its first call is not timed."""
    tool.decode_batch(tool.encode_each(["a"]))
    tool.encode_batch(["a", "b"])
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
        print(f"a{SEPARATOR}b", file=file, flush=True)
        tool.encode_files(file.name)


def main(name: str, call: str, vocabulary: str, path: str, tiny_folder: str = "") -> None:
    kind = {kind.__name__.lower(): kind for kind in Tool.__subclasses__()}[name]
    module = importlib.import_module(name)
    if kind is Pairsmith:
        module.load  # noqa: B018 - the package imports its parts on first use
    if kind is Tiktoken:
        vocabulary = Tiktoken.use(Path(vocabulary))

    def load() -> Tool:
        try:
            return kind(module, vocabulary)
        except Exception as error:
            sys.exit(f"{error!r}\ncannot load the tokenizer")

    def load_and_use() -> list[Any]:
        tool = load()
        rows = tool.encode_each(["Hello, world!"])
        return [tool, *rows, *tool.decode_each(rows)]  # the tool is kept, or freeing it would be timed

    if call == "load":
        return measure.time_call(load_and_use, lambda result: digest(result[1:]))
    tool = load()
    warm_up(tool)
    method = getattr(tool, call)
    if tiny_folder:
        method(tiny_folder)
    if call in ("encode_files", "encode_records", "encode_batch"):
        argument = documents(path) if call == "encode_batch" else path
        return measure.time_call(lambda: method(argument), lambda batch: digest(tool.rows(batch)))
    items = documents(path)
    if call.startswith("decode"):
        items = [np.asarray(row).tolist() for row in tool.rows(tool.encode_batch(items))]
    return measure.time_call(lambda: method(items), digest)


if __name__ == "__main__":
    main(*sys.argv[1:])
