"""Which of a case's trials give its score, and whether enough of them were answered."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from gate.core.run import CaseRun
from gate.core.trials import Tally, Trial


def source_of_score(case: CaseRun) -> Literal["first", "fresh"] | None:
    """Say which trials give the case's score, or None if the case counts as unanswered.

    The first trials raised the doubt that fresh ones were run for, so to count both would bias
    the score. Fresh trials take over only once they cover every way of streaming.
    """
    first = [trial for trial in case.trials if not trial.confirming]
    ways = {trial.stream for trial in first}
    scored_ways = {trial.stream for trial in first if trial.is_scored_first and trial.answered}
    if not first or scored_ways != ways or not _mostly_answered(first, ways):
        return None
    fresh = [trial for trial in case.trials if trial.confirming]
    # A later round that was lost takes nothing away from an earlier one that was not.
    opening_round = [trial for trial in fresh if trial.round == fresh[0].round]
    return "fresh" if _mostly_answered(opening_round, ways) else "first"


def _mostly_answered(trials: list[Trial], ways: set[bool]) -> bool:
    for way in ways:
        own = [trial for trial in trials if trial.stream == way]
        answered = [trial for trial in own if trial.answered]
        if 2 * len(answered) <= len(own):
            return False
    return True


def lost_trials(case: CaseRun) -> Iterator[Trial]:
    return (trial for trial in case.trials if not trial.answered)


def at_its_worst(case: CaseRun) -> CaseRun:
    """Copy a case as it would be if each of its lost trials had failed."""
    trials = [trial if trial.answered else _as_failed(trial) for trial in case.trials]
    return replace(case, trials=trials)


def _as_failed(trial: Trial) -> Trial:
    return replace(trial, status="fail", signature="lost", tally=Tally(calls=1, required=1))
