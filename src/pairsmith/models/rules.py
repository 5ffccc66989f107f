"""Rules for what a new token may be, whichever algorithm learns it. Each judges a token as the vocabulary spells it."""

from pairsmith.models.token_rules import FewWords, InBytes, Lacking, Matching, WholeCharacters
from pairsmith.models.token_rules import Rule as Rule
from pairsmith.patterns import dfa
from pairsmith.patterns.pattern import compile_pattern
from pairsmith.spec import alphabet
from pairsmith.spec.spec import Spec

_LETTERS = r"\p{L}\p{M}\x{200C}\x{200D}"
"""For a character class: letters, combining marks, and the two joiners that stand inside words."""


def whole_characters() -> Rule:
    """A byte-level token is whole characters, or a step on the way to a single one."""
    return InBytes(WholeCharacters())


def words_at_most(limit: int, spec: Spec) -> Rule:
    """The rule for superwords. Words are what stands between ASCII whitespace."""
    return InBytes(FewWords(limit)) if spec.byte_level else FewWords(limit, spec.space_marker or " ")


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
    return Lacking(dfa.of_literals(name.encode() for name in sorted(names)))


def _shaped_as_in_sentencepiece(space_marker: str) -> Rule:
    """A token is any spaces, and then either letters or punctuation. So digits stay single."""
    space = rf"\x{{{ord(space_marker):X}}}"
    letter = f"[{_LETTERS}]"
    punctuation = rf"[^{space}{_LETTERS}\s\p{{N}}]"
    return Matching(compile_pattern(f"{space}*(?:{letter}+|{punctuation}+)|{space}+").dfa)
