"""Results never depend on caches, threads or where a text is divided."""

import base64
import json
import random

import numpy as np
import pytest
import tokenizers
from support import PRESETS, SUITE, random_text

import pairsmith
from pairsmith.corpus import blocks
from pairsmith.encoding.engine import Engine
from pairsmith.errors import EncodeError
from pairsmith.native.texts import is_utf8

pytestmark = pytest.mark.filterwarnings("ignore::pairsmith.PairsmithWarning")
TEXTS = list(SUITE.values())
VARIED = ["gpt2", "llama3", "smollm2", "mistral", "modernbert", "chain"]


def expected(path, texts):
    return [encoding.ids for encoding in tokenizers.Tokenizer.from_file(str(path)).encode_batch_fast(texts)]


@pytest.mark.parametrize("name", VARIED)
def test_caches_threads_and_blocks_change_nothing(name, real, loaded, monkeypatch):
    rng = random.Random(1)
    texts = [*TEXTS, "".join(TEXTS), "", *(random_text(rng, 200) for _ in range(300))] * 2
    ids = expected(real(name), texts)
    for cache_bytes, threads, block_bytes in ((0, 1, 1 << 20), (5000, 3, 3000), (1 << 20, 2, 100)):
        tok = pairsmith.Tokenizer(loaded(name).spec)
        tok.engine = Engine(tok.spec, cache_bytes)
        monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
        assert tok.encode_batch(texts, unknown="drop", threads=threads).tolist() == ids
        assert [tok.encode(text, unknown="drop") for text in texts] == ids


@pytest.mark.parametrize("name", VARIED)
def test_chunk_edges_at_every_offset(name, real, loaded, tmp_path, monkeypatch):
    text = "It's  2024,\r\n\n  naïve e\u0301 中文，हिन्दी 12345678 <b>x</b>\t\ty = [1]  \n Мир! " * 3
    (tmp_path / "a.txt").write_bytes(text.encode())
    ids = expected(real(name), [text])
    for size in range(4, 140):
        monkeypatch.setattr(blocks, "BLOCK_BYTES", size)
        assert loaded(name).encode_batch([text]).tolist() == ids
        assert loaded(name).encode_files(tmp_path / "a.txt", template=True).tolist() == ids


@pytest.mark.parametrize("unit", ["a", "a ", "é", "\n", "ab1 中"])
def test_texts_that_end_at_the_edge_of_a_word_a_key_or_a_window(unit, real, loaded):
    texts = [(unit * 2100)[:size] for size in (*range(70), *range(250, 262), *range(1015, 1035), *range(2040, 2060))]
    assert loaded("llama3").encode_batch(texts).tolist() == expected(real("llama3"), texts)


@pytest.mark.parametrize("name", ["gpt2", "llama3", "llama4", "chain"])
def test_any_bytes_come_back(name, loaded):
    rng, tok = random.Random(2), loaded(name)
    bits = [
        b"a",
        b" ",
        b"\n",
        *(bytes([byte]) for byte in b"\x80\xbf\xc0\xc3\xe0\xe4\xed\xa0\xf0\xf4\x90\xff"),
        "中é🙂".encode(),
    ]
    for _ in range(1500):
        data = b"".join(rng.choices(bits, k=rng.randint(0, 40)))
        assert tok.decode_bytes(tok.encode(data)) == data
        assert is_utf8(data) == (data.decode(errors="ignore").encode() == data)


@pytest.mark.parametrize("preset", PRESETS)
def test_long_runs(preset, tmp_path):
    rng = random.Random(3)
    runs = ["a" * 70_000, " " * 70_000, "7" * 70_000, base64.b64encode(rng.randbytes(50_000)).decode()]
    runs.append("".join(rng.choices([c for c in SUITE["zh"] if c.isalpha()], k=25_000)))
    tok = pairsmith.train(texts=TEXTS + [run[:3000] for run in runs], preset=preset, vocab_size=3000)
    tok.save(tmp_path)
    assert tok.encode_batch(runs).tolist() == expected(tmp_path / "tokenizer.json", runs)


