"""Which tool was called where another was expected, counted over one trial of each case."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from gate.core.judgement import CaseResult, TargetResult
from gate.core.kinds import FindingKind, Trait
from gate.core.run import ExpectedTools
from gate.core.trials import Finding, Trial
from gate.reports.evidence import representative_trial

NO_CALL = ""
MOST_IN_MATRIX = 20  # rows, and columns


class Pair(NamedTuple):
    expected: str
    called: str


@dataclass(slots=True)
class ToolScore:
    tool: str
    right: int = 0
    expected: int = 0
    called: int = 0

    @property
    def precision(self) -> float | None:
        return self.right / self.called if self.called else None

    @property
    def recall(self) -> float | None:
        return self.right / self.expected if self.expected else None

    @property
    def mistakes(self) -> int:
        return self.expected + self.called - 2 * self.right


@dataclass(frozen=True, slots=True)
class Matrix:
    """Expected tools against called ones, cut down to those in the commonest mistakes."""

    rows: list[str]
    columns: list[str]
    counts: Counter[Pair]
    left_out: int  # mistakes that have no cell

    def count(self, expected: str, called: str) -> int:
        return self.counts[Pair(expected, called)]


def count_pairs(target: TargetResult) -> Counter[Pair]:
    """Count the cases in which each pair occurs."""
    return Counter(pair for case in target.cases for pair in pairs_of(case))


def pairs_of(case: CaseResult) -> list[Pair]:
    trial = _telling_trial(case)
    if not trial:
        return []
    last = max((finding.step for finding in trial.findings), default=None)
    pairs: list[Pair] = []
    for step in sorted({way.step for way in case.expected_tools}):
        if last is None or step <= last:
            pairs += _pairs_at(
                step, [way for way in case.expected_tools if way.step == step], trial
            )
    return list(dict.fromkeys(pairs))


def scores(counts: Counter[Pair]) -> list[ToolScore]:
    """Score every tool that was expected or called, the one with most mistakes first."""
    tools = {name: ToolScore(name) for pair in counts for name in pair}
    for (expected, called), number in counts.items():
        tools[expected].expected += number
        tools[called].called += number
        if expected == called:
            tools[called].right += number
    tools.pop(NO_CALL, None)
    return sorted(tools.values(), key=lambda score: (-score.mistakes, score.tool))


def matrix(counts: Counter[Pair]) -> Matrix:
    rows: set[str] = set()
    columns: set[str] = set()
    left_out = 0
    for (expected, called), number in counts.most_common():
        if expected == called:
            continue
        # A row's own tool has a column too, so that its right calls show beside the wrong ones.
        wider = columns | {called} | ({expected} - {NO_CALL})
        if len(wider) > MOST_IN_MATRIX:
            left_out += number
        else:
            rows.add(expected)
            columns = wider
    # The columns with mistakes come first, where a narrow screen still shows them.
    taken = {name: sum(counts[Pair(row, name)] for row in rows - {name}) for name in columns}
    return Matrix(
        sorted(rows, key=lambda name: (name == NO_CALL, name)),
        sorted(columns, key=lambda name: (-taken[name], name)),
        counts,
        left_out,
    )


def _telling_trial(case: CaseResult) -> Trial | None:
    if case.status == "fail":
        return representative_trial(case)
    return next((trial for trial in case.counted if trial.status == "pass"), None)


def _pairs_at(step: int, ways: list[ExpectedTools], trial: Trial) -> Iterator[Pair]:
    called = list(dict.fromkeys(call.name for call in trial.calls if call.step == step))
    findings = [finding for finding in trial.findings if finding.step == step]
    way = max(ways, key=lambda way: (len(_wanted(way, called)), -len(_missing(way, called))))
    right, missing = _wanted(way, called), _missing(way, called)
    strays = {f.tool: f for f in findings if Trait.OTHER_CALL in f.kind.traits}
    for name in called:
        if name in strays and (
            name not in right or strays[name].kind == FindingKind.FORBIDDEN_CALL
        ):
            yield Pair(_take_displaced(strays[name], missing), name)
        elif name in right:
            yield Pair(name, name)
    # After any other finding the trial was cut short, so an absent call might still have come.
    if any(Trait.CALL_LEFT_OUT in finding.kind.traits for finding in findings):
        yield from (Pair(name, NO_CALL) for name in missing)


def _wanted(way: ExpectedTools, called: list[str]) -> list[str]:
    globs = [*way.required, *way.optional]
    return [name for name in called if any(fnmatchcase(name, glob) for glob in globs)]


def _missing(way: ExpectedTools, called: list[str]) -> list[str]:
    return [glob for glob in way.required if not any(fnmatchcase(name, glob) for name in called)]


def _take_displaced(stray: Finding, missing: list[str]) -> str:
    """Remove from `missing` the tool whose place a stray call took, and return it."""
    if stray.expected in missing:
        missing.remove(stray.expected)
        return stray.expected
    return missing.pop(0) if missing else NO_CALL
