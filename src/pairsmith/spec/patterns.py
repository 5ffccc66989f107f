r"""The well-known split patterns, and the pre-tokenizer that runs one.

They are in Oniguruma syntax, as tokenizer.json needs, and spelled exactly as `tokenizers` 1.0 recognises them.
"""

import re

from pairsmith.spec.components import ByteLevel, Pattern, PreTokenizer, PreTokenizerSequence, Split

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"

GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
LLAMA3 = _CONTRACTION + r"|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + _SPACES
QWEN2 = LLAMA3.replace(r"\p{N}{1,3}", r"\p{N}")
MULTILINGUAL = _CONTRACTION + r"|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|" + _SPACES
CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
O200K = (
    rf"[^\r\n\p{{L}}\p{{N}}]?{_UPPER}*{_LOWER}+{_CONTRACTION}?|[^\r\n\p{{L}}\p{{N}}]?{_UPPER}+{_LOWER}*{_CONTRACTION}?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + _SPACES
)

NAMED = {"multilingual": MULTILINGUAL, "llama3": LLAMA3, "gpt2": GPT2, "cl100k": CL100K, "o200k": O200K, "qwen2": QWEN2}


def byte_level_pre_tokenizer(pattern: str, *, prefix_space: bool = False) -> PreTokenizer:
    """Split by `pattern`, then map to the byte alphabet. The prefix space goes before each piece unless it is GPT2."""
    if pattern == GPT2:
        return ByteLevel(add_prefix_space=prefix_space)
    split = Split(Pattern(regex=pattern))
    return PreTokenizerSequence((split, ByteLevel(add_prefix_space=prefix_space, use_regex=False)))


_ESCAPE = r"\\[pPx]\{[^}]*\}|\\[pP].|\\."
_SET_PART = re.compile(rf"{_ESCAPE}|\[:\^?[a-z]+:\]|\[\^?\]?|.", re.DOTALL)
_PART = re.compile(rf"{_ESCAPE}|\(\?P<|\(\?[a-zA-Z-]+[:)]|\{{\d*,?\d*\}}[+?]?|\[\^?\]?|.", re.DOTALL)
_ASCII_SETS = {
    "alnum": "0-9A-Za-z", "alpha": "A-Za-z", "blank": r"\t ", "cntrl": r"\x00-\x1F\x7F", "digit": "0-9",
    "graph": "!-~", "lower": "a-z", "print": " -~", "punct": r"!-/:-@\[-`{-~", "space": r"\t-\r ",
    "upper": "A-Z", "word": "0-9A-Za-z_", "xdigit": "0-9A-Fa-f",
}  # fmt: skip


def from_fancy_regex(pattern: str) -> str:
    r"""Respell a pattern of tiktoken's engine so that it means the same in Oniguruma.

    >>> from_fancy_regex(r"\pN{1,3}+|\s+$")
    '(?>\\p{N}{1,3})|\\s+\\z'
    """
    written: list[str] = []
    opened: list[tuple[int, bool]] = []  # each open group: where it starts, and `multiline` outside it
    atom = position = sets = 0  # where the last repeatable thing starts in `written`; how many sets are open
    multiline = False
    while match := (_SET_PART if sets else _PART).match(pattern, position):
        part, position = match.group(), match.end()
        if not sets and part[0] not in "{*+?)":
            atom = len(written)
        if part[:2] in (r"\p", r"\P") and len(part) == 3:
            part = f"{part[:2]}{{{part[2]}}}"
        elif part in (r"\w", r"\W"):
            part = f"[{'^' * (part == part.upper())}\\w\\u200C\\u200D]"
        elif sets and part.startswith("[:"):
            part = f"[{'^' * ('^' in part)}{_ASCII_SETS.get(part.strip('[:^]'), part)}]"
        elif part[0] == "[" or (sets and part == "]"):
            sets += 1 if part[0] == "[" else -1
        elif sets:
            pass
        elif part[0] == "(":
            if not part.endswith(")"):
                opened.append((len(written), multiline))
            if part == "(?P<":
                part = "(?<"
            elif part != "(":
                on, _, off = part[2:-1].partition("-")
                multiline = "m" not in off and (multiline or "m" in on)
                on, off = ("".join("m" if f == "s" else f for f in flags if f not in "mu") for flags in (on, off))
                part = f"(?{on}{'-' * bool(off)}{off}{part[-1]}".replace("(?)", "")
        elif part == ")" and opened:
            atom, multiline = opened.pop()
        elif part in "^$" and not multiline:
            part = r"\A" if part == "^" else r"\z"
        elif part.endswith("}+"):
            written.insert(atom, "(?>")
            part = part[:-1] + ")"
        elif part.endswith("}?") and "," not in part:
            part = part[:-1]
        written.append(part)
    return "".join(written)
