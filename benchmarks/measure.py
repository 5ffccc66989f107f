"""The one way in which every benchmark is timed, checked and shown.

A row is one job, done by several tools. In each round every tool does the job once, in a fresh process, and the order
changes from round to round. The result of every timed run is compared with pairsmith's. The table gives each tool's
median and range, and it has a line for every tool, whatever became of it.
"""

import argparse
import functools
import gc
import hashlib
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import outside
import stopwatch

OURS = "pairsmith"
BEFORE = "before"
FEWEST_ROUNDS = 5
COLUMNS = ("Job", "Tool", "Median, s", "Range, s", "Ratio", "Peak MB")


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    result: str
    """What this very run computed, or a digest of it."""


class Failure(Exception):
    """A tool did not do the job. The message says why."""


Tool = Callable[[], Run]


class Row(NamedTuple):
    job: str
    ours: Callable[[Path | None], Run]
    """Runs the pairsmith in this folder, or the installed one."""
    peers: Mapping[str, Tool] = {}


@dataclass
class Record:
    """One tool's runs of one job."""

    runs: list[Run] = field(default_factory=list)
    failure: str | None = None

    @property
    def times(self) -> list[float]:
        return [run.seconds for run in self.runs]


def run(*arguments: object, packages: Path | None = None) -> Run:
    """Time a whole Python process, with `packages` first on its path. The result is its standard output."""
    folders = [str(folder) for folder in (packages, os.environ.get("PYTHONPATH")) if folder]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(folders)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    command = [sys.executable, "-S", stopwatch.__file__, sys.executable, *map(str, arguments)]
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    if process.returncode:
        complaints = process.stderr.strip().splitlines()
        raise Failure(complaints[-1] if complaints else f"exit status {process.returncode}")
    output, _, last_line = process.stdout.removesuffix("\n").rpartition("\n")
    seconds, peak_mb = map(float, last_line.split())
    return Run(seconds, peak_mb, output)


def run_call(*arguments: object, packages: Path | None = None) -> Run:
    """Run a Python process that times one call with `time_call`."""
    return Run(*json.loads(run(*arguments, packages=packages).result.splitlines()[-1]))


def time_call(call: Callable[[], Any], digest: Callable[[Any], str]) -> None:
    """Print what `run_call` reads. The digest is of what the timed call returned, and is taken after the clock."""
    gc.disable()  # as timeit does: a collection would charge the call for whatever else the process holds
    started = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - started
    peak_mb = stopwatch.peak_mb(resource.getrusage(resource.RUSAGE_SELF))
    print(json.dumps(Run(seconds, peak_mb, digest(result))), flush=True)
    os._exit(0)  # freeing the result would only make the benchmark longer


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def order(tools: Sequence[str], round_number: int) -> list[str]:
    """Each tool goes first in turn. Odd rounds run backwards, so that a tool does not always follow the same one."""
    step = -1 if round_number % 2 else 1
    return [tools[(round_number + step * place) % len(tools)] for place in range(len(tools))]


def take_rounds(tools: Mapping[str, Tool], rounds: int) -> dict[str, Record]:
    """A tool that has failed is not run again."""
    records = {name: Record() for name in tools}
    for round_number in range(rounds):
        for name in order(list(tools), round_number):
            if records[name].failure is None:
                try:
                    records[name].runs.append(tools[name]())
                except Failure as failure:
                    records[name].failure = str(failure)
    return records


def fault(record: Record, ours: Record) -> str | None:
    """Why a tool's times cannot be set against ours."""
    if record.failure is not None:
        return f"fails: {record.failure}"
    if ours.failure is not None:
        return "nothing to compare with"
    if any(run.result != ours.runs[0].result for run in record.runs):
        return "results vary" if record is ours else "another result"
    return None


def is_regression(records: Mapping[str, Record]) -> bool:
    """Whether we are slower than before beyond the noise: our fastest round lost to its slowest."""
    return min(records[OURS].times) > max(records[BEFORE].times)


