"""Unicode 16 classes as lookup tables, to classify whole texts at once."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairsmith.patterns import unicode

SPACE, LETTER, MARK, UNSPACED, DIGIT = 1, 2, 4, 8, 16

_UNSPACED_SCRIPTS = "hani hiragana katakana thai laoo khmer myanmar tibetan javanese balinese taitham yiii".split()
_SCRIPT_NAMES = {"hani": "Han", "laoo": "Lao", "nkoo": "NKo", "vaii": "Vai", "yiii": "Yi"}


class Scripts(NamedTuple):
    names: list[str]
    indices: NDArray[np.uint8]
    """Each code point's index among the names. It is 0 for one that belongs to no script."""


def has(classes: NDArray[np.uint8], flag: int) -> NDArray[np.bool_]:
    """Which of these characters have the flag."""
    return (classes & flag) != 0


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


@functools.cache
def classes() -> NDArray[np.uint8]:
    """The flags of each code point. Spaces are those of `str.split`; the joiners count as letters."""
    table = np.zeros(unicode.LIMIT, np.uint8)
    for flag, sets in (
        (SPACE, [unicode.named("space"), unicode.of("\x1c\x1d\x1e\x1f")]),
        (LETTER, [unicode.named("L"), unicode.named("M"), unicode.of("\u200c\u200d")]),
        (MARK, [unicode.named("M")]),
        (UNSPACED, [unicode.named(script) for script in _UNSPACED_SCRIPTS]),
        (DIGIT, [unicode.named("Nd")]),
    ):
        for start, end in unicode.ranges(unicode.union(*sets)):
            table[start:end] |= flag
    return table


@functools.cache
def scripts() -> Scripts:
    names = [name for name in unicode.table("scripts") if name not in ("common", "inherited", "unknown")]
    table = np.zeros(unicode.LIMIT, np.uint8)
    for index, name in enumerate(names, 1):
        for start, end in unicode.ranges(unicode.named(name)):
            table[start:end] = index
    return Scripts(["", *(_SCRIPT_NAMES.get(name, name.title()) for name in names)], table)
