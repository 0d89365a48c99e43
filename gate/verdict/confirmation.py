"""Confirm a failure with fresh trials, and measure how sure a change in accuracy is."""

import math

from gate.core.kinds import Rule
from gate.core.results import BaselineCase, CaseResult, Results, TargetResult, Trial

ACCURACY_RULES = (Rule.ACCURACY_DROP, Rule.MIN_ACCURACY, Rule.MAX_REGRESSIONS)


def doubtful(results: Results, target: TargetResult) -> list[CaseResult]:
    """Return the cases that need fresh trials. Call it after `decide` has seen the first ones."""
    if not results.rules.confirm:
        return []
    answered = [case for case in target.cases if case.counted]
    if results.recording:
        return [case for case in answered if any(trial.findings for trial in case.trials)]
    broken = (rule.rule for rule in results.broken_rules if rule.target == target.name)
    # A shard cannot know whether the whole run breaks a rule.
    if not results.shard and not any(rule in ACCURACY_RULES for rule in broken):
        return []
    return [
        case for case in answered if case.stability != "stable" or case.score != case.usual_score
    ]


def fresh_trials(case: CaseResult, number: int) -> list[Trial]:
    """Plan that many trials like the scored ones, streamed and plain in turn if it had both."""
    first = [trial for trial in case.trials if trial.scored]
    ways = sorted({trial.stream for trial in first})
    temperature = first[0].temperature
    return [
        Trial(temperature, False, stream=ways[n % len(ways)], confirming=True)
        for n in range(number)
    ]


def score_by(target: TargetResult, *, fresh: bool) -> bool:
    """Choose which trials are scored, and say whether any case now uses its fresh ones.

    The first trials picked these cases out, so to count them again would bias the score.
    """
    changed = False
    for case in target.cases:
        confirming = [trial for trial in case.trials if trial.confirming]
        answered = [trial for trial in confirming if trial.answered]
        # Most of them must have an answer, so that an outage clears nothing.
        use = fresh and 2 * len(answered) > len(confirming)
        if use:
            changed = True
        for trial in case.trials:
            if trial.confirming:
                trial.scored = use
            elif trial.scored or trial.set_aside:
                trial.scored, trial.set_aside = not use, use
    return changed


def interval(before: list[BaselineCase], now: list[BaselineCase]) -> list[float]:
    """Return 95% bounds on the change in accuracy, from the noise between these cases' trials."""
    change = variance = 0.0
    for old, new in zip(before, now, strict=True):
        pooled = (old.passes + new.passes) / (old.trials + new.trials)
        change += new.passes / new.trials - old.passes / old.trials
        variance += pooled * (1 - pooled) * (1 / old.trials + 1 / new.trials)
    margin = 1.96 * math.sqrt(variance)
    return [max(-1, (change - margin) / len(now)), min(1, (change + margin) / len(now))]
