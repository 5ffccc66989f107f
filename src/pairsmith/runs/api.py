"""`pairsmith.train`."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from pairsmith.corpus.corpus import Corpus, Paths
from pairsmith.corpus.options import Reading
from pairsmith.corpus.resources import Resources
from pairsmith.errors import UsageError
from pairsmith.output import StrPath
from pairsmith.runs.outputs import require_free, write_folder
from pairsmith.runs.run import Run, run_training
from pairsmith.spec import tokenizer_json
from pairsmith.tokenizer import Tokenizer
from pairsmith.training.options import TrainingOptions, options_from

if TYPE_CHECKING:
    from pairsmith.evaluation.report import Report


def train(
    files: Paths | None = None,
    *,
    texts: Iterable[str | bytes] | None = None,
    output: StrPath | None = None,
    config: StrPath | Mapping[str, Any] | None = None,
    report: bool = True,
    force: bool = False,
    **options: Any,
) -> Tokenizer:
    """Train a tokenizer on files, folders and globs, or on an iterable of texts.

    >>> tok = pairsmith.train(["corpus/"], vocab_size=96_000, preset="llama3")
    >>> tok = pairsmith.train(texts=(row["text"] for row in dataset), output="out")

    `options` are those of `pairsmith train`, with underscores: `vocab_size`, `preset`, `special_tokens`, `separator`
    and so on. They override `config`. With `output`, the tokenizer and its report are written to that folder.
    """
    return train_and_write(files, texts, output, config, report, force, options)[0].tokenizer


def train_and_write(
    files: Paths | None,
    texts: Iterable[str | bytes] | None,
    output: StrPath | None,
    config: StrPath | Mapping[str, Any] | None,
    report: bool,
    force: bool,
    options: dict[str, Any],
) -> "tuple[Run, Report | None]":
    reading, resources = take_corpus_options(options)
    suite: StrPath | None = options.pop("sweep_suite", None)
    training = options_from(config, options)
    if suite is not None and not (training.sweep and report):
        raise UsageError("--sweep-suite is for the plot of a --sweep, and there is none")
    if output is None and training.sweep:
        raise UsageError("a sweep writes a folder for each size, so it needs `output`")
    if output is not None:
        require_free(output, _other_files(training, report), force=force)
    if suite is not None:
        from pairsmith.evaluation.suites import read_suite

        read_suite(suite)  # a fault in it shows before the work
    run = run_training(Corpus.of(files, texts, **reading), training, resources)
    return run, None if output is None else _write(run, output, suite, report, force)


def take_corpus_options(options: dict[str, Any]) -> tuple[Any, Resources]:
    """Remove the options that say how to read a corpus, and those that say where to run."""
    reading = {name: options.pop(name) for name in Reading.__annotations__ if name in options}
    return reading, Resources.taken_from(options)


def _other_files(options: TrainingOptions, report: bool) -> list[str]:
    """What a run writes beside its tokenizer. Evaluation is imported only if it is to run."""
    names: list[str] = []
    if report:
        from pairsmith.runs.report import REPORT_FILES

        names += REPORT_FILES
    if options.sweep:
        from pairsmith.runs import sweep

        names += sweep.file_names(options.sweep, plot=report)
    return names


def _write(run: Run, output: StrPath, suite: StrPath | None, report: bool, force: bool) -> "Report | None":
    """Everything is made before anything is written."""
    files, built = tokenizer_json.write(run.tokenizer.spec), None
    if report:
        from pairsmith.runs.report import build_report

        built = build_report(run)
        files |= built.files()
    if run.options.sweep:
        from pairsmith.runs import sweep

        files |= sweep.sweep_files(run.tokenizer, run.options.sweep, suite, plot=report)
    write_folder(output, files, force=force)
    return built
