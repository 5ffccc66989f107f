"""Finding the texts of some tokens in a string."""

import re
from collections.abc import Iterable
from itertools import groupby
from os.path import commonprefix

_NOTHING = "(?!)"


def pattern_of(texts: Iterable[str]) -> re.Pattern[str]:
    """It matches the longest of the texts. A model may have thousands, so those that start alike share their start.

    >>> pattern_of(["<s>", "</s>", "<s>>"]).pattern
    '<(?:/s>|s>(?:>|))'
    """
    ordered = sorted(set(texts))
    return re.compile(_branches(ordered) if ordered else _NOTHING)


def _branches(texts: list[str]) -> str:
    start = commonprefix(texts)  # noqa: RUF071 - characters are meant
    if len(texts) == 1:
        return re.escape(start)
    rests = (text[len(start) :] for text in texts)
    branches = [_branches(list(alike)) for _, alike in groupby(rests, lambda rest: rest[:1])]
    branches.sort(key=lambda branch: not branch)  # stopping here is tried last
    return f"{re.escape(start)}(?:{'|'.join(branches)})"
