"""SentencePieceDecoder gives the text of sentencepiece, at once and as a stream."""

import random

import charsmaps
from msgspec.structs import replace
from support import seeds

import pairsmith
from pairsmith.decoding import chain
from pairsmith.spec import alphabet
from pairsmith.spec import components as parts
from pairsmith.spec.models import WordLevel
from pairsmith.spec.spec import Spec

PIECES = dict.fromkeys(["▁", "▁▁", "▁a", "a", "é▁", " b", "▁▁c", "ﬁ"], "NORMAL") | {"<s>": "CONTROL", "▁u": "UNUSED"}
BYTES = {alphabet.fallback_token(byte): "BYTE" for byte in range(256)}


def both(rng):
    """A tokenizer, sentencepiece's, and the ids worth trying."""
    normalizer = parts.SentencePieceNormalizer(
        remove_extra_whitespaces=rng.random() < 0.5, dummy_prefix=rng.choice(["always", "never"])
    )
    model = charsmaps.model_proto(normalizer, PIECES | (BYTES if rng.random() < 0.7 else {}))
    model.trainer_spec.unk_surface = rng.choice([" ⁇ ", "▁?", "?" if model.trainer_spec.byte_fallback else ""])
    denormalizer = None
    if rng.random() < 0.3:
        denormalizer = replace(
            charsmaps.random_normalizer(rng, [*" aéb"]),
            charsmap=charsmaps.random_charsmap(rng, [*" aéb"]),
            user_defined=(),
            whitespace_as_suffix=False,
        )
        charsmaps.write_normalizer(model.denormalizer_spec, denormalizer)
    without_trimming = "drop_one" if normalizer.dummy_prefix == "always" else "keep"
    decoder = parts.SentencePieceDecoder(
        unk_token="<unk>",
        unk_surface=model.trainer_spec.unk_surface,
        controls=("<s>",),
        byte_fallback=model.trainer_spec.byte_fallback,
        leading_spaces="drop_all" if normalizer.remove_extra_whitespaces else without_trimming,
        denormalizer=denormalizer,
    )
    vocab = {piece.piece: id_ for id_, piece in enumerate(model.pieces)}
    unknown = parts.AddedToken(0, "<unk>", special=True)
    spec = Spec(model=WordLevel(vocab=vocab, unk_token="<unk>"), added_tokens=(unknown,), decoder=decoder)
    tokens = ["<unk>", *PIECES, *map(alphabet.fallback_token, " ▁".encode())]
    return pairsmith.Tokenizer(spec), charsmaps.processor(model), [vocab[token] for token in tokens if token in vocab]


def test_the_text_is_that_of_sentencepiece():
    for seed in seeds(100):
        rng = random.Random(seed)
        tok, peer, usual = both(rng)
        control, decoder = tok.token_to_id("<s>"), tok.spec.decoder
        for _ in range(30):
            ids = rng.choices(rng.sample(usual, rng.choice([2, 4, len(usual)])), k=rng.choice([0, 1, 3, 6, 40]))
            plain = [id_ for id_ in ids if id_ != control]
            wanted = peer.decode(plain)
            assert tok.decode(ids, skip_special=True) == tok.decode(plain) == wanted, (seed, ids)
            assert chain.run([decoder], [*map(tok.id_to_token, plain)]) == wanted, (seed, ids)
            assert peer.decode(ids) == wanted or decoder.byte_fallback  # there a control token parts two bytes
            if decoder.denormalizer is None:
                stream = tok.decode_stream(skip_special=True)
                assert "".join(map(stream.step, ids)) + stream.flush() == wanted, (seed, ids)


def test_a_control_token_shows_unless_it_is_skipped():
    tok, _, _ = both(random.Random(0))
    ids = [tok.token_to_id("<s>"), tok.token_to_id("a")]
    assert (tok.decode(ids), tok.decode(ids, skip_special=True)) == ("<s>a", "a")
