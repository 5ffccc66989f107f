"""The options that say how a tokenizer is loaded."""

from typing import TYPE_CHECKING, Annotated

from pairsmith.cli.options import Options
from pairsmith.cli.parameters import Option
from pairsmith.errors import UsageError

if TYPE_CHECKING:
    from pairsmith.tokenizer import Tokenizer


def loading_options(
    revision: Annotated[str | None, Option(metavar="REV", help="A branch, tag or commit of a hub name.")] = None,
    subfolder: Annotated[str | None, Option(metavar="DIR", help="The tokenizer's folder inside the model's.")] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="The pattern of a tiktoken rank file, by name.")] = None,
    pattern: Annotated[str | None, Option(metavar="REGEX", help="The pattern of a tiktoken rank file.")] = None,
    special_id: Annotated[
        list[str] | None, Option(metavar="TEXT=ID", help="A special token of a tiktoken rank file. Repeat for more.")
    ] = None,
) -> None: ...


def load_arguments(loading: Options) -> Options:
    """`loading_options` as the keyword arguments of `pairsmith.load`."""
    entries = [entry.rpartition("=") for entry in loading.get("special_id", ())]
    if not all(text and id_.isdecimal() and len(id_) < 99 for text, _, id_ in entries):
        raise UsageError("--special-id takes TEXT=ID, as in '<|endoftext|>=100257'")
    special = {text: int(id_) for text, _, id_ in entries}
    if len(special) < len({(text, int(id_)) for text, _, id_ in entries}):
        raise UsageError("--special-id gives one text two ids")
    passed_on = {name: loading.get(name) for name in ("revision", "subfolder", "preset", "pattern")}
    return passed_on | {"special_tokens": special}


def load(source: str, loading: Options) -> "Tokenizer":
    from pairsmith import tokenizer

    return tokenizer.load(source, **load_arguments(loading))
