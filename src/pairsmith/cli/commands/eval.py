import os
from pathlib import Path
from typing import Annotated

from pairsmith.cli.loading_several import load_each, loading_options
from pairsmith.cli.options import Force, Json, Options, Threads
from pairsmith.cli.parameters import Argument, Option
from pairsmith.cli.reading import reading_options
from pairsmith.cli.terminal import print_json, progress_bar, say
from pairsmith.errors import UsageError
from pairsmith.output import claimed
from pairsmith.own_files import FileKind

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


def command(
    tokenizers: Annotated[list[str], Argument(metavar="TOKENIZER...", help=_SOURCES)],
    *,
    measuring: Annotated[Options, measuring_options],
    as_json: Json = False,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write a page that needs no other file.")] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write a line for each tokenizer and language.")] = None,
    force: Force = False,
    reading: Annotated[Options, reading_options],
    loading: Annotated[Options, loading_options],
) -> None:
    """Measure tokenizers language by language, and say which to ship."""
    from pairsmith.evaluation.api import evaluate

    _check_outputs(html, csv, force=force)
    kinds = {path: kind for path, kind in ((html, FileKind.PAGE), (csv, FileKind.TABLE)) if path}
    given = tokenizers + ([measuring["baseline"]] if "baseline" in measuring else [])
    with claimed(kinds, force=force, inputs=[*given, measuring.get("suite", "")]) as claim, progress_bar() as progress:
        sources = load_each(given, loading)
        if "baseline" in measuring:
            measuring["baseline"] = sources.pop()
        report = evaluate(sources, progress=progress, **measuring, **reading)
        forms = {FileKind.PAGE: report.to_html, FileKind.TABLE: report.to_csv}
        claim.write({path: forms[kind]().encode() for path, kind in kinds.items()})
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
        raise SystemExit(1)


def _check_outputs(html: Path | None, csv: Path | None, *, force: bool) -> None:
    if force and not html and not csv:
        raise UsageError("--force replaces the file of --html or --csv, and neither is given")
    if Path("-") in (html, csv):
        raise UsageError("--html and --csv take a file's name; --json prints to standard output")
    if html and csv and os.path.realpath(html) == os.path.realpath(csv):
        raise UsageError(f"--html and --csv both name {csv}; give each its own file")
