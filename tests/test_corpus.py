import bz2
import gzip
import json
import lzma
import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import SUITE, random_text
from xopen import xopen

import pairsmith
from pairsmith.corpus import blocks, files
from pairsmith.corpus.corpus import Corpus, Totals
from pairsmith.errors import CorpusError

DOCUMENTS = ["First,\r\nwith é.", "", '第二 "quoted"\n\n', "third \u2028 🙂"]
JSONL = "".join(json.dumps({"id": n, "text": text}, ensure_ascii=n == 3) + "\n" for n, text in enumerate(DOCUMENTS))


def at_spaces(text, start):
    return text.find(" " if isinstance(text, str) else b" ", start, len(text) - 1)


def read(paths, totals=None, **options):
    documents = []
    for block in Corpus.of(paths, **options).map(lambda block: block, at_spaces, totals=totals or Totals()):
        for index in range(len(block.texts)):
            start = documents.pop() if block.texts.is_continued(index) else ""
            documents.append(start + block.texts[index].decode())
    return documents


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.jsonl", JSONL),
        ("UPPER.JSONL", JSONL),
        ("lines.json", JSONL),
        ("no-suffix", JSONL),
        ("bom.jsonl", "\ufeff" + JSONL),
        ("crlf.jsonl", JSONL.replace("}\n", "}\r\n")),
        ("cr.jsonl", JSONL.replace("}\n", "}\r")),
        ("blank-lines.jsonl", "\n" + JSONL.replace("}\n", "}\n \n")),
        ("no-final-end.jsonl", JSONL.rstrip("\n")),
        ("joined-with-cat.jsonl", JSONL.replace('{"id": 2', '\ufeff{"id": 2')),
        ("nan.jsonl", JSONL.replace('"id": 1', '"id": NaN')),
        ("list.json", json.dumps([{"text": text} for text in DOCUMENTS], indent=2)),
        ("list.jsonl", json.dumps([{"text": text} for text in DOCUMENTS])),
        ("a.jsonl.gz", gzip.compress(JSONL[:30].encode()) + gzip.compress(JSONL[30:].encode())),
        ("a.json.gz", gzip.compress(JSONL.encode())),
        ("gzip-by-another-name.jsonl", gzip.compress(JSONL.encode())),
        ("unpacked-by-the-browser.jsonl.gz", JSONL),
        ("a.jsonl.xz", lzma.compress(JSONL.encode())),
        ("a.jsonl.bz2", bz2.compress(JSONL.encode())),
    ],
    ids=lambda value: value if isinstance(value, str) and "{" not in value else "",
)
def test_records_as_people_save_them(name, content, tmp_path):
    assert read(write(tmp_path / name, content)) == DOCUMENTS


def test_zstd(tmp_path):
    with xopen(tmp_path / "a.jsonl.zst", "wb", threads=0) as file:
        file.write(JSONL.encode())
    assert read(tmp_path) == DOCUMENTS


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.binary(), pa.dictionary(pa.int32(), pa.string())])
def test_parquet(kind, tmp_path):
    pq.write_table(
        pa.table({"body": pa.array(DOCUMENTS, kind), "n": range(4)}), tmp_path / "a.parquet", row_group_size=3
    )
    assert read(tmp_path, text_field="body") == DOCUMENTS
    with pytest.raises(CorpusError, match="no column 'text'; the file has 'body', 'n'"):
        read(tmp_path)
    with pytest.raises(CorpusError, match="holds int64, not text"):
        read(tmp_path, text_field="n")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "gb18030", "utf-8-sig"])
def test_a_named_encoding(encoding, tmp_path):
    assert read(write(tmp_path / "a.jsonl", JSONL.encode(encoding)), encoding=encoding) == DOCUMENTS


def test_text_files(tmp_path):
    path = write(tmp_path / "a.txt", "\ufeffone\r\n\r\ntwo\r\nthree\r\n\r\n")
    assert read(path) == ["one\r\n\r\ntwo\r\nthree\r\n\r\n"]
    assert read(path, lines=True) == ["one", "two", "three"]
    assert read(path, separator="\n\n") == ["one", "two\r\nthree"]
    assert read([write(tmp_path / "empty.txt", ""), write(tmp_path / "b.txt", JSONL)]) == ["", JSONL]


