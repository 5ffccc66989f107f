"""What normalizers make of a short stretch of text, with the character that each new one came from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby

from pairsmith.patterns import unicode

Traced = list[tuple[str, int]]
"""New characters, each with the index of an old one."""


@dataclass(frozen=True)
class Conversion:
    """A conversion of characters, as a RewriteStep calls it: on bytes, giving each new byte and its source."""

    convert: Callable[[str], Traced]

    def __call__(self, data: bytes) -> list[tuple[int, int]]:
        text = data.decode(errors="surrogateescape")
        starts = [0, *accumulate(len(_encode(character)) for character in text)]
        return [(byte, starts[source]) for character, source in self.convert(text) for byte in _encode(character)]


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def lowercase(character: str) -> Traced:
    return [(new, 0) for new in unicode.table("lowercase").get(character, character)]


def spaced(character: str) -> Traced:
    return [(" ", 0), (character, 0), (" ", 0)]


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
