"""The compiled rules for a new token, against the same in plain Python."""

import random
import re

import pytest
import regex

from pairsmith.models import rules
from pairsmith.spec import alphabet, components
from pairsmith.spec.models import BPE
from pairsmith.spec.spec import Spec

BITS = [*"ab▁ \t\n\v\x1c\0é中😀1٣!<>\u0301\u200d\xa0", "<0x0A>", "<unk>"]
EMPTY = BPE(vocab={}, merges=[])
MARKED = Spec(model=EMPTY, normalizer=components.Replace(components.Pattern(string=" "), "▁"))
BYTE_LEVEL = Spec(model=EMPTY, pre_tokenizer=components.ByteLevel())


def texts():
    rng = random.Random(0)
    return ["".join(rng.choices(BITS, k=rng.randint(1, 5))) for _ in range(5000)]


def stretches_of_bytes():
    rng = random.Random(1)
    return [data[rng.randrange(3) : len(data) - rng.randrange(3)] for data in map(str.encode, texts())]


def assert_agrees(rule, plain, tokens):
    verdicts = list(map(plain, tokens))
    assert list(map(rule, tokens)) == verdicts
    assert 100 < sum(verdicts) < len(verdicts) - 100


def test_whole_characters():
    def plain(token):
        data = alphabet.to_bytes(token) or b""
        return bool(re.fullmatch(rb"[\xc0-\xff]?[\x80-\xbf]*", data)) or data.decode(errors="ignore").encode() == data

    assert_agrees(rules.whole_characters(), plain, [*map(alphabet.to_symbols, stretches_of_bytes()), "中Ã"])


@pytest.mark.parametrize("limit", [1, 2])
def test_words(limit):
    tokens = [" ".join(pair) for pair in zip(texts(), reversed(texts()), strict=True)] + texts()
    assert_agrees(
        rules.words_at_most(limit, MARKED), lambda token: len(token.replace("▁", " ").encode().split()) <= limit, tokens
    )
    assert_agrees(
        rules.words_at_most(limit, BYTE_LEVEL),
        lambda token: len(alphabet.to_bytes(token).split()) <= limit,
        [alphabet.to_symbols(token.encode()) for token in tokens],
    )


def test_names():
    names = {"<0x0A>", "<unk>", "\0", "▁"}
    assert_agrees(rules.containing_none_of(names), lambda token: not any(name in token for name in names), texts())


def test_the_shape_of_sentencepiece():
    letters = r"\p{L}\p{M}\u200c\u200d"
    shape = regex.compile(rf"▁*(?:[{letters}]*|[^▁{letters}\s\p{{N}}]+)")
    (rule,) = rules.conventions_of(MARKED)
    assert_agrees(rule, lambda token: shape.fullmatch(token) is not None, texts())
