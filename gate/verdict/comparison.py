"""Compare a scored target with its baseline, case by case and as a whole."""

from dataclasses import replace
from fractions import Fraction
from statistics import fmean, median
from typing import Literal, NamedTuple

from gate.core.baseline import BaselineCase, Entries, Spending
from gate.core.judgement import CaseResult, Compared, TargetResult
from gate.core.run import Run, TargetRun
from gate.core.snapshot import Piece, PieceKind
from gate.core.trials import Tally
from gate.verdict.baseline.loosening import requires_otherwise
from gate.verdict.baseline.snapshots import changes_since
from gate.verdict.baseline.worsening import fails_in_a_worse_way
from gate.verdict.scores import mean_score, metrics_of, spending_of, summary_of
from gate.verdict.statistics import Counts, interval, is_clearly_lower

DEEP = 8  # a baseline with this many trials a case can tell a steady case from a flaky one


class Accuracies(NamedTuple):
    """The exact accuracy of the compared cases, in the baseline and in this run."""

    before: Fraction
    now: Fraction


def compared(target: TargetResult) -> TargetResult:
    """Add how each case changed, which cases are gone, and how the setup changed."""
    known = _known(target)
    in_dataset = {case.id for case in target.cases}.union(target.not_selected)
    target = replace(
        target,
        cases=[_compared_case(case, known.get(case.id)) for case in target.cases],
        removed=sorted(known.keys() - in_dataset),
        changes=changes_since(target.baseline, target) if target.baseline else [],
    )
    return replace(target, untested_tools=_untested_tools(target))


def expectations(target: TargetRun, run: Run) -> dict[str, BaselineCase]:
    """Give what each case that ran is held to: its baseline entry, or else a pass."""
    known, expects_passes = _known(target), run.expects_passes
    return {
        case.id: known.get(case.id) or _as_if_passed(summary_of(case))
        for case in target.cases
        if not case.skip and (case.id in known or expects_passes)
    }


def _as_if_passed(summary: BaselineCase) -> BaselineCase:
    """An expectation is no sample that luck could have raised, so it counts as a deep entry."""
    trials, tally = max(summary.trials, 1) * DEEP, summary.tally
    calls, required = tally.calls * DEEP, tally.required * DEEP
    return BaselineCase(trials, trials, tally=Tally(trials, calls, calls, required, required))


def accuracies_of(target: TargetResult, expected: Entries) -> Accuracies:
    return Accuracies(*map(mean_score, _before_and_now(target, expected)))


def comparison_of(target: TargetResult, expected: Entries) -> Compared:
    before, now = _before_and_now(target, expected)
    spending_before, spending_now = _spending(target)
    return Compared(
        cases=len(now),
        before=metrics_of(before),
        now=metrics_of(now),
        drop=float(mean_score(before) - mean_score(now)),
        interval=interval(before, now),
        spending_before=spending_before,
        spending_now=spending_now,
    )


def _before_and_now(
    target: TargetResult, expected: Entries
) -> tuple[list[BaselineCase], list[BaselineCase]]:
    shared = [case for case in target.cases if case.id in expected]
    # An unanswered case keeps its old score, so that an outage is never a regression.
    now = [summary_of(case) if case.counted else expected[case.id] for case in shared]
    return [expected[case.id] for case in shared], now


def _known(target: TargetRun) -> dict[str, BaselineCase]:
    return target.baseline.cases if target.baseline else {}


def _compared_case(case: CaseResult, before: BaselineCase | None) -> CaseResult:
    warnings = {warning for trial in case.trials for warning in trial.warnings}
    if before is None:
        return replace(case, change="new", new_warnings=sorted(warnings))
    return replace(
        case,
        baseline_score=float(before.exact_score),
        edited=_is_edited(case, before),
        new_warnings=sorted(warnings.difference(before.warnings)),
        change=_change(case, before),
    )


def _is_edited(case: CaseResult, before: BaselineCase) -> bool:
    """The config's `vars` and `tool_settings` can edit a case whose own text stays as it was."""
    if before.digest and before.digest != case.digest:
        return True
    if not before.asked or not case.asked:  # a file of format 1
        return False
    return before.asked != case.asked or requires_otherwise(before.checks, case.checks)


def _change(
    case: CaseResult, before: BaselineCase
) -> Literal["regressed", "worsened", "flaky", "improved", "unchanged"]:
    if not case.counted:
        return "unchanged"
    summary = summary_of(case)
    was, now = Counts.of(before), Counts.of(summary)
    was_flaky = 0 < was.right < was.total
    if now.rate < was.rate and (not was_flaky or is_clearly_lower(now, was)):
        return "regressed"
    if fails_in_a_worse_way(case, before):
        return "worsened"
    if was_flaky:
        return "improved" if is_clearly_lower(was, now) else "flaky"
    if now.rate == was.rate:
        return "unchanged"
    # One lucky trial does not mend a case that always failed.
    return "improved" if now.right == now.total or is_clearly_lower(was, now) else "flaky"


def went_from_right_to_wrong(before: BaselineCase, now: BaselineCase) -> bool:
    """Whether a case always passed and now always fails, but for one slip in many trials."""
    was_right = before.exact_score >= Fraction(9, 10)
    return was_right and now.exact_score <= Fraction(1, 8)


def _untested_tools(target: TargetResult) -> list[str]:
    """Name the tools that were edited or added, and that no passing trial calls."""
    changed = [Piece.parse(change.piece) for change in target.changes]
    labels = {piece.label for piece in changed if piece.kind is PieceKind.TOOL}
    labels &= target.setup.tools.keys()
    if not labels:
        return []
    for case in target.cases:
        own = {Piece.of_tool(label).name: label for label in case.own_tools}
        for trial in case.counted:
            if trial.status == "pass":
                labels -= {own.get(call.name, call.name) for call in trial.calls}
    return sorted({Piece.of_tool(label).name for label in labels})


def _spending(target: TargetResult) -> tuple[Spending | None, Spending | None]:
    """Give the tokens and latency of a trial before and now, over the very same cases."""
    known = _known(target)
    pairs = []
    for case in target.cases:
        before = known[case.id].spending if case.id in known else None
        now = spending_of(case.trials) if before else None
        if before and now:
            pairs.append((before, now))
    if pairs:
        return _typical([before for before, _ in pairs]), _typical([now for _, now in pairs])
    # An older baseline has only one figure, for all of its cases.
    answered = {case.id for case in target.cases if case.counted}
    if target.baseline and target.baseline.spending and answered == known.keys():
        return target.baseline.spending, target.spending
    return None, None


def _typical(cases: list[Spending]) -> Spending:
    return Spending(
        round(fmean(case.input_tokens for case in cases)),
        round(fmean(case.output_tokens for case in cases)),
        round(median(case.latency_ms for case in cases)),
    )
