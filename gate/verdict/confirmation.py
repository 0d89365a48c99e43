"""Fresh trials for the cases that a red would rest on, and how sure a change is."""

import math

from gate.core.results import BaselineCase, CaseResult, Results, TargetResult, Trial

ACCURACY_RULES = ("accuracy_drop", "min_accuracy", "max_regressions")


def doubtful(results: Results, target: TargetResult) -> list[CaseResult]:
    """The cases to confirm, once their first trials have been decided on."""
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
    first = [trial for trial in case.trials if trial.scored]
    ways = sorted({trial.stream for trial in first})
    temperature = first[0].temperature
    return [
        Trial(temperature, False, stream=ways[n % len(ways)], confirming=True)
        for n in range(number)
    ]


def score_by(target: TargetResult, *, fresh: bool) -> bool:
    """Choose which trials are scored. Says whether any case now has its fresh ones scored.

    The first trials picked these cases out, so to count them again would bias the score.
    """
    changed = False
    for case in target.cases:
        answered = [trial.answered for trial in case.trials if trial.confirming]
        use = fresh and 2 * sum(answered) > len(answered)  # so that an outage clears nothing
        changed |= use
        for trial in case.trials:
            if trial.confirming:
                trial.scored = use
            elif trial.scored or trial.set_aside:
                trial.scored, trial.set_aside = not use, use
    return changed


def interval(before: list[BaselineCase], now: list[BaselineCase]) -> list[float]:
    """95% bounds on the change in accuracy, from the noise between trials of these same cases."""
    change = variance = 0.0
    for old, new in zip(before, now, strict=True):
        pooled = (old.passes + new.passes) / (old.trials + new.trials)
        change += new.passes / new.trials - old.passes / old.trials
        variance += pooled * (1 - pooled) * (1 / old.trials + 1 / new.trials)
    margin = 1.96 * math.sqrt(variance)
    return [max(-1, (change - margin) / len(now)), min(1, (change + margin) / len(now))]
