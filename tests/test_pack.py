"""Shards hold the ids that `tokenizers` gives, in the layout that each trainer reads."""

import hashlib
import itertools
import json

import numpy as np
import outside
import pytest
import tokenizers
from scale_support import contents, documents, shrink, write_jsonl
from support import run_with

import pairsmith
from pairsmith import PairsmithError, PairsmithWarning

TEXTS = [*documents(300), "", "a literal <|endoftext|> and <|end_of_text|> stay text"]
FORMATS = ("megatron", "nanogpt", "modded-nanogpt", "npy")

# Megatron's own reader, and its writer. They need torch only for a base class, so that is a stand-in.
_MEGATRON = """
import importlib.util, pathlib, numpy
from unittest.mock import MagicMock
root = pathlib.Path(data["packages"], "megatron")
for name in ("megatron", "megatron.core", "megatron.core.datasets"):
    sys.modules[name] = module = type(sys)(name)
    module.__path__ = [str(root.joinpath(*name.split(".")[1:]))]
sys.modules["megatron.core.utils"], sys.modules["torch"] = MagicMock(), MagicMock()
sys.modules["torch"].utils.data.Dataset = object
from megatron.core.datasets.indexed_dataset import IndexedDataset, IndexedDatasetBuilder
rows = []
for prefix in data["prefixes"]:
    dataset = IndexedDataset(prefix)
    assert dataset.document_indices.tolist() == list(range(len(dataset) + 1))
    builder = IndexedDatasetBuilder(prefix + "-theirs.bin", dataset.index.dtype)
    for index in range(len(dataset)):
        rows.append(dataset[index].tolist())
        builder.add_document(rows[-1], [len(rows[-1])])
    builder.finalize(prefix + "-theirs.idx")
print(json.dumps(rows))
"""


@pytest.fixture
def corpus(tmp_path):
    return write_jsonl(tmp_path / "corpus.jsonl", TEXTS)


def their_rows(path, end):
    theirs = tokenizers.Tokenizer.from_file(str(path))
    theirs.encode_special_tokens = True
    return [[*row.ids, theirs.token_to_id(end)] for row in theirs.encode_batch(TEXTS, add_special_tokens=False)]


def ids_in(folder, split="train"):
    return np.concatenate([np.load(path) for path in sorted(folder.glob(f"{split}_*.npy"))]).tolist()


def rows_in(folder, split, end):
    ids = ids_in(folder, split)
    edges = [0, *(at + 1 for at, id_ in enumerate(ids) if id_ == end)]
    return [ids[start:stop] for start, stop in itertools.pairwise(edges)]


@pytest.mark.parametrize(
    ("name", "end", "dtype", "shard_size"),
    [("gpt2", "<|endoftext|>", "uint16", None), ("llama3", "<|end_of_text|>", "int32", 20_000)],
)
def test_megatron_reads_our_shards_and_writes_the_same(name, end, dtype, shard_size, corpus, real, loaded, fetch):
    packages = fetch(outside.packages, "megatron", "--no-deps", "megatron-core==0.16.1")
    out = corpus.parent / "out"
    manifest = pairsmith.pack(loaded(name), corpus, out, format="megatron", shard_size=shard_size)
    prefixes = sorted(str(path.with_suffix("")) for path in out.glob("*.idx"))
    assert manifest["settings"]["dtype"] == dtype and (len(prefixes) > 1) == bool(shard_size)
    rows = run_with(packages, _MEGATRON, {"packages": str(packages), "prefixes": prefixes})
    assert rows == their_rows(real(name), end)
    files = contents(out)
    assert all(files[name] == files[name.replace("-theirs", "")] for name in files)


