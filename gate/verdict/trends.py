"""Follow each target and each case through past runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from gate.verdict.past_runs import PastRun, PastTarget


@dataclass(frozen=True, slots=True)
class Point:
    """One target in one run."""

    number: int  # the run's place in the history, from 1
    run: PastRun
    target: PastTarget


@dataclass(slots=True)
class CaseTrend:
    id: str
    asked: str = ""
    earlier_ids: list[str] = field(default_factory=list)
    passes: dict[int, bool] = field(default_factory=dict)  # by number, for the whole runs
    mixed: set[int] = field(default_factory=set)
    last_passed: Point | None = None
    broke: Point | None = None  # the first failure since it last passed
    failed_as: str = ""  # what was tested in its latest failure; see `PastTarget.tested`

    @property
    def flaky_runs(self) -> set[int]:
        """The whole runs in which its trials disagreed, or it failed between two passes."""
        numbers, passes = list(self.passes), self.passes
        lone_failures = {
            number
            for before, number, after in zip(numbers, numbers[1:], numbers[2:], strict=False)
            if passes[before] and passes[after] and not passes[number]
        }
        return self.mixed | lone_failures


@dataclass(frozen=True, slots=True)
class ModelChange:
    point: Point
    before: list[str]


@dataclass(frozen=True, slots=True)
class Trend:
    command: str
    target: str
    points: list[Point]
    failing: list[tuple[CaseTrend, Point]]  # with the run in which it broke, the latest first
    flaky: list[CaseTrend]  # the flakiest first
    model_changes: list[ModelChange]
    is_current: bool  # the command's latest run that had cases had this target


def trends_of(runs: list[PastRun]) -> list[Trend]:
    """Give a trend for each target of each command. The runs must be in order."""
    series: dict[tuple[str, str], list[Point]] = {}
    for number, run in enumerate(runs, 1):
        for target in run.targets:
            series.setdefault((run.command, target.name), []).append(Point(number, run, target))
    latest = {run.command: run for run in runs if run.targets}
    trends = []
    for (command, name), points in series.items():
        cases = _follow_cases(points)
        failing = [(case, case.broke) for case in cases if case.broke]
        failing.sort(key=lambda pair: -pair[1].number)
        flaky = [case for case in cases if case.flaky_runs]
        flaky.sort(key=lambda case: -len(case.flaky_runs))
        changes, is_current = list(_model_changes(points)), points[-1].run is latest[command]
        trends.append(Trend(command, name, points, failing, flaky, changes, is_current))
    return trends


def since_last_pass(runs: list[PastRun], command: str) -> list[PastRun]:
    """List the command's unfiltered runs that came after the last one that passed."""
    streak: list[PastRun] = []
    for run in runs:
        if run.command != command or run.is_filtered:
            continue
        if run.verdict != "pass":
            streak.append(run)
        elif set().union(*map(_names, streak)) & _names(runs[-1]) <= _names(run):
            streak.clear()  # but not for a pass that left a target out
    return streak


def _names(run: PastRun) -> set[str]:
    return {target.name for target in run.targets}


def _follow_cases(points: list[Point]) -> list[CaseTrend]:
    """Return the cases that the suite still has, each with its past."""
    cases: dict[str, CaseTrend] = {}
    present: set[str] = set()
    for point in points:
        target = point.target
        _follow_renames(cases, target)
        if target.is_whole:
            present.clear()
        for name, asked in target.cases.items():
            present.add(name)
            case = cases.setdefault(name, CaseTrend(name))
            case.asked = asked
            tested = target.tested.get(name, "")
            if name in target.failed:
                case.broke, case.failed_as = case.broke or point, tested
            elif case.broke and tested == case.failed_as and name in target.replayed:
                continue  # nothing was mended: the cache has a reply from before it broke
            if target.is_whole and name not in target.unanswered:
                case.passes[point.number] = name in target.passed
                if name in target.passed:
                    case.last_passed, case.broke = point, None
                if name in target.mixed:
                    case.mixed.add(point.number)
    return [cases[name] for name in sorted(present) if name in cases]


def _follow_renames(cases: dict[str, CaseTrend], target: PastTarget) -> None:
    """Give each new id the past of the case that it replaces."""
    now = target.cases
    gone = cases.keys() - now.keys() - set(target.not_selected)
    by_content = {cases[name].asked: name for name in sorted(gone) if cases[name].asked}
    for name, asked in now.items():
        old = target.renamed_from.get(name, "")
        if old not in gone:
            old = by_content.get(asked, "")
        if name not in cases and old in gone:
            gone.remove(old)
            case = cases[name] = cases.pop(old)
            case.id = name
            case.earlier_ids = [each for each in (*case.earlier_ids, old) if each != name]


def _model_changes(points: list[Point]) -> Iterator[ModelChange]:
    before: list[str] = []
    for point in points:
        served = point.target.served_models
        # A part of a run may meet only some of the models that serve the whole.
        saw_nothing_new = not point.target.is_whole and set(served) <= set(before)
        if not served or saw_nothing_new:
            continue
        if before and set(served) != set(before):
            yield ModelChange(point, before)
        before = served
