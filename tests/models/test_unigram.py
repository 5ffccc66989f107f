"""What is particular to Unigram. The tests of encoding compare it with `tokenizers` as they do BPE."""

import json
import math
import random
from collections import Counter

import numpy as np
import outside
import pytest
import tokenizers
from generated import UnigramCase, added, ours, part, theirs
from support import SUITE, seeds

import pairsmith
from pairsmith.errors import EncodeError, UsageError
from pairsmith.models.trie import Trie
from pairsmith.models.unigram.reference import Reference
from pairsmith.native.strings import Strings

SCORES = {"<unk>": 0.0, "<s>": 0.0, "a": -2.0, "b": -3.0, "ab": -4.0, "ba": -4.5, "aba": -7.0, "a?": -9.0}


def document(scores=SCORES, **settings):
    model = part("Unigram", vocab=list(scores.items()), **{"unk_id": 0} | settings)
    return {"added_tokens": [added(1, "<s>", special=True)], "pre_tokenizer": part("WhitespaceSplit"), "model": model}


def tokens(tok, text, **options):
    return [tok.id_to_token(id_) for id_ in tok.encode(text, **options)]


def test_the_trie_has_just_its_tokens():
    for seed in seeds(30):
        rng = random.Random(seed)
        letters = rng.sample(range(256), rng.choice([1, 2, 20, 256]))
        texts = [bytes(rng.choices(letters, k=rng.randint(0, 6))) for _ in range(rng.choice([0, 5, 3000]))]
        ids = [rng.choice([at, at, -1]) for at in range(len(texts))]
        kept = {text for text, id_ in zip(texts, ids, strict=True) if text and id_ >= 0}
        trie = Trie(Strings(texts), ids)
        asked = {*texts, *(text[:-1] for text in texts), *(text + b"\xff" for text in texts)}
        assert {text for text in asked if text in trie} == kept, seed
        pairs = {tuple(text[at : at + 2]) for text in kept for at in range(len(text) - 1)}
        assert set(map(tuple, np.argwhere(trie.neighbours()).tolist())) == pairs, seed


def test_very_long_tokens_and_pieces():
    content = document(SCORES | {"a" * size: -1.0 - size / 7 for size in (*range(2, 40), 300, 2500)})
    text = "a" * 2700 + "b" + "ab" * 3000
    assert ours(content).encode(text) == theirs(content).encode(text).ids


def test_a_strangers_text_does_not_become_a_control_token():
    tok = ours(document(SCORES | dict.fromkeys("<s>", -5.0)))
    assert tokens(tok, "<s>") == ["<s>"]
    assert tokens(tok, "<s>", special="text") == tokens(tok, "<s>", special="text", alpha=0) == ["<", "s", ">"]


def test_without_an_unknown_token_a_character_is_not_lost_silently():
    tok = ours(document(unk_id=None))
    with pytest.raises(EncodeError, match=r"'é' \(U\+00E9\) at character 5"):
        tok.encode("ab abéüb")
    batch = tok.encode_batch(["ab abéüb"], unknown="drop")
    assert (batch.tolist(), batch.lost) == ([[4, 4, 3]], 2)


@pytest.mark.parametrize("scores", [SCORES, SCORES | {"b": -3.1}])
def test_unknown_symbols_are_counted(scores, tmp_path):
    (tmp_path / "a.txt").write_text("ab éü☃a ?", encoding="utf-8")
    with pytest.warns(pairsmith.PairsmithWarning, match="2 of 4 tokens .* in place of 6 symbols"):
        assert ours(document(scores) | {"pre_tokenizer": None}).count_files(tmp_path)["unknown_tokens"] == 2


# Sampling


def all_paths(plain, piece, start=0):
    """Each way to cut a piece, as its ends and its sum."""
    if start == len(piece):
        return [((), 0.0)]
    choices = plain.choices(piece, start)
    return [((end, *ends), score + rest) for end, score, _ in choices for ends, rest in all_paths(plain, piece, end)]


