"""Choose between a case's earlier baseline entry and a new one, so that noise rewrites nothing."""

from dataclasses import replace
from fractions import Fraction

from gate.core.baseline import BaselineCase, BaselineTarget, Entries
from gate.core.judgement import CaseResult, TargetResult
from gate.core.limits import Rules
from gate.core.run import Run
from gate.verdict.baseline.worsening import fails_in_a_worse_way
from gate.verdict.comparison import DEEP, went_from_right_to_wrong
from gate.verdict.judge import judge
from gate.verdict.rules import RULES
from gate.verdict.scores import metrics_of, spending_of, summary_of
from gate.verdict.statistics import Counts, chance_of_fall, is_clearly_lower

_OVERWHELMING = 0.0005  # a chance
_WORTH_MORE_DEPTH = Fraction(1, 10)  # a difference in rate, for an entry that is deep already


def entries_for(target: TargetResult, old: Entries, rules: Rules, *, is_routine: bool) -> Entries:
    """Return an entry for each answered case. The run never counts as a fall against them.

    A routine recording is one of the whole suite, with a setup that has not changed.
    """
    answered = [case for case in target.cases if case.counted]
    new = {c.id: replace(summary_of(c), spending=spending_of(c.trials)) for c in answered}
    warnings = {warning for entry in new.values() for warning in entry.warnings}
    entries = dict(new)
    for case in answered:
        if case.id in old and not _is_outdated(old[case.id], new[case.id], case, is_routine):
            entries[case.id] = _carried_over(old[case.id], new[case.id], warnings)

    # Differences that could each be chance may add up to the red that the user is accepting.
    differing = [name for name in new if metrics_of([entries[name]]) != metrics_of([new[name]])]
    harmless = [name for name in differing if not _forgets_flakiness(entries[name], new[name])]
    lower = [name for name in differing if new[name].exact_score < entries[name].exact_score]
    for names in (harmless, lower, differing):
        if not names:
            continue
        if not _falls_short(target, entries, rules):
            break
        entries |= {name: new[name] for name in names}
    return entries


def _is_outdated(old: BaselineCase, new: BaselineCase, case: CaseResult, is_routine: bool) -> bool:
    was, now = Counts.of(old), Counts.of(new)
    has_flipped = went_from_right_to_wrong(old, new) or went_from_right_to_wrong(new, old)
    is_first_varied = new.varied and not old.varied and new.trials >= min(old.trials, DEEP)
    if old.digest != new.digest or has_flipped or is_first_varied:
        return True
    if is_routine and old.trials >= DEEP:
        # Among many cases, a difference that is merely unlikely comes up in most recordings.
        has_moved = min(chance_of_fall(now, was), chance_of_fall(was, now)) < _OVERWHELMING
        return has_moved or (not new.passes and _fails_in_a_new_way(old, case))
    return (
        is_clearly_lower(now, was)
        or is_clearly_lower(was, now)
        or _is_usefully_deeper(old, new)
        or _fails_in_a_new_way(old, case)
    )


def _is_usefully_deeper(old: BaselineCase, new: BaselineCase) -> bool:
    """One slip earns a case many more trials, which alone is no reason to replace a deep entry."""
    if new.trials <= old.trials:
        return False
    return old.trials < DEEP or abs(new.exact_score - old.exact_score) > _WORTH_MORE_DEPTH


def _fails_in_a_new_way(old: BaselineCase, case: CaseResult) -> bool:
    """Whether it does so in a worse way, or in every trial of one way of streaming."""
    if fails_in_a_worse_way(case, old):
        return True
    for way in {trial.stream for trial in case.counted}:
        trials = [trial for trial in case.counted if trial.stream == way]
        if all({finding.kind for finding in trial.findings} - set(old.kinds) for trial in trials):
            return True
    return False


def _carried_over(old: BaselineCase, new: BaselineCase, still_seen: set[str]) -> BaselineCase:
    """Keep the old counts, and add what is not noise or what an older format lacked."""
    return replace(
        old,
        asked=new.asked,
        checks=new.checks,
        app_did=new.app_did,
        # A warning may come and go in one case, so it stays until no case has it.
        warnings=sorted(still_seen.intersection(old.warnings).union(new.warnings)),
        wrong_tools=new.wrong_tools if old.wrong_tools is None else old.wrong_tools,
        failed_step=new.failed_step if old.kinds and not old.failed_step else old.failed_step,
        spending=old.spending or new.spending,
    )


def _forgets_flakiness(old: BaselineCase, new: BaselineCase) -> bool:
    return 0 < old.passes < old.trials and new.trials < old.trials


def _falls_short(target: TargetResult, entries: Entries, rules: Rules) -> bool:
    """Whether the run would be red for a fall, with these entries as its baseline."""
    held_to = replace(target, baseline=BaselineTarget(entries, target.setup))
    broken = judge(Run(rules=rules, targets=[held_to])).broken_rules
    return any(RULES[each.rule].is_drop for each in broken)
