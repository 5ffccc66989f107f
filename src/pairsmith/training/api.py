"""`pairsmith.train`."""

import contextlib
import dataclasses
from typing import TYPE_CHECKING

from pairsmith.corpus.corpus import Corpus
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.resources import Resources
from pairsmith.errors import UsageError, option, option_name
from pairsmith.formats import tokenizer_json
from pairsmith.formats.saving import ClaimedFolder, claimed_folder
from pairsmith.native.parallel import Task, Workers
from pairsmith.options.calling import takes
from pairsmith.options.recipe import RecipeOptions
from pairsmith.tokenizer import Tokenizer
from pairsmith.training.config import read_config
from pairsmith.training.opening import files_of, open_corpus
from pairsmith.training.options import TrainArguments
from pairsmith.training.run import Run, run_training
from pairsmith.training.settings import TrainingOptions

if TYPE_CHECKING:
    from pairsmith.evaluation.report import Report
    from pairsmith.evaluation.suites import SuiteSource

REPORT_FILES = ("report.json", "report.html")


@takes(TrainArguments)
def train(options: TrainArguments) -> Tokenizer:
    """Train a tokenizer on files, folders and globs, or on an iterable of texts.

    >>> pairsmith.train(["corpus/"], vocab_size=1000, preset="llama3").vocab_size
    1000
    >>> pairsmith.train(texts=["low lower lowest"], vocab_size=259, output="trained").pieces("low lower")
    ['low', ' lower']

    With `output`, the tokenizer and its report are written to that folder.
    """
    run, _ = train_and_write(options)
    return run.tokenizer


def train_and_write(options: TrainArguments) -> "tuple[Run, Report | None]":
    resources = options.part(Resources)
    config = read_config(options.config)
    training = config.options(options.given(RecipeOptions))
    reading = config.reading_under(options.given(ReadOptions))
    suite = options.sweep_suite
    if suite is not None and not (training.sweep and options.report):
        raise UsageError(f"{option_name('sweep_suite')} is for the plot of a {option_name('sweep')}, and there is none")
    if options.output is None and training.sweep:
        raise UsageError(f"a sweep writes a folder for each size, so it needs {option('output')}")
    with _claimed(options, training) as folder:
        if suite is not None:
            from pairsmith.evaluation.suites import read_suite

            read_suite(suite)  # a fault in it shows before the work
        corpus = open_corpus(options.files, options.texts, reading, options.changed(ReadOptions))
        if folder:
            folder.refuse_inputs(files_of(corpus))
        if folder and options.report:
            run = _run_preparing_report(corpus, training, resources)
        else:
            run = run_training(corpus, training, resources)
        report = _write(run, folder, suite, options.report) if folder else None
    return run, report


def _run_preparing_report(corpus: Corpus, training: TrainingOptions, resources: Resources) -> Run:
    """Merging keeps few cores busy. So once it has begun, another does the part of the report that needs no result."""
    with Workers(resources.threads) as workers:
        started: list[Task[None]] = []

        def progress(stage: str, done: int, total: int | None, unit: str = "bytes") -> None:
            if stage == "Merging" and not started:
                started.append(workers.submit(_prepare_report))
            if resources.progress:
                resources.progress(stage, done, total, unit)

        return run_training(corpus, training, dataclasses.replace(resources, progress=progress))


def _prepare_report() -> None:
    from pairsmith.training import report

    report.prepare()


def _claimed(
    options: TrainArguments, training: TrainingOptions
) -> contextlib.AbstractContextManager[ClaimedFolder | None]:
    if options.output is None:
        return contextlib.nullcontext()
    names = _other_files(training, options.report)
    return claimed_folder(options.output, names, force=options.force, is_run=True, new_ids=True)


def _other_files(options: TrainingOptions, report: bool) -> list[str]:
    """What a run writes beside its tokenizer. Evaluation is imported only if it is to run."""
    names = [*REPORT_FILES] if report else []
    if options.sweep:
        from pairsmith.training import sweep

        names += sweep.file_names(tuple(options.sweep), plot=report)
    return names


def _write(run: Run, folder: ClaimedFolder, suite: "SuiteSource", report: bool) -> "Report | None":
    """Everything is made before anything is written."""
    files = tokenizer_json.write(run.tokenizer.spec)
    built = None
    if report:
        from pairsmith.training.report import build_report

        built = build_report(run)
        files |= built.files()
    if run.options.sweep:
        from pairsmith.training import sweep

        files |= sweep.sweep_files(run, suite, plot=report)
    folder.write(files)
    return built
