"""Find a baseline's entries again after their cases or targets were renamed."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import replace

from gate.core.baseline import Baseline, BaselineCase, BaselineTarget
from gate.core.run import CaseRun, Run, TargetRun
from gate.suite.cases.checks import SKIPPED
from gate.suite.model import Case, Suite, SuiteTarget

AnyCase = Case | CaseRun
Content = Case | CaseRun | BaselineCase
# From the surest sign to the weakest. A baseline of format 1 has only the digest.
_SIGNS: tuple[Callable[[Content], Hashable], ...] = (
    lambda case: case.asked and (case.asked, case.digest),
    lambda case: case.digest,
    lambda case: case.asked and (case.asked, tuple(case.checks)),
    lambda case: case.asked,
)


def old_ids(baseline: BaselineTarget, cases: Sequence[AnyCase]) -> dict[str, str]:
    """Map the id of each renamed case to the id that the baseline has it under."""
    return _paired(baseline.cases, {case.id: case for case in cases})


def rekeyed(baseline: BaselineTarget, renamed: dict[str, str]) -> BaselineTarget:
    """Put each entry under its case's new id. `renamed` maps new ids to old ones."""
    if not renamed:
        return baseline
    moved = set(renamed.values())
    cases = {name: entry for name, entry in baseline.cases.items() if name not in moved}
    for new, old in renamed.items():
        if new in cases:  # its case is gone and another took its id, which must not hide the loss
            cases[f"{new} (the earlier one)"] = cases[new]
        cases[new] = baseline.cases[old]
    return replace(baseline, cases=dict(sorted(cases.items())))


def for_suite(baseline: Baseline, suite: Suite) -> Baseline:
    """Return the baseline with its entries under the ids that the suite's cases have now."""
    targets = dict(baseline.targets)
    for target in suite.targets:
        if target.name in targets:
            entry = targets[target.name]
            targets[target.name] = rekeyed(entry, old_ids(entry, target.cases))
    return replace(baseline, targets=targets)


def follow_renames(baseline: Baseline, run: Run) -> Run:
    """Hold a stored run to another baseline, whose entries go under the ids of the run's cases."""
    targets = []
    for target in run.targets:
        entry = baseline.targets.get(target.name)
        renamed = _paired(entry.cases, _contents(target, entry)) if entry else {}
        cases = [replace(case, renamed_from=renamed.get(case.id, "")) for case in target.cases]
        held_to = rekeyed(entry, renamed) if entry else None
        targets.append(replace(target, cases=cases, baseline=held_to, blame=None))
    return replace(run, targets=targets, has_baseline=True)


def _contents(target: TargetRun, entry: BaselineTarget) -> dict[str, Content]:
    """A case that did not run is known only by the entry that the run found for it."""
    seen = target.baseline.cases if target.baseline else {}
    cases: dict[str, Content] = {case.id: case for case in target.cases}
    for name in target.not_selected:
        if known := entry.cases.get(name) or seen.get(name):
            cases[name] = known
    return cases


def for_recording(old: Baseline | None, results: Run, suite: Suite) -> Baseline | None:
    """Prepare a baseline to be recorded over: follow the renames, and accept the skips."""
    if old is None:
        return None
    if not suite.is_partial:
        old = for_suite(old, suite)  # the results say nothing of the cases that a filter left out
    followed = follow_renames(old, results).targets
    targets = old.targets | {each.name: each.baseline for each in followed if each.baseline}
    for target in results.targets:
        if target.name not in targets:
            continue
        entries = dict(targets[target.name].cases)
        for case in target.cases:
            if case.skip and case.id in entries:
                entry = entries[case.id]
                entries[case.id] = replace(entry, checks=sorted({*entry.checks, SKIPPED}))
        targets[target.name] = replace(targets[target.name], cases=entries)
    return replace(old, targets=targets)


def old_target_names(baseline: Baseline, suite: Suite) -> dict[str, str]:
    """Map each target that the baseline lacks to the vanished one that is most like it."""
    gone = sorted(baseline.targets.keys() - suite.case_ids.keys())
    pairs = [
        (_likeness(baseline.targets[old], target), target.name, old)
        for target in suite.targets
        if target.name not in baseline.targets
        for old in gone
    ]
    renamed: dict[str, str] = {}
    for _, new, old in sorted(pairs, reverse=True):
        if new not in renamed and old not in renamed.values():
            renamed[new] = old
    return renamed


def _likeness(entry: BaselineTarget, target: SuiteTarget) -> tuple[bool, int]:
    ids: Collection[str] = rekeyed(entry, old_ids(entry, target.cases)).cases
    shared = [case for case in target.cases if case.id in ids]
    return entry.setup.model == target.endpoint.model, len(shared)


def _paired(entries: Mapping[str, BaselineCase], cases: Mapping[str, Content]) -> dict[str, str]:
    """Pair by content before id, so that neither a swap of ids nor a stand-in hides a case."""
    settled = {name for name in cases if name in entries and _same(entries[name], cases[name])}
    free = {name: entry for name, entry in entries.items() if name not in settled}
    waiting = [name for name in cases if name not in settled]
    pairs: dict[str, str] = {}
    for sign in _SIGNS:
        by_sign: dict[Hashable, deque[str]] = defaultdict(deque)
        for name, entry in free.items():
            if sign(entry):
                by_sign[sign(entry)].append(name)
        for name in waiting:
            if name not in pairs and (candidates := by_sign.get(sign(cases[name]))):
                pairs[name] = candidates.popleft()
                del free[pairs[name]]
    return {new: old for new, old in pairs.items() if new != old}


def _same(entry: BaselineCase, case: Content) -> bool:
    return entry.digest == case.digest or (bool(entry.asked) and entry.asked == case.asked)
