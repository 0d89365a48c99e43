"""Tell which of two sets of rules is the stricter, rule by rule."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Literal, TypeVar

from gate.core.figures import percent
from gate.core.results import Rules, Setup

Limit = TypeVar("Limit", int, float)
Temperatures = Sequence[float | None]


def strictest(one: Rules, other: Rules) -> Rules:
    return Rules(
        max_drop=min(one.max_drop, other.max_drop),
        min_accuracy=_of_those_set(max, one.min_accuracy, other.min_accuracy),
        max_unstable=_of_those_set(min, one.max_unstable, other.max_unstable),
        max_regressions=_of_those_set(min, one.max_regressions, other.max_regressions),
        max_errors=min(one.max_errors, other.max_errors),
        confirm=max(one.confirm, other.confirm, key=_depth),
        capabilities=_for_each(max, one.capabilities, other.capabilities),
        metric_drops=_for_each(min, one.metric_drops, other.metric_drops),
        breaking_changes="fail" if one.breaking_changes == "fail" else other.breaking_changes,
        max_token_growth=_of_those_set(min, one.max_token_growth, other.max_token_growth),
    )


def loosened_rules(before: Rules, now: Rules) -> list[str]:
    """Describe each rule that allows more than it did."""
    strict, current = _by_key(strictest(before, now)), _by_key(now)
    return [
        f"`{key}` ({_shown(value)} → {_shown(current.get(key))})"
        for key, value in strict.items()
        if value != current.get(key)
    ]


def thinned_trials(before: Setup, temperatures: Temperatures, streams: list[bool]) -> list[str]:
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


def _depth(confirm: int | Literal["auto"]) -> float:
    """More fresh trials find more of the drops that three trials miss."""
    return inf if confirm == "auto" else confirm


def _of_those_set(pick: Callable[[list[Limit]], Limit], *limits: Limit | None) -> Limit | None:
    given = [limit for limit in limits if limit is not None]
    return pick(given) if given else None


def _for_each(
    pick: Callable[[float, float], float], one: dict[str, float], other: dict[str, float]
) -> dict[str, float]:
    return {name: pick(limit, one.get(name, limit)) for name, limit in (one | other).items()}


def _by_key(rules: Rules) -> dict[str, float | str | None]:
    """Give the rules under the keys that a config has for them."""
    return {
        "max_drop": float(rules.max_drop),
        **{f"max_drop.{name}": float(most) for name, most in rules.metric_drops.items()},
        "min_accuracy": rules.min_accuracy,
        **{f"capabilities.{name}": float(least) for name, least in rules.capabilities.items()},
        "max_unstable": rules.max_unstable,
        "max_regressions": rules.max_regressions,
        "max_errors": rules.max_errors,
        "confirm": rules.confirm,
        "breaking_changes": rules.breaking_changes,
        "max_token_growth": rules.max_token_growth,
    }


def _shown(value: float | str | None) -> str:
    if value is None:
        return "off"
    return percent(value) if isinstance(value, float) else str(value)
