"""Where Oniguruma, the engine of tokenizer.json, and fancy-regex, that of tiktoken, read a pattern differently."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pairsmith.errors import PatternError

_ESCAPE = r"\\[pPxuU]\{[^}]{0,64}\}|\\x[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\\U[0-9A-Fa-f]{8}|\\[pP].|\\."
_SET_PART = re.compile(rf"{_ESCAPE}|\[:\^?[a-z]+:\]|\[\^?\]?|(?<![\[^])(?:--|~~)(?=[\[\\])|.", re.DOTALL)
_PART = re.compile(
    rf"{_ESCAPE}|\(\?P=\w+\)|\(\?P<|\(\?[a-zA-Z-]+[:)]|\{{(?:\d+,?\d*|,\d+)\}}[+?]?|\[\^?\]?|.", re.DOTALL
)
_FLAGS = re.compile(r"\(\?([a-zA-Z]*)-?([a-zA-Z]*)([:)])")
_CASED = re.compile(r"\\([pP])(\{(?:L[ult]|Upper\w*|Lower\w*|Title\w*)\})", re.IGNORECASE)
_LONGEST_RESPELLED = 10_000
_ASCII_SETS = {
    "alnum": "0-9A-Za-z", "alpha": "A-Za-z", "blank": r"\t ", "cntrl": r"\x00-\x1F\x7F", "digit": "0-9",
    "graph": "!-~", "lower": "a-z", "print": " -~", "punct": r"!-/:-@\[-`{-~", "space": r"\t-\r ",
    "upper": "A-Z", "word": "0-9A-Za-z_", "xdigit": "0-9A-Fa-f", "ascii": r"\x00-\x7F",
}  # fmt: skip


def _parts(pattern: str) -> Iterator[tuple[str, bool, set[str]]]:
    """Each escape, sign and character, whether it stands inside brackets, and the flags that are on there."""
    position = sets = 0
    flags: list[set[str]] = [set()]  # in each open group
    while match := (_SET_PART if sets else _PART).match(pattern, position):
        part, position = match.group(), match.end()
        yield part, sets > 0, flags[-1]
        if not sets and part[0] == "(":
            flags += [] if part.endswith(")") else [flags[-1]]
            if switch := _FLAGS.fullmatch(part):
                flags[-1] = {*flags[-1], *switch[1]} - {*switch[2]}
        elif not sets and part == ")" and len(flags) > 1:
            flags.pop()
        sets += (part[0] == "[" and not part.startswith("[:")) - (sets > 0 and part == "]")


def _words(members: str) -> dict[str, str]:
    r"""Spellings of \w, \W, \b and \B for another set of word characters."""
    word = f"[{members}]"
    edge, no_edge = (f"(?:(?<={word})(?{a}{word})|(?<!{word})(?{b}{word}))" for a, b in ("!=", "=!"))
    return {r"\w": word, r"\W": f"[^{members}]", r"\b": edge, r"\B": no_edge}


_WORDS_OF_FANCY = _words(r"\w\u200C\u200D")
_TO_FANCY = _words(r"[\w&&[^\u200C\u200D]]²³¹¼½¾") | {"$": "(?m:$)", "^": "(?m:^)", r"\Z": r"(?=\n?\z)"}
_TO_FANCY_IN_SET = _words(r"\w&&[^\u200C\u200D]")


def _portable(part: str) -> str:
    """An escape of fancy-regex in the spelling that Oniguruma has for it."""
    if code := re.fullmatch(r"\\(?:[uU]\{(\w+)\}|x([89A-Fa-f]\w)|U(\w{8}))", part):
        return rf"\x{{{code[1] or code[2] or code[3]}}}"
    if name := re.fullmatch(r"\\([pP])(?:(\w)|\{(?:sc|script|gc)[=:](.*)\})", part, re.IGNORECASE):
        return rf"\{name[1]}{{{name[2] or name[3]}}}"
    return _WORDS_OF_FANCY.get(part, part)


@dataclass
class _Group:
    start: int
    switches: str = ""
    """Flag groups such as (?i) met so far, as the opening of a group. They hold in later alternatives too."""


def from_fancy_regex(pattern: str) -> str:
    r"""Respell a pattern of tiktoken's engine so that it means the same in Oniguruma.

    >>> from_fancy_regex(r"\pN{1,3}+|\s+$")
    '(?>\\p{N}{1,3})|\\s+\\z'
    """
    if len(pattern) > _LONGEST_RESPELLED:
        raise PatternError(
            f"a pattern in tiktoken's spelling is longer than the limit of {_LONGEST_RESPELLED:,} characters"
        )
    written: list[str] = []
    groups = [_Group(0)]
    atom = 0  # where the last repeatable thing starts in `written`
    for part, in_set, flags in _parts(pattern):
        group = groups[-1]
        if not in_set and not re.match(r"[*+?)]|\{.", part):
            atom = len(written)
        if part[0] == "\\":
            part = _portable(part)
            if "i" in flags and (cased := _CASED.fullmatch(part)):  # Oniguruma ignores a set's case only in brackets
                part = rf"[{'^' * (cased[1] == 'P')}\p{cased[2]}]"
        elif in_set:
            part = _member(part, pattern)
        elif part.startswith("(?P="):
            part = rf"\k<{part[4:-1]}>"
        elif part[0] == "(":
            part = _open(part, groups, len(written))
        elif part in "|)":
            closing = ")" * group.switches.count("(")
            part = closing + part + group.switches * (part == "|")
            if part.endswith(")") and len(groups) > 1:
                atom = groups.pop().start
        elif part in "^$":
            part = (r"(?<![^\n])" if part == "^" else part) if "m" in flags else r"\A" if part == "^" else r"\z"
        elif part.endswith("}+"):
            written[atom:atom] = ["(?>"]
            part = part[:-1] + ")"
        elif part.endswith("}?") and "," not in part:
            part = part[:-1]
        written.append(part)
    return "".join(written) + ")" * groups[-1].switches.count("(")


def _member(part: str, pattern: str) -> str:
    if part in ("--", "~~"):
        raise PatternError(
            f"cannot use the pattern {pattern[:300]!r}: {part} is not supported. Write [A&&[^B]] for A--B"
        )
    if part.startswith("[:"):
        return f"[{'^' * ('^' in part)}{_ASCII_SETS.get(part.strip('[:^]'), part)}]"
    return part


def _open(part: str, groups: list[_Group], at: int) -> str:
    """Oniguruma calls `s` `m`, has no flag for ^ and $, and lets (?i) swallow the alternatives after it."""
    flags = _FLAGS.fullmatch(part)
    if not flags or flags[3] == ":":
        groups.append(_Group(at))
    if not flags:
        return part.replace("P", "")
    on, off = (re.sub("[mu]", "", letters).replace("s", "m") for letters in (flags[1], flags[2]))
    opening = f"(?{on}{'-' * bool(off)}{off}:"
    if flags[3] == ")":
        opening *= bool(on or off)
        groups[-1].switches += opening
    return opening


def _disputed_parts(pattern: str) -> Iterator[tuple[str | None, str]]:
    """For each part of an Oniguruma pattern: its spelling for fancy-regex, if any, and how the two differ on it."""
    before = ["", "", ""]
    for part, in_set, active in _parts(pattern):
        flags = None if in_set else _FLAGS.fullmatch(part)
        spelling: str | None = (_TO_FANCY_IN_SET if in_set else _TO_FANCY).get(part, part)
        dispute = ""
        if in_set and part.startswith("[:"):
            spelling, dispute = (
                None,
                f"{part} has all of Unicode in `tokenizers` 0.23, but only ASCII in 1.0 and tiktoken",
            )
        elif in_set:
            spelling = part if part in (r"\b", r"\B") else spelling
        elif "i" in active and _CASED.fullmatch(part):
            spelling, dispute = f"(?-i:{part})", f"{part} keeps its case under (?i) here, but not in tiktoken"
        elif part == "$" and before == [r"\s", "+", "+"]:  # no line end can follow
            spelling = part
        elif part in ("^", "$"):
            dispute = f"{part} matches at every line here, but only at the edge of the text in tiktoken"
        elif part.endswith("}+") and part[0] == "{":
            spelling, dispute = None, f"{part} repeats the repeat here, but is possessive in tiktoken"
        elif re.fullmatch(r"\{\d+\}\?", part):
            spelling, dispute = None, f"{part} is optional here, but lazy in tiktoken"
        elif flags and "m" in part:
            spelling = part.replace("m", "s") if flags[3] == ":" or not before[-1] else None
            dispute = "(?m) lets the dot match a line end in `tokenizers` 0.23, but not in 1.0 and tiktoken"
        elif flags and flags[3] == ")" and before[-1] not in ("", "|", "(") and "|" in pattern:
            spelling, dispute = None, f"{part} takes the alternatives after it into its group here, but not in tiktoken"
        yield spelling, dispute
        before = [*before[1:], part]


def disputes(pattern: str) -> list[str]:
    """How other engines read parts of an Oniguruma pattern differently."""
    return list(dict.fromkeys(dispute for _, dispute in _disputed_parts(pattern) if dispute))


def to_fancy_regex(pattern: str) -> str | None:
    """An Oniguruma pattern as tiktoken needs it, or None if one of its `disputes` cannot be respelled."""
    spellings = [spelling for spelling, _ in _disputed_parts(pattern)]
    return None if None in spellings else "".join(filter(None, spellings))
