"""Name the ways in which a suite guards less than its baseline says that it did."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from gate.core.baseline import Baseline, BaselineCase, BaselineTarget
from gate.core.figures import listed
from gate.core.limits import Rules
from gate.core.run import Run
from gate.suite.cases.checks import CRITICAL, MANDATORY, SKIPPED, Subject, forbid_check
from gate.suite.config.overrides import Filters
from gate.suite.config.spec import CaseSpec
from gate.suite.model import Case, Suite, SuiteTarget
from gate.verdict.baseline import renames
from gate.verdict.baseline.holding import loosened_rules, thinned_trials
from gate.verdict.baseline.loosening import Shift, has_lost, shift
from gate.verdict.baseline.renames import AnyCase
from gate.verdict.baseline.worsening import records_a_worse_way
from gate.verdict.judge import judge_tools


@dataclass(slots=True)
class Weakenings:
    """Phrases for a caution: what was done to the cases, and which rules were loosened."""

    cases: list[str] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)

    def without(self, told: "Weakenings") -> "Weakenings":
        return Weakenings(
            [phrase for phrase in self.cases if phrase not in told.cases],
            [phrase for phrase in self.rules if phrase not in told.rules],
        )

    def cautions(self, opening: str = "Against the baseline, this run") -> list[str]:
        cautions = []
        if self.cases:
            cautions.append(f"{opening} {'; '.join(self.cases)}.")
        if self.rules:
            cautions.append(f"{opening} loosens {', '.join(dict.fromkeys(self.rules))}.")
        return cautions


def of_suite(baseline: Baseline, suite: Suite, filters: Filters, *, is_whole: bool) -> Weakenings:
    """Compare every case of the chosen targets, so that each shard says the same.

    Unless the suite `is_whole`, a case that it lacks may be in a dataset that was not read.
    """
    found = Weakenings()
    gone = sorted(baseline.targets.keys() - suite.case_ids.keys())
    if gone:
        found.cases.append(f"removes the target {listed(gone)}")
    for target in suite.targets:
        if target.name not in baseline.targets:
            continue
        entry = baseline.targets[target.name]
        old_ids = renames.old_ids(entry, target.cases)
        entry = renames.rekeyed(entry, old_ids)
        on = _on(target.name, suite.case_ids)
        ids = suite.case_ids[target.name] if is_whole else entry.cases
        found.cases += _edits(entry, target.cases, ids, suite.rules, on)
        if left_out := _filtered_out(entry, target, old_ids, filters):
            found.cases.append(f"takes {listed(left_out)} out of what the filters select{on}")
        found.rules += loosened_rules(entry.rules or suite.rules, suite.rules)
        thinned = thinned_trials(entry.setup, target.temperatures, list(target.endpoint.streams))
        found.rules += [phrase + on for phrase in thinned]
    return found


def cautions_of(results: Run) -> list[str]:
    """Give the cautions of a stored run, as far as the cases that it holds can tell."""
    found = Weakenings()
    for target in results.targets:
        entry, setup = target.baseline, target.setup
        if entry is None:
            continue
        on = _on(target.name, [each.name for each in results.targets])
        ids = {case.id for case in target.cases}.union(target.not_selected)
        found.cases += _edits(entry, target.cases, ids, results.rules, on)
        found.rules += loosened_rules(entry.rules or results.rules, results.rules)
        thinned = thinned_trials(entry.setup, setup.temperatures, setup.streams)
        found.rules += [phrase + on for phrase in thinned]
    return found.cautions()


def lowerings(base: Baseline, own: Baseline | None, suite: Suite) -> list[str]:
    """Say how a pull request's `own` baseline asks less than that of its base branch."""
    before = renames.for_suite(base, suite).targets
    after = renames.for_suite(own, suite).targets if own else {}
    phrases = []
    for target in suite.targets:
        if target.name not in before:
            continue
        old = before[target.name].cases
        new = after[target.name].cases if target.name in after else {}
        running = [case.id for case in target.cases if not case.skip]
        kept = [name for name in running if name in old]
        added = [name for name in running if name in new and name not in old]
        ways = {
            "lowers the baseline of": [n for n in kept if n in new and _is_lower(new[n], old[n])],
            "deletes the baseline of": [name for name in kept if name not in new],
            "records as failing the new": [name for name in added if not new[name].passes],
        }
        phrases += _phrases(ways, _on(target.name, suite.case_ids))
    return phrases


