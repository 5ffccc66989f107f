"""One timed call of one tool on a Unigram or WordPiece tokenizer: kinds_tools.py TOOL CALL FILE TEXT_FILE

It works as encode_tools.py does, with no template, since tokie does not add those of T5 and XLM-R.
The result has a checksum for each text, so that kinds.py can count those that differ.
"""

import importlib
import sys
import zlib
from collections.abc import Iterable
from types import ModuleType
from typing import Any

import encode_tools
import measure
import numpy as np
from encode_tools import Ids, Tool


class Pairsmith(encode_tools.Pairsmith):
    def encode_each(self, lines: list[str]) -> list[Ids]:
        encode = self.tok.encode
        return [encode(line, False) for line in lines]


class OlderTokenizers(encode_tools.Tokenizers):
    def __init__(self, module: ModuleType, path: str) -> None:
        self.tok = module.Tokenizer.from_file(path)
        self.tok.post_processor = None

    def encode_batch(self, texts: list[str]) -> Any:
        return self.tok.encode_batch_fast(texts)

    def rows(self, batch: Any) -> Iterable[Any]:
        return (encoding.ids for encoding in batch)


class Tokie(Tool):
    def __init__(self, module: ModuleType, path: str) -> None:
        self.tok = module.Tokenizer.from_json(path)

    def encode_batch(self, texts: list[str]) -> Any:
        return self.tok.encode_batch_flat(texts, False)

    def encode_each(self, lines: list[str]) -> list[Ids]:
        encode = self.tok.encode
        return [encode(line, False).ids for line in lines]

    def rows(self, batch: Any) -> Iterable[Any]:
        ids, lengths = batch
        return np.split(ids, np.cumsum(lengths[:-1], dtype=int))


class FlashTokenizer(Tool):
    """It reads the vocab.txt of uncased BERT. Its compiled class is quicker than the wrapper around it.

    It always adds [CLS] and [SEP], which are taken off after the clock.
    """

    def __init__(self, module: ModuleType, path: str) -> None:
        self.tok = module.BertTokenizerFlash(path, do_lower_case=True, model_max_length=-1).tokenizer

    def encode_batch(self, texts: list[str]) -> Any:
        return self.tok.batch_encode(texts, "longest", -1, True)

    def encode_each(self, lines: list[str]) -> list[Ids]:
        encode = self.tok.encode
        return [encode(line, "longest", -1) for line in lines]

    def rows(self, batch: Any) -> Iterable[Any]:
        return (ids[1:-1] for ids in batch)


class SentencePiece(Tool):
    def __init__(self, module: ModuleType, path: str) -> None:
        self.tok = module.SentencePieceProcessor(model_file=path)

    def encode_batch(self, texts: list[str]) -> Any:
        return self.tok.encode(texts, return_type="numpy")

    def encode_each(self, lines: list[str]) -> list[Ids]:
        encode = self.tok.encode
        return [encode(line) for line in lines]


TOOLS = {
    "pairsmith": ("pairsmith", Pairsmith),
    "tokenizers 1.0.1": ("tokenizers", encode_tools.Tokenizers),
    "tokenizers 0.23.3": ("tokenizers", OlderTokenizers),
    "tokie 0.1.4": ("tokie", Tokie),
    "flash-tokenizer 1.2.0": ("flash_tokenizer", FlashTokenizer),
    "sentencepiece 0.2.3": ("sentencepiece", SentencePiece),
}


def checksums(rows: Iterable[Any]) -> str:
    return " ".join(f"{zlib.crc32(np.asarray(row, np.uint32)):x}" for row in rows)


def main(name: str, call: str, vocabulary: str, path: str) -> None:
    module, kind = TOOLS[name]
    tool = kind(importlib.import_module(module), vocabulary)
    tool.encode_each(["a"])
    tool.encode_batch(["a", "b"])
    texts = encode_tools.documents(path)
    if call == "encode_batch":
        return measure.time_call(lambda: tool.encode_batch(texts), lambda batch: checksums(tool.rows(batch)))
    digest = (lambda rows: checksums(tool.rows(rows))) if kind is FlashTokenizer else checksums
    return measure.time_call(lambda: tool.encode_each(texts), digest)


if __name__ == "__main__":
    main(*sys.argv[1:])
