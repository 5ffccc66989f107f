"""Under `max_memory` counts stay exact, and training leaves out just what it says."""

import json
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from scale_support import documents, shrink, write_jsonl

import pairsmith
from pairsmith import PairsmithError, PairsmithWarning
from pairsmith.corpus.corpus import Corpus
from pairsmith.corpus.resources import LEAST_MEMORY, Resources
from pairsmith.counting import budget
from pairsmith.counting.counts import count_pieces
from pairsmith.training import presets
from pairsmith.training.settings import TrainingOptions

SPEC = presets.skeleton(TrainingOptions())


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    """With so little room that the least limit binds: counts go to disk after every block."""
    shrink(monkeypatch)
    monkeypatch.setattr(budget, "_FIXED", LEAST_MEMORY - 150_000)
    monkeypatch.setattr(budget, "_FOR_A_THREAD", 50_000)
    return write_jsonl(tmp_path / "corpus.jsonl", documents(500))


def counted(corpus, by_group=False, **resources):
    counts = count_pieces(Corpus.of(corpus, group_field="group"), SPEC, Resources(**resources), by_group=by_group)
    return {(group, piece): n for group, table in counts.groups.items() for piece, n in table.counts()}, counts.notes


@pytest.mark.parametrize("by_group", [False, True])
def test_the_account_of_what_was_dropped_is_exact(corpus, by_group):
    everything, notes = counted(corpus, by_group)
    assert notes == {}
    with pytest.warns(PairsmithWarning, match="left out the"), ThreadPoolExecutor(2) as pool:
        ways = [{"threads": 1}, {"threads": 3}, {"executor": pool}]
        (kept, notes), *others = (counted(corpus, by_group, max_memory=LEAST_MEMORY, **way) for way in ways)
    assert others == [(kept, notes)] * 2
    account = notes["max_memory"]
    assert kept == {key: count for key, count in everything.items() if count >= account["lowest_count_kept"]}
    lost = [(piece, count) for (group, piece), count in everything.items() if (group, piece) not in kept]
    assert lost and account["dropped"] == {
        "pieces": len(lost),
        "occurrences": sum(count for _, count in lost),
        "bytes": sum(len(piece) * count for piece, count in lost),
    }
    if by_group:
        assert sum(group["pieces"] for group in account["dropped_by_group"].values()) == len(lost)
    with warnings.catch_warnings(action="error"):
        assert counted(corpus, by_group, max_memory=account["needed_for_all"])[0] == everything


def test_a_tally_never_drops(corpus, tmp_path):
    pairsmith.tally(corpus, tmp_path / "free.tally")
    pairsmith.tally(corpus, tmp_path / "tight.tally", max_memory="200MB")
    assert (tmp_path / "free.tally").read_bytes() == (tmp_path / "tight.tally").read_bytes()
    with warnings.catch_warnings(action="ignore"):
        assert counted(tmp_path / "free.tally", max_memory="0.2GB")[0] == counted(corpus, max_memory="200MB")[0]


def test_the_command_reports_it(cli, corpus, tmp_path):
    status, _, err = cli("train", corpus, "-o", tmp_path / "out", "--vocab-size", 400, "--max-memory", "200MB")
    assert status == 0 and "to stay within --max-memory" in err
    assert '"lowest_count_kept"' in json.dumps(json.loads((tmp_path / "out/report.json").read_bytes()))


def test_a_limit_that_nothing_fits_is_an_error(corpus):
    with pytest.raises(PairsmithError, match="too little"):
        pairsmith.train(texts=["x" * 100_000], max_memory=LEAST_MEMORY)


@pytest.mark.parametrize(("text", "size"), [("8GB", 8e9), ("1.5 GiB", 1.5 * 2**30), ("512m", 512e6), (2e9, 2e9)])
def test_sizes(text, size):
    assert Resources(max_memory=text).memory == size


@pytest.mark.parametrize("text", ["8", "lots", "-1GB", "", "1e999"])
def test_wrong_sizes_are_wrong_usage(cli, text, corpus, tmp_path):
    assert cli("tally", corpus, "-o", tmp_path / "out", f"--max-memory={text}").status == 2
