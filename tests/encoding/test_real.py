"""Published vocabularies give the results of `tokenizers` 0.23.3."""

import functools
import json
import multiprocessing
import os
import pickle
import random
import warnings
from concurrent.futures import ThreadPoolExecutor

import outside
import pytest
import tokenizers
from generated import byte_level, ours, part, replace, split, theirs
from support import SUITE, random_text

from pairsmith.patterns import well_known

PUBLISHED = (*outside.REAL, *outside.WORDPIECE)
NAMES = (*PUBLISHED, *outside.DERIVED)
FIELDS = ("ids", "tokens", "type_ids", "attention_mask", "special_tokens_mask", "word_ids", "offsets")


@pytest.fixture(scope="module")
def reference(real):
    return functools.cache(lambda name: tokenizers.Tokenizer.from_file(str(real(name))))


def awkward_texts():
    rng = random.Random(0)
    runs = [bit * length for bit in (" ", "a", "\n", "7", "中", "é", " a", "=") for length in (23, 130, 2100)]
    return [*SUITE.values(), *runs, *(random_text(rng) for _ in range(1000))]


@pytest.mark.parametrize("name", NAMES)
def test_ids(name, loaded, reference):
    texts, tok = awkward_texts(), loaded(name)
    wanted = [row.ids for row in reference(name).encode_batch_fast(texts)]
    assert tok.encode_batch(texts, unknown="drop").tolist() == wanted
    assert [tok.encode(text, unknown="drop") for text in texts] == wanted


def compare(tok, peer, texts, pairs=None):
    """Ids, model inputs, and decoded text whole and streamed."""
    wanted = peer.encode_batch(texts if pairs is None else list(zip(texts, pairs, strict=True)))
    for number, (got, row) in enumerate(zip(tok.model_inputs_batch(texts, pairs, unknown="drop"), wanted, strict=True)):
        lossless = not tok.encode_batch([texts[number], pairs[number] if pairs else ""], unknown="drop").lost
        for field in FIELDS if lossless else FIELDS[:-1]:
            assert getattr(got, field) == getattr(row, field), (field, texts[number])
        text = peer.decode(row.ids, False)
        assert tok.decode(row.ids) == text, texts[number]
        if number % 10 == 0:
            stream = tok.decode_stream()
            assert "".join(map(stream.step, row.ids)) + stream.flush() == text, texts[number]


@pytest.mark.parametrize("name", PUBLISHED)
def test_model_inputs_and_decoding(name, loaded, reference):
    texts = awkward_texts()[:300]
    compare(loaded(name), reference(name), texts)
    compare(loaded(name), reference(name), texts[50:], texts[:49:-1])


@pytest.mark.parametrize("name", PUBLISHED)
def test_ntrex(name, loaded, reference, shared):
    """Every 40th line; PAIRSMITH_EVERY=1 takes all."""
    step = int(os.environ.get("PAIRSMITH_EVERY", 40))
    files = sorted((shared / "ntrex").glob("*.txt"))
    compare(
        loaded(name), reference(name), [line for file in files for line in file.read_text("utf-8").splitlines()[::step]]
    )


def _sequence(name, *members):
    return part("Sequence", **{name: members})


