"""Merges that are not to be made. Each rule judges the token that a merge would give, as the vocabulary spells it."""

import re
from collections.abc import Callable

from pairsmith.spec import alphabet

Rule = Callable[[str], bool]
"""Whether a token may be made."""

_PART_OF_ONE_CHARACTER = re.compile(rb"[\xc0-\xff]?[\x80-\xbf]*")


def whole_characters(token: str) -> bool:
    """A byte-level token is whole characters, or a step on the way to one."""
    data = alphabet.to_bytes(token) or b""
    return bool(_PART_OF_ONE_CHARACTER.fullmatch(data)) or data.decode(errors="ignore").encode() == data


def words_at_most(limit: int) -> Rule:
    """Words are what stands between ASCII whitespace, in a byte-level token."""
    return lambda token: len((alphabet.to_bytes(token) or b"").split()) <= limit
