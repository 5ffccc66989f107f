"""The files of a sweep: a folder for each size, and a plot of tokens against size."""

from pairsmith import json_file
from pairsmith.evaluation.api import evaluate
from pairsmith.evaluation.suites import SuiteSource
from pairsmith.formats import tokenizer_json
from pairsmith.tokenizer import Tokenizer
from pairsmith.training.run import Run

_FIGURES_FILE = "sweep.json"
_PLOT_FILE = "sweep.html"


def file_names(sizes: tuple[int, ...], *, plot: bool) -> list[str]:
    names = [f"{size}/{name}" for size in sizes for name in tokenizer_json.FILES]
    if plot:
        names += [_FIGURES_FILE, _PLOT_FILE]
    return names


def sweep_files(run: Run, suite: SuiteSource, *, plot: bool) -> dict[str, bytes]:
    files = {}
    for size, spec in run.sweep.items():
        for name, content in tokenizer_json.write(spec).items():
            files[f"{size}/{name}"] = content
    if plot:
        files |= _plot_files(run, suite)
    return files


def _plot_files(run: Run, suite: SuiteSource) -> dict[str, bytes]:
    """The plot has the whole vocabulary too. Sizes that came out equally short stand in it once."""
    from pairsmith.training.sweep_page import render  # the page's libraries are slow to import

    by_size = {len(spec.tokens): Tokenizer(spec) for spec in run.sweep.values()}
    by_size[run.tokenizer.vocab_size] = run.tokenizer
    report = evaluate({str(size): tokenizer for size, tokenizer in by_size.items()}, suite)
    return {_FIGURES_FILE: json_file.dump(report.to_dict()), _PLOT_FILE: render(report).encode()}
