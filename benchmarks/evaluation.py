"""The figures of docs/evaluation.md: python benchmarks/evaluation.py CORPUS_DIR NTREX_DIR

NTREX_DIR has a file for each language, named as in the built-in suite (en.txt, hi.txt). The search is timed in the
`chromium` on PATH.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import measure
import numpy as np
import outside
from playwright.sync_api import sync_playwright

import pairsmith

FIVE = ("gpt2", "mistral", "llama3", "tekken", "llama4")
REPEATS = 2
PAIRSMITH = [sys.executable, "-m", "pairsmith"]

COUNT_WITH_TOKENIZERS = """
import json, pathlib, sys, tokenizers
files = sorted(pathlib.Path(sys.argv[1]).glob("*.txt"))
lines = {file.stem: file.read_text(encoding="utf-8-sig").removesuffix("\\n").split("\\n") for file in files}
print(json.dumps([
    {name: sum(map(len, tok.encode_batch_fast(texts, add_special_tokens=False))) for name, texts in lines.items()}
    for tok in map(tokenizers.Tokenizer.from_file, sys.argv[2:])
]))
"""

TRAIN_THEN_REPORT = """
import sys, time
from pairsmith.corpus.corpus import Corpus
from pairsmith.corpus.resources import Resources
from pairsmith.runs.run import run_training
from pairsmith.training.options import TrainingOptions
run = run_training(Corpus.of(sys.argv[1]), TrainingOptions(vocab_size=96_000), Resources())
started = time.perf_counter()
from pairsmith.cli.report_display import print_report
from pairsmith.runs.report import build_report
report = build_report(run)
report.files(), print_report(report)
print(time.perf_counter() - started)
"""

SLOWEST_SEARCH = """() => Math.max(...["e", "th", "ight", "न", "12345", "\\\\xe0\\\\xa4", ""].map((query) => {
  const [box, started] = [document.getElementById("search"), performance.now()];
  box.value = query;
  box.dispatchEvent(new Event("input"));
  document.body.offsetHeight;
  return performance.now() - started;
}))"""


def five_tokenizers(ntrex: Path, page: Path) -> None:
    paths = [str(outside.vocabulary(name)) for name in FIVE]
    command = [*PAIRSMITH, "eval", *paths, "--suite", str(ntrex), "--json", "--html", str(page), "--force"]
    seconds, peak, output = min(measure.run(command) for _ in range(REPEATS))
    peer_seconds, peer_peak, counts = measure.run([sys.executable, "-c", COUNT_WITH_TOKENIZERS, str(ntrex), *paths])
    rows = [result["per_language_evaluation"] for result in json.loads(output)["tokenizers"]]
    assert [{name: row["tokens"] for name, row in own.items()} for own in rows] == json.loads(counts)
    measure.row("Five tokenizers on NTREX, page included", f"{seconds:.1f} s, {peak:,.0f} MB")
    measure.row("`tokenizers` 0.23.3 only counting the same tokens", f"{peer_seconds:.1f} s, {peer_peak:,.0f} MB")


def search(page_file: Path) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(page_file.as_uri())
        page.select_option("#tokenizer", label="llama4")
        measure.row("The slowest of seven searches in 200,002 tokens", f"{page.evaluate(SLOWEST_SEARCH):.0f} ms")


def training_report(corpus: Path) -> None:
    """Timed inside the process: the difference of two whole runs is less than their noise."""
    command = [sys.executable, "-c", TRAIN_THEN_REPORT, str(corpus / "mix.jsonl")]
    seconds = min(float(measure.run(command)[2].split()[-1]) for _ in range(REPEATS))
    measure.row("What the report adds to `train` at 96,000 tokens", f"{seconds:.1f} s")


def agreement(ntrex: Path) -> None:
    for name in ("gpt2", "llama3"):
        tok = pairsmith.load(outside.vocabulary(name))
        small, large = (pairsmith.evaluate(tok, suite).results[0] for suite in (None, ntrex))
        costs = [[result.rows[language].tokens for language in small.suite.parallel] for result in (small, large)]
        spearman = np.corrcoef(np.argsort(np.argsort(costs)))[0, 1]
        measure.row(f"Spearman, built-in suite against NTREX, {name}", f"{spearman:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("ntrex", type=Path)
    arguments = parser.parse_args()
    measure.header("What", "Measured")
    with tempfile.TemporaryDirectory() as scratch:
        five_tokenizers(arguments.ntrex, Path(scratch, "five.html"))
        search(Path(scratch, "five.html"))
    training_report(arguments.corpus)
    agreement(arguments.ntrex)


if __name__ == "__main__":
    main()
