"""How an option is typed on the command line. That follows from its type:

bool                   --lines
Sequence[str]          --exclude A --exclude B
Sequence[int]          --sweep 8000,16000
Mapping[str, float]    --group-weight hi=3 --group-weight th=2
bool | Literal[...]    --padding longest, --padding none
"""

from collections.abc import Mapping
from typing import Any

import click

from pairsmith.errors import UsageError
from pairsmith.options.declaring import NO_DEFAULT, Argument, Declaration

_MOST_DIGITS = 98
"""Python refuses to read very long numbers, and no id or length is one."""


def is_switch(declaration: Declaration) -> bool:
    return declaration.annotation is bool or declaration.about.negatable


def is_required(declaration: Declaration) -> bool:
    return declaration.default is NO_DEFAULT or declaration.about.required


def is_repeatable(declaration: Declaration) -> bool:
    item = declaration.type.item
    return _has_entries(declaration) or (item is not None and int not in item.kinds)


def _has_entries(declaration: Declaration) -> bool:
    return Mapping in declaration.type.kinds and "=" in declaration.about.metavar


def takes_none(declaration: Declaration) -> bool:
    """Whether the word `none` stands for False among its choices."""
    return bool(declaration.type.choices) and bool in declaration.type.kinds


def spellings(declaration: Declaration) -> list[str]:
    """As Click takes them: ["-o", "--output"] or ["--template/--no-template"]."""
    if declaration.about.negatable:
        return [f"{declaration.flag}/--no-{declaration.flag.removeprefix('--')}"]
    return declaration.about.flag.split() or [declaration.flag]


def click_parameter(declaration: Declaration) -> click.Parameter:
    """Click gets no defaults: what the user leaves out is not passed on, so the declaration's default holds."""
    metavar = declaration.about.metavar
    if isinstance(declaration.about, Argument):
        count = -1 if metavar.endswith("...") else 1
        return click.Argument([declaration.name], required=not metavar.startswith("["), nargs=count, metavar=metavar)
    names = [*spellings(declaration), declaration.name]
    if is_switch(declaration):
        return click.Option(names, is_flag=True)
    kind = _click_type(declaration)
    return click.Option(names, type=kind, multiple=kind is str, required=is_required(declaration), metavar=metavar)


def _click_type(declaration: Declaration) -> type:
    kinds = declaration.type.kinds
    if str in kinds or declaration.type.choices:
        return str
    if float in kinds:
        return float
    return int if int in kinds else str


def value_of(declaration: Declaration, parsed: Any) -> Any:
    """The keyword's value, from what Click has parsed. Texts come as a tuple, one for each use of the flag."""
    if not isinstance(parsed, tuple):
        return parsed
    if _has_entries(declaration):
        return mapping_of(declaration, parsed)
    if isinstance(declaration.about, Argument) or is_repeatable(declaration):
        return list(parsed)
    if len(set(parsed)) > 1:  # whoever repeats a name or a text means both
        raise UsageError(f"{declaration.flag} takes one value, but was given several")
    text = parsed[0]
    if declaration.about.parse:
        return declaration.about.parse(text)
    if declaration.type.item is not None:
        return [_number_or_text(item.strip()) for item in text.split(",")]
    if takes_none(declaration):
        return False if text == "none" else _number_or_text(text)
    return text


def _number_or_text(text: str) -> int | str:
    """A text where a number belongs is refused when the option is checked."""
    return int(text) if _is_number(text) else text


def mapping_of(declaration: Declaration, entries: tuple[str, ...]) -> dict[Any, Any]:
    """From entries such as `hi=3`. One side is a number and the other a text, which may have an equals sign too."""
    about = declaration.about
    key_type, value_type = declaration.type.kinds[Mapping].__args__
    mapping: dict[Any, Any] = {}
    for entry in entries:
        key_text, sign, value_text = entry.rpartition("=") if key_type is str else entry.partition("=")
        try:
            if not sign:
                raise ValueError
            key, value = _read(key_type, key_text), _read(value_type, value_text)
        except ValueError:
            raise UsageError(f"{declaration.flag} takes {about.metavar}, as in {about.example!r}") from None
        if mapping.setdefault(key, value) != value:
            key_word, _, value_word = about.metavar.lower().partition("=")
            raise UsageError(
                f"{declaration.flag} gives the {key_word} {key!r} two {value_word}s, {mapping[key]!r} and {value!r}"
            )
    return mapping


def _read(kind: type, text: str) -> Any:
    if not text or (kind is int and not _is_number(text)):
        raise ValueError
    return kind(text)


def _is_number(text: str) -> bool:
    return text.isdecimal() and len(text) <= _MOST_DIGITS
