"""A history in words: for the terminal, and for the tracking issue."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC

from tabulate import tabulate

from gate.core.figures import counted, percent
from gate.core.jsontext import clip
from gate.reports.text import code, one_line
from gate.verdict.past_runs import PastRun, PastTarget
from gate.verdict.trends import CaseTrend, Point, Trend, since_last_pass, trends_of

_MOST_ROWS = 10
_BARS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True, slots=True)
class Measure:
    title: str
    of: Callable[[PastTarget], float | None]
    worded: Callable[[float], str]

    def value(self, point: Point) -> float | None:
        """Return the value, unless the run cannot be compared with others."""
        return self.of(point.target) if point.target.is_whole else None

    def cell(self, point: Point) -> str:
        value = self.value(point)
        return "–" if value is None else self.worded(value)


def _dollars(cost: float) -> str:
    return f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


ACCURACY = Measure("Accuracy", lambda target: target.accuracy, percent)
MEASURES = (
    ACCURACY,
    Measure("Cost", lambda target: target.cost, _dollars),
    Measure("Latency", lambda target: target.latency_ms, lambda ms: f"{ms:,.0f} ms"),
)


def time_of(run: PastRun) -> str:
    return f"{run.started.astimezone(UTC):%Y-%m-%d %H:%M}" if run.started else "no time"


def place_of(point: Point) -> str:
    """Name a run, as in `run 12 (2026-01-31 03:17, 1a2b3c4)`."""
    details = filter(None, [time_of(point.run), point.run.commit[:7]])
    return f"run {point.number} ({', '.join(details)})"


def title_of(trend: Trend) -> str:
    return trend.target if trend.command == "run" else f"{trend.target} ({trend.command})"


def name_of(case: CaseTrend) -> str:
    return f"{case.id} (was {case.earlier_ids[-1]})" if case.earlier_ids else case.id


def verdict_of(point: Point) -> str:
    if point.target.not_selected:
        return f"{point.run.verdict}, filtered"
    if not point.target.is_conclusive and point.run.verdict != "inconclusive":
        return f"{point.run.verdict}, incomplete"
    return point.run.verdict


def failing_title(trend: Trend) -> str:
    if trend.is_current:
        return "Failing now"
    return f"Failing when this target last ran, in {place_of(trend.points[-1])}"


def breakage(case: CaseTrend, broke: Point) -> str:
    if case.last_passed:
        return f"broke in {place_of(broke)}; last passed in {place_of(case.last_passed)}"
    return f"fails since {place_of(broke)}; no earlier whole run passed it"


def flakiness(case: CaseTrend) -> str:
    return f"flaky in {len(case.flaky_runs):,} of {counted(len(case.passes), 'run')}"


def model_changes(trend: Trend) -> list[str]:
    """Word each change of the served model, the latest first."""
    return [
        f"{', '.join(change.before)} → {', '.join(change.point.target.served_models)} "
        f"in {place_of(change.point)}"
        for change in reversed(trend.model_changes)
    ]


def overview(runs: list[PastRun]) -> str:
    text = counted(len(runs), "run")
    timed = [run for run in runs if run.started]
    if timed:
        text += f", from {time_of(timed[0])} to {time_of(timed[-1])} UTC"
    text += "."
    if len(timed) < len(runs):
        text += f" With no time, and so first, in the order given: {len(runs) - len(timed):,}."
    if empty := [run for run in runs if not run.targets]:
        text += f" With no cases, and so not shown: {len(empty):,}."
    return text


def terminal_lines(runs: list[PastRun], trends: list[Trend]) -> Iterator[str]:
    yield overview(runs)
    for trend in trends:
        yield from ("", one_line(title_of(trend)))
        for measure in MEASURES:
            yield from _sparkline(measure, trend.points)
        yield from ("", _table(trend.points[-_MOST_ROWS:]))
        failing = [f"{name_of(case)}: {breakage(case, broke)}" for case, broke in trend.failing]
        yield from _section(failing_title(trend), failing)
        yield from _section("Flakiest", [f"{name_of(c)}: {flakiness(c)}" for c in trend.flaky])
        yield from _section("The served model changed", model_changes(trend))


def since_when(runs: list[PastRun], command: str) -> str:
    """Say in markdown since when the last run's failure has lasted, if the history can tell."""
    streak = since_last_pass(runs, command)
    if not streak or streak[-1] is not runs[-1]:
        return ""
    lines = [f"**Not passing since {_moment(streak[0])}:** {counted(len(streak), 'run')} so far.\n"]
    facts = []
    for trend in trends_of(runs):
        if trend.points[-1].run is not runs[-1]:
            continue
        target = code(clip(trend.target, 80))
        for change in trend.model_changes[-1:]:
            if change.point.run in streak:
                served = code(clip(", ".join(change.point.target.served_models), 80))
                facts.append(f"{target} is served by {served} since {_moment(change.point.run)}")
        for case, broke in trend.failing:
            facts.append(f"{code(clip(case.id, 80))} fails on {target} since {_moment(broke.run)}")
    lines += [f"- {fact}" for fact in _first(facts)]
    return "\n".join(lines) + "\n\n"


def _moment(run: PastRun) -> str:
    time = f"{time_of(run)} UTC" if run.started else "a run with no time"
    return f"{time} ({code(run.commit[:7])})" if run.commit else time


def _first(lines: list[str]) -> list[str]:
    if len(lines) > _MOST_ROWS:
        return [*lines[:_MOST_ROWS], f"and {len(lines) - _MOST_ROWS:,} more"]
    return lines


def _section(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield from ("", f"  {title}")
        yield from (f"    {one_line(line)}" for line in _first(lines))


def _sparkline(measure: Measure, points: list[Point]) -> Iterator[str]:
    values = [measure.value(point) for point in points[-40:]]
    known = [value for value in values if value is not None]
    if not known:
        return
    low, high = min(known), max(known)
    floor = low if measure is ACCURACY else min(low, 0)

    def bar(value: float | None) -> str:
        if value is None:
            return "·"
        height = (value - floor) / (high - floor) if high > floor else 1
        return _BARS[round(height * (len(_BARS) - 1))]

    span = f"{measure.worded(low)} to {measure.worded(high)}"
    yield f"  {measure.title:<9}{''.join(map(bar, values))}  {measure.worded(known[-1])} ({span})"


def _table(points: list[Point]) -> str:
    headers = ["Run", "Time", "Commit", "Verdict", *(measure.title for measure in MEASURES)]
    rows = [
        [str(point.number), time_of(point.run), one_line(point.run.commit[:7]), verdict_of(point)]
        + [measure.cell(point) for measure in MEASURES]
        for point in points
    ]
    table = tabulate(rows, headers, disable_numparse=True)
    return "\n".join(f"  {line}" for line in table.split("\n"))
