"""Many threads write the shards that one thread writes, in whatever order they get to their work."""

import dataclasses
import gzip
import itertools
import os
import random
import resource
import threading

import numpy as np
import pytest
from scale_support import contents, documents, in_child, shrink, write_jsonl

import pairsmith
from pairsmith import PairsmithError
from pairsmith.native.buffer import Buffer
from pairsmith.shards import formats
from pairsmith.shards.gathering import gather
from pairsmith.shards.parcels import Packer
from pairsmith.shards.spool import Spool

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


@pytest.mark.parametrize("dtype", [np.uint16, np.uint32, np.int64])
def test_gathering_against_lists(dtype):
    rng = random.Random(0)
    for _ in range(200):
        rows = [rng.choices(range(2**16), k=rng.choice([0, 1, 3, 70])) for _ in range(rng.randint(1, 9))]
        texts = range(*sorted(rng.choices(range(len(rows) + 1), k=2)))
        chosen = rng.choice([None, np.array([rng.random() < 0.5 for _ in texts], bool)])
        ids = Buffer(np.array(list(itertools.chain(*rows)), np.uint32))
        ends = np.cumsum([len(row) for row in rows], dtype=np.int64)
        gathered, lengths = gather(ids, Buffer(ends), texts, chosen, np.dtype(dtype).itemsize, bytearray)
        wanted = [rows[text] for at, text in enumerate(texts) if rows[text] and (chosen is None or chosen[at])]
        assert np.frombuffer(gathered, dtype).tolist() == list(itertools.chain(*wanted))
        assert lengths.array(np.int64).tolist() == list(map(len, wanted))


@pytest.fixture
def compressed(tmp_path, monkeypatch):
    shrink(monkeypatch, part=10_000, block=700)
    files = [tmp_path / f"{number}.jsonl.gz" for number in range(5)]
    for number, file in enumerate(files):
        file.write_bytes(gzip.compress(write_jsonl(tmp_path / "plain", documents(120, number)).read_bytes()))
    return files


@pytest.mark.parametrize("options", [{"format": "megatron", "val_ratio": 0.3}, {"format": "npy", "shard_size": 9001}])
def test_files_far_ahead_wait_in_the_spool_and_leave_it(options, small, compressed, tmp_path, monkeypatch):
    pairsmith.pack(small, compressed, tmp_path / "one", threads=1, **options)
    parcel, put, sweep = Packer._parcel, Spool.put, Spool.sweep
    spooled, swept, enough, blocks = [], [], threading.Event(), itertools.count()

    def first_is_slow(self, block):
        assert block.groups != "0" or next(blocks) or enough.wait(60)
        return parcel(self, block)

    def counted_put(self, *arguments, **keywords):
        file = put(self, *arguments, **keywords)
        spooled.append(file.path)
        if len(spooled) >= 60:
            enough.set()
        return file

    def counted_sweep(self):
        sweep(self)
        swept.append(sum(not os.path.exists(path) for path in set(spooled)))

    monkeypatch.setattr(Packer, "_parcel", first_is_slow)
    monkeypatch.setattr(Spool, "put", counted_put)
    monkeypatch.setattr(Spool, "sweep", counted_sweep)
    pairsmith.pack(small, compressed, tmp_path / "many", threads=4, **options)
    assert contents(tmp_path / "many") == contents(tmp_path / "one")
    assert max(swept) > len(set(spooled)) / 2


def test_a_system_that_writes_less_than_it_is_given(small, compressed, tmp_path, monkeypatch):
    pairsmith.pack(small, compressed, tmp_path / "whole", format="raw", threads=1)
    rng = random.Random(0)
    monkeypatch.setattr(os, "pwritev", lambda fd, data, at: os.pwrite(fd, b"".join(data)[: rng.randint(1, 3000)], at))
    pairsmith.pack(small, compressed, tmp_path / "short", format="raw", threads=8)
    assert contents(tmp_path / "short") == contents(tmp_path / "whole")


def test_tiny_shards_do_not_use_up_the_open_files(small, tmp_path):
    def limited():
        most = len(os.listdir("/dev/fd")) + 250
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        pairsmith.pack(
            small, texts=["a"] * 600, output=tmp_path, format="nanogpt", shard_size=2, sha256=False, threads=500
        )

    assert in_child(limited) == 0 and len(os.listdir(tmp_path)) == 601


@pytest.mark.parametrize("block", [300, 10**6])
def test_a_document_that_the_index_cannot_hold(block, small, tmp_path, monkeypatch):
    shrink(monkeypatch, block=block)
    megatron = formats.FORMATS["megatron"]
    index = dataclasses.replace(megatron.index, longest_document=1000)
    monkeypatch.setitem(formats.FORMATS, "megatron", dataclasses.replace(megatron, index=index))
    assert pairsmith.pack(small, texts=[" a" * 999] * 3, output=tmp_path / "fits", format="megatron")["tokens"] == 3000
    with pytest.raises(PairsmithError, match=r"a document has 1,001 tokens, past .* 1,000"):
        pairsmith.pack(small, texts=["b", " a" * 1000, "c"], output=tmp_path / "long", format="megatron")
