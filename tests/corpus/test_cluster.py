"""Wherever a job runs, and however its files are divided, the result is that of a plain local run."""

import contextlib
import functools
import gzip
import http.server
import json
import multiprocessing
import os
import random
import socket
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import dask
import distributed
import pyarrow
import pyarrow.parquet
import pytest
from scale_support import contents, documents, shrink, write_jsonl

import pairsmith
from pairsmith import PairsmithError, PairsmithWarning
from pairsmith.corpus import cluster, parts
from pairsmith.corpus.corpus import Corpus

TEXTS = documents(250)
PACKING = {"format": "megatron", "shard_size": 15_000, "val_ratio": 0.3}


def results(tok, files, folder, sample_ratio=1.0, **options):
    """Of each job that can run on a cluster."""
    whole = {"val_ratio": 0} if str(files).endswith("one.txt") else {}  # one document cannot be split
    pairsmith.pack(tok, files, folder, **PACKING | whole, **options)
    pairsmith.tally(files, folder / "tally", sample_ratio=sample_ratio, **options)
    return contents(folder), tok.count_files(files, **options)


def _text(content):
    return lambda path: path.write_bytes(content.encode())


def _parquet(path):
    pyarrow.parquet.write_table(pyarrow.table({"text": TEXTS}), path, row_group_size=11)


_RUNS = "".join(text.strip() + "\n" * random.Random(len(text)).choice([1, 2, 3, 4, 5, 1501]) for text in TEXTS)
_LONG = "".join(TEXTS[:100]).replace("\n", " ").replace("\r", " ")
KINDS = {
    "a.jsonl": (lambda path: write_jsonl(path, TEXTS), {}),
    "windows.jsonl": (_text("\ufeff" + "".join(json.dumps({"text": t}) + "\r\n" for t in [*TEXTS, _LONG, "z"])), {}),
    "one.txt": (_text("\ufeff" + "".join(TEXTS)), {}),
    "lines.txt": (_text("\r\n".join([*TEXTS[:99], _LONG, *TEXTS[99:]])), {"lines": True}),
    "runs.txt": (_text(_RUNS), {"separator": "\n\n"}),
    "separated.txt": (_text("<| end |>".join([_LONG, *TEXTS, _LONG])), {"separator": "<| end |>"}),
    "a.parquet": (_parquet, {}),
}


@pytest.mark.filterwarnings("ignore:the .* split is empty")
@pytest.mark.parametrize("sample_ratio", [1.0, 0.5])
@pytest.mark.parametrize("name", KINDS)
def test_ranges_of_a_file_give_the_whole(name, sample_ratio, small, tmp_path, monkeypatch):
    write, reading = KINDS[name]
    write(path := tmp_path / name)
    shrink(monkeypatch, part=10**9)
    expected = results(small, path, tmp_path / "whole", sample_ratio, **reading)
    shrink(monkeypatch, part=6007 + 2000 * (sample_ratio < 1))
    assert len(list(parts.parts_of(Corpus.of(path, **reading), small.engine.pipeline.divider, 6007))) > 5
    with ThreadPoolExecutor(3) as pool:
        assert results(small, path, tmp_path / "ranges", sample_ratio, executor=pool, **reading) == expected


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    """A folder, by a relative path, with files that can be split and files that cannot."""
    shrink(monkeypatch)
    monkeypatch.setattr(cluster, "FAN_IN", 2)
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "corpus").mkdir()
    source = write_jsonl(folder / "a.jsonl", documents(900))
    (folder / "b.jsonl.gz").write_bytes(gzip.compress(source.read_bytes()))
    (folder / "c.json").write_text(json.dumps([{"text": text} for text in TEXTS]))
    (folder / "empty.txt").touch()
    KINDS["one.txt"][0](folder / "one.txt")
    _parquet(folder / "p.parquet")
    return "corpus"


@pytest.fixture
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


def test_a_process_pool_and_its_death(small, corpus, processes, tmp_path):
    expected = results(small, corpus, tmp_path / "local")
    assert results(small, corpus, tmp_path / "pool", executor=processes) == expected

    def kill(stage, done, total):
        if done > total / 4:
            next(iter(processes._processes.values())).kill()

    with pytest.raises(PairsmithError, match="the cluster failed"):
        pairsmith.pack(small, corpus, "out", executor=processes, progress=kill, **PACKING)
    with pytest.warns(PairsmithWarning, match="resuming"):
        assert results(small, corpus, tmp_path / "out") == expected


