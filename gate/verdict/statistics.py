"""How much of a difference between two sets of trials could be chance."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from gate.core.baseline import BaselineCase

_RARE = 0.02  # a difference that chance gives less often than this is taken as real


class Counts(NamedTuple):
    """How often something went right for one case."""

    right: int
    total: int

    @classmethod
    def of(cls, case: BaselineCase) -> "Counts":
        return cls(case.passes, case.trials)

    @property
    def rate(self) -> float:
        return self.right / self.total


def is_clearly_lower(now: Counts, before: Counts) -> bool:
    return chance_of_fall(now, before) < _RARE


def chance_of_fall(now: Counts, before: Counts) -> float:
    """How often chance alone makes one case's rate fall this far (Fisher's exact test)."""
    right, total = now.right + before.right, now.total + before.total
    as_low = sum(
        math.comb(right, passes) * math.comb(total - right, now.total - passes)
        for passes in range(now.right + 1)
    )
    return as_low / math.comb(total, now.total)


def error_of_difference(pairs: Sequence[tuple[Counts, Counts]]) -> float:
    """The standard error of the mean difference in rate, over cases measured before and now."""
    variance = 0.0
    for before, now in pairs:
        variance += _spread(before, now) * (1 / before.total + 1 / now.total)
    return math.sqrt(variance) / len(pairs)


def error_of_mean(pairs: Sequence[tuple[Counts, Counts]]) -> float:
    """The standard error of the mean rate now. Earlier counts only tell how noisy a case is."""
    return math.sqrt(sum(_spread(before, now) / now.total for before, now in pairs)) / len(pairs)


def _spread(before: Counts, now: Counts) -> float:
    """An unbiased estimate of the variance of one trial, if the case has not changed."""
    right, total = before.right + now.right, before.total + now.total
    return right * (total - right) / (total * (total - 1)) if total > 1 else 0


def interval(before: list[BaselineCase], now: list[BaselineCase]) -> list[float]:
    """Return 95% bounds on the change in accuracy, from the noise between these cases' trials."""
    change = variance = 0.0
    for old, new in zip(before, now, strict=True):
        pooled = (old.passes + new.passes) / (old.trials + new.trials)
        change += new.passes / new.trials - old.passes / old.trials
        variance += pooled * (1 - pooled) * (1 / old.trials + 1 / new.trials)
    margin = 1.96 * math.sqrt(variance)
    return [max(-1, (change - margin) / len(now)), min(1, (change + margin) / len(now))]
