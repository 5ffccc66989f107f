"""What kind of tokenizer this is: whether it can be adapted, and how its text is to be counted."""

import re

import regex
from msgspec.structs import replace

from pairsmith.errors import TokenizerFileError
from pairsmith.spec import alphabet
from pairsmith.spec import components as parts
from pairsmith.spec.model import Spec
from pairsmith.tokenizer import Tokenizer
from pairsmith.training.bans import Rule


def require_adaptable(tok: Tokenizer, verb: str) -> None:
    spec = tok.spec
    if affix := spec.model.continuing_subword_prefix or spec.model.end_of_word_suffix:
        raise TokenizerFileError(f"{tok.name}: cannot {verb} a vocabulary that marks parts of words with {affix!r}")
    if len(set(spec.ids.values())) < len(spec.ids):
        raise TokenizerFileError(
            f"{tok.name}: cannot {verb} a vocabulary in which two tokens share an id; `pairsmith check` explains"
        )


def stand_ins(spec: Spec) -> set[str]:
    """The tokens that do not spell the text that they cover: the unknown token, and bytes such as <0x0A>."""
    names = [spec.model.unk_token, *(map(alphabet.fallback_token, range(256)) if spec.model.byte_fallback else ())]
    return {name for name in names if name is not None and name in spec.model.vocab}


def space_marker(spec: Spec) -> str | None:
    """The character that stands for a space in a SentencePiece-style tokenizer."""
    for part in (*parts.flatten(spec.normalizer), *parts.flatten(spec.pre_tokenizer)):
        match part:
            case parts.Metaspace(replacement=marker) | parts.Replace(parts.Pattern(string=" "), marker):
                return marker if len(marker) == 1 and not spec.byte_level else None
    return None


def split_into_words(spec: Spec) -> Spec:
    """For counting. A SentencePiece-style tokenizer takes a document as one piece, though no token spans two words."""
    marker = space_marker(spec)
    if marker is None or not all(isinstance(part, parts.Metaspace) for part in parts.flatten(spec.pre_tokenizer)):
        return spec
    if any(marker in (left + right).lstrip(marker) for left, right in spec.model.merges):
        return spec
    escaped = re.escape(marker)
    words = parts.Split(parts.Pattern(regex=f"{escaped}*[^{escaped}]+|{escaped}+"))
    return replace(spec, pre_tokenizer=parts.PreTokenizerSequence((*parts.flatten(spec.pre_tokenizer), words)))


def rules_of(spec: Spec) -> list[Rule]:
    """What new tokens must be like, where no pattern sees to it."""
    rules: list[Rule] = []
    if names := stand_ins(spec):
        contains = re.compile("|".join(map(re.escape, sorted(names)))).search
        rules.append(lambda token: not contains(token))
    if marker := space_marker(spec):
        # As in SentencePiece: spaces, then letters or else punctuation. Digits stay single.
        space, letter = re.escape(marker), r"\p{L}\p{M}\u200c\u200d"
        fits = regex.compile(rf"{space}*(?:[{letter}]*|[^{space}{letter}\s\p{{N}}]+)").fullmatch
        rules.append(lambda token: bool(fits(token)))
    return rules