def test_a_batch(small):
    batch = small.encode_batch(["one", "", b"two words"])
    rows = [small.encode("one"), [], small.encode("two words")]
    assert (len(batch), batch.tolist(), batch[-1].tolist()) == (3, rows, rows[2])
    assert [row.tolist() for row in batch[1:]] == rows[1:]
    assert batch.ids.dtype == np.uint32 and batch.ids.tolist() == rows[0] + rows[2]
    assert small.decode_batch(batch) == ["one", "", "two words"]
    assert small.encode_batch([]).tolist() == []
    assert small.count("".join(TEXTS)) == len(small.encode("".join(TEXTS)))


def test_a_large_batch_is_the_same_when_threads_copy_it(small):
    texts = TEXTS * 100
    alone = small.encode_batch(texts, threads=1)
    assert np.array_equal(small.encode_batch(texts, threads=4).ids, alone.ids) and alone.ids.nbytes > 1 << 23


def test_a_corpus_is_plain_text(small, tmp_path):
    text = "a<|endoftext|>b"
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": text}))
    assert 0 in small.encode(text)
    assert small.encode_files(tmp_path).tolist() == [small.encode(text, special="text")]
    assert 0 not in small.encode(text, special="text")
    with pytest.raises(
        EncodeError, match=r"a.jsonl, line 1: the text has the special token '<\|endoftext\|>' at character 1"
    ):
        small.encode_files(tmp_path, special="error")


def test_a_loss_is_an_error_however_often_it_is_met(tmp_path):
    tok = pairsmith.train(texts=["ab ab ab"], alphabet="seen")
    for _ in range(2):
        assert tok.encode("ab axb", unknown="drop") == tok.encode("ab ab")
        with pytest.raises(EncodeError, match=r"'x' \(U\+0078\) at character 4 has no token.*unknown=\"drop\""):
            tok.encode("ab axb")
    batch = tok.encode_batch(["ab", "xéb", "b"], unknown="drop")
    assert (batch.lost, batch.lengths.tolist()) == (3, [1, 1, 1])
    with pytest.raises(EncodeError, match=r"text 1: 'é'.*character 1500000"):
        tok.encode_batch(["ab", "ab " * 500_000 + "é"])
    (tmp_path / "a.txt").write_text("ab\n\nab\nax\n")
    with pytest.raises(EncodeError, match=r"a\.txt, line 4: 'x'"):
        tok.encode_files(tmp_path / "a.txt", lines=True)
    (tmp_path / "a.txt").write_text("ab ab ab\n" * 300_000 + "ax\nab")
    with pytest.raises(EncodeError, match=r"a\.txt, line 300001: 'x'"):
        pairsmith.train(texts=["ab ab ab\n"], alphabet="seen").encode_files(tmp_path / "a.txt")


def test_a_lone_surrogate_is_an_error(small):
    with pytest.raises(EncodeError, match=r"U\+DC80 at character 2"):
        small.encode("🙂 \udc80")


def test_dropout_is_seeded_and_skips_merges_about_as_often_as_tokenizers(small, tmp_path):
    texts = TEXTS * 20
    batch = small.encode_batch(texts, dropout=0.3, seed=1, threads=1)
    assert batch.tolist() == small.encode_batch(texts, dropout=0.3, seed=1, threads=3).tolist()
    assert batch.tolist() != small.encode_batch(texts, dropout=0.3, seed=2).tolist()
    assert batch[0].tolist() != batch[len(TEXTS)].tolist()
    assert small.decode_batch(batch) == texts
    assert len(small.encode("the harbour", dropout=1.0)) == len("the harbour")
    small.save(tmp_path)
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    theirs.model.dropout = 0.3
    # tokenizers gives a skipped merge some extra tries, and so a few tokens fewer.
    assert 1 <= len(batch.ids) / sum(map(len, theirs.encode_batch_fast(texts))) < 1.04