@pytest.mark.parametrize("seed", range(60))
def test_chunk_edges_change_nothing(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", rng.randint(8, 90))
    text = "x" * 300 + "".join(random_text(rng, 60) + rng.choice(["\n\n\n", "a a a", ""]) for _ in range(20))
    path = write(tmp_path / "a.txt", text)
    assert read(path) == [text]
    assert read(path, lines=True) == [line for line in re.split("[\r\n]", text) if line]
    for separator in ("\n\n", "<|endoftext|>", "a a", "中"):
        assert read(path, separator=separator) == [part for part in text.split(separator) if part]


def test_folders_and_globs(tmp_path):
    for name in ("b/2.txt", "a/1.md", "c[1].txt", "LICENSE"):
        write(tmp_path / name, name)
    for name in (".git/config", "out/tokenizer.json", "out/tokenizer_config.json", "out/report.html", "photo.jpg"):
        write(tmp_path / name, "no")
    write(tmp_path / "a/blob", b"\x7fELF\0\0\1")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    with pytest.warns(pairsmith.PairsmithWarning, match="1 hidden, 2 not text, 1 a link.*3 a tokenizer"):
        assert read(tmp_path) == ["LICENSE", "a/1.md", "b/2.txt", "c[1].txt"]
    assert read([tmp_path / "c[1].txt", f"{tmp_path}/[ab]/*.*"]) == ["c[1].txt", "a/1.md", "b/2.txt"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", JSONL + '{"text": "open\n', r"a.jsonl, line 5: not valid JSON: Unterminated string.* column 10"),
        ("a.jsonl", JSONL + '\n{"body": "x"}\n', r"a.jsonl, line 6: no field 'text'; the record has 'body'"),
        ("a.jsonl", '{"text": null}\n', "line 1: the field 'text' is null"),
        ("a.jsonl", '["text"]\n', "line 1: expected a JSON object"),
        ("a.jsonl", JSONL + '{"text": "ab\\ud800"}', "line 5: a lone surrogate at character 2"),
        ("a.jsonl", '{"text": "a", "b": ' + "[" * 100_000 + "\n", "line 1: the JSON is past a limit"),
        ("a.json", '{"body": "x"}\n{"body": "y"}\n', "line 1: no field 'text'"),
        ("a.txt", b"one\n" * 50 + b"caf\xe9", r"a.txt, line 51, byte 203 \(0xE9\): not valid UTF-8.*--encoding"),
        ("a.txt", b"\xed\xa0\x80", "line 1, byte 0"),
        ("a.txt", "text".encode("utf-16"), "--encoding utf-16"),
        ("a.txt", "more text".encode("utf-16-le"), "--encoding utf-16"),
        ("a.txt.gz", gzip.compress(SUITE["en"].encode())[:-40], "a.txt.gz is damaged or truncated"),
        ("a.parquet", "not Parquet", "as Parquet"),
        ("a.jsonl", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS pointer"),
    ],
    ids=lambda value: "",
)
@pytest.mark.parametrize("block_bytes", [40, 1 << 20])
def test_errors_name_the_file_and_the_place(name, content, message, block_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    with pytest.raises(CorpusError, match=message):
        read(write(tmp_path / name, content))


def test_missing_input(tmp_path):
    for path, message in (
        (tmp_path / "no", "no: No such file"),
        (tmp_path / "*.x", "no file matches"),
        (tmp_path, "no text"),
    ):
        with pytest.raises(CorpusError, match=message):
            read(path)


def test_replacing_and_skipping_are_counted(tmp_path):
    write(tmp_path / "a.txt", b"caf\xe9 \xef\xbf\xbd")
    write(tmp_path / "b.jsonl", b'{"text": "\xff\\ud800x"}\n')
    assert read(tmp_path, totals := Totals(), errors="replace") == ["caf\ufffd \ufffd", "\ufffd\ufffdx"]
    assert (totals.invalid_sequences, totals.skipped_records) == (3, 0)
    write(tmp_path / "c.jsonl", '{"text": "a"}\n{"te\n{}\n{"text": "b"}\n')
    assert read(tmp_path, totals := Totals(), errors="skip") == ["caf \ufffd", "x", "a", "b"]
    assert (totals.invalid_sequences, totals.skipped_records) == (3, 2)


def test_a_document_that_cannot_be_divided_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 50)
    monkeypatch.setattr(files, "MAX_UNDIVIDED", 1000)
    with pytest.raises(CorpusError, match="line 2: a document that cannot be divided"):
        read(write(tmp_path / "a.txt", "short\n" + "x" * 5000), lines=True)


def test_an_iterable_is_drawn_on_the_calling_thread(small):
    import sqlite3

    with sqlite3.connect(":memory:") as database:
        rows = database.execute(
            "with recursive n(i) as (select 1 union select i + 1 from n limit 3000) select i from n"
        )
        assert len(small.encode_batch(f"{number} " * 300 for (number,) in rows)) == 3000
