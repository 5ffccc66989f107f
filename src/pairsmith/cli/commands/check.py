from typing import TYPE_CHECKING, Annotated

from pairsmith.cli.loading import load_arguments, loading_options
from pairsmith.cli.options import Force, Json, Options, TokenizerPath
from pairsmith.cli.parameters import Option
from pairsmith.cli.terminal import console, inert, print_json
from pairsmith.errors import UsageError

if TYPE_CHECKING:
    from pairsmith.checks.results import CheckReport, Repair
    from pairsmith.models.faults import Finding


def command(
    tokenizer: TokenizerPath,
    *,
    fix: Annotated[bool, Option("--fix", help="Write a repaired copy in which every id stays.")] = False,
    output: Annotated[str | None, Option("-o", "--output", metavar="DIR", help="The folder for the copy.")] = None,
    name: Annotated[
        list[str] | None, Option(metavar="ID=TEXT", help="The text of a token that lost it. Repeat for more.")
    ] = None,
    declared_ids: Annotated[
        bool, Option("--declared-ids", help="Give added tokens the ids that the file declares.")
    ] = False,
    json: Json = False,
    loading: Annotated[Options, loading_options],
    force: Force = False,
) -> None:
    """Find what loses text or gives wrong ids, and repair it.

    The exit status is 1 if there is an error; with --fix, if one is left in the copy.
    """
    from pairsmith.checks.api import check

    if fix and output is None:
        raise UsageError("--fix needs -o DIR, the folder for the repaired copy")
    repairing: Options = {"fix": fix, "output": output, "names": _names(name or []), "declared_ids": declared_ids}
    report = check(tokenizer, force=force, **repairing | load_arguments(loading))
    if json:
        print_json(report.to_dict(), indent=2)
    else:
        lines = _report(report) + (_repair(report.repair, str(output)) if report.repair else [])
        console().out("\n".join(map(inert, lines)))
    if not (report.repair or report).ok:
        raise SystemExit(1)


def _names(entries: list[str]) -> dict[int, str]:
    pairs = [entry.partition("=") for entry in entries]
    if not all(id_.isdecimal() and len(id_) < 10 and text for id_, _, text in pairs):
        raise UsageError("--name takes ID=TEXT, as in '1=<s>'")
    names = {int(id_): text for id_, _, text in pairs}
    if len(names) < len({(int(id_), text) for id_, _, text in pairs}):
        raise UsageError("--name gives one id two texts")
    return names


def _report(report: "CheckReport") -> list[str]:
    from pairsmith.wording import counted

    lines = [line for finding in report.findings for line in _finding(finding)]
    lines += [f"pattern on the {'fast' if path.fast else 'slow'} path: {path.pattern}" for path in report.patterns]
    counts = ((report.vocab_size, "token"), (len(report.errors), "error"), (len(report.warnings), "warning"))
    return [*lines, f"{report.name}: {', '.join(counted(*count) for count in counts)}"]


def _finding(finding: "Finding") -> list[str]:
    return [
        f"{finding.severity}: {finding.code}",
        f"  cause:       {finding.cause}",
        f"  consequence: {finding.consequence}",
        f"  remedy:      {finding.remedy}",
        "",
    ]


def _repair(repair: "Repair", output: str) -> list[str]:
    left = [f"  {finding.severity}: {finding.code}: {finding.cause}" for finding in repair.remaining]
    changes = [f"  {change}" for change in repair.changes or ["Nothing."]]
    return ["", f"Wrote {output}. Changed:", *changes, *(["Not changed:", *left] if left else [])]
