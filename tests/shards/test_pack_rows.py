"""Rows of one length hold every token once, are nearly full, and do not depend on how the work was done."""

import base64
import bisect
import itertools
import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow.parquet
import pytest
from rows_support import CHATML, columns_in, conversations, examples_in, shrink_pools, write_records
from scale_support import Machines, contents, documents, in_child, shrink, write_jsonl

import pairsmith
from pairsmith import PairsmithError, PairsmithWarning
from pairsmith.shards.fitting import fit

pytestmark = pytest.mark.filterwarnings("ignore:resuming", "ignore:.*fork")
FORMATS = ["megatron", "nanogpt", "modded-nanogpt", "npy", "raw", "parquet"]


@pytest.fixture
def shrunk(monkeypatch):
    shrink(monkeypatch, part=12_000)
    shrink_pools(monkeypatch)


def rows_by_best_fit_decreasing(sizes, row_size):
    rooms = []
    for size in sorted(sizes, reverse=True):
        at = bisect.bisect_left(rooms, size)
        bisect.insort(rooms, (rooms.pop(at) if at < len(rooms) else row_size) - size)
    return len(rooms)


@pytest.mark.parametrize(
    ("low", "high", "row_size"), [(30, 80, 512), (250, 400, 2048), (100, 300, 1024), (20, 900, 4096), (1, 5, 8)]
)
def test_short_examples_fill_their_rows_at_least_as_well_as_by_best_fit_decreasing(low, high, row_size):
    sizes = np.random.default_rng(0).integers(low, high, 4000)
    filled = np.bincount(fit(sizes, row_size), sizes)
    assert filled.max() <= row_size and filled.mean() > 0.99 * row_size
    assert len(filled) <= rows_by_best_fit_decreasing(sizes.tolist(), row_size)


def test_any_examples_fit_and_no_two_rows_could_be_one():
    rng = np.random.default_rng(0)
    for _ in range(2000):
        row_size = int(rng.integers(1, 40))
        sizes = rng.integers(rng.integers(1, row_size + 1), row_size + 1, rng.integers(1, 30)) // rng.integers(1, 4)
        filled = np.sort(np.bincount(fit(np.maximum(sizes, 1), row_size), np.maximum(sizes, 1)))
        assert filled[0] > 0 and filled[-1] <= row_size and (len(filled) == 1 or filled[:2].sum() > row_size)


