"""`pairsmith.train`."""

import contextlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from pairsmith.corpus.corpus import Paths
from pairsmith.errors import UsageError, option, option_name
from pairsmith.folders.writing import ClaimedFolder, claimed_folder
from pairsmith.formats import tokenizer_json
from pairsmith.output import StrPath
from pairsmith.tokenizer import Tokenizer
from pairsmith.training.arguments import Arguments, files_of, require_output_for_force
from pairsmith.training.config import ConfigSource
from pairsmith.training.options import TrainingOptions
from pairsmith.training.run import Run, run_training

if TYPE_CHECKING:
    from pairsmith.evaluation.report import Report


def train(
    files: Paths | None = None,
    *,
    texts: Iterable[str | bytes] | None = None,
    output: StrPath | None = None,
    config: ConfigSource = None,
    report: bool = True,
    force: bool = False,
    **options: Any,
) -> Tokenizer:
    """Train a tokenizer on files, folders and globs, or on an iterable of texts.

    >>> tok = pairsmith.train(["corpus/"], vocab_size=96_000, preset="llama3")
    >>> tok = pairsmith.train(texts=(row["text"] for row in dataset), output="out")

    `options` are those of `pairsmith train`, with underscores: `vocab_size`, `preset`, `special_tokens`, `separator`
    and so on. They override `config`, which has such options or is the report of an earlier run.
    With `output`, the tokenizer and its report are written to that folder.
    """
    return train_and_write(files, texts, output, config, report, force, options)[0].tokenizer


def train_and_write(
    files: Paths | None,
    texts: Iterable[str | bytes] | None,
    output: StrPath | None,
    config: ConfigSource,
    report: bool,
    force: bool,
    options: dict[str, Any],
) -> "tuple[Run, Report | None]":
    suite: StrPath | None = options.pop("sweep_suite", None)
    arguments = Arguments.of("train", options, config)
    training = arguments.training
    require_output_for_force(output, force)
    if suite is not None and not (training.sweep and report):
        raise UsageError(f"{option_name('sweep_suite')} is for the plot of a {option_name('sweep')}, and there is none")
    if output is None and training.sweep:
        raise UsageError(f"a sweep writes a folder for each size, so it needs {option('output')}")
    claim: contextlib.AbstractContextManager[ClaimedFolder | None] = contextlib.nullcontext()
    if output is not None:
        claim = claimed_folder(output, _other_files(training, report), force=force, is_run=True, new_ids=True)
    with claim as folder:
        if suite is not None:
            from pairsmith.evaluation.suites import read_suite

            read_suite(suite)  # a fault in it shows before the work
        corpus = arguments.corpus(files, texts)
        if folder:
            folder.refuse_inputs(files_of(corpus))
        run = run_training(corpus, training, arguments.resources)
        return run, _write(run, folder, suite, report) if folder else None


def _other_files(options: TrainingOptions, report: bool) -> list[str]:
    """What a run writes beside its tokenizer. Evaluation is imported only if it is to run."""
    names: list[str] = []
    if report:
        from pairsmith.training.report import REPORT_FILES

        names += REPORT_FILES
    if options.sweep:
        from pairsmith.training import sweep

        names += sweep.file_names(options.sweep, plot=report)
    return names


def _write(run: Run, folder: ClaimedFolder, suite: StrPath | None, report: bool) -> "Report | None":
    """Everything is made before anything is written."""
    files, built = tokenizer_json.write(run.tokenizer.spec), None
    if report:
        from pairsmith.training.report import build_report

        built = build_report(run)
        files |= built.files()
    if run.options.sweep:
        from pairsmith.training import sweep

        files |= sweep.sweep_files(run, suite, plot=report)
    folder.write(files)
    return built
