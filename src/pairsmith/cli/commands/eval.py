from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pairsmith.cli import options
from pairsmith.cli.options import Force, Json, Options, Threads, with_groups
from pairsmith.cli.terminal import print_json, progress_bar, say
from pairsmith.errors import UsageError
from pairsmith.output import check_writable, staged

if TYPE_CHECKING:
    from pairsmith.tokenizer import Tokenizer

_SOURCES = "Files, folders or Hugging Face hub names; or saved reports."
_SUITE = "A folder with a file for each language, or JSONL with a group field. Default: built in."


def measuring_options(
    suite: Annotated[str | None, Option(metavar="DIR", help=_SUITE)] = None,
    group_field: Annotated[str | None, Option(metavar="NAME", help="Of a suite of records. Default: group.")] = None,
    parallel: Annotated[
        bool, Option("--parallel/--not-parallel", help="Whether equally many lines mean translations.")
    ] = True,
    seed: Annotated[int, Option(metavar="N", help="Of the bootstrap intervals.")] = 0,
    baseline: Annotated[
        str | None, Option(metavar="TOKENIZER", help="Exit with 1 if a language is worse than with this.")
    ] = None,
    max_regression: Annotated[
        float | None, Option(metavar="PERCENT", help="How many more tokens than the baseline may pass. Default: 0.")
    ] = None,
    threads: Threads = None,
) -> None: ...


@with_groups
def command(
    tokenizers: Annotated[list[str], Argument(metavar="TOKENIZER...", help=_SOURCES)],
    *,
    measuring: Annotated[Options, measuring_options],
    as_json: Json = False,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write a page that needs no other file.")] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write a line for each tokenizer and language.")] = None,
    force: Force = False,
    reading: Annotated[Options, options.reading_options],
    loading: Annotated[Options, options.loading_options],
) -> None:
    """Measure tokenizers language by language, and say which to ship."""
    from pairsmith.evaluation.api import evaluate
    from pairsmith.evaluation.report import Report

    outputs = {path: form for path, form in ((html, Report.to_html), (csv, Report.to_csv)) if path}
    if html and csv and html.resolve() == csv.resolve():
        raise UsageError("--html and --csv name the same file")
    check_writable(outputs, force=force)
    with progress_bar() as progress:
        sources = [_loaded(source, loading) for source in tokenizers] if loading else tokenizers
        report = evaluate(sources, progress=progress, **measuring, **reading)
    for path, form in outputs.items():
        with staged(path) as temporary:
            temporary.write_bytes(form(report).encode())
    if as_json:
        print_json(report.to_dict(), indent=2)
        for note in report.notes:
            say(f"warning: {note}")
    else:
        from pairsmith.cli.report_display import print_report

        print_report(report)
    if report.gate and not report.gate.passed:
        worse = ", ".join(dict.fromkeys(regression.language for regression in report.gate.regressions))
        say(f"error: worse than the baseline: {worse}")
        raise typer.Exit(1)


def _loaded(source: str, loading: Options) -> "str | Tokenizer":
    """The options for rank files apply to those among the tokenizers, and leave JSON files as they are."""
    from pairsmith.spec.loading import locate

    return source if locate(source).suffix == ".json" else options.load(source, loading)
