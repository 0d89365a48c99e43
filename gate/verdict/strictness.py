"""Tell which of two sets of rules is the stricter, rule by rule."""

from collections.abc import Sequence
from dataclasses import asdict

from gate.core.figures import percent
from gate.core.limits import Rules, strictest
from gate.core.snapshot import Snapshot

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
