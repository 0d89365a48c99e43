"""Compare a scored target with its baseline, case by case and as a whole."""

from fractions import Fraction
from typing import NamedTuple

from gate.core.results import BaselineCase, CaseResult, Compared, TargetResult
from gate.verdict.confirmation import interval
from gate.verdict.scores import mean_score, metrics_of, summary_of
from gate.verdict.setups import changes_since


class Accuracies(NamedTuple):
    """The exact accuracy of the shared cases, in the baseline and in this run."""

    before: Fraction
    now: Fraction


def compare_with_baseline(target: TargetResult) -> None:
    """Fill in how each case changed, which cases are gone, and how the setup changed."""
    known = _known(target)
    for case in target.cases:
        _compare_case(case, known.get(case.id))
    in_dataset = {case.id for case in target.cases}.union(target.not_selected)
    target.removed = sorted(known.keys() - in_dataset)
    target.changes = changes_since(target.baseline, target) if target.baseline else []


def shared_cases(target: TargetResult) -> list[CaseResult]:
    """Return the cases that the baseline has, and that this run did not skip."""
    known = _known(target)
    return [case for case in target.cases if not case.skip and case.id in known]


def compare_accuracy(target: TargetResult) -> Accuracies | None:
    """Fill in `target.compared`, and return the exact accuracies if any case is shared."""
    known, shared = _known(target), shared_cases(target)
    if not shared:
        target.compared = None
        return None
    before = [known[case.id] for case in shared]
    # An unanswered case keeps its old score, so that an outage is never a regression.
    now = [summary_of(case) if case.counted else known[case.id] for case in shared]
    accuracies = Accuracies(mean_score(before), mean_score(now))
    target.compared = Compared(
        cases=len(shared),
        before=metrics_of(before),
        now=metrics_of(now),
        drop=float(accuracies.before - accuracies.now),
        interval=interval(before, now),
    )
    return accuracies


def _known(target: TargetResult) -> dict[str, BaselineCase]:
    return target.baseline.cases if target.baseline else {}


def _compare_case(case: CaseResult, before: BaselineCase | None) -> None:
    warnings = {warning for trial in case.trials for warning in trial.warnings}
    if before is None:
        case.baseline_score = None
        case.edited = False
        case.new_warnings = sorted(warnings)
        case.change = "new"
        return
    case.baseline_score = float(before.exact_score)
    case.edited = bool(before.digest) and before.digest != case.digest
    case.new_warnings = sorted(warnings.difference(before.warnings))
    if not case.counted or case.exact_score == before.exact_score:
        case.change = "unchanged"
    elif case.exact_score < before.exact_score:
        case.change = "regressed"
    else:
        case.change = "improved"
