"""The options that say how a text or a corpus becomes ids."""

from typing import TYPE_CHECKING, Annotated, Literal

from pairsmith.corpus.options import FILES, FileOptions, Separator
from pairsmith.corpus.resources import ClusterOptions, ThreadOptions
from pairsmith.options.declaring import Option, Options

if TYPE_CHECKING:
    from pairsmith.corpus.corpus import Paths

Special = Literal["match", "text", "error"]
Unknown = Literal["error", "drop"]


class TextOptions(Options, section="Encoding"):
    """For single texts."""

    template: Annotated[
        bool, Option("Add the tokens that the file puts around a text, such as BOS.", negatable=True)
    ] = True
    special: Annotated[
        Special | None,
        Option(
            "A special token's text in the input is that token, plain text, or an error. By default it is that token, "
            "unless the tokenizer's own library keeps it as text, as Mistral's does.",
            "HOW",
        ),
    ] = None
    unknown: Annotated[
        Unknown,
        Option("A character with no token, where there is no unknown token, is an error or is left out.", "HOW"),
    ] = "error"


class RandomnessOptions(Options, section="Encoding"):
    """For ids that differ from call to call."""

    dropout: Annotated[float | bool | None, Option("Skip each merge with this probability.", "P")] = None
    alpha: Annotated[
        float | None, Option("Draw a Unigram segmentation at random; the lower this is, the more they vary.", "A")
    ] = None
    seed: Annotated[int | None, Option("The same seed makes `dropout` or `alpha` give the same ids.", "N")] = None


class DocumentOptions(Options, section="Encoding"):
    """For the documents of a corpus, which are plain text unless the user says otherwise."""

    template: Annotated[bool, Option("Add the tokens that the file puts around a text, such as BOS.")] = False
    special: Annotated[
        Special | None,
        Option(
            "A special token's text in a document is that token, plain text, or an error. By default it is plain "
            "text, but a corpus that is evidently formatted with special tokens is an error.",
            "HOW",
        ),
    ] = None
    unknown: Annotated[
        Unknown | Literal["keep"],
        Option(
            "A character with no token is an error or is left out. With keep it is an error too, but pack accepts "
            "any share of unknown tokens.",
            "HOW",
        ),
    ] = "error"


class _PathsFirst(Options, kw_only=False):
    """As the last base of a class, this puts `paths` before every other positional argument."""

    paths: Annotated["Paths", FILES]


class EncodeFilesArguments(DocumentOptions, FileOptions, ThreadOptions, _PathsFirst, kw_only=False):
    """Of `Tokenizer.encode_files`."""

    separator: Separator = None


class CountFilesArguments(DocumentOptions, FileOptions, ClusterOptions, _PathsFirst):
    """Of `Tokenizer.count_files`."""
