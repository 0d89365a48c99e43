"""Tell where a suite is less strict than it was, and put back what the base branch holds it to."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from gate.core.baseline import Baseline, BaselineTarget
from gate.core.figures import percent
from gate.core.limits import Rules, strictest
from gate.core.snapshot import Snapshot
from gate.suite.cases.checks import CRITICAL, MANDATORY, SKIPPED
from gate.suite.config.spec import CaseSpec
from gate.suite.model import Case, Suite, SuiteTarget
from gate.verdict.baseline import renames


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


Temperatures = Sequence[float | None]


def loosened_rules(before: Rules, now: Rules) -> list[str]:
    """Describe each rule that allows more than it did."""
    strict, current = _by_key(strictest(before, now)), _by_key(now)
    return [
        f"`{key}` ({_shown(value)} → {_shown(current.get(key))})"
        for key, value in strict.items()
        if value != current.get(key)
    ]


def thinned_trials(before: Snapshot, temperatures: Temperatures, streams: list[bool]) -> list[str]:
    """Describe how a target is tried in fewer ways than it was."""
    thinned = []
    if how := eased_temperatures(before.temperatures, temperatures):
        thinned.append(f"`temperatures` ({how})")
    for way in sorted(set(before.streams).difference(streams)):
        thinned.append(f"`stream` (no longer tried {'with' if way else 'without'} streaming)")
    return thinned


def eased_temperatures(before: Temperatures, now: Temperatures) -> str:
    """Say how the trials are fewer or cooler than they were, or return "" if they are not."""
    if len(now) < len(before):
        return f"{len(before)} trials → {len(now)}"
    if not before:
        return ""
    scored_before, scored = before.count(before[0]), now.count(now[0])
    if scored < scored_before:
        return f"{scored_before} scored trials → {scored}"
    old, new = ([each for each in trials if each is not None] for trials in (before, now))
    if None in before or None in now:  # the provider's default, which is not known
        return ""
    if new[0] < old[0]:
        return f"scored at {old[0]:g} → {new[0]:g}"
    return f"up to {max(old):g} → {max(new):g}" if max(new) < max(old) else ""


def _by_key(rules: Rules) -> dict[str, float | str | None]:
    """Give the rules under the keys that a config has for them."""
    by_name = {
        "max_drop": float(rules.max_drop),
        **{f"max_drop.{name}": float(most) for name, most in rules.metric_drops.items()},
        "min_accuracy": rules.min_accuracy,
        **{f"capabilities.{name}": float(least) for name, least in rules.capabilities.items()},
    }
    others = {key: value for key, value in asdict(rules).items() if not isinstance(value, dict)}
    return by_name | {key: value for key, value in others.items() if key not in by_name}


def _shown(value: float | str | None) -> str:
    if value is None:
        return "off"
    return percent(value) if isinstance(value, float) else str(value)
