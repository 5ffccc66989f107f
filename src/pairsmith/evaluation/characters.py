"""Unicode 16 classes as lookup tables, to classify whole texts at once."""

import functools

import numpy as np
from numpy.typing import NDArray

from pairsmith.patterns import unicode

SPACE, LETTER, MARK, UNSPACED, DIGIT = 1, 2, 4, 8, 16

_UNSPACED_SCRIPTS = "hani hiragana katakana thai laoo khmer myanmar tibetan javanese balinese taitham yiii".split()
_SCRIPT_NAMES = {"hani": "Han", "laoo": "Lao", "nkoo": "NKo", "vaii": "Vai", "yiii": "Yi"}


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
def scripts() -> tuple[list[str], NDArray[np.uint8]]:
    """The names of the scripts, and each code point's index among them: 0 where it belongs to none."""
    names = [name for name in unicode.table("scripts") if name not in ("common", "inherited", "unknown")]
    table = np.zeros(unicode.LIMIT, np.uint8)
    for index, name in enumerate(names, 1):
        for start, end in unicode.ranges(unicode.named(name)):
            table[start:end] = index
    return ["", *(_SCRIPT_NAMES.get(name, name.title()) for name in names)], table
