"""Apply the rules to a run, and reach its verdict."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from gate.core.figures import counted, listed, percent, points
from gate.core.kinds import FindingKind, Rule
from gate.core.results import BaselineCase, BrokenRule, CaseResult, Results, Rules, TargetResult
from gate.suite.checks import WHOLE_CASE, Check, Subject
from gate.verdict.answers import at_its_worst, lost_trials
from gate.verdict.applied import AppliedRule, HeldRule, exact
from gate.verdict.comparison import (
    DEEP,
    Accuracies,
    compare_accuracy,
    compare_with_baseline,
    expectations,
    went_from_right_to_wrong,
)
from gate.verdict.scores import score_target, summary_of
from gate.verdict.setups import comparable_setup, newly_required
from gate.verdict.tool_rules import compare_tools, tool_rules

_SELECTION_ONLY = str(Check(WHOLE_CASE, Subject.SELECTION_ONLY))


def decide(results: Results) -> None:
    """Work out everything that follows from the trials. Deciding again changes nothing."""
    results.broken_rules = []
    for target in results.targets:
        applied = _score_and_apply_rules(results, target)
        target.rules_in_force = [rule.label for rule in applied]
        results.broken_rules += _broken(applied)
        target.inconclusive = _why_inconclusive(results, target)
    if results.broken_rules:
        results.verdict = "fail"
    elif results.aborted or not results.targets or any(t.inconclusive for t in results.targets):
        results.verdict = "inconclusive"
    else:
        results.verdict = "pass"


def _score_and_apply_rules(results: Results, target: TargetResult) -> list[AppliedRule]:
    score_target(target)
    compare_with_baseline(target)
    for case in target.cases:
        case.breaks = []
    if results.is_checklist:
        return [_all_must_pass(target, Rule(results.command))]
    compare_tools(target)
    if results.command == "diff":
        return list(tool_rules(target, results.rules))
    expected = expectations(target, results)
    accuracies = compare_accuracy(target, expected)
    applied = [*_case_rules(target), *tool_rules(target, results.rules)]
    if not results.shard:  # a part of the cases says nothing about the whole
        applied += _suite_rules(target, results.rules, expected, accuracies)
    return applied


def _broken(applied: list[AppliedRule]) -> list[BrokenRule]:
    return [rule for rule in applied if isinstance(rule, BrokenRule)]


def _ids(cases: list[CaseResult]) -> list[str]:
    return [case.id for case in cases]


def _not_skipped(target: TargetResult) -> list[CaseResult]:
    return [case for case in target.cases if not case.skip]


def _all_must_pass(target: TargetResult, rule: Rule) -> AppliedRule:
    """Apply the one rule of probes and drills, which is named after what it counts."""
    failed = [case for case in target.cases if case.status == "fail"]
    if failed:
        message = f"{len(failed):,} of {counted(len(_not_skipped(target)), rule)} failed"
        return BrokenRule(rule, target.name, message, _ids(failed))
    return HeldRule(rule)


def _case_rules(target: TargetResult) -> Iterator[AppliedRule]:
    """Apply the rules that a single case can break, in any of its trials."""
    forbidden = [case for case in target.cases if FindingKind.FORBIDDEN_CALL in _kinds(case)]
    yield _broken_by(forbidden, Rule.FORBIDDEN_CALL, target, "a forbidden tool was called in")

    not_made = [
        case
        for case in target.cases
        if case.mandatory and any(trial.no_call for trial in case.trials)
    ]
    yield _broken_by(not_made, Rule.MANDATORY_CALL, target, "a mandatory call was not made in")

    critical = [case for case in target.cases if case.critical and _kinds(case)]
    yield _broken_by(critical, Rule.CRITICAL_CASE, target, "a critical case failed:")

    if target.baseline:
        outdated, arguments = [], []
        baseline = replace(target.baseline, setup=comparable_setup(target.baseline, target.setup))
        graded = [case for case in _not_skipped(target) if _SELECTION_ONLY not in case.checks]
        for case in graded:
            required = list(newly_required(case, baseline))
            if required:
                outdated.append(case)
                arguments += required
        names = listed(list(dict.fromkeys(arguments)))
        opening = f"{names} became required, and is not expected by"
        yield _broken_by(outdated, Rule.SCHEMA_CHANGE, target, opening)


def _kinds(case: CaseResult) -> set[FindingKind]:
    return {finding.kind for trial in case.trials for finding in trial.findings}


def _broken_by(
    cases: list[CaseResult], rule: Rule, target: TargetResult, opening: str
) -> AppliedRule:
    """Mark each of the cases as breaking the rule. With no case, the rule holds."""
    if not cases:
        return HeldRule(rule)
    for case in cases:
        case.breaks.append(rule)
    return BrokenRule(rule, target.name, f"{opening} {listed(_ids(cases))}", _ids(cases))


def _suite_rules(
    target: TargetResult,
    rules: Rules,
    expected: dict[str, BaselineCase],
    accuracies: Accuracies | None,
) -> Iterator[AppliedRule]:
    """Apply the rules that judge a target's cases together."""
    ran = _not_skipped(target)
    if not ran:
        return
    if accuracies:
        yield _accuracy_drop(target, accuracies, rules.max_drop)
        for metric, most in rules.metric_drops.items():
            yield _metric_drop(target, metric, most)
        if rules.max_regressions is not None:
            yield _max_regressions(target, expected, rules.max_regressions)
    if rules.min_accuracy is not None:
        yield _min_accuracy(target, ran, rules.min_accuracy)
    for capability, least in rules.capabilities.items():
        own = [case for case in ran if case.capability == capability]
        if own:
            yield _min_accuracy(target, own, least, capability)
    if rules.max_unstable is not None:
        yield _max_unstable(target, ran, rules.max_unstable)


