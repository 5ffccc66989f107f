"""A sweep: the smaller vocabularies that a trained one starts with, and a plot of tokens against size."""

import math
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pairsmith.evaluation.api import evaluate
from pairsmith.evaluation.languages import label
from pairsmith.evaluation.report import Report
from pairsmith.evaluation.suites import SuiteSource
from pairsmith.spec import json_file, tokenizer_json
from pairsmith.spec.model import Spec
from pairsmith.tokenizer import Tokenizer

_PLOT_FILES = ("sweep.json", "sweep.html")


def file_names(sizes: tuple[int, ...], *, plot: bool) -> list[str]:
    return [f"{size}/{name}" for size in sizes for name in tokenizer_json.FILES] + [*_PLOT_FILES] * plot


def sweep_files(tok: Tokenizer, sizes: tuple[int, ...], suite: SuiteSource, *, plot: bool) -> dict[str, bytes]:
    """A folder for each size, and the plot, which has the whole vocabulary too."""
    specs = {size: _first(tok.spec, size) for size in sorted(sizes)}
    files = {f"{size}/{name}": data for size in specs for name, data in tokenizer_json.write(specs[size]).items()}
    if plot:
        distinct = {len(spec.tokens): Tokenizer(spec) for spec in specs.values()} | {tok.vocab_size: tok}
        report = evaluate({str(size): smaller for size, smaller in distinct.items()}, suite)
        files |= dict(zip(_PLOT_FILES, (json_file.dump(report.to_dict()), _page(report).encode()), strict=True))
    return files


def _first(spec: Spec, size: int) -> Spec:
    """Training gives each merge the next id."""
    merges = spec.model.merges[: len(spec.model.merges) - max(len(spec.tokens) - size, 0)]
    return replace(spec, model=replace(spec.model, vocab=dict(islice(spec.model.vocab.items(), size)), merges=merges))


def _page(report: Report) -> str:
    import jinja2

    sizes = [result.vocab_size for result in report.results]
    tokens = {name: [result.rows[name].tokens for result in report.results] for name in report.results[0].rows}
    top = max(1, *(max(counts) for counts in tokens.values()))
    span = math.log(sizes[-1] / sizes[0]) or 1
    across = [math.log(size / sizes[0]) / span for size in sizes]
    panels: list[dict[str, Any]] = [
        {"label": label(name), "tokens": counts, "points": [(x, n / top) for x, n in zip(across, counts, strict=True)]}
        for name, counts in sorted(tokens.items(), key=lambda entry: -entry[1][-1])
    ]
    template = jinja2.Template(Path(__file__).with_name("sweep.html").read_text(encoding="utf-8"), autoescape=True)
    return template.render(sizes=sizes, panels=panels, top=top, suite=report.results[0].suite, comma="{:,}".format)
