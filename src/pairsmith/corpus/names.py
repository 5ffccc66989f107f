"""The names of input files."""

import os

from pairsmith.corpus import compression, urls

STDIN = "-"


def display_name(path: str) -> str:
    if path == STDIN:
        return "standard input"
    return urls.without_secrets(path) if urls.is_url(path) else path


def name_of(path: str) -> str:
    """Without its folders, and without a URL's query."""
    return urls.name_of(path) if urls.is_url(path) else os.path.basename(path)


def suffix_of(path: str) -> str:
    """In lower case, and of what a compressed file holds: `.jsonl` for `a.JSONL.gz`."""
    stem, suffix = os.path.splitext(name_of(path).lower())
    return os.path.splitext(stem)[1] if suffix in compression.SUFFIXES else suffix


def some_of(names: list[str], most: int = 3) -> str:
    """For a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
