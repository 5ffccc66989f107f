"""One run for cores.py, which prints its figures: cores_probe.py time|shares JOB VOCABULARY RECORD CORPUS THREADS"""

import contextlib
import json
import resource
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from types import GeneratorType
from typing import Any

TICK = 0.001


class GilWatch:
    """Wakes at each tick. The GIL was held if the thread then had to wait a second time, which the system counts."""

    def __init__(self) -> None:
        self.held = self.own_cpu = 0.0

    def run(self) -> None:
        tick = time.perf_counter()
        while True:
            tick += TICK
            waits = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
            time.sleep(max(tick - time.perf_counter(), 0))
            missed = (time.perf_counter() - tick) // TICK * TICK
            if resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw > waits + 1:
                self.held += TICK + missed
            tick += missed
            self.own_cpu = time.thread_time()


def watch_threads() -> list[float]:
    """The list gets the CPU time of each thread that ends from now on."""
    times: list[float] = []
    run = threading.Thread.run

    def timed_run(thread: threading.Thread) -> None:
        try:
            run(thread)
        finally:
            times.append(time.thread_time())

    threading.Thread.run = timed_run
    return times


def watch_lanes() -> list[float]:
    """The list gets the CPU time that it took to draw from each of a corpus's lanes."""
    from pairsmith.corpus import corpus

    times: list[float] = []

    def timed(lane: Iterator[Any]) -> Iterator[Any]:
        spent, started = 0.0, time.thread_time()
        for item in lane:
            spent += time.thread_time() - started
            yield timed(item) if isinstance(item, GeneratorType) else item
            started = time.thread_time()
        times.append(spent + time.thread_time() - started)

    with contextlib.suppress(AttributeError):  # an earlier pairsmith reads on the calling thread
        lane_of_files = corpus.lane_of_files
        corpus.lane_of_files = lambda *arguments: timed(lane_of_files(*arguments))
    return times


def run_job(job: str, tokenizer: Any, corpus: str, threads: int, output: Path) -> object:
    import pairsmith

    if job == "count":
        return tokenizer.count_files(corpus, special="text", threads=threads)
    if job == "pack":
        return pairsmith.pack(tokenizer, corpus, output, format="megatron", special="text", threads=threads)["splits"]
    return pairsmith.tally(corpus, output.with_suffix(".tally"), preset="llama3", threads=threads)


def main(probed: str, job: str, vocabulary: str, record: str, corpus: str, threads: str) -> None:
    gil = GilWatch()
    if probed == "shares" and int(threads) <= 2:
        threading.Thread(target=gil.run, daemon=True).start()
    import pairsmith

    tokenizer = None if job == "tally" else pairsmith.load(vocabulary)
    with tempfile.TemporaryDirectory() as scratch:
        run_job(job, tokenizer, record, 1, Path(scratch, "record"))
        thread_times = watch_threads()
        lane_times = watch_lanes() if probed == "shares" and int(threads) == 2 else []
        start_cpu, start_gil = time.process_time() - gil.own_cpu, gil.held
        start_caller, started = time.thread_time(), time.perf_counter()
        result = run_job(job, tokenizer, corpus, int(threads), Path(scratch, "corpus"))
        seconds, caller = time.perf_counter() - started, time.thread_time() - start_caller
        cpu, held = time.process_time() - gil.own_cpu - start_cpu, gil.held - start_gil
    figures = {
        "result": json.dumps(result),
        "seconds": seconds,
        "cpu": cpu,
        "gil": held,
        "caller": caller,
        "busiest": max(caller, *thread_times, cpu - caller - sum(thread_times)),  # libraries' threads count as one
        "longest_lane": max(lane_times, default=0),
        "start_cpu": start_cpu,
        "start_gil": start_gil,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
