"""Say which trials to run next, until the verdict is no longer in doubt."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from gate.core.kinds import Rule
from gate.core.results import CaseResult, Results, Rules, TargetResult, Trial
from gate.verdict.answers import source_of_score
from gate.verdict.comparison import DEEP
from gate.verdict.doubt import Evidence, Standing, assess, gather_evidence

ACCURACY_RULES = (
    Rule.ACCURACY_DROP,
    Rule.TOOL_SELECTION_DROP,
    Rule.ARGUMENT_FIDELITY_DROP,
    Rule.COMPLETENESS_DROP,
    Rule.MIN_ACCURACY,
    Rule.MAX_REGRESSIONS,
)
# A case's trials in a round are its share times the round's weight. Both are fixed before any
# fresh trial is seen, which keeps each round's estimate unbiased.
_ROUND_WEIGHTS = (1, 1, 2, 4, 4)
_STEADY_SHARE, _NOISY_SHARE = 2, 4
_SHARD_WEIGHT = 4
_FEWEST_TO_CLEAR = 8  # a shard with fewer cases too often passes its first trials by luck
# A baseline gives every case the first of these on top of its usual trials, and a flaky one both.
BASELINE_ROUNDS = (7, 30)


@dataclass(frozen=True, slots=True)
class PlannedTrial:
    """A trial that has its place in a case, and has yet to be played."""

    target: TargetResult
    case: CaseResult
    index: int


def play_rounds(results: Results, play: Callable[[list[PlannedTrial]], None]) -> None:
    """After the first trials, plan round after round and have `play` fill each trial's place."""
    in_doubt = results.targets
    while in_doubt:
        planned = []
        rounds = [(target, next_round(results, target)) for target in in_doubt]
        in_doubt = [target for target, trials in rounds if trials]
        for target, trials in rounds:
            for case, trial in trials:
                planned.append(PlannedTrial(target, case, len(case.trials)))
                case.trials.append(trial)
        if planned:
            play(planned)


def next_round(results: Results, target: TargetResult) -> list[tuple[CaseResult, Trial]]:
    """Give the trials that the target needs next, or none if it is done. Nothing is changed."""
    if not results.rules.confirm or target.stopped:
        return []
    played = max((trial.round for trial in target.trials()), default=0)
    latest = [trial for trial in target.trials() if trial.round == played]
    if played and 2 * len([trial for trial in latest if trial.answered]) <= len(latest):
        return []  # an outage, which more requests would not mend
    if results.recording:
        wanted = _for_depth(target, played)
    elif results.shard:
        wanted = _for_shard(target, results, played)
    else:
        wanted = _for_doubt(target, results, played)
    return [
        (case, trial)
        for case, number in wanted
        for trial in _more_trials(case, number, played + 1, results)
    ]


def _for_depth(target: TargetResult, played: int) -> list[tuple[CaseResult, int]]:
    if played >= len(BASELINE_ROUNDS):
        return []
    cases = [case for case in target.cases if source_of_score(case)]
    if played:
        cases = [case for case in cases if len({t.status for t in case.trials_of("first")}) > 1]
    return [(case, BASELINE_ROUNDS[played]) for case in cases]


def _for_doubt(target: TargetResult, results: Results, played: int) -> list[tuple[CaseResult, int]]:
    if played >= len(_ROUND_WEIGHTS):
        return []
    evidence, rules = gather_evidence(target, results), results.rules
    if assess(evidence, rules) is not Standing.IN_DOUBT:
        return []
    wanted = []
    for each in evidence:
        number = _ROUND_WEIGHTS[played] * _share(each)
        if played == 0 and each.looks_lost and rules.max_regressions is not None:
            number = DEEP  # enough to settle that rule in one round
        wanted.append((each.case, number))
    return wanted


def _for_shard(target: TargetResult, results: Results, played: int) -> list[tuple[CaseResult, int]]:
    """A shard cannot see the whole drop. To stop on its own luck would bias the merged one."""
    if played:
        return []
    evidence, rules = gather_evidence(target, results), results.rules
    if rules.max_regressions:
        rules = replace(rules, max_regressions=0)  # the other shards may use up the rest
    if len(evidence) >= _FEWEST_TO_CLEAR and assess(evidence, rules) is Standing.HOLDS:
        return []
    return [(each.case, _SHARD_WEIGHT * _share(each)) for each in evidence]


def _share(evidence: Evidence) -> int:
    return _NOISY_SHARE if evidence.is_noisy else _STEADY_SHARE


def _more_trials(case: CaseResult, number: int, round: int, results: Results) -> list[Trial]:
    """Plan up to `number` trials like the scored ones, as many in each way of streaming."""
    scored = [trial for trial in case.trials if trial.is_scored_first]
    ways = sorted({trial.stream for trial in scored})
    so_far = len([trial for trial in case.trials if trial.round])
    each_way = allowance(results.rules, number, so_far) // len(ways)
    confirming = not results.recording
    return [
        Trial(scored[0].temperature, True, stream=way, confirming=confirming, round=round)
        for _ in range(each_way)
        for way in ways
    ]


def allowance(rules: Rules, wanted: int, so_far: int = 0) -> int:
    """How many of the `wanted` trials `confirm` allows a case that has had `so_far` extra ones."""
    return wanted if rules.confirm == "auto" else min(wanted, rules.confirm - so_far)


def is_shallow(target: TargetResult) -> bool:
    """Whether most of the baseline's cases have too few trials to tell steady from flaky."""
    cases = list(target.baseline.cases.values()) if target.baseline else []
    return 2 * len([case for case in cases if case.trials < DEEP]) > len(cases)
