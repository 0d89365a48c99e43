"""All that the reports say of a masked judgement. The formats only lay it out, and escape it."""

from dataclasses import dataclass

from gate.core.judgement import CaseResult, Judgement, TargetResult
from gate.core.kinds import ChangeKind
from gate.core.trials import Finding
from gate.reports import capabilities, evidence, noise, spending, summary, tool_changes, words
from gate.reports.evidence import DiffLine, Group
from gate.reports.next_steps import next_steps
from gate.reports.tool_changes import Listing

Table = tuple[list[str], list[list[str]]]  # its headers, and its rows


@dataclass(frozen=True, slots=True)
class Failure:
    """A case with a finding, shown by its most telling trial."""

    case: CaseResult
    finding: Finding
    lines: list[DiffLine]
    notes: list[str]
    worsening: str  # how it failed before and fails now, if that is worse
    repeat: str  # the command that runs it alone

    @property
    def diff(self) -> str:
        return "\n".join(line.signed for line in self.lines)


@dataclass(frozen=True, slots=True)
class Cause:
    """New failures that fail in the same way."""

    title: str
    group: Group
    example: Failure
    worsening: str


@dataclass(frozen=True, slots=True)
class TargetReport:
    result: TargetResult
    metrics: Table
    changed: tuple[str, str]  # a label, and what changed; that may be empty
    blame: str
    guilty_lines: str
    failures: dict[str, Failure]  # by case
    causes: list[Cause]  # the worst first
    spread: str
    remarks: list[str]
    agent_output: str
    spent: str


@dataclass(frozen=True, slots=True)
class Report:
    judgement: Judgement
    headline: str
    advice: str  # whether the change may be merged
    reasons: list[str]
    to_read: list[str]
    tool_changes: list[Listing]
    overview: Table
    targets: list[TargetReport]
    next_steps: str

    @property
    def has_several_targets(self) -> bool:
        return len(self.targets) > 1


def summarise(judgement: Judgement, *, has_verdict: bool = True) -> Report:
    """`has_verdict` is false for a report that leaves the verdict out, as a recording's does."""
    return Report(
        judgement,
        headline=summary.headline(judgement),
        advice=summary.advice(judgement),
        reasons=list(summary.reasons(judgement)),
        to_read=summary.to_read(judgement),
        tool_changes=tool_changes.listings(judgement),
        overview=capabilities.table(judgement),
        targets=[_target(judgement, target, has_verdict) for target in judgement.targets],
        next_steps=next_steps(judgement),
    )


def _target(judgement: Judgement, target: TargetResult, has_verdict: bool) -> TargetReport:
    failures = {}
    for case in target.cases:
        if trial := evidence.representative_trial(case):
            failures[case.id] = Failure(
                case,
                trial.findings[0],
                evidence.diff_lines(trial),
                evidence.circumstances(case),
                evidence.before_and_now(target, [case]),
                evidence.command(judgement, judgement.command, target, case.id),
            )
    failing = [case for case in target.cases if evidence.is_new_failure(case)]
    if tool_changes.tools_with(target, ChangeKind.BREAKING):  # which says why the misfits fail
        failing = [case for case in failing if not case.misfit]
    groups = evidence.causes_of(failing)
    causes = [
        Cause(
            words.failures_title(judgement, target, group.cases),
            group,
            failures[group.cases[0].id],
            evidence.before_and_now(target, group.cases),
        )
        for group in groups
    ]
    return TargetReport(
        target,
        metrics=summary.metric_table(judgement, target),
        changed=summary.changed_line(judgement, target),
        blame=summary.cause(target),
        guilty_lines=evidence.guilty_lines(target.blame) if target.blame else "",
        failures=failures,
        causes=causes,
        spread=noise.thin_spread(judgement, target),
        remarks=list(summary.remarks(judgement, target, verdict=has_verdict)),
        agent_output=evidence.agent_output(target),
        spent="" if judgement.is_checklist else spending.spent(target),
    )
