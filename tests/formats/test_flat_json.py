"""The kernel that reads vocabularies and merges, against the `json` module."""

import json
import pickle
import random

import pytest
from msgspec import Raw, ValidationError
from support import random_text

from pairsmith.formats import bpe_json
from pairsmith.spec.flat import FlatMerges, FlatVocab

AWKWARD = ["", '"', "\\", '\\"', "[", "]", "}", ",", ":", "\0", "#", "#versio", "\U0001f642", "x" * 300]


def tokens(rng, count):
    return [rng.choice(AWKWARD) + random_text(rng, 6) + rng.choice(AWKWARD) for _ in range(count)] + AWKWARD


def written(value, rng):
    separators = rng.choice([(",", ":"), (", ", ": "), ("\r\n,\t", " : ")])
    text = json.dumps(value, ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 2]), separators=separators)
    return Raw(text.encode())


@pytest.mark.parametrize("seed", range(30))
def test_a_vocabulary_acts_as_its_dict(seed):
    rng = random.Random(seed)
    expected = {token: rng.randrange(10 ** rng.randrange(7)) for token in tokens(rng, rng.choice([0, 242, 243, 900]))}
    vocab, shadowed = bpe_json.read_vocab(written(expected, rng))
    assert (type(vocab), shadowed) == (FlatVocab, ())
    wanted = [*expected, *tokens(rng, 300)]
    for key in (*wanted, None, b"#", "\ud800"):
        assert (vocab.get(key), key in vocab) == (expected.get(key), key in expected)
    found = vocab.index.get_all(FlatVocab.of(dict.fromkeys(wanted, 0)).texts)
    assert found.tolist() == [expected.get(token, -1) for token in dict.fromkeys(wanted)]
    assert list(vocab.items()) == list(expected.items())
    assert pickle.loads(pickle.dumps(vocab)) == expected


@pytest.mark.parametrize("seed", range(30))
def test_merges_act_as_their_list(seed):
    rng = random.Random(seed)
    pool = tokens(rng, 50)
    expected = [(rng.choice(pool), rng.choice(pool)) for _ in range(rng.choice([0, 1, 300]))]
    entries = [
        pair if " " in "".join(pair) or pair[0].startswith("#") or rng.random() < 0.5 else " ".join(pair)
        for pair in expected
    ]
    merges = bpe_json.read_merges(written(entries, rng))
    assert (type(merges), len(merges)) == (FlatMerges, len(expected))
    assert merges == expected
    assert pickle.loads(pickle.dumps(merges)) == merges


@pytest.mark.parametrize(
    "text", ["[]", "7", '{"a": 1.5}', '{"a": 1e2}', '{"a": -1}', '{"a": null}', '{"a": "1"}', '{"a": ' + "9" * 30 + "}"]
)
def test_what_is_no_vocabulary(text):
    with pytest.raises(ValidationError):
        bpe_json.read_vocab(Raw(text.encode()))


@pytest.mark.parametrize(
    "text",
    ["{}", '"a b"', "[1]", '["ab"]', '["a b c"]', "[[]]", '[["a"]]', '[["a", "b", "c"]]', '[[["a"], "b"]]', "[null]"],
)
def test_what_are_no_merges(text):
    with pytest.raises(ValidationError):
        bpe_json.read_merges(Raw(text.encode()))


def test_repeated_texts_and_comments():
    assert bpe_json.read_vocab(Raw(b'{"a": 0, "b": 1, "\\u0061": 2}')) == ({"a": 2, "b": 1}, (("a", 0),))
    assert bpe_json.read_merges(Raw(b'["#version: 0.2", "a b"]')) == [("a", "b")]
