"""On a cluster, workers write the shards if they can, and the bytes are those of a local run whatever they do."""

import gzip
import itertools
import os
import threading
from pathlib import Path

import pytest
from scale_support import Machines, contents, documents, shrink, write_jsonl

import pairsmith
from pairsmith import PairsmithError, PairsmithWarning
from pairsmith.shards import remote

LAYOUTS = [{"format": "megatron"}, {"format": "npy", "shard_size": 20_001, "val_ratio": 0.3}]


def on_a_worker():
    return threading.current_thread().name.startswith("machine")


@pytest.fixture
def pack(small, tmp_path, monkeypatch):
    shrink(monkeypatch, part=80_000, block=20_000)
    plain = write_jsonl(tmp_path / "a.jsonl", documents(900))
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(plain.read_bytes()))
    (tmp_path / "c.txt").write_text("".join(documents(200, 1)), encoding="utf-8")
    files = sorted(tmp_path.iterdir())

    def pack(name, **options):
        pairsmith.pack(small, files, tmp_path / name, **options)
        return contents(tmp_path / name)

    return pack


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_ids_do_not_pass_through_the_caller(layout, pack, monkeypatch):
    expected, written, pwritev = pack("local", **layout), [], os.pwritev

    def counted(*arguments):
        size = pwritev(*arguments)
        written.append(0 if on_a_worker() else size)
        return size

    monkeypatch.setattr(os, "pwritev", counted)
    with Machines() as machines:
        assert pack("cluster", executor=machines, **layout) == expected
    size = sum(map(len, expected.values()))
    assert sum(written) < size / 8 and sum(machines.sizes) < size / 4


@pytest.mark.parametrize("layout", LAYOUTS)
def test_tasks_may_run_twice(layout, pack):
    with Machines(times=2) as machines:
        assert pack("cluster", executor=machines, **layout) == pack("local", **layout)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("every", [1, 2, 7])
def test_workers_that_do_not_see_the_output_folder(every, layout, pack, monkeypatch):
    expected, is_dir, looks = pack("local", **layout), Path.is_dir, itertools.count(1)

    def is_dir_there(path):
        return is_dir(path) and not (on_a_worker() and "spool" in path.name and next(looks) % every == 0)

    monkeypatch.setattr(Path, "is_dir", is_dir_there)
    monkeypatch.setattr(remote, "LARGEST_SENT", 60_000)
    with Machines() as machines, pytest.warns(PairsmithWarning) as caught:
        assert pack("cluster", executor=machines, **layout) == expected
        assert pack("cluster", executor=machines, force=True, **layout) == expected
    messages = " ".join(str(warning.message) for warning in caught)
    assert "all ids pass through this machine" in messages
    assert every > 1 or "b.jsonl.gz cannot be split and is too large" in messages


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_system_that_loses_a_workers_write(layout, pack, tmp_path, monkeypatch):
    write_at, writes = remote.write_at, itertools.count()

    def lossy(descriptor, offset, pieces):
        if not (on_a_worker() and len(pieces[0]) and next(writes) == 3):
            write_at(descriptor, offset, pieces)

    monkeypatch.setattr(remote, "write_at", lossy)
    with Machines() as machines, pytest.raises(PairsmithError, match="does not hold what was written"):
        pack("cluster", executor=machines, **layout)
    assert not (tmp_path / "cluster/manifest.json").exists()