def unrecorded_guards_lost(
    guarded: list[CaseSpec], baseline: Baseline | None, suite: Suite
) -> list[str]:
    """Name the base's mandatory, critical and `forbid` guards that are gone, if no baseline can."""
    entries = [target.cases for target in baseline.targets.values()] if baseline else []
    cases = [case for target in suite.targets for case in target.cases]
    by_id = {case.id: case for case in cases}
    by_prompt = {case.steps[0].user: case for case in cases}
    in_reach = {"", *(case.capability for case in cases)}  # another target may have the others
    lost: dict[str, list[str]] = {}
    for spec in guarded:
        name = spec.id or ""
        case = by_id.get(name) or by_prompt.get(spec.prompt or "")
        if case is None and spec.capability not in in_reach:
            continue
        kept = set().union(*_guards(case).values()) if case and not case.skip else set()
        for how, guards in _guards(spec).items():
            is_recorded = any(name in each and guards <= set(each[name].checks) for each in entries)
            if not is_recorded and shift(guards, kept) is Shift.LOOSENED:
                lost.setdefault(how, []).append(name)
    return _phrases(lost, "")


def _guards(spec: CaseSpec | Case) -> dict[str, set[str]]:
    """Give a case's checks that fail the gate outright, under the phrase for their loss."""
    flags = {MANDATORY: spec.mandatory, CRITICAL: spec.critical}
    return {
        "no longer has as mandatory or critical": {check for check, on in flags.items() if on},
        "drops a `forbid` of": {str(forbid_check(glob)) for glob in spec.forbid},
    }


def _is_lower(now: BaselineCase, before: BaselineCase) -> bool:
    """Whether the score fell, or a failure that was known became a worse one."""
    if now.exact_score < before.exact_score:
        return True
    # One odd trial among many says little, so it takes a case that fails at least half the time.
    return 2 * now.passes <= now.trials and records_a_worse_way(now, before)


def _on(target: str, targets: Collection[str]) -> str:
    return f" on {listed([target])}" if len(targets) > 1 else ""


def _phrases(ways: dict[str, list[str]], on: str) -> list[str]:
    return [f"{how} {listed(names)}{on}" for how, names in ways.items() if names]


def _edits(
    baseline: BaselineTarget, cases: Sequence[AnyCase], ids: Collection[str], rules: Rules, on: str
) -> list[str]:
    entries = baseline.cases
    known = [case for case in cases if case.id in entries]
    skipped = [case.id for case in known if case.skip and SKIPPED not in entries[case.id].checks]
    shifts = {case.id: _shift(entries[case.id], case, rules) for case in known if not case.skip}
    ways = {
        "removes": [name for name in entries if name not in ids],
        "skips": skipped,
        "loosens": [name for name, how in shifts.items() if how is Shift.LOOSENED],
        "changes": [name for name, how in shifts.items() if how is Shift.CHANGED],
    }
    return _phrases(ways, on)


def _shift(entry: BaselineCase, case: AnyCase, rules: Rules) -> Shift:
    is_edited = bool(entry.digest) and entry.digest != case.digest
    if not entry.asked or not case.asked:  # a file of format 1, which has no checks
        return Shift.CHANGED if is_edited else Shift.HELD
    how = Shift.HELD if entry.checks == list(case.checks) else shift(entry.checks, case.checks)
    may_dodge_a_floor = rules.capabilities and has_lost(
        Subject.CAPABILITY, entry.checks, case.checks
    )
    if entry.asked != case.asked or may_dodge_a_floor:
        return max(how, Shift.CHANGED)
    return how


def _filtered_out(
    baseline: BaselineTarget, target: SuiteTarget, old_ids: dict[str, str], filters: Filters
) -> list[str]:
    """Name the cases that lost the id, tag or capability by which a filter may have chosen them."""
    names = []
    for case in target.cases:
        if case.id not in baseline.cases:
            continue
        before = baseline.cases[case.id].checks
        by_id = _misses(filters.case, [case.id]) and not _misses(
            filters.case, [old_ids.get(case.id, case.id)]
        )
        by_tag = _misses(filters.tag, case.tags) and has_lost(Subject.TAG, before, case.checks)
        by_capability = _misses(filters.capability, [case.capability]) and has_lost(
            Subject.CAPABILITY, before, case.checks
        )
        if by_id or by_tag or by_capability:
            names.append(case.id)
    return names


def _misses(patterns: tuple[str, ...], names: Collection[str]) -> bool:
    matches = (name == glob or fnmatchcase(name, glob) for name in names for glob in patterns)
    return bool(patterns) and not any(matches)


def accepted_breaks(base: Baseline, own: Baseline | None) -> list[str]:
    """Say which breaking changes a pull request has recorded, and so no longer shows."""
    if own is None:
        return []
    phrases = []
    gone = [entry for name, entry in base.targets.items() if name not in own.targets]
    for name, recorded in own.targets.items():
        # A new name may be that of a vanished target, which must not hide what was broken.
        earlier = [base.targets[name]] if name in base.targets else gone
        outcomes = [judge_tools(recorded.setup, each, Rules()) for each in earlier]
        if outcomes and all(outcomes):
            phrases.append(f"records a breaking change in the baseline ({outcomes[0][0].message})")
    return list(dict.fromkeys(phrases))
