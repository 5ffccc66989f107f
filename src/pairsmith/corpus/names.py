"""The names of input files."""

from pairsmith.corpus import compression, urls

STDIN = "-"


def display_name(path: str) -> str:
    if path == STDIN:
        return "standard input"
    return urls.without_secrets(path) if urls.is_url(path) else path


def name_of(path: str) -> str:
    """Without its folders, and without a URL's query."""
    return urls.name_of(path) if urls.is_url(path) else path.rpartition("/")[2]


def suffix_of(path: str) -> str:
    """In lower case, and of what a compressed file holds: `.jsonl` for `a.JSONL.gz`."""
    _, *suffixes = name_of(path).lower().lstrip(".").split(".")
    if suffixes and f".{suffixes[-1]}" in compression.SUFFIXES:
        suffixes.pop()
    return f".{suffixes[-1]}" if suffixes else ""
