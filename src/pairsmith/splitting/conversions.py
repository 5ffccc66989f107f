"""What normalizers make of a short stretch of text, with the character that each new one came from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby

from pairsmith.patterns import unicode

Traced = list[tuple[str, int]]
"""New characters, each with the index of an old one."""


@dataclass(frozen=True)
class Conversion:
    """A conversion of characters, as the Rewrite step calls it: on bytes, giving each new byte and its source."""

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
        return [(text[0], 0), *((new, source + 1) for new, source in normal_form(form, text[1:]))]
    apart = form[:-1] + "D"
    parts = list(_in_canonical_order([(new, not i) for old in text for i, new in enumerate(normalize(apart, old))]))
    firsts: dict[str, list[bool]] = {}
    for part, is_first in reversed(parts):
        firsts.setdefault(part, []).append(is_first)
    traced, used = [], 0
    for new in normalize(form, "".join(part for part, _ in parts)):
        uses = sum(firsts[part].pop() for part in normalize(apart, new))
        traced.append((new, used if uses else max(used - 1, 0)))
        used += uses
    return traced


def _in_canonical_order(parts: list[tuple[str, bool]]) -> Iterator[tuple[str, bool]]:
    from unicodedata2 import combining

    for _, run in groupby(parts, lambda part: combining(part[0]) > 0):
        yield from sorted(run, key=lambda part: combining(part[0]))
