"""The options of `load`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Protocol

from pairsmith.formats.table import readable
from pairsmith.options.declaring import Argument, Option, Options
from pairsmith.options.pattern_names import PatternName
from pairsmith.output import StrPath

TOKENIZER = Argument(
    "This is a file, a folder, a Hugging Face hub name or one of OpenAI's encodings, such as o200k_base. "
    f"A file's format is {readable()}.",
    "TOKENIZER",
)


class AnyTokenizer(Protocol):
    """A tokenizer of pairsmith, `tokenizers`, transformers, tiktoken or sentencepiece."""

    def decode(self, *arguments: Any, **options: Any) -> Any: ...


Source = StrPath | AnyTokenizer
"""What `load` takes, and so does every function that takes a tokenizer."""


class LoadOptions(Options, section="Loading the tokenizer"):
    """Where the tokenizer is, and what its file does not store."""

    revision: Annotated[str | None, Option("Take this branch, tag or commit of a hub name.", "REV")] = None
    subfolder: Annotated[str | None, Option("The tokenizer is in this folder inside the model's.", "DIR")] = None
    preset: Annotated[PatternName | None, Option("A tiktoken rank file has the pattern of this name.", "NAME")] = None
    pattern: Annotated[str | None, Option("A tiktoken rank file has this pattern, in its own dialect.", "REGEX")] = None
    special_tokens: Annotated[
        Mapping[str, int] | None,
        Option(
            "A tiktoken rank file has these special tokens, at these ids.",
            "TEXT=ID",
            example="<|endoftext|>=100257",
            flag="--special-id",
        ),
    ] = None
    casing: Annotated[
        Literal["cased", "uncased"] | None,
        Option("A vocab.txt is for text as it is, or for lowercased text. By default its tokens tell.", "CASING"),
    ] = None


class LoadArguments(LoadOptions, kw_only=False):
    """Of `pairsmith.load`."""

    source: Annotated[Source, TOKENIZER]
