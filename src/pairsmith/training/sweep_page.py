"""sweep.html: for each language, a plot of tokens against vocabulary size. Places are in the units of its SVG."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from pairsmith.evaluation import changes, figures
from pairsmith.evaluation.languages import listed
from pairsmith.evaluation.page import axes, templates
from pairsmith.evaluation.report import Report
from pairsmith.evaluation.schema import Result, Row
from pairsmith.evaluation.verdicts import languages_of

LEFT, RIGHT, TOP, BOTTOM = 58, 336, 10, 130
_DIGIT_WIDTH = 6.5
_LINE_HEIGHT = 10
_STEPS = 4


class Size(NamedTuple):
    tokens: int
    x: float
    label_x: float
    """Labels move apart where sizes are close."""


class Scale(NamedTuple):
    sizes: list[Size]
    is_logarithmic: bool
    is_upright: bool
    """Whether the labels must stand on end to fit."""


class Panel(NamedTuple):
    label: str
    rows: list[Row]
    heights: list[float]
    ticks: list[tuple[float, int]]
    change: str
    """The change in tokens from the first size to the last."""


def render(report: Report) -> str:
    results = report.results
    labels = figures.row_labels(results)
    rows = {name: [result.rows[name] for result in results] for name in labels}
    lost = [name for name in labels if any(row.lossy for row in rows[name])]
    panels = [_panel(label, rows[name]) for name, label in labels.items() if name not in lost]
    template = templates.environment(Path(__file__).parent, labels).get_template("sweep.html")
    return template.render(
        saving=_saving(results, [name for name in languages_of(results[0]) if name not in lost]),
        lost=listed(lost),
        suite=results[0].suite,
        scale=_scale([result.vocab_size for result in results]),
        panels=panels,
        any_altered=any(row.altered for panel in panels for row in panel.rows),
        labels=labels,
        rows=rows,
        box={"left": LEFT, "right": RIGHT, "top": TOP, "bottom": BOTTOM},
    )


def _saving(results: list[Result], names: list[str]) -> str:
    first, last = results[0], results[-1]
    if len(results) == 1:
        return f"There is only one size, {first.vocab_size:,} tokens."
    if not names:
        return "No language keeps its text."
    saving = 1 - geometric_mean(last.rows[name].tokens / first.rows[name].tokens for name in names)
    scope = f" in {listed(names)}" if len(names) == 1 else f", averaged over {len(names)} languages"
    return (
        f"A vocabulary of {last.vocab_size:,} needs {saving:.1%} fewer tokens than one of {first.vocab_size:,}{scope}."
    )


def _scale(sizes: list[int]) -> Scale:
    """The scale is logarithmic, unless a linear one keeps the sizes further apart."""
    logarithmic, linear = _places([math.log(size) for size in sizes]), _places(sizes)
    places = max(logarithmic, linear, key=_least_gap)
    is_upright = _least_gap(places) < _DIGIT_WIDTH * len(f"{sizes[-1]:,}")
    labels = _spread(places) if is_upright else places
    placed = [Size(size, round(x, 1), round(at, 1)) for size, x, at in zip(sizes, places, labels, strict=True)]
    return Scale(placed, places is logarithmic, is_upright)


def _places(values: Sequence[float]) -> list[float]:
    span = (values[-1] - values[0]) or 1  # a single size stands at the left
    return [LEFT + (RIGHT - LEFT) * (value - values[0]) / span for value in values]


def _least_gap(places: list[float]) -> float:
    return min((right - left for left, right in pairwise(places)), default=math.inf)


def _spread(places: list[float]) -> list[float]:
    """Each label pushes the next to the right, and the right end pushes them back."""
    spread = list(places)
    for index in range(1, len(spread)):
        spread[index] = max(spread[index], spread[index - 1] + _LINE_HEIGHT)
    spread[-1] = min(spread[-1], RIGHT + _LINE_HEIGHT)
    for index in reversed(range(len(spread) - 1)):
        spread[index] = min(spread[index], spread[index + 1] - _LINE_HEIGHT)
    return spread


def _panel(label: str, rows: list[Row]) -> Panel:
    low, high = min(row.tokens for row in rows), max(row.tokens for row in rows)
    axis = axes.linear(low, max(high, low + _STEPS), _STEPS)  # so that the ticks are whole numbers

    def height(tokens: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * axis.place(tokens) / 100, 1)

    change = changes.percent(changes.growth(rows[0], rows[-1])) if high > low else "no change"
    ticks = [(height(tick), round(tick)) for tick in axis.ticks]
    return Panel(label, rows, [height(row.tokens) for row in rows], ticks, change)
