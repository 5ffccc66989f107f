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


def words_at_most(limit: int, spec: Spec) -> Rule:
    """The rule for superwords. Words are what stands between ASCII whitespace."""
    if spec.byte_level:
        return lambda token: len((alphabet.to_bytes(token) or b"").split()) <= limit
    marker = spec.space_marker or " "
    return lambda token: len(token.replace(marker, " ").encode().split()) <= limit


def stand_ins(spec: Spec) -> set[str]:
    """The tokens that do not spell the text that they cover: the unknown token, and bytes such as <0x0A>."""
    model = spec.model
    names = set() if model.unk_token is None else {model.unk_token}
    if model.byte_fallback:
        names.update(map(alphabet.fallback_token, range(256)))
    return {name for name in names if name in model.vocab}


def always_in_bytes(spec: Spec) -> set[str]:
    """The characters that get no token where bytes can spell them.

    sentencepiece refuses a token that has a NUL, and decodes a ▁ as a space even if the tokens have real spaces.
    """
    if not spec.model.byte_fallback:
        return set()
    return {"\0", "▁"} - {spec.space_marker or ""}


def spelling_their_text(spec: Spec) -> list[Rule]:
    """No new token is made of one that stands for other text than its own."""
    names = stand_ins(spec) | always_in_bytes(spec)
    return [containing_none_of(names)] if names else []


def conventions_of(spec: Spec) -> list[Rule]:
    """What new tokens must be like to fit into an existing tokenizer, where no split pattern sees to it."""
    return [_shaped_as_in_sentencepiece(spec.space_marker)] if spec.space_marker else []


def containing_none_of(names: set[str]) -> Rule:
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