def test_flat_formats_hold_the_ids_of_tokenizers(corpus, real, loaded, tmp_path):
    expected = [id_ for row in their_rows(real("gpt2"), "<|endoftext|>") for id_ in row]
    assert expected.count(50256) == len(TEXTS)
    pairsmith.pack(loaded("gpt2"), corpus, tmp_path / "nano", format="nanogpt")
    assert np.memmap(tmp_path / "nano/train.bin", np.uint16, "r").tolist() == expected

    pairsmith.pack(loaded("gpt2"), corpus, tmp_path / "npy", format="npy", shard_size="10k")
    assert ids_in(tmp_path / "npy") == expected

    pairsmith.pack(loaded("gpt2"), corpus, tmp_path / "modded", format="modded-nanogpt", shard_size=10_000)
    for number, path in enumerate(sorted(tmp_path.glob("modded/*.bin"))):
        ids = expected[number * 10_000 :][:10_000]
        assert np.fromfile(path, np.int32, 256).tolist() == [20240520, 1, len(ids), *[0] * 253]
        assert np.fromfile(path, np.uint16, offset=1024).tolist() == ids
    assert number == len(expected) // 10_000


@pytest.mark.parametrize("format_", FORMATS)
def test_the_manifest_accounts_for_every_file(format_, small, corpus, tmp_path):
    manifest = pairsmith.pack(small, corpus, tmp_path / "out", format=format_, shard_size=9000, val_ratio=0.2)
    files = contents(tmp_path / "out")
    assert json.loads(files.pop("manifest.json")) == manifest
    listed = [file for split in manifest["splits"].values() for shard in split["shards"] for file in shard["files"]]
    assert {f["name"]: (f["bytes"], f["sha256"]) for f in listed} == {
        name: (len(data), hashlib.sha256(data).hexdigest()) for name, data in files.items()
    }
    assert manifest["documents"] == len(TEXTS)
    assert manifest["tokens"] == small.count_files(corpus)["tokens"] + len(TEXTS)


@pytest.mark.parametrize("format_", FORMATS)
def test_bytes_do_not_depend_on_threads_blocks_or_parts(format_, small, corpus, tmp_path, monkeypatch):
    (tmp_path / "long.txt").write_text("".join(TEXTS), encoding="utf-8")
    files, options = [tmp_path / "long.txt", corpus, tmp_path / "long.txt"], {"shard_size": 7001, "val_ratio": 0.4}
    pairsmith.pack(small, files, tmp_path / "a", format=format_, threads=1, **options)
    shrink(monkeypatch)
    pairsmith.pack(small, files, tmp_path / "b", format=format_, threads=3, **options)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_validation_takes_whole_documents_by_the_seed_and_keeps_order(small, tmp_path):
    texts = [f"document {number}" for number in range(4000)]
    held = []
    for seed in (0, 1):
        out = tmp_path / str(seed)
        pairsmith.pack(small, texts=texts, output=out, format="npy", val_ratio=0.1, seed=seed, shard_size=1000)
        train, val = ([int(small.decode(row[:-1])[9:]) for row in rows_in(out, name, 0)] for name in ("train", "val"))
        assert train == sorted(train) and val == sorted(val) and sorted(train + val) == list(range(4000))
        assert 330 < len(val) < 470
        held.append(set(val))
    assert len(held[0] & held[1]) < 80


def test_a_split_that_draws_nothing_is_reported(small, tmp_path):
    with pytest.warns(PairsmithWarning, match="val split is empty"):
        pairsmith.pack(small, texts=["one"], output=tmp_path / "out", format="nanogpt", val_ratio=1e-9)
    assert set(contents(tmp_path / "out")) == {"train.bin", "manifest.json"}


