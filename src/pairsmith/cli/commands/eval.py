from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pairsmith.cli.loading import load, loading_options
from pairsmith.cli.options import Force, Json, Options, Threads
from pairsmith.cli.parameters import Argument, Option
from pairsmith.cli.reading import reading_options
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
    from pairsmith.evaluation.report import Report

    outputs = {path: form for path, form in ((html, Report.to_html), (csv, Report.to_csv)) if path}
    given = tokenizers + ([measuring["baseline"]] if "baseline" in measuring else [])
    _require_apart([path for path in (html, csv) if path], [*given, measuring.get("suite", "")])
    check_writable(outputs, force=force)
    with progress_bar() as progress:
        loaded = _load_bare(given, loading) if loading else {}
        if "baseline" in measuring:
            measuring["baseline"] = loaded.get(given[-1], given[-1])
        report = evaluate(
            [loaded.get(source, source) for source in tokenizers], progress=progress, **measuring, **reading
        )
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
        raise SystemExit(1)


def _require_apart(outputs: list[Path], inputs: list[str]) -> None:
    """Not even --force writes over what is being measured."""
    taken = {path.resolve() for source in inputs for path in (Path(source), Path(source, "tokenizer.json"))}
    for path in outputs:
        if path.resolve() in taken:
            raise UsageError(f"{path} is an input or the other output; choose another file")
        taken.add(path.resolve())


def _load_bare(sources: list[str], loading: Options) -> dict[str, "Tokenizer"]:
    """The loading options are for the rank files among the tokenizers. If there is none, `load` has the say."""
    from pairsmith.spec.loading import locate

    bare = [source for source in sources if locate(source).suffix != ".json"]
    return {source: load(source, loading) for source in bare or sources}
