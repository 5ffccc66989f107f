"""What normalizers make of a short stretch of text, with the character that each new one came from."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby

import numpy as np
from numpy.typing import NDArray

from pairsmith.patterns import unicode

Traced = list[tuple[str, int]]
"""New characters, each with the index of an old one."""
Images = dict[int, str]
"""What each of some characters becomes, as `str.translate` takes it."""


@dataclass(frozen=True)
class Conversion:
    """A conversion of characters, as a RewriteStep calls it: on bytes, giving each new byte and its source."""

    convert: Callable[[str], Traced]
    image: Callable[[str], str]
    """Just the text, for one character."""

    def __call__(self, data: bytes) -> list[tuple[int, int]]:
        text = data.decode(errors="surrogateescape")
        starts = [0, *accumulate(len(_encode(character)) for character in text)]
        return [(byte, starts[source]) for character, source in self.convert(text) for byte in _encode(character)]


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def of_characters(image: Callable[[str], str]) -> Conversion:
    """For a pattern that matches one character at a time."""
    return Conversion(lambda character: [(new, 0) for new in image(character)], image)


def lowercase(character: str) -> str:
    return str(unicode.table("lowercase").get(character, character))


def normalized(form: str, text: str) -> str:
    from unicodedata2 import normalize

    return str(normalize(form, text))


def points_of(chars: unicode.CharSet) -> NDArray[np.int64]:
    return np.concatenate([np.arange(start, end) for start, end in unicode.ranges(chars)])


@functools.cache
def combining_marks() -> list[int]:
    """Those that a normal form puts in order."""
    from unicodedata2 import combining

    return [ord(mark) for mark in unicode.characters(unicode.named("M")) if combining(mark)]


@functools.cache
def decomposed_starts(form: str) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The characters that NFD or NFKD takes apart, and the first part of each."""
    olds = points_of(unicode.table("unstable")[form])
    apart = normalized(form, "\0" + "\0".join(map(chr, olds.tolist())))
    points = np.frombuffer(apart.encode("utf-32-le"), np.uint32).astype(np.int64)
    starts = points[np.flatnonzero(points == 0) + 1]
    return olds[starts != olds], starts[starts != olds]


def normal_form(form: str, text: str) -> Traced:
    """Normalize, and assign old characters to new ones as `tokenizers` does: in order, by how many each uses up.

    Only characters that Unicode 16 assigns can change here, and Unicode never changes how it normalizes those.
    So any later version of the library gives the result of Unicode 16.
    """
    from unicodedata2 import normalize

    if len(text) > 1 and unicode.contains(unicode.named("Cn"), text[0]):
        # A run can be preceded by a character that only a later Unicode assigns. That one must stay out of it.
        rest = normal_form(form, text[1:])
        return [(text[0], 0), *((new, source + 1) for new, source in rest)]

    # Take the old characters apart. Each part notes whether it is the first of its character.
    decomposed_form = form[:-1] + "D"
    parts = [(part, at == 0) for old in text for at, part in enumerate(normalize(decomposed_form, old))]
    parts = list(_in_canonical_order(parts))
    # For each distinct part, a stack of those notes with the earliest on top.
    are_first: dict[str, list[bool]] = {}
    for part, is_first in reversed(parts):
        are_first.setdefault(part, []).append(is_first)

    # A new character uses up the old ones whose first parts it holds. With none, it shares the last that was used.
    traced, used = [], 0
    for new in normalize(form, "".join(part for part, _ in parts)):
        uses = sum(are_first[part].pop() for part in normalize(decomposed_form, new))
        traced.append((new, used if uses else max(used - 1, 0)))
        used += uses
    return traced


def _in_canonical_order(parts: list[tuple[str, bool]]) -> Iterator[tuple[str, bool]]:
    """Sort each run of combining marks by their combining class."""
    from unicodedata2 import combining

    for _, run in groupby(parts, lambda part: combining(part[0]) > 0):
        yield from sorted(run, key=lambda part: combining(part[0]))
