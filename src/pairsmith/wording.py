"""Small helpers for the sentences of messages."""

from collections.abc import Iterable


def some(items: Iterable[object], most: int = 8) -> str:
    """The first few, for a sentence: "1, 2, 3 and 40 more"."""
    texts = list(map(str, items))
    shown = ", ".join(text if len(text) <= 80 else text[:80] + "..." for text in texts[:most])
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def counted(count: int, noun: str) -> str:
    """A number with its noun: "1 token", "1,000 tokens"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