def test_a_corpus_that_just_fills_its_shards_leaves_no_empty_one(small, tmp_path):
    for format_ in FORMATS:
        manifest = pairsmith.pack(
            small, texts="a b a b".split(), output=tmp_path / format_, format=format_, shard_size=4
        )
        assert [(shard["tokens"], shard["documents"]) for shard in manifest["splits"]["train"]["shards"]] == [
            (4, 2)
        ] * 2


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [102, 2, 2]),
        ({"eos_position": "before"}, [2, 102, 2]),
        ({"eos_position": "none"}, [102]),
        ({"eos_token": "<pad>"}, [102, 1, 1]),
        ({"template": True}, [0, 102, 2, 0, 2]),
    ],
)
def test_what_goes_around_a_document(options, expected, loaded, tmp_path):
    pairsmith.pack(loaded("roberta"), texts=["a", ""], output=tmp_path, format="npy", **options)
    assert ids_in(tmp_path) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "nanogpt"}, "65,536 tokens at most.*megatron or npy"),
        ({"format": "modded-nanogpt"}, "65,536 tokens at most"),
        ({"format": "megatron", "dtype": "uint16"}, "65,499 tokens at most.*--dtype int32"),
        ({"format": "npy", "dtype": "float32"}, "takes the dtype"),
        ({"format": "hdf5"}, "format must be one of"),
        ({"format": "npy", "eos_token": "<nope>"}, "'<nope>' is not in"),
        ({"format": "npy", "shard_size": 0}, "number of tokens"),
        ({"format": "npy", "shard_size": "1GB"}, "number of tokens"),
        ({"format": "npy", "val_ratio": 1}, "below 1"),
        ({"format": "npy", "shardsize": 1}, "no option 'shardsize'"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(options, message, loaded, corpus, tmp_path):
    with pytest.raises(PairsmithError, match=message):
        pairsmith.pack(loaded("llama3"), corpus, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("content", "message"), [("", "nothing to pack"), ('{"text": "a"}\n{"text": ', "line 2")])
def test_bad_input_leaves_nothing(content, message, small, tmp_path):
    (tmp_path / "bad.jsonl").write_text(content)
    with pytest.raises(PairsmithError, match=message):
        pairsmith.pack(small, tmp_path / "bad.jsonl", tmp_path / "out", format="megatron")
    assert not (tmp_path / "out").exists()


def test_force_replaces_our_files_and_no_others(small, corpus, tmp_path):
    out = tmp_path / "out"
    pairsmith.pack(small, corpus, out, format="npy", shard_size=5000)
    (out / "notes.txt").write_text("mine")
    with pytest.raises(PairsmithError, match="--force"):
        pairsmith.pack(small, corpus, out, format="nanogpt")
    pairsmith.pack(small, corpus, out, format="nanogpt", force=True)
    assert set(contents(out)) == {"train.bin", "manifest.json", "notes.txt"}

    ours = (out / "manifest.json").read_text()
    for name, content, message in [
        ("val.bin", "theirs", "no manifest lists it"),
        ("manifest.json", '{"name": "a web app"}', "not a manifest"),
        ("manifest.json", ours.replace("train.bin", "../corpus.jsonl"), "not a manifest"),
        ("manifest.json", ours.replace('"version": 1', '"version": 2'), "newer pairsmith"),
    ]:
        (out / name).write_text(content)
        before = contents(tmp_path)
        with pytest.raises(PairsmithError, match=message):
            pairsmith.pack(small, corpus, out, format="nanogpt", force=True)
        assert contents(tmp_path) == before


@pytest.mark.filterwarnings("ignore:skipped in folders")
def test_shards_inside_the_corpus_folder_are_not_read_as_text(small, corpus, tmp_path):
    first = pairsmith.pack(small, tmp_path, tmp_path / "out", format="megatron")
    assert pairsmith.pack(small, tmp_path, tmp_path / "out", format="megatron", force=True) == first


def test_the_command(cli, small, corpus, tmp_path):
    small.save(tmp_path / "tok")
    expected = pairsmith.pack(small, corpus, tmp_path / "a", format="npy", shard_size=2000, val_ratio=0.1, seed=5)
    flags = ["--format", "npy", "--shard-size", "2k", "--val-ratio", "0.1", "--seed", "5", "--json"]
    status, out, err = cli("pack", tmp_path / "tok", corpus, "-o", tmp_path / "b", *flags)
    assert (status, json.loads(out)) == (0, expected) and "uint16, end token <|endoftext|>" in err
    assert cli("pack", tmp_path / "tok", "-", "-o", tmp_path / "c", *flags, stdin=corpus.read_bytes()).status == 0
    assert ids_in(tmp_path / "c") == ids_in(tmp_path / "a")
    assert cli("pack", tmp_path / "tok", corpus, "-o", tmp_path / "b", *flags).status == 1
    assert cli("pack", tmp_path / "tok", corpus, "-o", tmp_path / "d", "--format", "x").status == 2