@pytest.mark.parametrize("format_", FORMATS)
@pytest.mark.parametrize("size", [7, 200])
def test_only_documents_longer_than_a_row_are_split(format_, size, small, shrunk, tmp_path):
    texts = [text for text in documents(60) if text] + ["".join(documents(60, 1))]
    (tmp_path / "long.txt").write_bytes(texts[-1].encode())
    files = [write_jsonl(tmp_path / "a.jsonl", texts[:-1]), tmp_path / "long.txt"]
    options = {"format": format_, "sequence_length": size, "shard_size": 9001, "eos_position": "none"}
    manifest = pairsmith.pack(small, files, tmp_path / "out", **options)
    wanted = [small.encode(text, special="text") for text in texts]
    parts = [ids[at : at + size] for ids in wanted for at in range(0, len(ids), size)]
    examples = examples_in(tmp_path / "out")
    assert sorted(ids for ids, _ in examples) == sorted(parts)
    assert all(all(mask[1:]) for _, mask in examples)
    train = manifest["splits"]["train"]
    assert (manifest["tokens"], manifest["documents"]) == (sum(map(len, wanted)), len(texts))
    assert train["rows"] * size == len(columns_in(tmp_path / "out")[0]) < 1.02 * train["tokens"]
    assert {shard["rows"] for shard in train["shards"][:-1]} == {9001 // size}
    assert all(0.9 * size < shard["tokens"] / shard["rows"] <= size for shard in train["shards"][:-1])


def test_positions_past_16_bits(small, tmp_path):
    manifest = pairsmith.pack(small, texts=["\0" * 66_000], output=tmp_path, format="raw", sequence_length=70_000)
    assert manifest["settings"]["position_dtype"] == "uint32"
    assert [len(ids) for ids, _ in examples_in(tmp_path)] == [66_001]


def test_plain_parquet_has_a_row_of_ids_for_each_document(small, shrunk, tmp_path):
    texts = documents(50)
    pairsmith.pack(small, texts=texts, output=tmp_path, format="parquet", shard_size=1500)
    tables = [pyarrow.parquet.read_table(path) for path in sorted(tmp_path.glob("*.parquet"))]
    end = small.encode("<|endoftext|>")
    wanted = [{"input_ids": small.encode(text, special="text") + end} for text in texts]
    assert len(tables) > 2 and [row for table in tables for row in table.to_pylist()] == wanted
    assert {path.suffix for path in tmp_path.iterdir()} == {".parquet", ".json"}


def test_parquet_without_pyarrow_is_refused_at_once(small, tmp_path, monkeypatch):
    for name in ("pyarrow", "pyarrow.parquet"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(PairsmithError, match=r"pairsmith\[parquet\]"):
        pairsmith.pack(small, "missing.jsonl", tmp_path, format="parquet")


def test_seq_lengths_are_those_of_the_positions(small, shrunk, tmp_path):
    pairsmith.pack(small, texts=documents(50), output=tmp_path, format="parquet", sequence_length=300)
    for row in pyarrow.parquet.read_table(tmp_path / "train_000000.parquet").to_pylist():
        assert row["position_ids"] == [at for length in row["seq_lengths"] for at in range(length)]


class Job:
    def __init__(self, tok, folder, kind, format_):
        self.tok, self.folder = tok.with_special_tokens(["<|im_start|>", "<|im_end|>"]), folder
        self.options = {"format": format_, "shard_size": 9000, "val_ratio": 0.3, "threads": 1}
        if kind != "chats":
            self.options["sequence_length"] = 256
        if kind == "documents":
            self.files = [write_jsonl(folder / "a.jsonl", documents(100)), folder / "b.txt"]
            self.files[1].write_text("".join(documents(15, 1)), encoding="utf-8")
        else:
            self.files = [write_records(folder / "a.jsonl", ({"messages": chat} for chat in conversations(120)))]
            self.options |= {"chat": True, "chat_template": CHATML}
        if kind == "rows of chats":
            self.options["too_long"] = "cut"

    def run(self, name, **changes):
        pairsmith.pack(self.tok, self.files, self.folder / name, **self.options | changes)
        return contents(self.folder / name)

    def interrupt(self, name):
        def progress(stage, done, total):
            if done > total * 0.7:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            self.run(name, progress=progress)


KINDS = [("documents", "raw"), ("rows of chats", "parquet"), ("chats", "npy")]
EACH_KIND = pytest.mark.parametrize(("kind", "format_"), KINDS)
CUTTING = pytest.mark.filterwarnings("ignore:cut ")


@CUTTING
@EACH_KIND
def test_threads_blocks_and_machines_change_no_byte(kind, format_, small, shrunk, tmp_path, monkeypatch):
    job = Job(small, tmp_path, kind, format_)
    expected = job.run("one")
    assert job.run("three", threads=3) == expected
    with Machines(times=2) as machines:
        assert job.run("cluster", executor=machines) == expected
    shrink(monkeypatch, part=10**6, block=10**5)
    with ThreadPoolExecutor(2) as threads:
        assert job.run("large", executor=threads) == expected


@CUTTING
@EACH_KIND
def test_kill_9_again_and_again(kind, format_, small, shrunk, tmp_path):
    job = Job(small, tmp_path, kind, format_)
    expected = job.run("undisturbed")
    for runs in itertools.count(1):

        def killed(steps=itertools.count(-runs // 2)):  # noqa: B008
            def hook(event, arguments):
                if event in ("os.rename", "os.remove") and next(steps) == 0:
                    os.kill(os.getpid(), signal.SIGKILL)

            sys.addaudithook(hook)
            job.run("out")

        assert in_child(killed) in (0, -signal.SIGKILL)
        if (tmp_path / "out/manifest.json").exists():
            break
    assert runs > 5 and contents(tmp_path / "out").items() >= expected.items()


@CUTTING
def test_a_draft_goes_once_a_checkpoint_has_its_shard(small, shrunk, tmp_path):
    job = Job(small, tmp_path, "rows of chats", "parquet")
    job.options["shard_size"] = 2000
    job.interrupt("out")
    work = tmp_path / "out/.unfinished"
    assert (work / "train_000000.parquet.partial").exists() and not (work / "train_000000.draft.partial").exists()
    with pytest.warns(PairsmithWarning, match="resuming"):
        assert job.run("out") == job.run("undisturbed")


def test_a_damaged_pool_and_another_length_are_noticed(small, shrunk, tmp_path):
    job = Job(small, tmp_path, "documents", "npy")
    job.interrupt("out")
    with pytest.raises(PairsmithError, match="sequence_length was 256, not 128"):
        job.run("out", sequence_length=128)
    path = tmp_path / "out/.unfinished/checkpoint.json"
    checkpoint = json.loads(path.read_bytes())
    pool = checkpoint["filling"]["train"]["pool"]
    pool["ids"] = base64.b64encode(base64.b64decode(pool["ids"])[::-1]).decode()
    path.write_text(json.dumps(checkpoint))
    with pytest.raises(PairsmithError, match="pool of train is missing or damaged"):
        job.run("out")
    assert job.run("out", force=True) == job.run("undisturbed")
    assert sorted(job.run("out", force=True, sequence_length=None)) == sorted(job.run("plain", sequence_length=None))