@pytest.mark.parametrize("alpha", [0, 0.2, 1])
def test_each_path_is_drawn_as_often_as_its_probability_says(alpha):
    tok, piece, draws = ours(document()), "ababa?a", 20_000
    weights = {ends: math.exp(alpha * total) for ends, total in all_paths(Reference(tok.spec.model), piece)}
    rows = tok.model_inputs_batch([piece] * draws, alpha=alpha, seed=1)
    drawn = Counter(tuple(end for _, end in row.offsets) for row in rows)
    assert drawn.keys() <= weights.keys()
    for ends, weight in weights.items():
        expected = draws * weight / sum(weights.values())
        assert abs(drawn[ends] - expected) <= 4 * math.sqrt(expected) + 1, ends


def test_sampling_is_seeded_whatever_the_threads_and_keeps_the_text(loaded):
    tok, texts = loaded("xlm-r"), [SUITE["en"], SUITE["de"], SUITE["ru"]] * 150
    rows = tok.encode_batch(texts, alpha=0.1, seed=1, threads=1).tolist()
    assert rows == tok.encode_batch(texts, alpha=0.1, seed=1, threads=3).tolist()
    assert rows[0] != rows[3] and rows[0] != tok.encode(texts[0], alpha=0.1, seed=2)
    assert rows[0] == tok.encode(texts[0], alpha=0.1, seed=1) == tok.model_inputs(texts[0], alpha=0.1, seed=1).ids
    assert tok.decode(rows[0]) == tok.decode(tok.encode(texts[0]))
    assert tok.encode(texts[0], alpha=0.1) != tok.encode(texts[0], alpha=0.1)


def test_samples_of_generated_models_are_paths_through_the_same_text():
    for seed in seeds(60):
        case = UnigramCase(f"samples {seed}")
        tok = ours({"model": case.document["model"] | {"byte_fallback": False}})
        for text in case.texts(5):
            row = tok.model_inputs(text, alpha=case.rng.choice([0, 0.3, 1000]), seed=seed, unknown="drop")
            spans = zip(row.tokens, row.offsets, strict=True)
            assert all(token in (text[start:end], "<unk>") for token, (start, end) in spans), (seed, text)


def test_what_has_no_meaning_is_refused_by_name(small):
    tok = ours(document())
    for call, words in (
        (lambda: tok.encode("a", dropout=0.1), "a Unigram tokenizer has none. alpha makes"),
        (lambda: tok.encode("a", alpha=-1), "alpha must be between 0 and 1,000"),
        (lambda: tok.encode("a", alpha=math.nan), "alpha must be between"),
        (lambda: tok.encode("a", alpha=True), "alpha must be a number"),
        (lambda: small.encode("a", alpha=0.1), "a BPE tokenizer has none"),
    ):
        with pytest.raises(UsageError, match=words):
            call()


# Published models


@pytest.mark.parametrize("name", outside.UNIGRAM)
def test_published_models_in_every_job(name, real, loaded, cli, tmp_path):
    tok, peer = loaded(name), tokenizers.Tokenizer.from_file(str(real(name)))
    texts = [*SUITE.values(), *("-" * size + " a," + "=" * size for size in range(40))]
    wanted = peer.encode_batch(texts)
    assert tok.encode_batch(texts).tolist() == [row.ids for row in wanted]
    for row, got in zip(wanted, tok.model_inputs_batch(texts), strict=True):
        assert (got.offsets, got.word_ids) == (row.offsets, row.word_ids)
        assert tok.decode(row.ids) == peer.decode(row.ids, skip_special_tokens=False)
    stream = tok.decode_stream()
    assert "".join(map(stream.step, wanted[0].ids)) + stream.flush() == tok.decode(wanted[0].ids)

    with pytest.warns(pairsmith.PairsmithWarning, match="unknown"):
        pairsmith.pack(tok, output=tmp_path, texts=texts, format="npy", template=True, unknown="keep")
    assert np.load(tmp_path / "train_000000.npy").tolist() == [id_ for row in wanted for id_ in row.ids]

    (result,) = pairsmith.evaluate(tok, {"de": SUITE["de"].splitlines()}).results
    lines = peer.encode_batch(SUITE["de"].splitlines(), add_special_tokens=False)
    assert (result.algorithm, result.rows["de"].tokens) == ("Unigram", sum(map(len, lines)))
    sampled = cli("encode", real(name), "Hello world", "--alpha", "0.1", "--seed", "3")
    assert json.loads(sampled.out) == tok.encode("Hello world", alpha=0.1, seed=3)
