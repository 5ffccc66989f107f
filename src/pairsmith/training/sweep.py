"""A sweep: the smaller vocabularies that a trained one starts with, and a plot of tokens against size."""

from itertools import islice

from msgspec.structs import replace

from pairsmith import json_file
from pairsmith.evaluation.api import evaluate
from pairsmith.evaluation.suites import SuiteSource
from pairsmith.formats import tokenizer_json
from pairsmith.spec.spec import Spec
from pairsmith.tokenizer import Tokenizer

_PLOT_FILES = ("sweep.json", "sweep.html")


def file_names(sizes: tuple[int, ...], *, plot: bool) -> list[str]:
    return [f"{size}/{name}" for size in sizes for name in tokenizer_json.FILES] + [*_PLOT_FILES] * plot


def sweep_files(tok: Tokenizer, sizes: tuple[int, ...], suite: SuiteSource, *, plot: bool) -> dict[str, bytes]:
    """A folder for each size, and the plot, which has the whole vocabulary too."""
    specs = {size: _first(tok.spec, size) for size in sorted(sizes)}
    files = {f"{size}/{name}": data for size in specs for name, data in tokenizer_json.write(specs[size]).items()}
    if plot:
        from pairsmith.training.sweep_page import render

        distinct = {len(spec.tokens): Tokenizer(spec) for spec in specs.values()} | {tok.vocab_size: tok}
        report = evaluate({str(size): smaller for size, smaller in distinct.items()}, suite)
        files |= dict(zip(_PLOT_FILES, (json_file.dump(report.to_dict()), render(report).encode()), strict=True))
    return files


def _first(spec: Spec, size: int) -> Spec:
    """Training gives each merge the next id."""
    merges = spec.bpe.merges[: len(spec.bpe.merges) - max(len(spec.tokens) - size, 0)]
    return replace(spec, model=replace(spec.model, vocab=dict(islice(spec.model.vocab.items(), size)), merges=merges))