def verdict(tool: str, records: Mapping[str, Record]) -> str:
    """The cell under "Ratio": this tool's median over ours, or the reason that there is none."""
    if reason := fault(records[tool], records[OURS]):
        return reason
    if tool == OURS:
        return ""
    ratio = statistics.median(records[tool].times) / statistics.median(records[OURS].times)
    if tool == BEFORE and is_regression(records):
        return f"{ratio:.2f}, slower beyond the noise"
    return f"{ratio:.2f}"


def lines(job: str, records: Mapping[str, Record]) -> list[tuple[str, ...]]:
    """The cells under COLUMNS, a line for each tool."""
    found = []
    for tool, record in records.items():
        median = spread = peak_mb = ""
        if record.failure is None:
            median = _seconds(statistics.median(record.times))
            spread = f"{_seconds(min(record.times))}–{_seconds(max(record.times))}"
            peak_mb = f"{statistics.median(run.peak_mb for run in record.runs):,.0f}" if record.runs[0].peak_mb else ""
        found.append((job if tool == OURS else "", tool, median, spread, verdict(tool, records), peak_mb))
    return found


def _seconds(seconds: float) -> str:
    return f"{seconds:.3f}" if seconds < 1 else f"{seconds:.2f}"


def print_row(*cells: object) -> None:
    print("| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print("|" + "---|" * len(cells))


def corpus_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="the folder that make_corpus.py wrote")
    parser.add_argument("ntrex", type=Path, help="a folder with NTREX, as en.txt, hi.txt and so on")
    return parser


def parse_options(description: str | None, arguments: Sequence[str] | None = None) -> argparse.Namespace:
    """The command line that every timed benchmark has."""
    parser = corpus_parser(description)
    raw_rounds = outside.CACHE / "results" / f"{Path(sys.argv[0]).stem}.json"
    parser.add_argument("--only", default="", metavar="REGEX", help="run the rows in whose 'table: job' this is found")
    parser.add_argument("--rounds", type=int, default=FEWEST_ROUNDS, help=f"{FEWEST_ROUNDS} at least")
    parser.add_argument("--before", type=Path, metavar="DIR", help="also run the earlier pairsmith in DIR/pairsmith")
    parser.add_argument("--no-peers", action="store_true", help="run only pairsmith, and that of --before")
    parser.add_argument("--json", type=Path, default=raw_rounds, help="where the rounds are saved (%(default)s)")
    options = parser.parse_args(arguments)
    if options.rounds < FEWEST_ROUNDS:
        parser.error(f"--rounds must be {FEWEST_ROUNDS} at least")
    if options.before and not (options.before / "pairsmith/__init__.py").exists():
        parser.error(f"{options.before} holds no package pairsmith, so the installed one would be timed in its place")
    return options


def tools_of(row: Row, options: argparse.Namespace) -> dict[str, Tool]:
    tools = {OURS: functools.partial(row.ours, None)}
    if options.before:
        tools[BEFORE] = functools.partial(row.ours, options.before)
    return tools if options.no_peers else {**tools, **row.peers}


def is_sound(records: Mapping[str, Record]) -> bool:
    """Whether pairsmith gave one result in every round and, if an earlier one ran, gave its result and is no slower."""
    if fault(records[OURS], records[OURS]):
        return False
    return BEFORE not in records or not (fault(records[BEFORE], records[OURS]) or is_regression(records))


def report(tables: Mapping[str, Iterable[Row]], options: argparse.Namespace) -> int:
    """Time the chosen rows, print their tables and save their rounds. Returns an exit status."""
    saved = []
    status = 0
    options.json.parent.mkdir(parents=True, exist_ok=True)
    for title, rows in tables.items():
        chosen = [row for row in rows if re.search(options.only, f"{title}: {row.job}")]
        if chosen:
            print(f"\n## {title}\n")
            print_header(*COLUMNS)
        for row in chosen:
            records = take_rounds(tools_of(row, options), options.rounds)
            for cells in lines(row.job, records):
                print_row(*cells)
            tools = {tool: asdict(record) for tool, record in records.items()}
            saved.append({"table": title, "job": row.job, "run": Run._fields, "tools": tools})
            options.json.write_text(json.dumps(saved))  # after each row, so that an interrupted run keeps its rows
            if not is_sound(records):
                status = 1
    return status
