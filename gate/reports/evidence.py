"""A failing case as lines of a diff: what was asked, what was expected, and what came."""

import shlex
from collections import defaultdict
from dataclasses import dataclass

from gate.core import jsontext
from gate.core.jsontext import clip, show
from gate.core.results import CaseResult, MadeCall, Results, TargetResult, Trial
from gate.reports.text import one_line

_GRAVEST_FIRST = ("forbidden_call", "mandatory_call", "critical_case")


@dataclass(frozen=True, slots=True)
class Group:
    """Cases that fail in the same way."""

    kind: str
    cause: str
    cases: list[CaseResult]


def telling_trial(case: CaseResult) -> Trial | None:
    """The failed trial that best shows why the case is reported."""

    def rank(trial: Trial) -> tuple[bool, bool, bool]:
        is_forbidden = any(finding.kind == "forbidden_call" for finding in trial.findings)
        return is_forbidden, case.mandatory and trial.no_call, trial.scored

    return max((trial for trial in case.trials if trial.findings), key=rank, default=None)


def is_news(case: CaseResult) -> bool:
    """It fails, and the baseline does not excuse that."""
    worse = case.status == "fail" and case.change in ("regressed", "new")
    return worse or any(rule in case.breaks for rule in _GRAVEST_FIRST)


def is_known_failure(case: CaseResult) -> bool:
    return case.status == "fail" and not is_news(case)


def gravity(case: CaseResult) -> tuple[int, bool, float]:
    """A sort key that puts the worst first."""
    ranks = [index for index, rule in enumerate(_GRAVEST_FIRST) if rule in case.breaks]
    return min(ranks, default=len(_GRAVEST_FIRST)), case.change != "regressed", case.score or 0


def grouped(cases: list[CaseResult]) -> list[Group]:
    by_cause: dict[tuple[str, str], list[CaseResult]] = defaultdict(list)
    for case in sorted(cases, key=gravity):
        if trial := telling_trial(case):
            by_cause[trial.findings[0].kind, trial.findings[0].cause].append(case)
    groups = [Group(kind, cause, members) for (kind, cause), members in by_cause.items()]
    return sorted(groups, key=lambda group: (gravity(group.cases[0])[:2], -len(group.cases)))


def call_text(call: MadeCall, limit: int = 400) -> str:
    try:
        arguments = jsontext.loads(call.arguments)
        inside = ", ".join(f"{key}={jsontext.dumps(value)}" for key, value in arguments.items())
    except (ValueError, AttributeError):
        inside = call.arguments
    return f"{clip(call.name, 100)}({clip(inside, limit)})"


def diff_lines(trial: Trial, most: int = 12) -> list[str]:
    """`-` is expected, `+` is what came, and `!` is a finding."""
    step = trial.findings[0].step
    before, came = [], []
    for turn in trial.conversation:
        is_last = turn is trial.conversation[-1]
        for call in turn.calls:
            if call.step == step:
                came.append(f"+ {call_text(call)}")
            else:
                before.append(f"  model: {call_text(call)}")
        if turn.role != "assistant":
            before.append(f"  {turn.role}: {clip(turn.text, 300)}")
        elif not turn.calls:
            (came if is_last else before).append(
                f"+ {show(turn.text)}" if is_last else f"  model: {show(turn.text)}"
            )
    expected = [f"- {clip(line, 600)}" for line in trial.expected]
    if [line[2:] for line in expected] == [line[2:] for line in came]:
        expected = []  # the fault is against the schema, and equal lines would only puzzle
    # Text that is already shown as `+` need not be quoted again.
    said = [
        f.cause if f.kind in ("text_only", "leaked_call") else f.message for f in trial.findings
    ]
    findings = [f"! {clip(message, 600)}" for message in said]
    before = ["  …", *before[-most:]] if len(before) > most else before
    parts = (before, _first(expected, most), _first(came, most), _first(findings, most))
    return [one_line(line) for part in parts for line in part]


def circumstances(case: CaseResult) -> list[str]:
    """What a reader needs beside a failing case's name."""
    trial, scored = telling_trial(case), case.counted
    notes = [f"{case.file}:{case.line}"] if case.file else []
    notes += [rule.split("_")[0] for rule in _GRAVEST_FIRST if rule in case.breaks]
    if trial and any(finding.dangerous for finding in trial.findings):
        notes.append("dangerous")
    if trial and not trial.scored and case.status == "pass":
        notes.append(f"only at temperature {trial.temperature}")
    elif case.score:
        notes.append(f"failed {sum(t.status == 'fail' for t in scored)} of {len(scored)} trials")
    notes += [f"only when {case.only_when}"] * bool(case.only_when) + ["edited"] * case.edited
    return notes + [f"owner: {case.owner}"] * bool(case.owner)


def command(results: Results, name: str, target: TargetResult | None = None, case: str = "") -> str:
    words = ["toolcall-gate", name, *results.flags]
    if target and len(results.targets) > 1:
        words += ["--target", target.name]
    return shlex.join(words + ["--case", case] * bool(case))


def _first(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most else [*lines[:most], f"  … {len(lines) - most} more"]
