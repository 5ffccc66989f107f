"""The benchmarks' harness, with fake tools whose times and results are given."""

import itertools
import json
from collections import Counter
from pathlib import Path

import measure
import pytest
from measure import Failure, Row, Run


def tool(seconds, results=("same",)):
    """A tool that takes these times, and gives these results, in turn."""
    runs = map(Run, itertools.cycle(seconds), itertools.repeat(10), itertools.cycle(results))
    return lambda: next(runs)


def failing_in_round(number):
    rounds = itertools.count(1)

    def run():
        if next(rounds) >= number:
            raise Failure("cannot load the tokenizer")
        return Run(1, 10, "same")

    return run


def row(ours, before=None, job="a job", **peers):
    return Row(job, lambda package: before() if package else ours(), peers)


@pytest.fixture
def earlier(tmp_path):
    """A folder with an earlier pairsmith."""
    (tmp_path / "earlier/pairsmith").mkdir(parents=True)
    (tmp_path / "earlier/pairsmith/__init__.py").write_text("__version__ = 'earlier'")
    return tmp_path / "earlier"


@pytest.fixture
def report(tmp_path, capsys):
    """The exit status, and the printed lines as lists of cells."""

    def run(rows, *flags):
        arguments = ["corpus", "ntrex", "--json", str(tmp_path / "rounds.json"), *map(str, flags)]
        status = measure.report({"Table": rows}, measure.parse_options("", arguments))
        table = [line for line in capsys.readouterr().out.splitlines() if line.startswith("|")]
        return status, [[cell.strip() for cell in line.split("|")[1:-1]] for line in table[2:]]

    return run


@pytest.mark.parametrize("count", range(1, 7))
def test_every_round_has_every_tool_and_they_take_turns_to_go_first(count):
    names, calls = "abcdef"[:count], []
    measure.take_rounds({name: lambda name=name: calls.append(name) for name in names}, 2 * count)
    rounds = [calls[start : start + count] for start in range(0, len(calls), count)]
    assert [sorted(one) for one in rounds] == [list(names)] * 2 * count
    assert Counter(one[0] for one in rounds) == dict.fromkeys(names, 2)


def test_no_tool_always_follows_the_same_one():
    pairs = {pair for number in range(5) for pair in itertools.pairwise(measure.order("abcd", number))}
    assert Counter(second for _, second in pairs) == dict.fromkeys("abcd", 2)


def test_the_ratio_is_of_the_medians(report):
    status, lines = report([row(tool([0.1, 2, 2, 3, 90]), peer=tool([5, 1, 5, 7, 4]))])
    assert status == 0
    assert lines == [
        ["a job", "pairsmith", "2.00", "0.100–90.00", "", "10"],
        ["", "peer", "5.00", "1.00–7.00", "2.50", "10"],
    ]


@pytest.mark.parametrize("number", [1, 4])
def test_a_peer_that_fails_is_shown(report, number):
    status, lines = report([row(tool([1]), broken=failing_in_round(number), sound=tool([0.5]))])
    assert status == 0
    assert lines[1] == ["", "broken", "", "", "fails: cannot load the tokenizer", ""]
    assert lines[2][4] == "0.50"


def test_a_peer_that_differs_in_one_round_has_its_times_but_no_ratio(report):
    _, lines = report([row(tool([1]), peer=tool([3], ["same", "same", "same", "same", "other"]))])
    assert lines[1] == ["", "peer", "3.00", "3.00–3.00", "another result", "10"]


def test_our_own_faults_fail_the_benchmark_but_do_not_end_it(report):
    rows = [row(failing_in_round(2), peer=tool([1])), row(tool([1], ["same", "other"])), row(tool([1]))]
    status, lines = report(rows)
    assert status == 1
    verdicts = [line[4] for line in lines]
    assert verdicts == ["fails: cannot load the tokenizer", "nothing to compare with", "results vary", ""]


@pytest.mark.parametrize(
    ("seconds", "result", "status", "verdict"),
    [
        ([1, 1, 1, 1, 2.1], "same", 0, "0.50"),
        ([1, 1, 1, 1, 1.9], "same", 1, "0.50, slower beyond the noise"),
        ([4], "same", 0, "2.00"),
        ([2], "other", 1, "another result"),
    ],
)
def test_an_earlier_version_is_one_more_tool(report, earlier, seconds, result, status, verdict):
    rows = [row(tool([2]), before=tool(seconds, [result]), peer=tool([1]))]
    found, lines = report(rows, "--before", earlier, "--no-peers")
    assert found == status
    assert [(line[1], line[4]) for line in lines] == [("pairsmith", ""), ("before", verdict)]


def test_rows_are_chosen_and_their_rounds_saved(report, tmp_path):
    rows = [row(tool([1]), job="one"), row(tool(range(1, 7)), job="two", peer=failing_in_round(1))]
    report(rows, "--only", "Table: tw", "--rounds", 6)
    [saved] = json.loads((tmp_path / "rounds.json").read_text())
    assert (saved["table"], saved["job"]) == ("Table", "two")
    assert saved["tools"] == {
        "pairsmith": {"runs": [[seconds, 10, "same"] for seconds in range(1, 7)], "failure": None},
        "peer": {"runs": [], "failure": "cannot load the tokenizer"},
    }


@pytest.mark.parametrize(("flags", "reason"), [(["--rounds", "4"], "5 at least"), (["--before", "none"], "no package")])
def test_options_that_would_mislead_are_refused(flags, reason, capsys):
    with pytest.raises(SystemExit):
        measure.parse_options("", ["corpus", "ntrex", *flags])
    assert reason in capsys.readouterr().err


def test_a_process_takes_the_given_packages_first(earlier):
    assert measure.run("-c", "import pairsmith; print(pairsmith.__version__)", packages=earlier).result == "earlier\n"


def test_a_process_that_fails_says_why():
    with pytest.raises(Failure, match=r"^ValueError: no such model$"):
        measure.run("-c", "raise ValueError('no such model')")


def test_peak_memory_is_the_childs_own():
    ballast = b"x" * 200_000_000
    assert measure.run("-c", "pass").peak_mb < 100 < measure.run("-c", f"b'x' * {len(ballast)}").peak_mb


def test_the_timed_call_gives_the_result():
    script = "import measure; measure.time_call(iter('abc').__next__, str.upper)"
    assert measure.run_call("-c", script, packages=Path(measure.__file__).parent).result == "A"
