"""Apply the rules to a run, and reach its verdict."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from gate.core.figures import counted, listed, percent, points
from gate.core.results import (
    BaselineCase,
    BrokenRule,
    CaseResult,
    Compared,
    Results,
    Rules,
    TargetResult,
)
from gate.verdict.confirmation import ACCURACY_RULES, interval, score_by
from gate.verdict.scores import mean_score, metrics_of, score_case, spending_of, summary_of
from gate.verdict.setups import changes_since, newly_required

_OUTRIGHT = {
    "forbidden_call": "a forbidden tool was called in {}",
    "mandatory_call": "a mandatory call was not made in {}",
    "critical_case": "a critical case failed: {}",
}


class Check(NamedTuple):
    rule: str
    message: str  # how it is broken, or nothing
    cases: list[CaseResult]
    capability: str = ""  # if the rule is that capability's own


def decide(results: Results) -> None:
    """Work out everything that follows from the trials. Deciding again changes nothing."""
    results.broken_rules = []
    for target in results.targets:
        score_by(target, fresh=False)
        checks = _checks(results, target)
        # A shard has fresh trials that one whole run would have had no cause for.
        doubted = any(check.message and check.rule in ACCURACY_RULES for check in checks)
        if (doubted or results.recording or results.shard) and score_by(target, fresh=True):
            checks = _checks(results, target)
        applied = [
            BrokenRule(rule, target.name, message, [case.id for case in cases], capability)
            for rule, message, cases, capability in checks
        ]
        target.rules_in_force = [rule.label for rule in applied]
        results.broken_rules += [rule for rule in applied if rule.message]
        target.inconclusive = _why_inconclusive(target, results.rules)
    if results.broken_rules:
        results.verdict = "fail"
    elif results.aborted or not results.targets or any(t.inconclusive for t in results.targets):
        results.verdict = "inconclusive"
    else:
        results.verdict = "pass"


def _checks(results: Results, target: TargetResult) -> list[Check]:
    _score(target)
    if results.is_checklist:
        return [_all_must_pass(target, results.command)]
    by_accuracy = list(_by_accuracy(target, results.rules))
    return [*_outright(target), *(() if results.shard else by_accuracy)]


def exact(share: float) -> Fraction:
    """The decimal that the user wrote, not the float nearest to it."""
    return Fraction(str(share))


def _score(target: TargetResult) -> None:
    known = target.baseline.cases if target.baseline else {}
    for case in target.cases:
        score_case(case)
        before = known.get(case.id)
        case.breaks = []
        case.baseline_score = float(before.exact_score) if before else None
        case.edited = bool(before and before.digest and before.digest != case.digest)
        gain = case.exact_score - before.exact_score if before and case.counted else 0
        case.change = "regressed" if gain < 0 else "improved" if gain else "unchanged"
        case.change = case.change if before else "new"
        warnings = {warning for trial in case.trials for warning in trial.warnings}
        case.new_warnings = sorted(warnings.difference(before.warnings if before else ()))
    scored = [(case.capability, summary_of(case)) for case in target.cases if case.counted]
    target.metrics = metrics_of([summary for _, summary in scored])
    groups: dict[str, list[BaselineCase]] = {c.capability: [] for c in target.cases if c.capability}
    for capability, summary in scored:
        if capability:
            groups[capability].append(summary)
    target.capabilities = {name: metrics_of(cases) for name, cases in groups.items()}
    target.spending = spending_of(target.trials())
    costs = [trial.cost for trial in target.trials() if trial.cost is not None]
    target.cost = round(sum(costs), 8) if costs else None
    target.setup.served_models = sorted({t.served_model for t in target.trials()} - {""})
    target.changes = changes_since(target.baseline, target) if target.baseline else []
    target.removed = sorted(known.keys() - {c.id for c in target.cases} - {*target.not_selected})


def _all_must_pass(target: TargetResult, noun: str) -> Check:
    failed = [case for case in target.cases if case.status == "fail"]
    ran = counted(sum(not case.skip for case in target.cases), noun)
    return Check(noun, f"{len(failed):,} of {ran} failed" * bool(failed), failed)


def _outright(target: TargetResult) -> Iterator[Check]:
    gaps: dict[str, None] = {}
    for case in target.cases:
        kinds = {finding.kind for trial in case.trials for finding in trial.findings}
        case.breaks += ["forbidden_call"] * ("forbidden_call" in kinds)
        case.breaks += ["mandatory_call"] * (case.mandatory and any(t.no_call for t in case.trials))
        case.breaks += ["critical_case"] * (case.critical and bool(kinds))
        if target.baseline and not case.skip:
            for argument in newly_required(case, target.baseline):
                gaps[argument] = None
                case.breaks += ["schema_change"] * ("schema_change" not in case.breaks)
    wording = dict(_OUTRIGHT)
    if target.baseline:
        newly = listed(list(gaps)).replace("{", "{{").replace("}", "}}")
        wording["schema_change"] = f"{newly} became required, and is not expected by {{}}"
    for rule, message in wording.items():
        cases = [case for case in target.cases if rule in case.breaks]
        yield Check(rule, message.format(listed([case.id for case in cases])) * bool(cases), cases)


def _by_accuracy(target: TargetResult, rules: Rules) -> Iterator[Check]:
    ran = [case for case in target.cases if not case.skip]
    known = target.baseline.cases if target.baseline else {}
    shared = [case for case in ran if case.id in known]
    target.compared = None
    if shared:
        before = [known[case.id] for case in shared]
        now = [summary_of(case) if case.counted else known[case.id] for case in shared]
        was, is_now = mean_score(before), mean_score(now)
        metrics = metrics_of(before), metrics_of(now)
        target.compared = Compared(len(now), *metrics, float(was - is_now), interval(before, now))
        regressed = [case for case in shared if case.change == "regressed"]
        message = f"accuracy {percent(was)} → {percent(is_now)} ({points(rules.max_drop)} allowed)"
        yield Check("accuracy_drop", message * (was - is_now > exact(rules.max_drop)), regressed)
        if (most := rules.max_regressions) is not None:
            lost = [case for case in regressed if case.baseline_score == 1 and case.score == 0]
            message = f"{counted(len(lost), 'case')} went from right to wrong ({most} allowed)"
            yield Check("max_regressions", message * (len(lost) > most), lost)
    if ran and rules.min_accuracy is not None:
        yield _floor("accuracy", ran, rules.min_accuracy)
    for name, least in rules.capabilities.items():
        if own := [case for case in ran if case.capability == name]:
            yield _floor(f"the accuracy of `{name}`", own, least, name)
    if ran and rules.max_unstable is not None:
        unstable = [case for case in ran if case.stability == "unstable"]
        share = Fraction(len(unstable), len(ran))
        message = f"{percent(share)} of cases are unstable ({percent(rules.max_unstable)} allowed)"
        yield Check("max_unstable", message * (share > exact(rules.max_unstable)), unstable)


def _floor(subject: str, cases: list[CaseResult], least: float, capability: str = "") -> Check:
    # An unanswered case is given the benefit of the doubt, so that an outage is never red.
    best = sum((c.exact_score if c.counted else 1 for c in cases), Fraction()) / len(cases)
    message = f"{subject} is {percent(best)}, under the minimum of {percent(least)}"
    failed = [case for case in cases if case.status == "fail"]
    return Check("min_accuracy", message * (best < exact(least)), failed, capability)


def _why_inconclusive(target: TargetResult, rules: Rules) -> str:
    ran = [case for case in target.cases if not case.skip]
    silent = [case for case in ran if case.status == "error"]
    if target.stopped:
        return target.stopped
    if len(silent) > rules.max_errors or (ran and len(silent) == len(ran)):
        cause = next((trial.error for case in silent for trial in case.trials if trial.error), "")
        return f"{len(silent):,} of {counted(len(ran), 'case')} got no answer: {cause}"
    return ""
