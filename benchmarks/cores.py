"""How well `pack`, `count` and `tally` use many cores. It needs Linux.

The first table can be measured on any machine. It has the shares that limit how many cores a job can keep busy.

    Busiest thread   its share of the CPU time with 32 threads
    GIL              the time for which it is held over the CPU time, with one thread (one run) and with two
    Serial           with two threads, the CPU time of the calling thread and of the longest stretch of reading that
                     only one thread at a time can do, plus the GIL's share. Some of it is counted twice
    CPU time         with 32 threads over that with 2

Start-up is the import, the load, and the same job on one record. It is outside each figure, except for those in
brackets and for the peak memory, which are of the whole process.

With --scaling, it times the jobs on 1, 2, 4 and so on up to all of this machine's cores. Start-up is outside the clock.
On a large machine, give a corpus whose mix.jsonl has at least 200 MB for each core.
"""

import json
import os
import re
import statistics
import sys
from pathlib import Path
from typing import Any

import measure
import outside
from inputs import Inputs

PROBE = Path(__file__).with_name("cores_probe.py")
JOBS = ("pack", "count", "tally")
FILES = 64
MANY_THREADS = 32
SOURCES = {
    f"{FILES} files of JSONL": ("jsonl", FILES),
    f"{FILES} files of zstd JSONL": ("jsonl.zst", FILES),
    f"{FILES} files of Parquet": ("parquet", FILES),
    "one JSONL file": ("jsonl", 1),
}
Figures = dict[str, Any]


def medians(arguments: list[object], rounds: dict[int, int], package: Path | None) -> dict[int, Figures]:
    """Both dicts go by the number of threads. Each run is a fresh process, and all must give the same result."""
    runs: dict[int, list[Figures]] = {count: [] for count in rounds}
    for round_number in range(max(rounds.values())):
        for count in measure.order([count for count in runs if round_number < rounds[count]], round_number):
            run = measure.run(PROBE, *arguments, count, packages=package)
            runs[count].append(json.loads(run.result.splitlines()[-1]) | {"peak_mb": run.peak_mb})
    if len({run.pop("result") for its_runs in runs.values() for run in its_runs}) > 1:
        raise measure.Failure("the result depends on the number of threads")
    return {
        count: {name: statistics.median(run[name] for run in its_runs) for name in its_runs[0]}
        for count, its_runs in runs.items()
    }


def shares(runs: dict[int, Figures]) -> list[str]:
    one, two, many = runs[1], runs[2], runs[MANY_THREADS]
    whole_cpu = many["cpu"] + many["start_cpu"]
    busiest_of_all = max(many["busiest"], many["caller"] + many["start_cpu"])
    whole_gil = (one["gil"] + one["start_gil"]) / (one["cpu"] + one["start_cpu"])
    serial = (two["caller"] + two["longest_lane"] + two["gil"]) / two["cpu"]
    return [
        f"{many['busiest'] / many['cpu']:.1%} ({busiest_of_all / whole_cpu:.0%})",
        f"{one['gil'] / one['cpu']:.1%} ({whole_gil:.0%})",
        f"{two['gil'] / two['cpu']:.1%}",
        f"{serial:.1%}",
        f"{many['cpu'] / two['cpu']:.2f}",
        f"{many['peak_mb']:,.0f}",
        f"{two['cpu']:.2f}",
        f"{two['start_cpu']:.2f}",
    ]


def main() -> int:
    parser = measure.corpus_parser(__doc__)
    parser.add_argument("--scaling", action="store_true", help="measure the speed on more and more cores")
    parser.add_argument("--only", default="", metavar="REGEX", help="run the rows in whose 'job, input' this is found")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--before", type=Path, metavar="DIR", help="run the pairsmith in DIR/pairsmith instead")
    options = parser.parse_args()
    data = Inputs(options.corpus, options.ntrex)

    if options.scaling:
        cores = len(os.sched_getaffinity(0))
        threads = sorted({cores, *(2**power for power in range(cores.bit_length()))})
        rounds = dict.fromkeys(threads, options.rounds)
        measure.print_header("MB of JSONL a second", *(f"Threads: {count}" for count in threads))
    else:
        rounds = {1: 1, 2: options.rounds, MANY_THREADS: options.rounds}
        columns = "Busiest thread", "GIL, 1 thread", "GIL, 2 threads", "Serial", "CPU time", "Peak MB"
        measure.print_header("Job", *columns, "CPU s, 2 threads", "Start-up, CPU s")
    megabytes = data.jsonl("mix").stat().st_size / 1e6
    for job in JOBS:
        for name, (suffix, count) in SOURCES.items():
            if not re.search(options.only, f"{job}, {name}"):
                continue
            corpus = data.jsonl("mix") if count == 1 else data.files("mix", suffix, count)
            probed = "time" if options.scaling else "shares"
            arguments = [probed, job, outside.vocabulary("llama3"), data.one_record(suffix), corpus]
            runs = medians(arguments, rounds, options.before)
            speeds = [f"{megabytes / run['seconds']:,.0f}" for run in runs.values()]
            measure.print_row(f"{job}, {name}", *(speeds if options.scaling else shares(runs)))
    return 0


if __name__ == "__main__":
    sys.exit(main())
