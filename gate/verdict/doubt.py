"""Assess a target's trials: do they settle the rules that noise can break, or leave a doubt?

docs/verdict.md describes the method, and `make bench-confirm` measures what these constants give.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from gate.core.baseline import BaselineCase
from gate.core.limits import Rules
from gate.core.run import CaseRun, Run, TargetRun
from gate.verdict.comparison import DEEP, expectations, went_from_right_to_wrong
from gate.verdict.scores import counts_for, metrics_of, source_of_score, summary_of
from gate.verdict.statistics import Counts, error_of_difference, error_of_mean

_TINY = 1e-9
# The first trials raise a doubt at these shares of the allowed drop.
_SUSPICIOUS_DROP, _SUSPICIOUS_SLIPS = 0.6, 0.4
# In standard errors: how far a drop must be from none, and from a serious one, to be settled.
_CLEARLY_REAL, _CLEARLY_SMALL = 3.5, 2.5
_SERIOUS = 0.05  # beyond the allowed drop
_UNSEEN_VARIANCE = 0.06  # of a trial of a case that has not failed yet, but might


class Standing(Enum):
    HOLDS = auto()
    IN_DOUBT = auto()
    BROKEN = auto()


@dataclass(frozen=True, slots=True)
class Evidence:
    """What is known of one answered case."""

    case: CaseRun
    before: BaselineCase | None
    first: BaselineCase
    now: BaselineCase  # from its fresh trials, once it has them

    @property
    def looks_lost(self) -> bool:
        return bool(self.before and went_from_right_to_wrong(self.before, self.first))

    @property
    def is_noisy(self) -> bool:
        if self.before and self.before.exact_score != self.first.exact_score:
            return True
        return 0 < self.first.passes < self.first.trials


def gather_evidence(target: TargetRun, run: Run) -> list[Evidence]:
    known = expectations(target, run)
    found = []
    for case in target.cases:
        source = source_of_score(case)
        if source is None:
            continue
        first = now = summary_of(case, case.trials_of("first"))
        if source == "fresh":
            now = summary_of(case, case.trials_of("fresh"))
        found.append(Evidence(case, known.get(case.id), first, now))
    return found


def assess(evidence: list[Evidence], rules: Rules) -> Standing:
    """Say whether the rules on accuracy clearly hold, one is clearly broken, or neither.

    The first trials alone can clear a run, but never condemn it.
    """
    has_fresh = any(each.now is not each.first for each in evidence)
    standings = set(_standings(evidence, rules, has_fresh))
    if Standing.BROKEN in standings and has_fresh:
        return Standing.BROKEN
    return Standing.HOLDS if standings <= {Standing.HOLDS} else Standing.IN_DOUBT


def _standings(evidence: list[Evidence], rules: Rules, has_fresh: bool) -> Iterator[Standing]:
    shared = [(each.before, each) for each in evidence if each.before]
    if shared:
        for metric, allowed in rules.drops.items():
            yield _of_drop(shared, metric, allowed, has_fresh)
        if rules.max_regressions is not None:
            yield _of_regressions(shared, rules.max_regressions)
    if evidence and rules.min_accuracy is not None:
        yield _of_minimum(evidence, rules.min_accuracy, has_fresh)
    for capability, least in rules.capabilities.items():
        own = [each for each in evidence if each.case.capability == capability]
        if own:
            yield _of_minimum(own, least, has_fresh)


def _of_drop(
    shared: list[tuple[BaselineCase, Evidence]], metric: str, allowed: float, has_fresh: bool
) -> Standing:
    was = getattr(metrics_of([before for before, _ in shared]), metric)
    is_now = getattr(metrics_of([each.now for _, each in shared]), metric)
    if was is None or is_now is None:
        return Standing.HOLDS
    pairs = [(counts_for(metric, before), counts_for(metric, each.now)) for before, each in shared]
    pairs = [(before, now) for before, now in pairs if before.total and now.total]
    if has_fresh:
        error = error_of_difference(pairs) if pairs else 0
        return _of_estimate(was - is_now, allowed, error, [now for _, now in pairs])
    if was - is_now > allowed * _SUSPICIOUS_DROP + _TINY:
        return Standing.IN_DOUBT
    return Standing.IN_DOUBT if _steady_cases_slip(shared, metric, allowed) else Standing.HOLDS


def _steady_cases_slip(
    shared: list[tuple[BaselineCase, Evidence]], metric: str, allowed: float
) -> bool:
    """Look at the cases that never failed, where a flaky one's luck cannot hide a drop."""
    scored_loss = any_loss = 0.0
    slips = 0
    for before, each in shared:
        was, scored = counts_for(metric, before), counts_for(metric, each.first)
        if not scored.total or was.right < was.total:
            continue
        answered = [trial for trial in each.case.trials if trial.answered]
        with_warm = counts_for(metric, summary_of(each.case, answered))
        scored_loss += 1 - scored.rate
        any_loss += 1 - with_warm.rate
        slips += with_warm.total - with_warm.right
    room = allowed * len(shared)
    if max(scored_loss, any_loss) > room * _SUSPICIOUS_DROP + _TINY:
        return True
    return slips > 1 and any_loss > room * _SUSPICIOUS_SLIPS + _TINY


def _of_estimate(drop: float, allowed: float, error: float, samples: list[Counts]) -> Standing:
    if drop > allowed + _TINY:
        is_clear = drop - error > allowed and drop > _CLEARLY_REAL * error
        return Standing.BROKEN if is_clear else Standing.IN_DOUBT
    unseen = sum(_UNSEEN_VARIANCE / each.total / len(samples) ** 2 for each in samples)
    worst = drop + _CLEARLY_SMALL * math.sqrt(error**2 + unseen)
    return Standing.HOLDS if worst < allowed + _SERIOUS else Standing.IN_DOUBT


def _of_minimum(evidence: list[Evidence], least: float, has_fresh: bool) -> Standing:
    pairs = [(Counts.of(each.before or each.first), Counts.of(each.now)) for each in evidence]
    samples = [now for _, now in pairs]
    shortfall = least - sum(each.rate for each in samples) / len(samples)
    error = error_of_mean(pairs)
    if has_fresh:
        return _of_estimate(shortfall, 0, error, samples)
    return Standing.IN_DOUBT if shortfall + 2 * error > _TINY else Standing.HOLDS


def _of_regressions(shared: list[tuple[BaselineCase, Evidence]], most: int) -> Standing:
    lost = [(was, each) for was, each in shared if went_from_right_to_wrong(was, each.now)]
    if len(lost) <= most:
        return Standing.HOLDS
    # A shallow baseline may have met a flaky case on a lucky day, so it takes more to be sure.
    sure = [
        each for was, each in lost if each.now.trials >= (DEEP if was.trials >= DEEP else 2 * DEEP)
    ]
    return Standing.BROKEN if len(sure) > most else Standing.IN_DOUBT
