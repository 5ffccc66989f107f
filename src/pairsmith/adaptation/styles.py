"""What kind of tokenizer this is: whether it can be adapted, and what its new tokens may be."""

import re

import regex

from pairsmith.errors import TokenizerFileError
from pairsmith.models.bpe.rules import Rule
from pairsmith.spec import alphabet
from pairsmith.spec.spec import Spec
from pairsmith.tokenizer import Tokenizer
from pairsmith.training.space_markers import space_marker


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