_SENTENCEPIECE = [replace("▁", " "), part("ByteFallback"), part("Fuse")]
_CLIP_WORDS = r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
_DEEPSEEK_2 = (
    r"[\r\n]",
    r"\s?[A-Za-zµÀ-ÖØ-öø-ƺͰ-ͳЀ-ҁ]+",
    r"\s?[!-/:-~！-／：-～‘-‟　-。]+",
    r"\s+$",
    "[一-龥ࠀ-一가-퟿]+",
)
SHAPES = {
    "llama2": {
        "normalizer": _sequence("normalizers", part("Prepend", prepend="▁"), replace(" ", "▁")),
        "decoder": _sequence("decoders", *_SENTENCEPIECE, part("Strip", content=" ", start=1, stop=0)),
        "model": {"byte_fallback": True, "fuse_unk": True, "unk_token": "<s>"},
    },
    "gemma": {
        "normalizer": replace(" ", "▁"),
        "pre_tokenizer": part("Split", pattern={"String": " "}, behavior="MergedWithPrevious", invert=False),
        "decoder": _sequence("decoders", *_SENTENCEPIECE),
        "model": {"byte_fallback": True, "fuse_unk": True, "unk_token": "<s>"},
    },
    "qwen": {
        "normalizer": part("NFC"),
        "pre_tokenizer": _sequence("pretokenizers", split(well_known.QWEN2), byte_level()),
    },
    "deepseek2": {
        "normalizer": _sequence("normalizers"),
        "pre_tokenizer": _sequence(
            "pretokenizers", *map(split, _DEEPSEEK_2), part("Digits", individual_digits=True), byte_level()
        ),
    },
    "falcon": {
        "pre_tokenizer": _sequence(
            "pretokenizers",
            part("Punctuation", behavior="Contiguous"),
            byte_level(use_regex=True),
            part("Digits", individual_digits=False),
            split("[0-9][0-9][0-9]"),
        ),
    },
    "clip": {
        "normalizer": _sequence("normalizers", part("NFC"), replace(r"\s+", " ", "Regex"), part("Lowercase")),
        "pre_tokenizer": _sequence("pretokenizers", split(_CLIP_WORDS, "Removed", True), byte_level(use_regex=True)),
        "post_processor": part(
            "RobertaProcessing", cls=["<s>", 0], sep=["<s>", 0], trim_offsets=False, add_prefix_space=False
        ),
        "model": {"end_of_word_suffix": "</w>", "continuing_subword_prefix": "", "unk_token": "<s>"},
    },
    "bloom": {"pre_tokenizer": _sequence("pretokenizers", split(r" ?[^(\s|[.,!?…。，、।۔،])]+"), byte_level())},
}
"""The pipelines of published tokenizers, put together by hand; `tokenizers` trains a small model for each."""


@pytest.mark.parametrize("name", SHAPES)
def test_the_shapes_of_other_published_tokenizers(name):
    options = SHAPES[name].get("model", {})
    model = part("BPE", vocab={}, merges=[], **options)
    peer = theirs({"version": "1.0", "added_tokens": [], "decoder": byte_level()} | SHAPES[name] | {"model": model})
    fallbacks = [f"<0x{byte:02X}>" for byte in range(256) if options.get("byte_fallback")]
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=3000,
        special_tokens=["<s>"],
        initial_alphabet=[] if fallbacks else tokenizers.pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
        **{key: value for key, value in options.items() if key == "end_of_word_suffix"},
    )
    peer.train_from_iterator([line for text in SUITE.values() for line in text.splitlines(True)], trainer)
    document = json.loads(peer.to_str())
    vocab = document["model"]["vocab"]
    vocab |= {token: id_ for id_, token in enumerate(fallbacks, len(vocab))}
    compare(ours(document), theirs(document), awkward_texts()[:400])


@pytest.mark.parametrize("name", ["gpt2", "mistral"])
def test_threads_share_a_tokenizer_from_its_first_use(name, loaded):
    texts, tok = awkward_texts(), pickle.loads(pickle.dumps(loaded(name)))

    def results(tok, text):
        return tok.encode(text), tok.model_inputs(text).offsets, tok.decode(tok.encode_batch([text])[0])

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(results, [tok] * len(texts), texts)) == [results(loaded(name), text) for text in texts]


def test_a_fork_works_while_another_thread_encodes(loaded):
    tok, texts = loaded("gpt2"), [*SUITE.values()] * 30
    wanted = tok.encode_batch(texts).tolist()
    with ThreadPoolExecutor(1) as pool, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        busy = [pool.submit(tok.encode_batch, texts, threads=2) for _ in range(20)]
        child = multiprocessing.get_context("fork").Process(
            target=lambda: os._exit(tok.encode_batch(texts, threads=2).tolist() != wanted)
        )
        child.start()
        child.join(60)
        child.kill()
    assert child.exitcode == 0
    assert busy[-1].result().tolist() == wanted
