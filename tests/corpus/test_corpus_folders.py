"""What a folder, a glob or a URL holds. One rule decides, so most tests ask in every way."""

import functools
import http.server
import io
import json
import os
import threading
import zipfile

import outside
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from corpus_support import jsonl, quietly, read, write, write_all
from support import SUITE, run_with

import pairsmith
from pairsmith.corpus import urls
from pairsmith.corpus.corpus import Corpus, Totals
from pairsmith.errors import CorpusError

PNG = b"\x89PNG\r\n\x1a\n" + bytes(9000)
SCRIPT = "import datasets\n" * 200


def parquet(*texts):
    pq.write_table(pa.table({"text": texts}), file := io.BytesIO())
    return file.getvalue()


class Files(http.server.SimpleHTTPRequestHandler):
    """Answers range requests. `server.fault(handler)` may spoil an answer."""

    def do_HEAD(self):
        if not self.server.fault(self):
            super().do_HEAD()

    def do_GET(self):
        path = self.translate_path(self.path)
        if self.server.fault(self):
            return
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
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(urls, "RETRY_SECONDS", (0, 0, 0))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Files, directory=tmp_path)) as httpd:
        httpd.fault, httpd.url = lambda handler: False, f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=[0.01]).start()
        yield httpd
        httpd.shutdown()


@pytest.fixture(params=["folder", "*", "**", "**/*", "file://", "file://*", "zip://", "http://", "http://**"])
def holding(request, tmp_path):
    """`holding(files)` is a path that holds these files."""

    def path_of(files):
        folder, way = write_all(tmp_path / "c", files), request.param
        if way == "zip://":
            with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
                for name in files:
                    archive.write(folder / name, name)
            return f"zip://::{tmp_path}/c.zip"
        if way.startswith("http"):
            return f"{request.getfixturevalue('server').url}/c" + way.replace("http://", "/").rstrip("/")
        if way.startswith("file"):
            return f"file://{folder}/{way.removeprefix('file://')}"
        return folder if way == "folder" else f"{folder}/{way}"

    return path_of


ABOUT = {"README.md": "# Data", "LICENSE": "Some licence " * 900, ".gitattributes": "*.parquet lfs", "logo.png": PNG}
HUB = ABOUT | {"load.py": SCRIPT}
HELPERS = {"Makefile": "all:", "get.sh": SCRIPT, "clean.py": SCRIPT, "count.py": SCRIPT}
PROJECT = {
    "LICENSE": "licence",
    "README.md": "readme",
    "app.js": "let a = 1;",
    "config/train.json": '{"rate": 1, "steps": [{"n": 1}]}',
    "locales/en.json": '{"text": "Hello"}',
    "package.json": '{"name": "app"}',
    "src/a.py": "a = 1",
    "src/b.py": "b = 2",
    "src/c.py": "c = 3",
    "test/cases.csv": "in,out\n1,2\n",
    "test/d.py": "d = 4",
    "tsconfig.json": "// with a comment\n{}",
}
HOLDS = {
    "a dataset": (HUB | {"data/train-0.parquet": parquet("a"), "data/train-1.parquet": parquet("b")}, "ab"),
    "one table": (HUB | {"rows.csv": "text,n\na,1\nb,2\n"}, "ab"),
    "metadata": (
        {"a.jsonl": jsonl("a"), "stats.json": '{"rows": 1}', "dataset_infos.json": "{}", "SHA256SUMS": "0"},
        "a",
    ),
    "from Spark": ({"_SUCCESS": "", "_metadata": parquet("no"), "lang=en/0.parquet": parquet("a"), ".0.crc": "x"}, "a"),
    "texts with a card": ({"README.md": "---\nlicense: mit\npretty_name: X\n---\n", "LICENSE": "x", "a.txt": "a"}, "a"),
    "texts with an index": ({"1.txt": "a", "2.txt": "b", "metadata.csv": "id,author\n1,X\n", "cover.jpg": PNG}, "ab"),
    "captions": ({"metadata.jsonl": jsonl("a", "b"), "1.png": PNG}, "ab"),
    "plain texts": (
        {"README.md": "a", "notes": "b", "test pilots.txt": "c", "train stations.txt": "d", "z": "e"},
        "abcde",
    ),
    "a mix": ({"README.md": "no", "books/1.txt": "a", "code/x.py": "b", "web/0.jsonl": jsonl("c")}, "abc"),
    "many scripts": ({f"{n}.py": text for n, text in enumerate("abcdef")} | {"z.jsonl": jsonl("g")}, "abcdefg"),
    "a PDF among texts": ({"a.txt": "a" * 99, "b.pdf": b"%PDF-1.4\n\0\1"}, ["a" * 99]),
    "a project with a fixture": ({"setup.py": "a", "t/b.py": "b", "t/c.parquet": parquet(1, 2)}, "ab"),
    "languages as suffixes": (
        {"a.cs": "a", "a.en": "b", "a.pt": "c", "a.so": "d", "b.jsonl": jsonl("e"), "model.pt": PNG[8:]},
        "abcde",
    ),
    "an unlisted language": (
        {"a.cairo": "a", "abi.json": '[{"n": 1}]', "b.cairo": "b", "package.json": "{}"},
        ["a", '[{"n": 1}]', "b", "{}"],
    ),
    "labels and lists of paths": (
        {"a.jsonl": jsonl("a"), "labels.json": '["x"]', "wet.paths": "x", "_temporary/b": "x"},
        "a",
    ),
    "a project": (PROJECT | {".git/HEAD": "no", "icon.png": PNG, "test/a.zip": b"PK\3\4"}, PROJECT.values()),
}


