"""`eval` against only counting the same tokens with tokenizers 1.0.1; and the search in the page that it writes.

The search is timed in the `chromium` on PATH.
"""

import json
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import inputs
import measure
import outside
from measure import Failure, Row, Run

FIVE = ("gpt2", "mistral", "llama3", "tekken", "llama4")

COUNT_WITH_TOKENIZERS = """
import json, pathlib, sys, tokenizers
files = sorted(pathlib.Path(sys.argv[1]).glob("*.txt"))
lines = {file.stem: file.read_text(encoding="utf-8-sig").removesuffix("\\n").split("\\n") for file in files}
counts = []
for path in sys.argv[2:]:
    encode = tokenizers.Tokenizer.from_file(path).compile().encode_batch
    counts.append({name: sum(map(len, encode(texts, add_special_tokens=False))) for name, texts in lines.items()})
print(json.dumps(counts))
"""

SLOWEST_SEARCH = """() => {
  const box = document.getElementById("search");
  const [times, found] = [[], []];
  for (const query of ["e", "th", "ight", "न", "12345", "\\\\xe0\\\\xa4", ""]) {
    const started = performance.now();
    box.value = query;
    box.dispatchEvent(new Event("input"));
    document.body.offsetHeight;  // reading this makes the browser lay the page out
    times.push(performance.now() - started);
    found.push(document.getElementById("found").textContent);
  }
  return [Math.max(...times), found];
}"""


def evaluate(ntrex: Path, page: Path, package: Path | None) -> Run:
    arguments = (*map(outside.vocabulary, FIVE), "--suite", ntrex, "--json", "--html", page, "--force")
    timed = measure.run("-m", "pairsmith", "eval", *arguments, packages=package)
    counts = [
        {language: row["tokens"] for language, row in result["per_language_evaluation"].items()}
        for result in json.loads(timed.result)["tokenizers"]
    ]
    return timed._replace(result=json.dumps(counts, sort_keys=True))


def count_with_tokenizers(ntrex: Path) -> Run:
    timed = measure.run("-c", COUNT_WITH_TOKENIZERS, ntrex, *map(outside.vocabulary, FIVE), packages=inputs.peers())
    return timed._replace(result=json.dumps(json.loads(timed.result), sort_keys=True))


def search(page_file: Path) -> Run:
    """In a new browser, whose memory is not measured. The result is how many tokens each search finds."""
    from playwright.sync_api import Error, sync_playwright

    try:
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(page_file.as_uri())
            milliseconds, found = page.evaluate(SLOWEST_SEARCH)
    except Error as error:
        raise Failure(error.message.splitlines()[0]) from error
    return Run(milliseconds / 1000, 0, json.dumps(found))


def rows(ntrex: Path, scratch: Path) -> list[Row]:
    def search_llama4(package: Path | None) -> Run:
        page = scratch / ("earlier.html" if package else "installed.html")
        if not page.exists():
            measure.run("-m", "pairsmith", "eval", outside.vocabulary("llama4"), "--html", page, packages=package)
        return search(page)

    peers = {inputs.versioned("tokenizers"): partial(count_with_tokenizers, ntrex)}
    return [
        Row("Five tokenizers on NTREX", partial(evaluate, ntrex, scratch / "five.html"), peers),
        Row("The slowest of seven searches in Llama 4's page", search_llama4),
    ]


def main() -> int:
    options = measure.parse_options(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        return measure.report({"Evaluation": rows(options.ntrex, Path(scratch))}, options)


if __name__ == "__main__":
    sys.exit(main())
