"""What normalizers make of a short stretch of text, with the character that each new one came from."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby

import numpy as np

from pairsmith.patterns import unicode
from pairsmith.splitting.sides import Points

Traced = list[tuple[str, int]]
"""New characters, each with the index of an old one."""


@dataclass(frozen=True)
class Conversion:
    """A conversion of characters, as a RewriteStep calls it: on bytes, giving each new byte and its source."""

    convert: Callable[[str], Traced]
    separated: Callable[[str], str]
    """Just the text that each of some characters becomes by itself, with a NUL between two."""

    def images(self, olds: Points) -> tuple[Points, Points]:
        """What these characters become, one after another, and the length of each."""
        points = unicode.points_of(self.separated(unicode.text_of(olds)) + "\0")
        return points[points != 0], np.diff(np.flatnonzero(points == 0), prepend=-1) - 1

    def __call__(self, data: bytes) -> list[tuple[int, int]]:
        text = data.decode(errors="surrogateescape")
        starts = [0, *accumulate(len(_encode(character)) for character in text)]
        return [(byte, starts[source]) for character, source in self.convert(text) for byte in _encode(character)]


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _of_characters(separated: Callable[[str], str]) -> Conversion:
    """For a pattern that matches one character at a time."""
    return Conversion(lambda character: [(new, 0) for new in separated(character)], separated)


LOWERCASE = _of_characters(lambda characters: "\0".join(map(unicode.table("lowercase").get, characters, characters)))
SPACED = _of_characters(lambda characters: " " + " \0 ".join(characters) + " ")


def to_normal_form(form: str) -> Conversion:
    return Conversion(functools.partial(normal_form, form), functools.partial(_each_normalized, form))


def _each_normalized(form: str, characters: str) -> str:
    from unicodedata2 import normalize

    return str(normalize(form, "\0".join(characters)))


@functools.cache
def combining_marks() -> Points:
    """Those that a normal form puts in order."""
    from unicodedata2 import combining

    return unicode.points_of("".join(filter(combining, unicode.characters(unicode.named("M")))))


@functools.cache
def decomposed_starts(form: str) -> tuple[Points, Points]:
    """The characters that NFD or NFKD takes apart, and the first part of each."""
    olds = unicode.points(unicode.table("unstable")[form])
    points, lengths = to_normal_form(form).images(olds)
    starts = points[lengths.cumsum() - lengths]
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

    if normalize(form, text) == text:
        return [(character, at) for at, character in enumerate(text)]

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