def test_what_cannot_be_sent_is_read_here(small, corpus, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        for name, executor in (("local", None), ("pool", pool)):
            pairsmith.pack(small, corpus, name, texts=iter(TEXTS), executor=executor, **PACKING)
            pairsmith.tally(corpus, f"{name}/tally", texts=iter(TEXTS), executor=executor)
    assert contents(tmp_path / "local") == contents(tmp_path / "pool")


class Dask:
    """`dask scheduler` and `dask worker`, each a process of its own."""

    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        self.client = stack.enter_context(
            distributed.Client(scheduler_file=str(folder / "scheduler.json"), timeout=60, set_as_default=False)
        )
        self.address = self.client.scheduler.address
        self.workers = [self.worker(), self.worker()]
        self.client.wait_for_workers(2, timeout=60)

    def worker(self):
        return self.start("worker", self.address, "--no-nanny", "--nthreads", "1", "--local-directory", ".")

    def start(self, *arguments):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen([sys.executable, "-m", "dask", *arguments, *local], cwd=self.folder)
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process

    def killer(self):
        """A progress bar that kills a worker in mid-run, and starts another."""
        victims = [self.workers.pop(0)]

        def progress(stage, done, total, unit="bytes"):
            if victims and done > total / 3:
                self.client.wait_for_workers(2, timeout=60)
                victims.pop().kill()
                self.workers.append(self.worker())

        return progress


@pytest.fixture(scope="module")
def real_dask(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Dask(tmp_path_factory.mktemp("dask"), stack)


def test_every_command_on_dask(real_dask, cli, corpus, tmp_path):
    def run(name, *flags):
        assert cli("train", corpus, "-o", name, "--vocab-size", 700, "--no-report", *flags).status == 0
        assert cli("tally", corpus, "-o", f"{name}/tally", "--by-group", *flags).status == 0
        assert cli("pack", name, corpus, "-o", f"{name}/shards", "--format", "npy", *flags).status == 0
        return contents(tmp_path / name), json.loads(cli("count", name, corpus, "--json", *flags).out)

    with distributed.get_task_stream(real_dask.client) as stream:
        assert run("dask", "--scheduler", real_dask.address) == run("local")
    assert len({task["worker"] for task in stream.data}) == 2
    assert sum("add" in str(task["key"]) for task in stream.data) > 4


def test_a_killed_dask_worker_changes_nothing(real_dask, small, corpus, tmp_path):
    first = list(real_dask.workers)
    pairsmith.pack(small, corpus, "dask", scheduler=real_dask.address, progress=real_dask.killer(), **PACKING)
    pairsmith.tally(corpus, "dask/tally", executor=real_dask.client, progress=real_dask.killer())
    assert [worker.wait(10) for worker in first] == [-9, -9]
    assert contents(tmp_path / "dask") == results(small, corpus, tmp_path / "local")[0]


def test_bad_input_on_a_worker_names_its_line(real_dask, cli, corpus, tmp_path):
    with open(tmp_path / "corpus/a.jsonl", "a") as file:
        file.write("{broken\n")
    status, _, err = cli("tally", corpus, "-o", "out", "--scheduler", real_dask.address)
    assert status == 1 and "a.jsonl, line 901: not valid JSON" in err


def test_a_scheduler_that_dies_leaves_a_run_that_resumes(small, corpus, tmp_path_factory, tmp_path):
    with contextlib.ExitStack() as stack:
        doomed = Dask(tmp_path_factory.mktemp("doomed"), stack)
        doomed.client.close()

        def kill(stage, done, total):
            if done > total / 4:
                doomed.scheduler.kill()

        stack.enter_context(dask.config.set({"distributed.comm.timeouts.connect": "3s"}))
        with pytest.raises(PairsmithError, match="the cluster failed"):
            pairsmith.pack(small, corpus, "out", scheduler=doomed.address, progress=kill, **PACKING)
    with pytest.warns(PairsmithWarning, match="resuming"):
        assert results(small, corpus, tmp_path / "out") == results(small, corpus, tmp_path / "local")


def test_a_scheduler_that_does_not_answer(cli, corpus):
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        closed.bind(("127.0.0.1", 0))
        status, _, err = cli("tally", corpus, "-o", "out", "--scheduler", f"127.0.0.1:{closed.getsockname()[1]}")
    assert status == 1 and "cannot reach a Dask scheduler" in err and "Traceback" not in err


def test_a_file_that_a_worker_sees_otherwise(corpus, tmp_path):
    def shorten(*_):
        os.truncate(tmp_path / "corpus/p.parquet", 10)

    with pytest.raises(PairsmithError, match=r"p\.parquet"), ThreadPoolExecutor(1) as pool:
        pairsmith.tally(corpus, "out", executor=pool, progress=shorten)


class _Ranges(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        path = self.translate_path(self.path)
        if "Range" not in self.headers or not os.path.isfile(path):
            return super().do_GET()
        start, end = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        with open(path, "rb") as file:
            data = file.read()[start : end + 1]
        self.send_response(206)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Ranges, directory=tmp_path)) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{httpd.server_port}"
        httpd.shutdown()


def test_urls(small, corpus, server, tmp_path):
    with zipfile.ZipFile("corpus.zip", "w") as archive:
        for name in os.listdir(corpus):
            archive.write(f"{corpus}/{name}", f"inner/{name}")
    expected = results(small, corpus, tmp_path / "local")
    signed = [f"http://user:secret@{server}/corpus/{name}?signature=secret" for name in sorted(os.listdir(corpus))]
    zipped = f"::{tmp_path}/corpus.zip"
    with ThreadPoolExecutor(2) as pool:
        for number, (urls, executor) in enumerate(
            [
                (f"file://{tmp_path}/corpus", pool),
                (f"zip://inner/*{zipped}", None),
                (f"zip://{zipped}", None),
                (f"http://{server}/corpus/*", None),
                (signed, pool),
            ]
        ):
            assert results(small, urls, tmp_path / str(number), executor=executor) == expected
    tallied = pairsmith.train(f"http://{server}/local/tally", vocab_size=500)
    assert tallied.vocab == pairsmith.train(corpus, vocab_size=500).vocab


@pytest.mark.parametrize(
    "url", ["http://user:secret@{}/gone.txt?key=secret", "nosuch://bucket/a", "memory://nothing/*", "memory://gone"]
)
def test_a_bad_url_is_named_without_its_secrets(url, server, cli, tmp_path):
    status, _, err = cli("tally", url.format(server), "-o", tmp_path / "out")
    assert status == 1 and url.partition(":")[0] in err and "secret" not in err
