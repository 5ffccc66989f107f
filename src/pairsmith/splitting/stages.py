"""Every normalizer and pre-tokenizer as a list of stages: the shared, immutable side of the steps."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pairsmith.errors import TokenizerFileError
from pairsmith.native.table import Table
from pairsmith.patterns import dfa, tree, unicode, well_known
from pairsmith.patterns.matcher import Automaton
from pairsmith.patterns.pattern import CompiledPattern, compile_pattern
from pairsmith.spec import components as parts
from pairsmith.splitting import conversions, steps
from pairsmith.splitting.charsmap_stages import PrecompiledStage, SentencePieceStage
from pairsmith.splitting.conversions import Conversion
from pairsmith.splitting.sides import Points
from pairsmith.splitting.splitter import Splitter

WORD = r"\w\u200C\u200D"
WHITESPACE_WORDS = rf"[{WORD}]+|[^{WORD}\s]+"
_PUNCTUATION = r"[\p{P}!-/:-@\[-`{-~]"
_BERT_CHINESE = (
    r"[\u4E00-\u9FFF\u3400-\u4DBF\x{20000}-\x{2A6DF}\x{2A700}-\x{2B81F}\x{2B920}-\x{2CEAF}\uF900-\uFAFF"
    r"\x{2F800}-\x{2FA1F}]"
)


@dataclass(frozen=True)
class SplitStage:
    pattern: CompiledPattern
    behavior: parts.Behavior = "Isolated"
    invert: bool = False

    def step(self) -> steps.Step:
        return steps.SplitStep(self.pattern.matcher(), self.behavior, self.invert)


@dataclass(frozen=True)
class RewriteStage:
    pattern: CompiledPattern
    into: bytes | Conversion
    form: str | None = None
    """The normal form that it is, if any."""

    @property
    def composes(self) -> bool:
        """Then a mark can join the character before it."""
        return self.form in ("NFC", "NFKC")

    def step(self) -> steps.Step:
        return steps.RewriteStep(self.pattern.matcher(), self.into, self.composes)

    def images(self, olds: Points) -> tuple[Points, Points]:
        """What some characters that it matches become, one after another, and the length of each."""
        if isinstance(self.into, Conversion):
            return self.into.images(olds)
        content = unicode.points_of(self.into.decode())
        return np.tile(content, len(olds)), np.full(len(olds), len(content))


@dataclass(frozen=True)
class PrefixStage:
    content: str
    unless_present: bool = False
    opening_only: bool = False

    def step(self) -> steps.Step:
        return steps.PrefixStep(self.content.encode(), self.unless_present, self.opening_only)


class AddedStage:
    def __init__(self, tokens: dict[str, parts.AddedToken]) -> None:
        """`tokens` is keyed by the text to look for."""
        self.tokens = tokens
        self.entries = Table()
        self.entries.put_all((text.encode(), steps.entry_of(token)) for text, token in tokens.items())
        self.trie = dfa.of_literals(text.encode() for text in tokens)

    def step(self) -> steps.Step:
        tokens = self.tokens.values()
        word = compile_pattern(f"[{WORD}]").matcher() if any(token.single_word for token in tokens) else None
        space = compile_pattern(r"\s").matcher() if any(token.lstrip or token.rstrip for token in tokens) else None
        all_special = all(token.special for token in tokens)
        return steps.AddedTokensStep(Automaton(self.trie), self.entries, all_special, word, space)


Stage = SplitStage | RewriteStage | PrefixStage | AddedStage | PrecompiledStage | SentencePieceStage


class HasStep(Protocol):
    def step(self) -> steps.Step: ...


def chain(stages: Sequence[HasStep]) -> steps.Step | None:
    """New steps for one thread, linked; None if there are none."""
    first = None
    for stage in reversed(stages):
        step = stage.step()
        step.following = first
        first = step
    return first


def normalized(normalizer: Sequence[Stage], texts: Iterable[bytes]) -> list[bytes]:
    splitter = Splitter(chain(normalizer), None, b"")
    return [b"".join(piece for piece, *_ in splitter.split(text, False)) for text in texts]


def _replace(pattern: parts.Pattern | str, content: str) -> RewriteStage:
    return RewriteStage(compile_pattern(pattern), content.encode())


@functools.cache
def _normal_form(form: str) -> RewriteStage:
    """Only runs of characters that the form may change are handed to Python."""
    unstable = tree.Chars(tuple(unicode.table("unstable")[form]))
    pattern: tree.Node = tree.Repeat(unstable, 1, None)
    if changing := unicode.table("changing").get(form):  # most marks can only change places with another
        pattern = tree.Choice((tree.Repeat(unstable, 2, None), tree.Chars(tuple(changing))))
    return RewriteStage(CompiledPattern(pattern), conversions.to_normal_form(form), form)


@functools.cache
def _lowercase() -> RewriteStage:
    capitals = tree.Chars(unicode.of(unicode.table("lowercase")))
    return RewriteStage(CompiledPattern(capitals), conversions.LOWERCASE)


def normalizer_stages(normalizer: parts.Normalizer | None) -> Iterator[Stage]:
    for part in parts.flatten(normalizer):
        match part:
            case parts.NFC() | parts.NFD() | parts.NFKC() | parts.NFKD():
                yield _normal_form(type(part).__name__)
            case parts.Lowercase():
                yield _lowercase()
            case parts.StripAccents():
                yield _replace(r"\p{M}", "")
            case parts.Prepend():
                yield PrefixStage(part.prepend)
            case parts.Replace():
                yield _replace(part.pattern, part.content)
            case parts.Strip():
                if part.strip_left:
                    yield _replace(r"\A\s+", "")
                if part.strip_right:
                    yield _replace(r"(?<!\s)\s++\z", "")  # the lookbehind makes it try each run of spaces once
            case parts.Nmt():
                yield _replace(r"[\x01-\x08\x0B\x0E-\x1F\x7F\u008F\u009F]", "")
                yield _replace(r"[\t\n\f\r\u1680\u200B-\u200F\u2028\u2029\u2581\uFEFF\uFFFD]", " ")
            case parts.BertNormalizer():
                yield from _bert_stages(part)
            case parts.Precompiled():
                yield PrecompiledStage(part)
            case parts.SentencePieceNormalizer():
                yield SentencePieceStage(part)


def _bert_stages(part: parts.BertNormalizer) -> Iterator[Stage]:
    if part.clean_text:
        yield _replace(r"[\uFFFD\p{Cc}\p{Cf}\p{Co}&&[^\t\n\r]]", "")
        yield _replace(r"\s", " ")
    if part.handle_chinese_chars:
        yield RewriteStage(compile_pattern(_BERT_CHINESE), conversions.SPACED)
    strips_accents = part.lowercase if part.strip_accents is None else part.strip_accents
    if strips_accents:
        yield _normal_form("NFD")
        yield _replace(r"\p{Mn}", "")
    if part.lowercase:
        yield _lowercase()


def pre_tokenizer_stages(pre_tokenizer: parts.PreTokenizer | None) -> Iterator[Stage]:
    """Text is never really mapped to the byte alphabet: patterns after ByteLevel see each byte as its symbol."""
    mapped = False

    def split(pattern: parts.Pattern | str, behavior: parts.Behavior = "Isolated", invert: bool = False) -> Stage:
        return SplitStage(compile_pattern(pattern, mapped), behavior, invert)

    for part in parts.flatten(pre_tokenizer):
        if mapped and isinstance(part, parts.ByteLevel | parts.Metaspace):
            raise TokenizerFileError(
                f"unsupported component {type(part).__name__} after ByteLevel at `$.pre_tokenizer`"
            )
        match part:
            case parts.ByteLevel():
                if part.add_prefix_space:
                    yield PrefixStage(" ", unless_present=True)
                if part.use_regex:
                    yield split(well_known.GPT2)
                mapped = True
            case parts.Metaspace():
                if part.replacement != " ":
                    yield _replace(" ", part.replacement)
                if part.prepend_scheme != "never":
                    yield PrefixStage(
                        part.replacement, unless_present=True, opening_only=part.prepend_scheme == "first"
                    )
                if part.split:
                    yield split(parts.Pattern(string=part.replacement), "MergedWithNext")
            case parts.Split():
                yield split(part.pattern, part.behavior, part.invert)
            case parts.Digits():
                yield split(r"\p{N}" if part.individual_digits else r"\p{N}+")
            case parts.Punctuation():
                yield split(_PUNCTUATION, part.behavior)
            case parts.Whitespace():
                yield split(WHITESPACE_WORDS, "Removed", invert=True)
            case parts.CharDelimiterSplit():
                yield split(parts.Pattern(string=part.delimiter), "Removed")
            case parts.WhitespaceSplit() | parts.BertPreTokenizer():
                yield split(r"\s", "Removed")
                if isinstance(part, parts.BertPreTokenizer):
                    yield split(_PUNCTUATION)
