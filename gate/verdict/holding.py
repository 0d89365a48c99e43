"""Put back into a suite whatever is stricter on the base branch."""

from dataclasses import replace

from gate.core.baseline import Baseline, BaselineTarget
from gate.core.limits import Rules, strictest
from gate.suite.checks import CRITICAL, MANDATORY, SKIPPED
from gate.suite.model import Case, Suite, SuiteTarget
from gate.suite.spec import CaseSpec
from gate.verdict import renames
from gate.verdict.strictness import eased_temperatures


def held_to_base(
    suite: Suite, baseline: Baseline | None, rules: Rules | None, guarded: list[CaseSpec]
) -> Suite:
    """Hold a suite to the base's baseline, its config's rules, and its `guarded` cases."""
    entries = baseline.targets if baseline else {}
    held = strictest(suite.rules, rules or suite.rules)
    targets = []
    for target in suite.targets:
        entry = entries.get(target.name, BaselineTarget({}))
        held = strictest(held, entry.rules or held)
        targets.append(_with_trials(_with_guards(target, entry, guarded), entry))
    return replace(suite, rules=held, targets=tuple(targets))


def _with_trials(target: SuiteTarget, entry: BaselineTarget) -> SuiteTarget:
    setup, endpoint = entry.setup, target.endpoint
    if eased_temperatures(setup.temperatures, target.temperatures):
        target = replace(target, temperatures=tuple(setup.temperatures))
    if setup.protocol == endpoint.protocol and not set(setup.streams) <= set(endpoint.streams):
        target = replace(target, endpoint=replace(endpoint, streams=(False, True)))
    return target


def _with_guards(
    target: SuiteTarget, entry: BaselineTarget, guarded: list[CaseSpec]
) -> SuiteTarget:
    old_ids = renames.old_ids(entry, target.cases)
    entries = renames.rekeyed(entry, old_ids).cases
    by_id = {spec.id: spec for spec in guarded}
    ids = {case.id for case in target.cases}
    vanished = {spec.prompt: spec for spec in guarded if spec.prompt and spec.id not in ids}
    held = {}
    for case in target.cases:
        written = by_id.get(old_ids.get(case.id, case.id))
        if written is None and case.id not in entries:
            written = vanished.get(case.steps[0].user or "")
        checks = entries[case.id].checks if case.id in entries else []
        held[case.id] = _guarded(case, checks, written)
    selected = tuple(held[case.id] for case in target.selected)
    return replace(target, cases=tuple(held.values()), selected=selected)


def _guarded(case: Case, checks: list[str], written: CaseSpec | None) -> Case:
    """A case that was mandatory or critical stays so, and cannot be newly skipped."""
    mandatory = MANDATORY in checks or bool(written and written.mandatory)
    critical = CRITICAL in checks or bool(written and written.critical)
    if not mandatory and not critical:
        return case
    was_skipped = SKIPPED in checks and not (written and (written.mandatory or written.critical))
    return replace(
        case,
        mandatory=case.mandatory or mandatory,
        critical=case.critical or critical,
        skip=case.skip if was_skipped else "",
    )
