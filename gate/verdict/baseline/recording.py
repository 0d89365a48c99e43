"""Make a baseline from a run, and check that one fits a suite."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from gate.core.baseline import Baseline, BaselineTarget
from gate.core.errors import Problem
from gate.core.figures import counted, listed, percent
from gate.core.judgement import Judgement, TargetResult
from gate.core.limits import Rules
from gate.core.snapshot import Snapshot
from gate.core.trials import FORMAT_VERSION
from gate.verdict.baseline.entries import entries_for
from gate.verdict.baseline.snapshots import (
    changes_since,
    comparable_setup,
    with_new_owners,
    with_pieces_of,
)

LOW_ACCURACY = 0.5


@dataclass(frozen=True, slots=True)
class SwitchedOff(Problem):
    """The warning that cases are recorded as failing, which the earlier baseline did not excuse."""

    case_ids: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class PartlyRecorded(Problem):
    """The warning that the stored setup stays, since some of its cases did not run."""


def why_not_recordable(results: Judgement) -> str:
    """Say why the run cannot become a baseline, or return "" if it can."""
    if results.aborted:
        return results.aborted
    if not results.targets:
        return "the run has no results"
    for target in results.targets:
        if target.stopped:
            return target.stopped
    silent = [case for target in results.targets for case in target.cases if case.status == "error"]
    if silent:
        cause = next((trial.error for trial in silent[0].trials if trial.error), "")
        return f"{counted(len(silent), 'case')} got no answer: {cause}"
    return ""


def updated(old: Baseline | None, results: Judgement, whole: Collection[str]) -> Baseline:
    """Return `old` with this run's entries. Those of targets and cases that did not run stay.

    So does a target's setup, unless it is one of the `whole`, all of whose cases were checked.
    """
    targets = dict(old.targets) if old else {}
    for target in results.targets:
        earlier = targets.get(target.name, BaselineTarget({}))
        recorded = _updated_target(earlier, target, results.rules)
        if target.name not in whole and earlier.setup.digests:
            setup = with_new_owners(comparable_setup(earlier, target.setup), target.setup)
            rules = earlier.rules or results.rules
            recorded = replace(recorded, setup=setup, sampling=earlier.sampling, rules=rules)
        targets[target.name] = recorded
    return Baseline(FORMAT_VERSION, dict(sorted(targets.items())))


def warnings_for(old: Baseline | None, new: Baseline, results: Judgement) -> list[Problem]:
    """List what the user should know before committing `new`, which was made from this run."""
    warnings = [
        Problem(
            f"a run will still fail on `{rule.target}`: {rule.message}", "no baseline excuses it"
        )
        for rule in results.broken_rules
    ]
    for target in results.targets:
        accuracy = target.metrics.accuracy or 0
        if accuracy < LOW_ACCURACY:
            message = f"`{target.name}` scores only {percent(accuracy)}, so this guards little"
            warnings.append(Problem(message, "a case that already fails cannot regress"))
        if old and target.name in old.targets:
            warnings += _losses(old.targets[target.name], new.targets[target.name], target)
            warnings += _switched_off(old.targets[target.name], new.targets[target.name], target)
    return warnings


def _switched_off(
    before: BaselineTarget, now: BaselineTarget, target: TargetResult
) -> Iterator[SwitchedOff]:
    def passes(baseline: BaselineTarget, name: str) -> bool:
        return name not in baseline.cases or baseline.cases[name].exact_score == 1

    # A case that breaks a rule by itself stays red, whatever the baseline says.
    names = [
        case.id
        for case in target.cases
        if passes(before, case.id) and not passes(now, case.id) and not case.breaks
    ]
    if names:
        message = (
            f"this switches off {counted(len(names), 'newly failing case')} on `{target.name}`: "
            f"{listed(names, 50)}"
        )
        yield SwitchedOff(message, case_ids=tuple(names))


def _losses(before: BaselineTarget, now: BaselineTarget, target: TargetResult) -> Iterator[Problem]:
    """Warn of what is lost when `now` replaces the target's earlier baseline."""
    known = before.cases
    gone = sorted(known.keys() - now.cases.keys())
    if gone:
        yield Problem(f"this drops {listed(gone)} from the baseline of `{target.name}`")
    worse = [
        name
        for name, entry in now.cases.items()
        if name in known and entry.exact_score < known[name].exact_score
    ]
    if worse:
        message = f"this lowers the baseline of {listed(worse)} on `{target.name}`"
        yield Problem(message, "commit it only if you accept that they got worse")
    lax = [
        name
        for name, entry in now.cases.items()
        if name in known and entry.digest == known[name].digest
        if set(known[name].app_did or ()).difference(entry.app_did or ())
    ]
    if lax:
        message = f"the app of `{target.name}` does less in {listed(lax)} than it did"
        yield Problem(message, "commit this only if that is meant: `run` says what is missing")
    unrecorded = [
        case.id
        for case in target.cases
        if case.counted and case.exact_score != now.cases[case.id].exact_score
    ]
    if unrecorded:
        message = f"the earlier counts of {listed(unrecorded)} on `{target.name}` stay"
        yield Problem(message, "this run differs from them by no more than chance")
    if target.not_selected and changes_since(now, target):
        message = f"the baseline of `{target.name}` keeps its earlier prompt, tools and model"
        yield PartlyRecorded(message, "to record those too, record every case")


def _whole_setup(target: TargetResult, old: BaselineTarget) -> Snapshot:
    if target.setup.is_apps and old.setup.is_apps and target.not_selected:
        return with_pieces_of(target.setup, old.setup)
    return target.setup


def _updated_target(old: BaselineTarget, target: TargetResult, rules: Rules) -> BaselineTarget:
    not_run = {case.id for case in target.cases if case.skip}.union(target.not_selected)
    cases = {name: entry for name, entry in old.cases.items() if name in not_run}
    # A part of the cases says nothing about what the whole spends.
    spending = old.spending if cases else target.spending
    # To name cases with a filter is to ask for them to be looked at again.
    is_routine = old.setup.digests == target.setup.digests and not target.not_selected
    cases |= entries_for(target, old.cases, rules, is_routine=is_routine)
    setup = _whole_setup(target, old)
    # A provider may serve several versions at once, and a run need not meet them all.
    if setup.model == old.setup.model and set(setup.served_models) < set(old.setup.served_models):
        setup = replace(setup, served_models=old.setup.served_models)
    return BaselineTarget(dict(sorted(cases.items())), setup, target.sampling, spending, rules)
