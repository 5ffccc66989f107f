"""Workers read side by side, and a job can go on from each position that it reached."""

import dataclasses
import gzip
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from corpus_support import at_spaces, jsonl, read, write
from support import random_text, seeds

from pairsmith.corpus import blocks, ranges
from pairsmith.corpus.corpus import Corpus, Totals
from pairsmith.corpus.small_files import read_files
from pairsmith.errors import CorpusError
from pairsmith.native.lending import lend
from pairsmith.native.parallel import as_it_is


def random_corpus(rng, folder):
    """The files, and their documents."""
    paths, documents = [], []
    for number in range(8):
        texts = [f"{random_text(rng, rng.choice([5, 40, 400]))}." for _ in range(rng.choice([1, 3, 60]))]
        suffix = rng.choice(["txt", "txt.gz", "jsonl", "jsonl.gz", "parquet"])
        path = folder / f"{number}.{suffix}"
        if suffix == "parquet":
            pq.write_table(pa.table({"text": texts}), path, row_group_size=rng.choice([1, 7, 100]))
        else:
            content = ("\ufeff" + (jsonl(*texts) if "jsonl" in suffix else "<=>".join(texts) + "<=>\n")).encode()
            write(path, gzip.compress(content) if "gz" in suffix else content)
        paths.append(path)
        documents += texts
    return [*paths, write(folder / "last.txt", "Two<=>more")], [*documents, "Two", "more"]


def parts_in(block):
    return [(block.texts.is_continued(index), text) for index, text in enumerate(block.texts)]


def joined(parts):
    documents = []
    for continued, text in parts:
        documents.append((documents.pop() if continued else "") + text.decode())
    return documents


@pytest.mark.parametrize("seed", seeds(12))
def test_any_threads_give_the_same_blocks_and_any_position_the_rest(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", rng.choice([30, 200, 3000]))
    monkeypatch.setattr(ranges, "WINDOW", rng.choice([20, 150]))
    paths, documents = random_corpus(rng, tmp_path)
    corpus = Corpus.of(paths, separator="<=>")
    totals, found, checkpoints = Totals(), [], []

    def reached(position, done):
        checkpoints.append((position, dataclasses.replace(totals), len(found)))

    for parts in corpus.map(
        parts_in, at_spaces, totals=totals, threads=rng.choice([3, 16]), set_aside=as_it_is, reached=reached
    ):
        found.append(parts)
    assert joined(part for parts in found for part in parts) == documents
    assert (totals.files, totals.documents) == (len(paths), len(documents))
    assert list(corpus.map(parts_in, at_spaces, totals=Totals(), threads=1)) == found

    for position, so_far, count in rng.sample(checkpoints, min(len(checkpoints), 6)):
        rest = corpus.map(parts_in, at_spaces, totals=so_far, threads=2, first=position)
        assert joined(part for parts in (*found[:count], *rest) for part in parts) == documents
        assert so_far == totals
    assert checkpoints


@pytest.mark.parametrize("threads", [1, 8])
def test_the_first_error_in_the_corpus_is_reported(threads, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 100)
    paths = [
        write(tmp_path / "a.jsonl.gz", gzip.compress((jsonl(*["fine"] * 2000) + json.dumps({})).encode())),
        write(tmp_path / "b.txt", b"\xff"),
        write(tmp_path / "c.jsonl.gz", gzip.compress(b"cut short")[:-9]),
    ]
    for first, message in enumerate(["a.jsonl.gz, line 2001: no field", "b.txt, line 1, byte 0", "c.jsonl.gz is dam"]):
        with pytest.raises(CorpusError, match=message):
            list(Corpus.of(paths[first:]).map(parts_in, None, totals=Totals(), threads=threads, set_aside=as_it_is))


def test_small_files_are_read_together_only_as_they_were_found(tmp_path):
    paths = [write(tmp_path / f"{number}.txt", "x" * number) for number in range(4)]
    names = [*map(str, paths), str(tmp_path / "missing"), str(tmp_path)]
    assert read_files(names, [0, 1, 1, 4, 0, 0]) == [b"", b"x", None, None, None, None]


def test_memory_is_lent_again_only_when_no_view_of_it_is_left():
    first = lend(100)
    owner, part = first.obj, first[10:20]
    del first
    assert all(lend(100).obj is not owner for _ in range(3))
    del part
    assert owner in [view.obj for view in [lend(100) for _ in range(4)]]


def test_files_of_all_sizes_share_blocks(tmp_path):
    texts = ["é " * size for size in (0, 1, 30_000, 5, 21_845, 21_846, 0, 200_000, 400_000, 7)]
    assert read([write(tmp_path / f"{number}.txt", text) for number, text in enumerate(texts)]) == texts
