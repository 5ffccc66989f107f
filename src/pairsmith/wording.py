"""Small helpers for the sentences of messages."""

from collections.abc import Iterable

_LONGEST = 80


def some(items: Iterable[object], most: int = 8, *, whole: bool = False) -> str:
    """The first few, for a sentence: "1, 2, 3 and 40 more". A long one is cut, unless it is to be `whole`."""
    texts = list(map(str, items))
    shown = ", ".join(text if whole or len(text) <= _LONGEST else text[:_LONGEST] + "..." for text in texts[:most])
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def counted(count: int, noun: str) -> str:
    """A number with its noun: "1 token", "1,000 tokens"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
