"""The options that say how a tokenizer is loaded."""

from typing import TYPE_CHECKING, Annotated

from pairsmith.cli.options import Options
from pairsmith.cli.parameters import Option
from pairsmith.errors import UsageError

if TYPE_CHECKING:
    from pairsmith.tokenizer import Tokenizer


def loading_options(
    preset: Annotated[str | None, Option(metavar="NAME", help="The pattern of a tiktoken rank file, by name.")] = None,
    pattern: Annotated[str | None, Option(metavar="REGEX", help="The pattern of a tiktoken rank file.")] = None,
    special_id: Annotated[
        list[str] | None, Option(metavar="TEXT=ID", help="A special token of a tiktoken rank file. Repeat for more.")
    ] = None,
) -> None: ...


def load_arguments(loading: Options) -> Options:
    """`loading_options` as the keyword arguments of `pairsmith.load`."""
    entries = [entry.rpartition("=") for entry in loading.get("special_id", ())]
    if not all(text and id_.isdecimal() for text, _, id_ in entries):
        raise UsageError("--special-id takes TEXT=ID, as in '<|endoftext|>=100257'")
    special = {text: int(id_) for text, _, id_ in entries}
    return {"preset": loading.get("preset"), "pattern": loading.get("pattern"), "special_tokens": special}


def load(source: str, loading: Options) -> "Tokenizer":
    from pairsmith import tokenizer

    return tokenizer.load(source, **load_arguments(loading))
