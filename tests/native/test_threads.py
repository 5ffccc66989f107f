"""How many threads run."""

import threading

import pytest
from support import SUITE

from pairsmith.errors import UsageError
from pairsmith.native import parallel
from pairsmith.native.quota import cpu_quota

V1 = "5:memory:/a\n3:cpu,cpuacct:/docker/a\n2:cpuset:/\n0::/\n"


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/\n", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "max 100000\n"}, None),
        ("0::/pod/a\n", {"pod/cpu.max": "300000 100000\n", "pod/a/cpu.max": "max 100000\n"}, 3),
        ("0::/pod/a\n", {"pod/cpu.max": "300000 100000\n", "pod/a/cpu.max": "5000 100000\n"}, 1),
        (V1, {"cpu,cpuacct/cpu.cfs_quota_us": "400000\n", "cpu,cpuacct/cpu.cfs_period_us": "100000\n"}, 4),
        (V1, {"cpu/docker/a/cpu.cfs_quota_us": "100000\n", "cpu/docker/a/cpu.cfs_period_us": "50000\n"}, 2),
        (V1, {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        (None, {}, None),
    ],
)
def test_the_quota_of_a_container(groups, files, cores, tmp_path):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups} if groups else {}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cpu_quota(tmp_path) == cores


def test_the_quota_bounds_only_the_default(monkeypatch):
    monkeypatch.setattr(parallel, "cpu_quota", lambda: 1)
    assert (parallel.thread_count(None), parallel.thread_count(3)) == (1, 3)


@pytest.mark.parametrize("threads", ["2", 1.5, True, 0])
def test_threads_are_a_whole_number(threads, small):
    with pytest.raises(UsageError, match="threads must be a whole number"):
        small.encode_batch(["a"], threads=threads)


def test_one_thread_means_no_other(small, monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", lambda thread: pytest.fail("a thread was started"))
    assert small.encode_batch([*SUITE.values()] * 100, threads=1).ids.nbytes > 1 << 23
