"""history.html: plots in one file, with no script and no request."""

import math
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from gate.reports.formats import history_text
from gate.reports.formats.history_text import ACCURACY, MEASURES, Measure
from gate.reports.text import printable
from gate.verdict.past_runs import PastRun
from gate.verdict.trends import CaseTrend, Point, Trend

_RUNS_IN_A_STRIP = 45


@dataclass(frozen=True, slots=True)
class Dot:
    """Its place is in percent of the plot, so that the plot stretches and its text does not."""

    x: float
    y: float
    point: Point


@dataclass(frozen=True, slots=True)
class Plot:
    measure: Measure
    ticks: list[tuple[int, str]]  # a height, and its label
    dots: list[Dot]
    left_out: list[Dot]
    model_changes: list[Dot]


def render(runs: list[PastRun], trends: list[Trend]) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = environment.from_string(Path(__file__).with_name("history.html").read_text("utf-8"))
    page = template.render(runs=runs, trends=trends, words=history_text, plots=_plots, strip=_strip)
    return printable(page)


def _plots(trend: Trend) -> list[Plot]:
    return [_plot(measure, trend) for measure in MEASURES]


def _plot(measure: Measure, trend: Trend) -> Plot:
    values = [measure.value(point) for point in trend.points]
    low, high = _axis(measure, [value for value in values if value is not None])
    ticks = [(y, measure.worded(high - (high - low) * y / 100)) for y in (0, 50, 100)]
    plot = Plot(measure, ticks, [], [], [])
    changed = {change.point.number for change in trend.model_changes}
    for index, (point, value) in enumerate(zip(trend.points, values, strict=True)):
        x = round(100 * (index + 0.5) / len(values), 2)
        if value is not None:
            plot.dots.append(Dot(x, round(100 * (high - value) / (high - low), 2), point))
        if not point.target.is_whole:
            plot.left_out.append(Dot(x, 0, point))
        if point.number in changed:
            plot.model_changes.append(Dot(x, 0, point))
    return plot


def _axis(measure: Measure, values: list[float]) -> tuple[float, float]:
    """Choose round ends for an axis. Only that of accuracy may start above zero."""
    if measure is ACCURACY:
        return min(math.floor(min(values, default=0) * 10) / 10, 0.9), 1
    highest = max(values, default=0)
    if highest <= 0:
        return 0, 2
    step = 2 * 10 ** math.floor(math.log10(highest / 2))
    return 0, math.ceil(highest / step) * step


def _strip(case: CaseTrend, trend: Trend) -> list[tuple[Point, str]]:
    """Say how the case did in each of the last runs."""
    marks = []
    for point in trend.points[-_RUNS_IN_A_STRIP:]:
        if point.number not in case.passes:
            marks.append((point, "unknown"))
        elif point.number in case.mixed:
            marks.append((point, "mixed"))
        else:
            marks.append((point, "pass" if case.passes[point.number] else "fail"))
    return marks
