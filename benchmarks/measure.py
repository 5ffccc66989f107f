"""Running one measurement in a fresh process, and printing a table of ratios."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import outside

SEPARATOR = "<|endoftext|>"


class Measure(NamedTuple):
    seconds: float
    peak_mb: float
    result: str
    """A digest of what was computed."""


def rust_peers() -> Path:
    names = ("gigatoken==0.10.0", "gigabpe==0.1.0", "fastokens==0.3.5", "tiktoken==0.14.0", "tokenizers==1.0.1")
    return outside.packages("peers", *names)


def run(command: list[str], packages: Path | None = None) -> tuple[float, float, str]:
    """A whole process: its seconds, its peak memory in MB, and its output."""
    path = os.pathsep.join(filter(None, (str(packages or ""), os.environ.get("PYTHONPATH"))))
    env = os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": ""}  # an installed package has its bytecode
    started = time.perf_counter()
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), output


def best_of(tools: Mapping[str, Callable[[], Measure | None]], repeats: int) -> dict[str, Measure]:
    """Each tool's fastest run; pairsmith comes first. A peer over twice as slow as another is not run again.

    A tool's runs follow one another, because a virtual machine hands out memory much faster if it was just freed.
    """
    best: dict[str, Measure] = {}
    for name, measure in tools.items():
        found = measure()
        if found and name != "pairsmith" and found.result != best["pairsmith"].result:
            print(f"  {name} gives another result and is left out", file=sys.stderr)
        elif found:
            hopeless = any(found.seconds > 2 * best[peer].seconds for peer in best.keys() - {"pairsmith"})
            best[name] = min([found, *(measure() for _ in range(0 if hopeless else repeats - 1))])
    return best


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    row(*cells)
    print("|" + "---|" * len(cells))


def as_text_file(corpus: Path, name: str) -> Path:
    """A JSONL file of the benchmark corpus as one text file, with SEPARATOR between documents."""
    path = corpus / f"{name}.txt"
    if not path.exists():
        with (corpus / f"{name}.jsonl").open("rb") as lines, path.open("wb") as file:
            for number, line in enumerate(lines):
                file.write((SEPARATOR * bool(number) + json.loads(line)["text"]).encode())
    return path
