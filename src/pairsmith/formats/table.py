"""The file formats that pairsmith knows. Loading, finding a folder's tokenizer, `export` and the help all read this.

A new format is one file in this room and one row here; interface.py says what the file defines. It is imported only
when it is asked about a file, so this module stays light enough for `--help`.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

if TYPE_CHECKING:
    from pairsmith.formats.interface import Exporter, Reader

Target = Literal["tiktoken", "gguf", "gpt2", "sentencepiece"]
"""The values of `export`'s `to`: the `target` of each row that has one."""


class Format(NamedTuple):
    module: str
    title: str
    """What messages and the help call it."""
    files: tuple[tuple[str, ...], ...]
    """Each set of names under which a model's folder holds it, with the vocabulary first. `*` stands for any text."""
    target: Target | None = None

    @property
    def reader(self) -> Reader:
        return cast("Reader", importlib.import_module(f"pairsmith.formats.{self.module}"))

    @property
    def exporter(self) -> Exporter:
        """Only for a format with a `target`."""
        return cast("Exporter", self.reader)


TOKENIZER_JSON = Format("tokenizer_json", "tokenizer.json", (("tokenizer.json",),))
GPT2 = Format(
    "gpt2", "vocab.json with merges.txt", (("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe")), target="gpt2"
)

# The order counts twice: a file is of the first format that knows it, and a folder's tokenizer is the first it holds.
FORMATS = (
    TOKENIZER_JSON,
    Format("tekken", "tekken.json", (("tekken.json",),)),
    GPT2,
    Format(
        "tiktoken",
        "tiktoken rank file",
        (("tiktoken.model",), ("tokenizer.model",), ("*.tiktoken",)),
        target="tiktoken",
    ),
    Format(
        "sentencepiece",
        "SentencePiece model",
        (("tokenizer.model",), ("spiece.model",), ("sentencepiece.bpe.model",), ("spm.model",), ("*.model",)),
        target="sentencepiece",
    ),
    Format("vocab_txt", "vocab.txt", (("vocab.txt",),)),
    Format("gguf", "GGUF file", (("*.gguf",),), target="gguf"),
)

TARGETS: dict[Target, Format] = {row.target: row for row in FORMATS if row.target}

NAMED_FILES = tuple(dict.fromkeys(names for row in FORMATS for names in row.files if "*" not in names[0]))
"""The sets of files that have fixed names, in the order in which they are sought."""


def readable() -> str:
    """The formats that load, for a sentence.

    >>> readable().split(", ")[-2:]
    ['SentencePiece model', 'vocab.txt or GGUF file']
    """
    *others, last = (row.title for row in FORMATS)
    return f"{', '.join(others)} or {last}"
