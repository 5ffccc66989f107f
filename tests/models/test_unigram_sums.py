"""Sums that run across a whole text give the ids of sentencepiece 0.2.3, although words are cached."""

import random

import numpy as np
import pytest
import sentencepiece
from generated import ours, part, random_scores, theirs
from sentencepiece import sentencepiece_model_pb2 as schema
from support import Floor, seeds

import pairsmith
from pairsmith.corpus import blocks
from pairsmith.encoding.engine import Engine
from pairsmith.models.table import algorithm_of
from pairsmith.spec import alphabet
from pairsmith.spec import components as parts
from pairsmith.spec.models import Unigram
from pairsmith.spec.spec import Spec

KINDS = {None: 1, "unknown": 2, "control": 3, "user_defined": 4, "unused": 5, "byte": 6}


def random_model(rng, library):
    """Tokens are parts of words over few letters, and the words of a text have a space before them."""
    letters = rng.sample("aab-éж中🙂", rng.randint(1, 5))

    def word():
        return " " * (rng.random() < 0.3) + "".join(rng.choices(letters, k=rng.randint(1, 4)))

    tokens = [token for token in (" ", *letters) if rng.random() < 0.9] + [word() for _ in range(rng.choice([3, 40]))]
    kinds = {token: rng.choice(["control", "user_defined", "unused"]) for token in tokens[2:] if rng.random() < 0.05}
    kinds.pop(tokens[0], None)  # sentencepiece needs a normal token
    kinds["<unk>"] = "unknown"
    has_bytes = rng.random() < 0.3
    kinds |= {alphabet.fallback_token(byte): "byte" for byte in range(256 * has_bytes)}
    draw = random_scores(rng)
    scores = {token: float(np.float32(draw())) for token in dict.fromkeys([*tokens, *kinds])}
    model = Unigram.of(scores, unk_token="<unk>", byte_fallback=has_bytes, kinds=kinds, library=library)
    words = [" " + word() + word() * rng.choice([0, 1, 9]) for _ in range(60)] + [" ", "?", "??", "<unk>"]
    return model, lambda count: "".join(rng.choices(words, k=count))


def in_sentencepiece(model):
    proto = schema.ModelProto()
    for token, score in model.scores.items():
        proto.pieces.add(piece=token, score=score, type=KINDS[model.kinds.get(token)])
    proto.trainer_spec.byte_fallback = model.byte_fallback
    spaces = proto.normalizer_spec
    spaces.add_dummy_prefix = spaces.remove_extra_whitespaces = spaces.escape_whitespaces = False
    return sentencepiece.SentencePieceProcessor(model_proto=proto.SerializeToString())


def by_reference(spec, text):
    return [spec.model.vocab[token] for token in algorithm_of(spec).reference(text)]


def test_generated_models_give_the_ids_of_sentencepiece():
    """The longest text takes most models' sums past the point where they start from zero again."""
    with Floor(0.6) as floor:  # the others' sums are exact
        for seed in floor.count(seeds(80)):
            model, text = random_model(random.Random(seed), "sentencepiece")
            tok, peer = pairsmith.Tokenizer(Spec(model=model)), in_sentencepiece(model)
            texts = [text(300).replace(" ", ""), *(text(count) for count in (0, 1, 3, 30, 300, 5000))]
            wanted = peer.encode(texts)
            assert tok.encode_batch(texts).tolist() == wanted, seed
            assert [tok.encode(text) for text in texts] == wanted, seed
            assert (
                tok.engine.locate(texts[-1:], tok.engine.job(False, None, "error"))[0]["id"].tolist() == wanted[-1]
            ), seed
            assert by_reference(tok.spec, texts[-2]) == wanted[-2], seed
            floor.tested += algorithm_of(tok.spec).segmenting().sums_across_words


@pytest.mark.parametrize("library", ["tokenizers", "llama.cpp"])
def test_sums_in_doubles_give_the_ids_of_the_reference(library):
    for seed in seeds(60):
        model, text = random_model(random.Random(seed), library)
        tok = pairsmith.Tokenizer(Spec(model=model))
        texts = [text(count) for count in (1, 30, 300)]
        assert tok.encode_batch(texts).tolist() == [by_reference(tok.spec, text) for text in texts], seed


@pytest.mark.parametrize("scheme", ["always", "never"])
def test_the_parts_of_a_piece_go_on_with_its_sum_as_in_tokenizers(scheme):
    """No token has a comma and more, so the encoder caches what follows a comma by itself."""
    for seed in seeds(60):
        rng = random.Random(seed)
        draw = random_scores(rng)
        vocab = [[token, draw()] for token in ("<unk>", "▁", "▁a", ",", "a", "aa", "aaa", "aaaaa")]
        marking = part("Metaspace", replacement="▁", prepend_scheme=scheme, split=True)
        document = {"pre_tokenizer": marking, "model": part("Unigram", unk_id=0, vocab=vocab)}
        text = "".join(rng.choices("a ,?", weights=(20, 1, 3, 1), k=2000))
        assert ours(document).encode(text) == theirs(document).encode(text).ids, seed


def test_a_sum_ends_at_an_added_token_and_at_the_end_of_a_piece():
    for seed in seeds(40):
        model, text = random_model(random.Random(seed), "sentencepiece")
        peer, texts = in_sentencepiece(model), [text(count) for count in (500, 3, 500)]
        first, second, third = peer.encode(texts)
        bar = len(model.vocab)
        with_token = pairsmith.Tokenizer(Spec(model=model, added_tokens=(parts.AddedToken(bar, "|"),)))
        assert with_token.encode("|".join(texts)) == [*first, bar, *second, bar, *third], seed
        with_split = pairsmith.Tokenizer(Spec(model=model, pre_tokenizer=parts.CharDelimiterSplit("|")))
        assert with_split.encode("|".join(texts)) == [*first, *second, *third], seed


def test_threads_blocks_and_a_full_cache_change_no_id(monkeypatch):
    """Only a model whose sums are never rounded lets a document be divided."""
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 4096)
    for seed in seeds(40):
        model, text = random_model(random.Random(seed), "sentencepiece")
        engine, texts = Engine(Spec(model=model), cache_bytes=4096), [text(3000), text(5), text(3000)]
        found = engine.encode(texts, engine.job(False, "match", "error"), threads=3).batch().tolist()
        assert found == in_sentencepiece(model).encode(texts), seed


def test_bytes_that_are_no_text_survive_a_second_search():
    scores = {"a": -1.1, "aa": -2.2, " ": -1.3} | {alphabet.fallback_token(byte): -9.0 for byte in range(256)}
    spec = Spec(model=Unigram.of(scores, byte_fallback=True))
    data = b"aaa\x80\xe4\xb8 aaaaa\xff" * 20
    assert pairsmith.Tokenizer(spec).encode(data) == by_reference(spec, data.decode(errors="surrogateescape"))
