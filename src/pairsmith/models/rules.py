"""Rules for what a new token may be, whichever algorithm learns it. Each judges a token as the vocabulary spells it."""

import re
from collections.abc import Callable

from pairsmith.spec import alphabet
from pairsmith.spec.spec import Spec

Rule = Callable[[str], bool]
"""Whether a token may be made."""

_PART_OF_ONE_CHARACTER = re.compile(rb"[\xc0-\xff]?[\x80-\xbf]*")
_LETTERS = r"\p{L}\p{M}\u200c\u200d"
"""For a character class: letters, combining marks, and the two joiners that stand inside words."""


def has_whole_characters(token: str) -> bool:
    """Whether a byte-level token is whole characters, or a step on the way to a single one."""
    data = alphabet.to_bytes(token) or b""
    if _PART_OF_ONE_CHARACTER.fullmatch(data):
        return True
    return data.decode(errors="ignore").encode() == data


def words_at_most(limit: int) -> Rule:
    """The rule for superwords. Words are what stands between ASCII whitespace, in a byte-level token."""
    return lambda token: len((alphabet.to_bytes(token) or b"").split()) <= limit


def stand_ins(spec: Spec) -> set[str]:
    """The tokens that do not spell the text that they cover: the unknown token, and bytes such as <0x0A>."""
    model = spec.model
    names = set() if model.unk_token is None else {model.unk_token}
    if model.byte_fallback:
        names.update(map(alphabet.fallback_token, range(256)))
    return {name for name in names if name in model.vocab}


def conventions_of(spec: Spec) -> list[Rule]:
    """What new tokens must be like to fit into an existing tokenizer, where no split pattern sees to it."""
    rules = []
    if names := stand_ins(spec):
        rules.append(_containing_none_of(names))
    if marker := spec.space_marker:
        rules.append(_shaped_as_in_sentencepiece(marker))
    return rules


def _containing_none_of(names: set[str]) -> Rule:
    any_name = re.compile("|".join(map(re.escape, sorted(names))))
    return lambda token: any_name.search(token) is None


def _shaped_as_in_sentencepiece(space_marker: str) -> Rule:
    """A token is any spaces, and then either letters or punctuation. So digits stay single."""
    import regex  # slow to import, and training has no need of it

    space = re.escape(space_marker)
    letter = f"[{_LETTERS}]"
    punctuation = rf"[^{space}{_LETTERS}\s\p{{N}}]"
    shape = regex.compile(f"{space}*(?:{letter}*|{punctuation}+)")
    return lambda token: shape.fullmatch(token) is not None