@pytest.mark.parametrize("case", HOLDS)
def test_the_documents_of(case, holding):
    files, documents = HOLDS[case]
    assert quietly(holding(files)) == list(documents)


REFUSED = {
    "splits": (
        ABOUT | {"data/train-0.parquet": parquet("a"), "data/test-0.parquet": parquet("b")},
        'test, train.*split="train"',
    ),
    "splits of text": ({"wiki.train.raw": "a", "wiki.valid.raw": "b", "get.sh": SCRIPT}, "train, validation"),
    "folders of splits": ({"train/pos/1.txt": "aaa", "test/pos/1.txt": "bbb", "README": "x"}, "test, train"),
    "no text column": (HUB | {"people.csv": "name,email\nA,B\n"}, "people.csv.*: no column 'text'"),
    "captions under another name": (ABOUT | {"metadata.csv": "file,caption\nlogo.png,a\n"}, "has 'file', 'caption'"),
    "a table among texts": ({"a.txt": "a" * 999, "people.csv": "name,email\nA,B\n"}, "no column 'text'.*exclude="),
    "JSON files": ({"get.py": SCRIPT, "1.json": '{"body": "a"}', "2.json": '{"body": "b"}'}, "the file has 'body'"),
    "scripts and a Makefile": (HELPERS | {"data.csv": "review,email\na,b\n"}, "no column 'text'"),
    "a notebook": ({"eda.ipynb": "{}" + " " * 999, "model.py": SCRIPT, "a.csv": "review,email\na,b\n"}, "no column"),
    "scripts and splits": (HELPERS | {"data/train.jsonl": jsonl("a"), "data/test.jsonl": jsonl("b")}, "test, train"),
    "splits in a folder": (
        {"training_data/train.jsonl": jsonl("a"), "training_data/test.jsonl": jsonl("b")},
        "test, train",
    ),
    "splits in other spellings": ({"myTrainData.jsonl": jsonl("a"), "testset.jsonl": jsonl("b")}, "train, test"),
    "splits beside more text": ({"w/train.txt": "a", "w/test.txt": "b", "book.txt": "c" * 99}, "train, test"),
    "data named like metadata": ({"notes.txt": "a", "news_summary.csv": "body,n\n" + "a,1\n" * 9999}, "no column"),
    "an archive": (
        ABOUT | {"get.py": SCRIPT, "data.zip": b"PK\3\4"},
        'data.zip.* is a zip archive.*exclude="data.zip"',
    ),
    "one odd shard": ({"0.jsonl": jsonl("a" * 999), "1.avro": b"Obj\1"}, "1.avro.* is Avro"),
    "half a download": ({"0.jsonl": jsonl("a"), "1.jsonl.part": "{"}, "an unfinished download"),
    "PDFs and a note": ({"notes.txt": "a", "1.pdf": b"%PDF-1.4\n" + bytes(99)}, r'1\.pdf.*exclude="\*\.pdf"'),
    "unknown data": (ABOUT | {"0.dat": bytes(range(256))}, r"256 bytes in files that are not text.*0\.dat"),
    "an empty shard": ({"0.jsonl": jsonl("a"), "1.jsonl.gz": ""}, "1.jsonl.gz.* is damaged"),
    "not pulled": (ABOUT | {"0.parquet": "version https://git-lfs.github.com/spec/v1\n"}, "Git LFS pointer"),
    "a Delta table": ({"0.parquet": parquet("a"), "_delta_log/0.json": '{"add": 1}'}, "Delta Lake"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused(case, holding):
    files, message = REFUSED[case]
    with pytest.raises(CorpusError, match=message):
        quietly(holding(files))


def test_choosing_splits_and_leaving_out(holding):
    files = {"c4-train.0.jsonl": jsonl("a"), "test/0.jsonl": jsonl("b"), "val.jsonl": jsonl("c"), "x.zip": b"PK\3\4"}
    path = holding(files)
    assert quietly(path, split="train", exclude="*.zip") == ["a"]
    assert quietly(path, split="train,dev", exclude=["x.zip"]) == ["a", "c"]
    assert quietly(path, split="all", exclude=["x.zip", "test"]) == ["a", "c"]
    with pytest.raises(CorpusError, match="no split 'tarin'; it holds train, test, validation"):
        quietly(path, split="tarin", exclude="*.zip")


def test_a_file_without_a_split_is_training_data(tmp_path):
    write_all(tmp_path, {"00.jsonl": jsonl("a"), "book.txt": "b", "test.jsonl": jsonl("c"), "val.jsonl": jsonl("d")})
    with pytest.raises(CorpusError, match='as in split="train"'):
        read(tmp_path)
    assert (read(tmp_path, split="train"), read(tmp_path, split="test")) == (["a", "b"], ["c"])


def test_the_hubs_cache(tmp_path):
    write_all(tmp_path, {"blobs/1": jsonl("a"), "blobs/2": jsonl("b"), "blobs/3": "# Card", "refs/main": "abc"})
    (snapshot := tmp_path / "snapshots/abc").mkdir(parents=True)
    for blob, name in enumerate(["train.jsonl", "test.jsonl", "README.md"], 1):
        (snapshot / name).symlink_to(f"../../blobs/{blob}")
    assert quietly(tmp_path, split="train") == ["a"]


def test_asking_for_raw_text(tmp_path):
    write_all(tmp_path, {"a.csv": "x,y", "b.json": "{}", "c.png": PNG})
    assert quietly(tmp_path, input_format="text") == ["x,y", "{}"]


def test_a_named_format_spares_the_side_files(tmp_path):
    write_all(tmp_path, ABOUT | {"a.txt": jsonl("a")})
    assert quietly(tmp_path, input_format="jsonl") == ["a"]
    assert quietly(write_all(tmp_path, {"a.txt": "a\nb"}), lines=True) == ["a", "b"]


def test_a_named_file_is_never_skipped(tmp_path):
    names = {"README.md": "a", ".hidden": "b", "train.txt": "c", "test.txt": "d", "c[1].txt": "e"}
    write_all(tmp_path, names)
    assert read([tmp_path / name for name in [*names, "README.md"]]) == list("abcdea")


def test_what_is_skipped_is_said(tmp_path):
    write_all(tmp_path, ABOUT | {"a.jsonl": jsonl("a")})
    with pytest.warns(pairsmith.PairsmithWarning, match=r"\.gitattributes \(hidden\).*README.md \(a dataset's side"):
        assert set(Corpus.of(tmp_path).skipped) == {str(tmp_path / name) for name in ABOUT}


@pytest.mark.parametrize("glob", ["", "/*", "/**", "/**/*.txt", "/*/*.txt", "/*/"])
def test_links_give_each_file_once(glob, tmp_path):
    write_all(tmp_path, {"c/v1/a.txt": "a", "outside/b.txt": "b"})
    for link, target in (("latest", "c/v1"), ("v1/loop", "c"), ("v1/0.txt", "c/v1/a.txt"), ("w", "outside")):
        (tmp_path / "c" / link).symlink_to(tmp_path / target)
    with pytest.warns(pairsmith.PairsmithWarning, match="a link to what is read already"):
        found = Corpus.of(f"{tmp_path}/c{glob}").sources
    assert [os.path.relpath(source.path, tmp_path) for source in found] == ["c/v1/a.txt", "c/w/b.txt"]


@pytest.mark.parametrize("glob", ["", "/**/*.txt", "/*/*.txt"])
def test_a_folder_that_cannot_be_listed_and_a_broken_link(glob, tmp_path, monkeypatch):
    write_all(tmp_path, {"open/a.txt": "a", "shut/b.txt": "b"})
    (tmp_path / "open/gone.txt").symlink_to("nowhere")
    with pytest.raises(CorpusError, match=r"gone\.txt: No such file"):
        read(f"{tmp_path}{glob}")

    def scandir(path, real=os.scandir):
        if path.endswith("shut"):  # a mode would not keep root out
            raise PermissionError(13, "", path)
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    with pytest.raises(CorpusError, match="shut: Permission denied"):
        read(f"{tmp_path}{glob}")


def test_globs_and_their_groups(tmp_path):
    write_all(tmp_path, {"de/x/1.txt": "a", "en/2.txt": "b", "en/.3.txt": "c", "fr.txt": "d"})
    for glob, expected in {
        "": ["de", "en", "fr"],
        "/*": ["x", "2", "fr"],
        "/[de]?/**/*.txt": ["1", "2"],
        "/**/x": ["1"],
        "/en/.*": [""],
    }.items():
        with pytest.warns() if glob in ("", "/*") else open(os.devnull):
            assert [source.group for source in Corpus.of(f"{tmp_path}{glob}").sources] == expected


def test_no_output_of_ours_is_a_document(cli, small, tmp_path, monkeypatch):
    monkeypatch.chdir(write_all(tmp_path / "c", {"a.txt": SUITE["en"] + SUITE["hi"]}))
    small.save(tmp_path / "tok")
    for command in (
        "train . -o trained --vocab-size 500 --sweep 400",
        "extend ../tok . --add 5 --min-frequency 1 -o extended",
        "prune ../tok . --vocab-size 1500 -o pruned",
        "eval ../tok --html page.html --csv table.csv",
        "export ../tok --to tiktoken -o ranks",
        "train . -o plain --vocab-size 300 --preset gpt2 --no-report",
        "export plain --to gpt2 -o gpt2",
        "pack ../tok . -o shards --format megatron",
        "tally . -o counts",
    ):
        result = cli(*command.split())
        assert result.status == 0, result.err
    assert quietly(".") == quietly("**/*") == [SUITE["en"] + SUITE["hi"]]
    with pytest.raises(CorpusError, match="is a report, not a document"):
        read("trained/report.json")


def test_folders_that_the_datasets_library_saves(fetch, tmp_path):
    script = (
        "import datasets, pyarrow\n"
        "rows = lambda *texts: datasets.Dataset(pyarrow.table({'text': texts, 'n': texts}), fingerprint='1')\n"
        "rows('a', 'b', 'c').save_to_disk(data + '/one', num_shards=2)\n"
        "datasets.load_from_disk(data + '/one').map(lambda row: {'text': 'cached'}, new_fingerprint='0' * 16)\n"
        "datasets.DatasetDict(train=rows('a'), held=rows('b')).save_to_disk(data + '/two')\n"
        "rows('a', 'b').to_csv(data + '/a.csv'), rows('c').to_json(data + '/b.json', lines=False)\n"
        "print(0)"
    )
    run_with(fetch(outside.datasets), script, str(tmp_path))
    assert list((tmp_path / "one").glob("cache-*"))
    assert quietly(tmp_path / "one") == quietly(f"{tmp_path}/one/*.arrow") == ["a", "b", "c"]
    assert read([tmp_path / "a.csv", tmp_path / "b.json"]) == ["a", "b", "c"]
    assert quietly(tmp_path / "two", split="held") == ["b"]
    with pytest.raises(CorpusError, match="the splits held, train"):
        quietly(tmp_path / "two")
    first, second = sorted((tmp_path / "one").glob("data-*"))
    write(first.with_name("data-00000-of-00001.arrow"), first.read_bytes())  # from an earlier save
    assert quietly(tmp_path / "one") == ["a", "b", "c"]
    second.unlink()
    with pytest.raises(CorpusError, match=f"missing: {second.name}"):
        quietly(tmp_path / "one")


def unavailable(handler):
    handler.send_error(503)


def dropped(handler):
    handler.close_connection = True


def cut_short(handler):
    if handler.command == "HEAD" or "Range" not in handler.headers:
        return dropped(handler)
    handler.send_response(206)
    handler.send_header("Content-Length", "999")
    handler.end_headers()
    handler.wfile.write(b"{")


@pytest.mark.parametrize("spoil", [unavailable, dropped, cut_short])
def test_a_fault_of_any_one_request_changes_nothing(spoil, server, tmp_path):
    write_all(tmp_path / "c", {"a/1.jsonl": jsonl("a"), "b/2.parquet": parquet("b")})
    requests = []

    def fault(handler):
        requests.append(handler.path)
        if is_spoiled := len(requests) - 1 in spoiled:
            spoil(handler)
        return is_spoiled

    server.fault, spoiled = fault, ()
    assert read(f"{server.url}/c/") == ["a", "b"]
    for number in range(len(requests)):
        requests, spoiled = [], (number, number + 1)
        assert read(f"{server.url}/c/") == ["a", "b"]


@pytest.mark.parametrize("place", ["/c/b/", "/c/b/2.txt"])
def test_a_lasting_fault_is_an_error(place, server, tmp_path):
    write_all(tmp_path / "c", {"a/1.txt": "a", "b/2.txt": "b"})
    server.fault = lambda handler: handler.path == place and not unavailable(handler)
    with pytest.raises(CorpusError, match=f"{place.rstrip('/')}, after 4 tries: 503"):
        read(f"{server.url}/c/**/*.txt")


def test_a_remote_file_that_changes_meanwhile(server, tmp_path):
    path = write(tmp_path / "a.jsonl", jsonl("a"))
    corpus = Corpus.of(f"{server.url}/a.jsonl")
    write(path, json.dumps({"text": "longer"}))
    with pytest.raises(CorpusError, match="changed while the job ran"):
        list(corpus.map(lambda block: block, None, totals=Totals()))
