"""Dividing a pattern into its smallest parts, in a way that fits both Oniguruma's syntax and fancy-regex's."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_ESCAPES = [
    r"\\[pPxuU]\{[^}]{0,64}\}",
    r"\\x[0-9A-Fa-f]{2}",
    r"\\u[0-9A-Fa-f]{4}",
    r"\\U[0-9A-Fa-f]{8}",
    r"\\[pP].",
    r"\\.",
]
_OPENING_BRACKET = r"\[\^?\]?"  # a ] that comes first is a member
_INSIDE_BRACKETS = [
    *_ESCAPES,
    r"\[:\^?[a-z]+:\]",  # a POSIX class
    _OPENING_BRACKET,
    r"(?<![\[^])(?:--|~~)(?=[\[\\])",  # fancy-regex's differences of sets
    ".",
]
_OUTSIDE_BRACKETS = [
    *_ESCAPES,
    r"\(\?P=\w+\)",  # a back reference by name
    r"\(\?P<",  # the start of a named group
    r"\(\?[a-zA-Z-]+[:)]",  # flags
    r"\{(?:\d+,?\d*|,\d+)\}[+?]?",  # a counted repeat
    _OPENING_BRACKET,
    ".",
]
_NEXT_INSIDE = re.compile("|".join(_INSIDE_BRACKETS), re.DOTALL)
_NEXT_OUTSIDE = re.compile("|".join(_OUTSIDE_BRACKETS), re.DOTALL)
_SWITCH = re.compile(r"\(\?([a-zA-Z]*)-?([a-zA-Z]*)([:)])")


class Lexeme(NamedTuple):
    """An escape, a sign or a character."""

    text: str
    in_brackets: bool
    flags: frozenset[str]
    """Those that are on where it starts."""


class Switch(NamedTuple):
    """A change of flags: (?i-m: opens a group in which it holds, and (?i-m) holds for the rest of the present one."""

    on: str
    off: str
    opens_group: bool


def as_switch(text: str) -> Switch | None:
    found = _SWITCH.fullmatch(text)
    return Switch(found[1], found[2], found[3] == ":") if found else None


def lexemes(pattern: str) -> Iterator[Lexeme]:
    position = 0
    open_brackets = 0
    flags_by_group: list[frozenset[str]] = [frozenset()]
    while found := (_NEXT_INSIDE if open_brackets else _NEXT_OUTSIDE).match(pattern, position):
        text, position = found.group(), found.end()
        yield Lexeme(text, open_brackets > 0, flags_by_group[-1])
        if text.startswith("[") and not text.startswith("[:"):
            open_brackets += 1
        elif not open_brackets:
            _follow_groups(text, flags_by_group)
        elif text == "]":
            open_brackets -= 1


def _follow_groups(text: str, flags_by_group: list[frozenset[str]]) -> None:
    """Keep the stack of open groups' flags up to date."""
    if text.startswith("("):
        if not text.endswith(")"):
            flags_by_group.append(flags_by_group[-1])
        if switch := as_switch(text):
            flags_by_group[-1] = flags_by_group[-1].union(switch.on).difference(switch.off)
    elif text == ")" and len(flags_by_group) > 1:
        flags_by_group.pop()
