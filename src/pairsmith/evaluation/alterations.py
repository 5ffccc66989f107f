"""What a tokenizer's normalizer and pre-tokenizer take out of a text before the model sees it."""

from collections import Counter
from typing import NamedTuple

from unicodedata2 import normalize


class Alterations(NamedTuple):
    removed: int
    """Characters that are gone with nothing in their place, whitespace aside."""
    altered: int
    """Characters that became others, and whitespace that is gone."""


def alterations(text: str, seen: str) -> Alterations:
    """`seen` is the text's pieces, joined. What is added, composed or decomposed takes nothing away.

    >>> alterations("Café au lait", "cafeaulait")
    Alterations(removed=1, altered=3)
    """
    text, seen = normalize("NFD", text), normalize("NFD", seen)
    if text in seen:
        return Alterations(0, 0)
    gone = (Counter(text) - Counter(seen)).total()
    removed = min(max(_visible_length(text) - _visible_length(seen), 0), gone)
    return Alterations(removed, gone - removed)


def _visible_length(text: str) -> int:
    """In the form that every Unicode normalization leaves equally long."""
    return sum(map(len, normalize("NFKD", text).split()))
