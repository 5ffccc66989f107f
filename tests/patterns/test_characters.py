"""Every code point has the classes and normal forms that `tokenizers` 0.23.3 gives it, or those of Unicode 16."""

import random
import unicodedata

import pytest
import unicodedata2
from generated import ours, part, replace, theirs
from support import seeds

from pairsmith.patterns import unicode

# Planes 4 to 13 are empty, and 15 and 16 are all private.
EVERY = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x32400), *range(0xE0000, 0xE0200), 0xF0000, 0x10FFFF]))
POSIX = "alpha alnum upper lower space blank cntrl digit graph print punct xdigit word".split()
NAMES = "L Lu Ll Lt Lm Lo M N P S Z C Han Hangul Latin Word Emoji".split()
CLASSES = [*r"\s \w [\w] \d (?i)[\p{Ll}]".split(), *(rf"\p{{{n}}}" for n in NAMES), *(f"[[:{n}:]]" for n in POSIX)]


def both(**parts):
    document = {"version": "1.0", "added_tokens": [], "model": part("BPE", vocab={"a": 0}, merges=[]), **parts}
    return ours(document), theirs(document)


def normalized(normalizer, text):
    tok, peer = both(normalizer=normalizer)
    return "".join(tok.pieces(text)), peer.normalizer.normalize_str(text)


def is_old(character):
    """Whether Unicode 3.2 has it, with today's category: then every library's tables agree."""
    return unicodedata.ucd_3_2_0.category(character) == unicodedata2.category(character) != "Cn"


@pytest.fixture(scope="module")
def old():
    return "".join(filter(is_old, EVERY))


@pytest.mark.parametrize("source", CLASSES)
def test_classes(source):
    got, wanted = normalized(replace(f"(?:{source})+", "", "Regex"), EVERY)
    assert not set(got) ^ set(wanted)


@pytest.mark.parametrize("kind", ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "BertNormalizer"])
def test_normalizers(kind, old):
    flags = dict.fromkeys(["clean_text", "handle_chinese_chars", "lowercase"] * (kind == "BertNormalizer"), True)
    got, wanted = normalized(part(kind, **flags), "|".join(old))
    assert not [(one, other) for one, other in zip(got.split("|"), wanted.split("|"), strict=True) if one != other]


@pytest.mark.parametrize("kind", ["Digits", "Punctuation", "Whitespace", "WhitespaceSplit", "BertPreTokenizer"])
def test_pre_tokenizers(kind, old):
    tok, peer = both(pre_tokenizer=part(kind, **({"individual_digits": True} if kind == "Digits" else {})))
    text = "a".join(old)
    got = {(piece.start, piece.end) for piece in tok.engine.pipeline.pieces(text)}
    assert not got ^ {span for _, span in peer.pre_tokenizer.pre_tokenize_str(text)}


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "NFKD"])
def test_normal_forms_are_those_of_unicode_16(form):
    unassigned = unicode.named("Cn")
    assigned = "".join(c for c in EVERY if not unicode.contains(unassigned, c))
    apart = [parts for c in assigned if len(parts := unicodedata2.normalize("NFD", c)) > 1]
    bits = [*apart[:1500], *apart[-200:], *set("".join(apart)), *(c for c in assigned if unicodedata2.combining(c))]
    mixed = ("".join(random.Random(seed).choices(sorted(bits), k=3000)) for seed in seeds(3))
    tok = both(normalizer=part(form))[0]
    for text in (assigned, "".join(apart), *mixed):
        same = tok.pieces(text) == [unicodedata2.normalize(form, text)]
        assert same
