"""The settings of the rules. A config's keys, and which of two values is stricter, follow these."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from math import inf
from typing import Any, Literal


def _limit(default: Any, stricter: Callable[..., Any]) -> Any:
    """Declare a setting. `stricter` picks among the values that are set."""
    return field(default=default, metadata={"stricter": stricter})


def _deepest(values: list[int | str]) -> int | str:
    """More fresh trials find more of the drops that three trials miss."""
    return max(values, key=lambda value: inf if isinstance(value, str) else value)


@dataclass(frozen=True, slots=True)
class Rules:
    """A setting of the type `float | None` is a share, and one of `int | None` a count."""

    max_drop: float = _limit(0.05, min)
    min_accuracy: float | None = _limit(None, max)
    max_unstable: float | None = _limit(None, min)
    max_regressions: int | None = _limit(None, min)
    max_errors: int = _limit(0, min)
    confirm: int | Literal["auto"] = _limit(0, _deepest)  # the most fresh trials for a case
    # `min_accuracy` for each capability, and `max_drop` for the other metrics.
    capabilities: dict[str, float] = field(default_factory=dict, metadata={"stricter": max})
    metric_drops: dict[str, float] = field(default_factory=dict, metadata={"stricter": min})
    breaking_changes: Literal["warn", "fail"] = _limit("warn", min)  # "fail" sorts first
    max_token_growth: float | None = _limit(None, min)

    @property
    def drops(self) -> dict[str, float]:
        """The largest fall that passes, for each metric that has one."""
        return {"accuracy": self.max_drop, **self.metric_drops}


def strictest(one: Rules, other: Rules) -> Rules:
    values = {}
    for setting in fields(Rules):
        ours, theirs = getattr(one, setting.name), getattr(other, setting.name)
        values[setting.name] = _stricter(ours, theirs, setting.metadata["stricter"])
    return Rules(**values)


def _stricter(one: Any, other: Any, pick: Callable[..., Any]) -> Any:
    if isinstance(one, dict):
        return {name: _stricter(one.get(name), other.get(name), pick) for name in one | other}
    given = [value for value in (one, other) if value is not None]
    return pick(given) if given else None
