"""The charts as data: labels, and places in percent of an axis. The template draws them with plain boxes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pairsmith.evaluation import figures
from pairsmith.evaluation.figures import Column
from pairsmith.evaluation.languages import label
from pairsmith.evaluation.schema import Overall, Result, Row

_LONGEST_BAR = 20
_MOST_SCRIPTS = 12


class Mark(NamedTuple):
    series: int
    at: float
    text: str
    title: str
    interval: list[float]
    ceiling: float | None


class Chart(NamedTuple):
    title: str
    caption: str
    ticks: list[tuple[float, str]]
    lines: list[tuple[str, list[Mark]]]


class Bar(NamedTuple):
    label: str
    size: float
    tokens: int


class Axis:
    """From zero to a round number; or logarithmic, between powers of two."""

    def __init__(self, values: Sequence[float], logarithmic: bool) -> None:
        self.logarithmic = logarithmic
        if logarithmic:
            self.low, self.high = math.floor(math.log2(min(values))), float(math.ceil(math.log2(max(values))))
            self.ticks = [2.0**power for power in range(self.low, int(self.high) + 1)]
        else:
            top = max(values) or 1
            unit = 10.0 ** math.floor(math.log10(top / 5))
            step = next(unit * factor for factor in (1, 2, 5, 10, 20) if 5 * unit * factor >= top)
            self.ticks = [step * number for number in range(math.ceil(top / step - 1e-9) + 1)]
            self.low, self.high = 0, self.ticks[-1]

    def place(self, value: float) -> float:
        value = math.log2(max(value, 1e-9)) if self.logarithmic else value
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)


_CHARTS = [
    (figures.RELATIVE, "Tokens relative to English", "For the same sentences. Lower is fairer.", "{:g}×"),
    (figures.RATE, "Characters per token", "Higher is cheaper.", "{:g}"),
    (figures.WHOLE, "Words kept whole", "Words that lie within one token, in scripts with spaces.", "{:.0%}"),
    (figures.PARTIAL, "Partial characters", "Tokens that hold only a part of a UTF-8 character.", "{:.0%}"),
]
_EARLIER_CHARTS = [
    (figures.BYTES, "Bytes per token", "Higher is cheaper.", "{:g}"),
    (figures.FERTILITY, "Tokens per word", "In scripts with spaces. Lower is cheaper.", "{:g}"),
    (figures.SHORT, "Short tokens", "Tokens of one or two bytes.", "{:.0%}"),
]


def language_charts(results: list[Result]) -> list[Chart]:
    """All have the same order of languages, the cheapest first."""
    wanted = _CHARTS + (_EARLIER_CHARTS if any(result.overall is None for result in results) else [])
    names = sorted(figures.row_labels(results), key=lambda name: _cost(results, name))
    rows = _drawn_rows(results)
    return [_chart(results, names, *chart) for chart in wanted if any(chart[0].value(row) is not None for row in rows)]


def _drawn_rows(results: list[Result]) -> list[Row]:
    return [row for result in results for row in result.rows.values() if not row.lossy]


def _cost(results: list[Result], name: str) -> float:
    rows = [result.rows[name] for result in results if name in result.rows]
    costs = [row.tokens_relative_to_english for row in rows if row.tokens_relative_to_english and not row.lossy]
    return sum(costs) / len(costs) if costs else math.inf


def _chart(results: list[Result], names: list[str], column: Column, title: str, caption: str, tick: str) -> Chart:
    rows = _drawn_rows(results)
    values = [value for row in rows if (value := column.value(row)) is not None]
    if column is figures.RATE and figures.filled([figures.CEILING], results):
        caption += " An upright line is the ceiling that the split pattern sets, where it fits the scale."
        ceilings = [row.ceiling_chars_per_token or 0 for row in rows]
        values += [ceiling for ceiling in ceilings if ceiling < 1.5 * max(values)]
    if len(results) == 1:
        values += [bound for row in rows if column.interval(row) for bound in row.intervals[column.field]]
    axis = Axis(values, column is figures.RELATIVE and len(results) > 1 and 0 < 4 * min(values) < max(values))
    lines = []
    for name in names:
        marks = (_mark(series, result, name, column, axis) for series, result in enumerate(results))
        lines.append((label(name), [mark for mark in marks if mark]))
    ticks = [(axis.place(value), tick.format(round(value, 6))) for value in axis.ticks]
    caption += " The scale is logarithmic." * axis.logarithmic
    return Chart(title, caption, ticks, [(name, marks) for name, marks in lines if marks])


def _mark(series: int, result: Result, name: str, column: Column, axis: Axis) -> Mark | None:
    row = result.rows.get(name)
    if row is None or row.lossy or (value := column.value(row)) is None:
        return None
    ceiling = row.ceiling_chars_per_token if column is figures.RATE else None
    return Mark(
        series,
        axis.place(value),
        column.text(row),
        f"{result.name}, {label(name)}: {_described(row, column)}",
        [axis.place(bound) for bound in row.intervals.get(column.field, ())],
        axis.place(ceiling) if ceiling and ceiling <= axis.high else None,
    )


def _described(row: Row, column: Column) -> str:
    text = column.text(row) + (f" (95% interval {column.interval(row)})" if column.interval(row) else "")
    if column is figures.RATE and row.ceiling_chars_per_token:
        text += f"; ceiling {figures.CEILING.text(row)}"
    return text


def script_bars(overall: Overall) -> list[Bar]:
    counts = list(overall.tokens_by_script.items())
    if len(counts) > _MOST_SCRIPTS:
        counts[_MOST_SCRIPTS - 1 :] = [("Others", sum(count for _, count in counts[_MOST_SCRIPTS - 1 :]))]
    return _bars(counts)


def length_bars(overall: Overall) -> list[Bar]:
    counts = [(str(length), overall.tokens_by_length.get(length, 0)) for length in range(1, _LONGEST_BAR)]
    longer = sum(count for length, count in overall.tokens_by_length.items() if length >= _LONGEST_BAR)
    return _bars([*counts, (f"{_LONGEST_BAR}+", longer)])


def _bars(counts: list[tuple[str, int]]) -> list[Bar]:
    top = max((count for _, count in counts), default=0) or 1
    return [Bar(name, round(100 * count / top, 2), count) for name, count in counts]
