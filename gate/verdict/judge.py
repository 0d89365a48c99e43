"""Reach a run's verdict. Nothing is changed, so a run can be judged again under other terms."""

from dataclasses import replace

from gate.core.baseline import BaselineTarget
from gate.core.figures import counted, listed
from gate.core.judgement import BrokenRule, CaseResult, Judgement, TargetResult, Verdict, values_of
from gate.core.limits import Rules
from gate.core.run import Run, TargetRun
from gate.core.snapshot import Snapshot
from gate.verdict.baseline.snapshots import own_edits
from gate.verdict.comparison import accuracies_of, compared, comparison_of, expectations
from gate.verdict.rules import RULES, Subject, exact
from gate.verdict.scores import at_its_worst, lost_trials, scored
from gate.verdict.tools import comparable_tools, with_tools_compared


def judge(run: Run) -> Judgement:
    targets, broken = [], []
    for each in run.targets:
        target, its_broken = _judged(each, run)
        why = _why_inconclusive(run, target, bool(its_broken))
        targets.append(replace(target, inconclusive=why))
        broken += its_broken
    verdict: Verdict = "pass"
    if broken:
        verdict = "fail"
    elif run.aborted or not targets or any(target.inconclusive for target in targets):
        verdict = "inconclusive"
    values = values_of(run, Run, targets=targets)
    return Judgement(**values, verdict=verdict, broken_rules=broken)


def _judged(played: TargetRun, run: Run) -> tuple[TargetResult, list[BrokenRule]]:
    subject = _subject(played, run)
    in_force, broken = [], []
    for rule in RULES.values():
        if rule.applies_to(run):
            for check in rule.check(subject):
                ids = [case.id for case in check.cases]
                outcome = BrokenRule(rule.name, played.name, check.broken, ids, check.capability)
                in_force.append(outcome.label)
                broken += [outcome] if check.broken else []
    by_case = [(each.rule, set(each.cases)) for each in broken if RULES[each.rule].is_by_case]
    cases = list(subject.target.cases)
    for index, case in enumerate(cases):
        if breaks := [name for name, ids in by_case if case.id in ids]:
            cases[index] = replace(case, breaks=breaks)
    return replace(subject.target, cases=cases, rules_in_force=in_force), broken


def _subject(played: TargetRun, run: Run) -> Subject:
    target = compared(scored(played))
    if run.is_checklist:
        return Subject(target, run.rules, {}, None)
    old = comparable_tools(target)
    target = with_tools_compared(target, old)
    expected = expectations(target, run)
    if expected:
        target = replace(target, compared=comparison_of(target, expected))
        was, is_now = accuracies_of(target, expected)
        if was - is_now > exact(run.rules.max_drop) and not run.shard:
            target = _with_the_drop_owned(target)
    return Subject(target, run.rules, expected, old)


def _with_the_drop_owned(target: TargetResult) -> TargetResult:
    """If only flaky cases fell, each alone could be chance, but together they are the red."""
    if any(case.change != "flaky" for case in target.cases if case.has_fallen):
        return target
    cases = [replace(c, change="regressed") if c.has_fallen else c for c in target.cases]
    return replace(target, cases=cases)


def _why_inconclusive(run: Run, target: TargetResult, is_broken: bool) -> str:
    if target.stopped:
        return target.stopped
    if untested := _untested_model(target):
        return untested
    ran = [case for case in target.cases if not case.skip]
    silent = [case for case in ran if case.status == "error"]
    if len(silent) > run.rules.max_errors or (ran and len(silent) == len(ran)):
        return f"{len(silent):,} of {counted(len(ran), 'case')} got no answer: {_cause(silent)}"
    incomplete = [case for case in ran if case.status == "error" or any(lost_trials(case))]
    guarded = [case for case in incomplete if case.is_guarded]
    if guarded:
        ids = listed([case.id for case in guarded])
        return (
            f"{ids} lost a trial, and a mandatory, critical or `forbid` case "
            f"needs them all: {_cause(guarded)}"
        )
    if len(incomplete) > run.rules.max_errors and not is_broken and _could_break(run, target):
        some = [case for case in incomplete if case.status != "error"]
        ids = listed([case.id for case in some])
        return f"the verdict depends on trials that {ids} lost: {_cause(some)}"
    return ""


def _untested_model(target: TargetResult) -> str:
    setup = target.setup
    if target.baseline and setup.overrides_model:
        for key, was, is_now in own_edits(target.baseline.setup, setup):
            if key.startswith("model") and is_now != setup.model:
                return (
                    f"the app's model went from `{was}` to `{is_now}`, and the target's `model` "
                    f"had `{setup.model}` tested in its place: remove that"
                )
    return ""


def _cause(cases: list[CaseResult]) -> str:
    return next((trial.error for case in cases for trial in case.trials if trial.error), "")


def _could_break(run: Run, target: TargetResult) -> bool:
    """Whether a rule would break, had each answered case failed its lost trials."""
    played: TargetRun = target
    cases = [at_its_worst(case) if case.counted else case for case in target.cases]
    return bool(_judged(replace(played, cases=cases), run)[1])


def judge_tools(setup: Snapshot, baseline: BaselineTarget, rules: Rules) -> list[BrokenRule]:
    """Apply the rules that `diff` would, for which a breaking change always fails."""
    target = TargetRun("", setup=setup, baseline=baseline)
    rules = replace(rules, breaking_changes="fail")
    return judge(Run(command="diff", rules=rules, targets=[target])).broken_rules