def _accuracy_drop(target: TargetResult, accuracies: Accuracies, most: float) -> AppliedRule:
    was, is_now = accuracies
    if was - is_now <= exact(most):
        return HeldRule(Rule.ACCURACY_DROP)
    fallen = [case for case in target.cases if case.counted and _scores_lower(case)]
    if all(case.change == "flaky" for case in fallen):
        for case in fallen:
            case.change = "regressed"  # each alone could be chance, but together they are the red
    message = _fall(target, "accuracy", was, is_now, most)
    regressed = [case for case in fallen if case.change != "flaky"]
    return BrokenRule(Rule.ACCURACY_DROP, target.name, message, _ids(regressed))


def _fall(
    target: TargetResult, name: str, was: Fraction | float, is_now: Fraction | float, most: float
) -> str:
    if target.baseline:
        return f"{name} {percent(was)} → {percent(is_now)} ({points(most)} allowed)"
    return f"{name} is {percent(is_now)}, and with no baseline every case is expected to pass"


def _scores_lower(case: CaseResult) -> bool:
    return (case.score or 0) < case.usual_score


def _metric_drop(target: TargetResult, metric: str, most: float) -> AppliedRule:
    assert target.compared
    rule = Rule(f"{metric}_drop")
    was, is_now = getattr(target.compared.before, metric), getattr(target.compared.now, metric)
    # These are floats, so a fall of exactly `most` must not pass it by a rounding error.
    if was is None or is_now is None or round(was - is_now, 9) <= most:
        return HeldRule(rule)
    message = _fall(target, metric.replace("_", " "), was, is_now, most)
    failing = [case for case in target.cases if case.status == "fail"]
    worse = [case for case in failing if case.change in ("regressed", "worsened", "new")]
    return BrokenRule(rule, target.name, message, _ids(worse))


def _max_regressions(
    target: TargetResult, expected: dict[str, BaselineCase], most: int
) -> AppliedRule:
    lost = [case for case in _not_skipped(target) if _is_lost(case, expected[case.id])]
    if len(lost) > most:
        what = "went from right to wrong"
        if any(case.change == "new" for case in lost):
            what = "should pass, and failed"
        message = f"{counted(len(lost), 'case')} {what} ({most} allowed)"
        return BrokenRule(Rule.MAX_REGRESSIONS, target.name, message, _ids(lost))
    return HeldRule(Rule.MAX_REGRESSIONS)


def _is_lost(case: CaseResult, before: BaselineCase) -> bool:
    if not case.counted or not went_from_right_to_wrong(before, summary_of(case)):
        return False
    # A round that ran for another rule may give a good case two unlucky trials.
    first = summary_of(case, case.trials_of("first"))
    return len(case.counted) >= DEEP or went_from_right_to_wrong(before, first)


def _min_accuracy(
    target: TargetResult, cases: list[CaseResult], least: float, capability: str = ""
) -> AppliedRule:
    # An unanswered case is given the benefit of the doubt, so that an outage is never red.
    scores = [case.exact_score if case.counted else 1 for case in cases]
    best = Fraction(sum(scores), len(cases))
    if best < exact(least):
        subject = f"the accuracy of `{capability}`" if capability else "accuracy"
        message = f"{subject} is {percent(best)}, under the minimum of {percent(least)}"
        failed = [case for case in cases if case.status == "fail"]
        return BrokenRule(Rule.MIN_ACCURACY, target.name, message, _ids(failed), capability)
    return HeldRule(Rule.MIN_ACCURACY, capability)


def _max_unstable(target: TargetResult, cases: list[CaseResult], most: float) -> AppliedRule:
    unstable = [case for case in cases if case.stability == "unstable"]
    share = Fraction(len(unstable), len(cases))
    if share > exact(most):
        message = f"{percent(share)} of cases are unstable ({percent(most)} allowed)"
        return BrokenRule(Rule.MAX_UNSTABLE, target.name, message, _ids(unstable))
    return HeldRule(Rule.MAX_UNSTABLE)


def _why_inconclusive(results: Results, target: TargetResult) -> str:
    if target.stopped:
        return target.stopped
    ran = _not_skipped(target)
    silent = [case for case in ran if case.status == "error"]
    if len(silent) > results.rules.max_errors or (ran and len(silent) == len(ran)):
        return f"{len(silent):,} of {counted(len(ran), 'case')} got no answer: {_cause(silent)}"
    incomplete = [case for case in ran if case.status == "error" or any(lost_trials(case))]
    guarded = [case for case in incomplete if case.is_guarded]
    if guarded:
        return (
            f"{listed(_ids(guarded))} lost a trial, and a mandatory, critical or `forbid` case "
            f"needs them all: {_cause(guarded)}"
        )
    if len(incomplete) > results.rules.max_errors and _could_be_broken(results, target):
        partial = [case for case in incomplete if case.status != "error"]
        return f"the verdict depends on trials that {listed(_ids(partial))} lost: {_cause(partial)}"
    return ""


def _could_be_broken(results: Results, target: TargetResult) -> bool:
    """Whether a rule that holds would break, had each answered case failed its lost trials."""
    if any(broken.target == target.name for broken in results.broken_rules):
        return False
    cases = [at_its_worst(case) if case.counted else replace(case) for case in target.cases]
    return bool(_broken(_score_and_apply_rules(results, replace(target, cases=cases))))


def _cause(cases: list[CaseResult]) -> str:
    return next((trial.error for case in cases for trial in case.trials if trial.error), "")
