"""A precompiled charsmap runs as in `tokenizers`, and sentencepiece's normalization as in sentencepiece."""

import pickle
import random

import charsmaps
import pytest
import regex
from charsmaps import TRICKY, named_charsmap, precompiled
from generated import ours, part, theirs
from support import Floor, seeds

from pairsmith.errors import TokenizerFileError
from pairsmith.patterns import graphemes
from pairsmith.patterns.matcher import Automaton
from pairsmith.spec import components as parts
from pairsmith.splitting import stages, steps
from pairsmith.splitting.splitter import Splitter


def document(normalizer, **others):
    model = part("WordLevel", vocab={"?": 0}, unk_token="?")
    return {"version": "1.0", "added_tokens": [], "normalizer": normalizer, "model": model, **others}


def normalized(normalizer, texts):
    return stages.normalized(list(stages.normalizer_stages(normalizer)), texts)


def some_bits(rng):
    return [" ", "e", *rng.sample(TRICKY, rng.choice([3, 6, 20]))]


def texts_of(rng, bits, count=60):
    return ["".join(rng.choices(bits, k=rng.randint(0, 8))) for _ in range(count)]


def loses_text(peer, text):
    """Whether `tokenizers` gives the same for a short cluster as for a part of it, though the rest is something."""
    normalize = peer.normalizer.normalize_str
    clusters = [cluster for cluster in regex.findall(r"\X", text) if len(cluster.encode()) < 6]
    if "\r\n" in clusters and normalize("\r") == normalize("\n"):
        clusters = [cluster for cluster in clusters if cluster != "\r\n"]
    return any(normalize(whole[:size]) == normalize(whole) for whole in clusters for size in range(1, len(whole)))


def test_precompiled_gives_the_text_and_offsets_of_tokenizers():
    each_character = part("Split", pattern={"Regex": "(?m:.)"}, behavior="Isolated", invert=False)
    with Floor(0.7) as floor:
        for seed in seeds(150):
            rng = random.Random(seed)
            bits = some_bits(rng)
            file = document(precompiled(charsmaps.random_charsmap(rng, bits)), pre_tokenizer=each_character)
            tok, peer = ours(file), theirs(file)
            for text in floor.count(texts_of(rng, bits)):
                if loses_text(peer, text):
                    continue
                floor.tested += 1
                pieces = tok.engine.pipeline.pieces(text)
                assert b"".join(piece.data for piece in pieces).decode() == peer.normalizer.normalize_str(text), seed
                if all(map(peer.normalizer.normalize_str, [*text, *regex.findall(r"\X", text)])):
                    assert [(piece.start, piece.end) for piece in pieces] == peer.encode(text).offsets, (seed, text)


def test_clusters_are_those_of_the_regex_package():
    splitter = Splitter(steps.SplitStep(Automaton(graphemes.cluster()), "Isolated", False), None, b"")
    for seed in seeds(100):
        rng = random.Random(seed)
        for text in texts_of(rng, [*some_bits(rng), "\u200d"]):
            found = [piece.decode() for piece, *_ in splitter.split(text.encode(), False)]
            assert found == regex.findall(r"\X", text), (seed, text)


def test_sentencepiece_normalization_gives_the_text_of_sentencepiece():
    for seed in seeds(200):
        rng = random.Random(seed)
        bits = some_bits(rng)
        normalizer = charsmaps.random_normalizer(rng, bits)
        peer = charsmaps.processor(charsmaps.model_proto(normalizer, {"x": "NORMAL"}))
        texts = [text.encode() for text in texts_of(rng, bits)]
        texts += [text[:at] + text[at + 1 :] for text in texts if (at := rng.randrange(30)) < len(text)]
        for text, ours_ in zip(texts, normalized(normalizer, texts), strict=True):
            assert ours_ == peer.normalize(text), (seed, text)


def test_sentencepiece_offsets_cover_what_a_word_came_from():
    normalizer = parts.SentencePieceNormalizer(charsmap=named_charsmap("nmt_nfkc"))
    words = stages.pre_tokenizer_stages(parts.Metaspace(prepend_scheme="never"))
    splitter = Splitter(stages.chain([*stages.normalizer_stages(normalizer), *words]), None, b"")
    found = splitter.split("  ﬁne\u0301 \t ｶﾞ ".encode(), False)
    assert [(piece.decode(), start, end) for piece, start, end, _ in found] == [("▁finé", 2, 6), ("▁ガ", 6, 11)]


def test_the_parts_survive_pickling():
    charsmap = named_charsmap("nmt_nfkc")
    both = (parts.Precompiled(charsmap), parts.SentencePieceNormalizer(charsmap=charsmap, user_defined=("ﬁ",)))
    assert pickle.loads(pickle.dumps(both)) == both


def with_unit(charsmap, position, unit):
    return charsmap[: 4 + 4 * position] + unit.to_bytes(4, "little") + charsmap[8 + 4 * position :]


ONE_BLOCK = (1024).to_bytes(4, "little") + bytes(1024) + "é\0".encode()
TO_POSITION_1 = ord("a") | (ord("a") ^ 1) << 10 | 0x100


@pytest.mark.parametrize(
    ("charsmap", "cause"),
    [
        (b"", "it is cut short"),
        (ONE_BLOCK[:500], "it is cut short"),
        (b"\x08\0\0\0" + bytes(9), "its trie has 8 bytes, which are not whole blocks"),
        (ONE_BLOCK + b"\xff\0", "its replacements are not UTF-8"),
        (with_unit(ONE_BLOCK, 0, 256 << 10), "its trie points past its own end"),
        (with_unit(with_unit(ONE_BLOCK, ord("a"), TO_POSITION_1), 1, 1 << 31 | 3), "a rule points past the end"),
        (with_unit(with_unit(ONE_BLOCK, ord("a"), TO_POSITION_1), 1, 1 << 31 | 1), "a replacement starts inside"),
        (with_unit(ONE_BLOCK, ord("a"), ord("a") | ord("a") << 10), "a key is longer than the limit of 255 bytes"),
    ],
    ids=range(8),
)
def test_a_damaged_map_is_refused_with_its_cause_and_place(charsmap, cause):
    with pytest.raises(TokenizerFileError, match=rf"charsmap is damaged: {cause}.*\$\.normalizer"):
        ours(document(precompiled(charsmap)))


def test_a_mutated_map_is_refused_or_runs():
    """On the build with sanitizers, this shows that no walk leaves the map."""
    with Floor(0.3) as floor:
        for seed in floor.count(seeds(300)):
            rng = random.Random(seed)
            bits = some_bits(rng)
            data = bytearray(charsmaps.random_charsmap(rng, bits))
            for _ in range(rng.choice([1, 1, 2, 10])):
                data[rng.randrange(rng.choice([len(data), 1028]))] ^= 1 << rng.randrange(8)
            try:
                both = parts.Precompiled(bytes(data)), parts.SentencePieceNormalizer(charsmap=bytes(data))
            except ValueError:
                continue
            floor.tested += 1
            for normalizer in both:
                normalized(normalizer, [*map(str.encode, texts_of(rng, bits, 20)), rng.randbytes(200)])
