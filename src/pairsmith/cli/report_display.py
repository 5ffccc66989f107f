"""An evaluation in the terminal: tables, findings and the verdict."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pairsmith.cli.terminal import console, inert
from pairsmith.evaluation import figures
from pairsmith.evaluation.figures import ABSENT, Column
from pairsmith.evaluation.languages import label
from pairsmith.evaluation.report import Report
from pairsmith.evaluation.schema import Gate, Result, Row
from pairsmith.evaluation.verdicts import same_texts

_COLOURS = {"problem": "bold red", "warning": "yellow", "note": "cyan"}
_WIDE, _TEXT_WIDTH, _LABEL_WIDTH, _COLUMN_WIDTH = 100, 110, 22, 18


def print_report(report: Report) -> None:
    out, results = console(), report.results
    fitting = max((out.width - _LABEL_WIDTH) // _COLUMN_WIDTH, 1)
    for start in range(0, len(results), fitting):
        shown = results[start : start + fitting]
        out.print(_one_tokenizer(results[0], out.width) if len(results) == 1 else _side_by_side(shown, results))
        out.print()
        out.print(_overall(shown))
        out.print()
    for result in results:
        _print_findings(out, result, named=len(results) > 1)
    for note in report.notes:
        _paragraph(out, "note", note, _COLOURS["note"])
    _paragraph(out, "Verdict", report.verdict.headline, "bold")
    for detail in report.verdict.details:
        _paragraph(out, "", detail, "")
    if report.gate:
        _print_gate(out, report.gate)


def _table(first: str, titles: list[str], caption: str | None = None) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.caption, table.caption_justify = caption, "left"
    table.add_column(first, overflow="fold")
    for title in titles:
        table.add_column(title, justify="right", overflow="fold")
    return table


def _one_tokenizer(result: Result, width: int) -> Table:
    wanted = [figures.TOKENS, figures.RELATIVE, figures.RATE, figures.CEILING, figures.FERTILITY, figures.WHOLE]
    wanted += [figures.PARTIAL] if result.overall else [figures.BYTES, figures.SHORT, figures.CHARS]
    if not all(row.round_trips for row in result.rows.values()):
        wanted += [figures.MISSING, figures.EXACT]
        if width < _WIDE and result.overall:
            wanted.remove(figures.FERTILITY)
    columns = figures.filled(wanted, [result])
    spread = width >= _WIDE and any(figures.RELATIVE.interval(row) for row in result.rows.values())
    titles = [column.title.replace(" ", "\n").replace("/", "/\n") for column in columns]
    table = _table("Language", [*titles[:2], *["95%\ninterval"] * spread, *titles[2:]])
    for name in figures.row_order([result]):
        row = result.rows[name]
        cells = [column.text(row) for column in columns]
        table.add_row(inert(label(name)), *cells[:2], *[figures.RELATIVE.interval(row)] * spread, *cells[2:])
    return table


def _side_by_side(shown: list[Result], results: list[Result]) -> Table:
    comparable = same_texts(results)
    column = figures.TOKENS if comparable else figures.RATE
    relative = comparable and bool(figures.filled([figures.RELATIVE], results))
    caption = "Tokens; × English." if relative else f"{column.help}."
    caption += " * fewest" * comparable + ", ! loses text" * any(r.missing for x in results for r in x.rows.values())
    table = _table("Language", [inert(result.name) for result in shown], caption)
    for name in figures.row_order(results):
        rows = [result.rows.get(name) for result in results]
        fewest = min((row.tokens for row in rows if row and not row.missing), default=None) if comparable else None
        table.add_row(inert(label(name)), *(_cell(one.rows.get(name), column, relative, fewest) for one in shown))
    return table


def _cell(row: Row | None, column: Column, relative: bool, fewest: int | None) -> Text:
    if row is None:
        return Text(ABSENT)
    mark, style = ("!", "red") if row.missing else ("*", "bold green") if row.tokens == fewest else ("", "")
    cost = f"{row.tokens_relative_to_english:.2f}×" if row.tokens_relative_to_english else ""
    return Text.assemble((mark + column.text(row), style), (f" {cost:\u00a0>6}" if relative else "", "dim"))


def _overall(results: list[Result]) -> Table:
    table = _table("Overall", [inert(result.name) for result in results])
    for title, texts in figures.summary(results).items():
        table.add_row(title, *map(inert, texts))
    return table


def _print_findings(out: Console, result: Result, *, named: bool) -> None:
    if not result.findings:
        return
    out.print(Text(f"Findings for {inert(result.name)}" if named else "Findings", "bold"))
    for finding in result.findings:
        _paragraph(out, finding.level, finding.text, _COLOURS[finding.level])
    out.print()


def _print_gate(out: Console, gate: Gate) -> None:
    rule = f"worse than with {gate.baseline} by more than {gate.max_regression:g}%"
    if gate.passed:
        _paragraph(out, "Passed", f"No language is {rule}.", "bold green")
    else:
        _paragraph(out, "FAILED", f"These are {rule}:", "bold red")
    for regression in gate.regressions:
        _paragraph(out, "", regression.text, "")


def _paragraph(out: Console, lead: str, text: str, style: str) -> None:
    """Wrapped for a terminal; in a pipe it stays one line, for grep."""
    body = Text(inert(text))
    lines = body.wrap(out, max(min(out.width, _TEXT_WIDTH) - 8, 20)) if out.is_terminal else [body]
    for number, line in enumerate(lines):
        out.print(Text.assemble((f"{'' if number else lead:<8}", style), line), soft_wrap=True)
