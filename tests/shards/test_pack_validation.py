"""The content of a document decides its split, and a split is near its ratio or an error."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from scale_support import contents, documents, ids_in, shrink, write_jsonl
from support import Floor

import pairsmith
from pairsmith import PairsmithError
from pairsmith.shards import validation


def splits(tok, out, files=None, **options):
    """The documents of train and of val."""
    manifest = pairsmith.pack(tok, files, out, format="npy", **options)
    end = tok.id_to_token(manifest["settings"]["eos_id"])
    found = (re.split(f"(?<!`){re.escape(end)}", tok.decode(ids_in(out, name))) for name in ("train", "val"))
    return [[text for text in texts if text] for texts in found]


def numbered(count):
    return [f"document {number:04}" for number in range(count)]


def test_whole_documents_go_by_the_seed_and_keep_their_order(small, tmp_path):
    held = []
    for seed in (0, 1, 10):
        train, val = splits(small, tmp_path / str(seed), texts=numbered(4000), val_ratio=0.1, seed=seed)
        assert train == sorted(train) and val == sorted(val) and sorted(train + val) == numbered(4000)
        assert 330 < len(val) < 470
        held.append(set(val))
    assert len(held[0] & held[1]) < 80 and len(held[0] & held[2]) < 80


def test_neither_order_nor_company_nor_tokenizer_decides(small, loaded, tmp_path):
    texts = numbered(2000)
    val = set(splits(small, tmp_path / "a", texts=texts, val_ratio=0.1)[1])
    more = random.Random(0).sample(numbered(3000) * 2, 6000)
    train, other = splits(loaded("gpt2"), tmp_path / "b", texts=more, val_ratio=0.1, eos_position="before")
    assert set(other) & set(texts) == val and not set(train) & set(other)


def test_line_ends_around_a_separator_do_not_part_copies(small, tmp_path):
    (tmp_path / "a.txt").write_text("\n---\n".join(numbered(300)))
    files = [tmp_path / "a.txt", write_jsonl(tmp_path / "b.jsonl", numbered(300))]
    train, val = splits(small, tmp_path / "out", files, separator="---", val_ratio=0.3)
    assert not set(map(str.strip, train)) & set(map(str.strip, val))


@pytest.mark.parametrize("seed", range(3))
def test_copies_stay_together_however_they_are_divided(seed, small, tmp_path, monkeypatch):
    """Each document comes as a record, as a stretch of a text file and from Python. Some outlast a fingerprint."""
    rng = random.Random(seed)
    texts = ["".join(documents(count, rng.random())) + "." for count in (1, 2, 5, 20, 30, 60, 150, 350, 400)]
    (tmp_path / "a.txt").write_bytes("\1".join(texts).encode())
    files = [write_jsonl(tmp_path / "b.jsonl", texts), tmp_path / "a.txt"]
    options = {"texts": texts, "separator": "\1", "val_ratio": 0.5, "seed": seed}
    monkeypatch.setattr(validation, "_TOLERANCE", 1000)
    train, val = splits(small, tmp_path / "whole", files, **options)
    assert sorted(train + val) == sorted(texts * 3) and not set(train) & set(val)

    def interrupt(stage, done, total):
        if done > stop:
            raise KeyboardInterrupt

    shrink(monkeypatch, part=30_000, block=rng.randint(2000, 9000))
    with ThreadPoolExecutor(2) as pool:
        splits(small, tmp_path / "cluster", files, executor=pool, **options)
    size = sum(file.stat().st_size for file in files)
    with pytest.warns(pairsmith.PairsmithWarning, match="resuming"):
        for stop in range(size // 2, size - 100_000, 90_000):  # noqa: B007
            with pytest.raises(KeyboardInterrupt):
                splits(small, tmp_path / "resumed", files, progress=interrupt, **options)
        splits(small, tmp_path / "resumed", files, **options)
    assert contents(tmp_path / "whole") == contents(tmp_path / "cluster") == contents(tmp_path / "resumed")


def test_a_small_corpus_is_near_the_ratio_with_any_seed(small, tmp_path):
    for seed in range(40):
        train, val = splits(small, tmp_path / str(seed), texts=numbered(12) * 2, val_ratio=0.1, seed=seed)
        assert len(val) in (2, 4) and not set(train) & set(val)


@pytest.mark.parametrize(
    ("texts", "ratio"),
    [(["word " * 20_000, *numbered(30)], 0.1), (["one"], 0.5), (["the same"] * 50, 0.1), (numbered(100), 1e-300)],
    ids=["one is long", "one", "copies", "a tiny ratio"],
)
def test_a_ratio_that_cannot_be_met_is_an_error(texts, ratio, small, tmp_path):
    for seed in range(10):
        with pytest.raises(PairsmithError, match=r"too few or too uneven for val_ratio=.*separator or lines"):
            splits(small, tmp_path / "out", texts=texts, val_ratio=ratio, seed=seed)
        assert not (tmp_path / "out").exists()


def test_for_a_large_corpus_the_error_names_a_seed_that_works(small, tmp_path, monkeypatch):
    shrink(monkeypatch, part=200)
    corpus = write_jsonl(tmp_path / "a.jsonl", numbered(300))
    monkeypatch.setattr(validation, "SMALL_TOKENS", 10)
    with Floor(0.25) as floor:
        for seed in floor.count(range(4)):
            try:
                splits(small, tmp_path / str(seed), corpus, val_ratio=0.004, seed=seed)
            except PairsmithError as error:
                floor.tested += 1
                better = int(re.search(r"With seed=(\d+)", str(error))[1])
                assert len(splits(small, tmp_path / str(seed), corpus, val_ratio=0.004, seed=better)[1]) == 1
