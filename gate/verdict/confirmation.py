"""Say which trials to run next, until the verdict is no longer in doubt."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gate.core.limits import Rules
from gate.core.run import CaseRun, PlacedTrial, Run, TargetRun
from gate.core.trials import Trial
from gate.verdict.comparison import DEEP
from gate.verdict.doubt import Evidence, Standing, assess, gather_evidence
from gate.verdict.scores import source_of_score

# A case's trials in a round are its share times the round's weight. Both are fixed before any
# fresh trial is seen, which keeps each round's estimate unbiased.
_ROUND_WEIGHTS = (1, 1, 2, 4, 4)
_STEADY_SHARE, _NOISY_SHARE = 2, 4
_SHARD_WEIGHT = 4
_FEWEST_TO_CLEAR = 8  # a shard with fewer cases too often passes its first trials by luck
# A baseline gives every case the first of these on top of its usual trials, and a flaky one both.
BASELINE_ROUNDS = (7, 30)


def next_round(run: Run) -> list[PlacedTrial]:
    """Plan the trials that the run needs next, or none if it is done."""
    planned = []
    for target in run.targets:
        wanted = _later_round(run, target) if any(target.trials()) else _first_round(target)
        for case, trials in wanted:
            numbered = enumerate(trials, len(case.trials) + 1)
            for number, trial in numbered:
                if trial.round and _is_varied(case, target, run):
                    trial = replace(trial, variation=number)
                planned.append(PlacedTrial(target.name, case.id, number, trial))
    return planned


def _is_varied(case: CaseRun, target: TargetRun, run: Run) -> bool:
    """Like is compared with like, so a case that was recorded without variations gets none."""
    entry = target.baseline.cases.get(case.id) if target.baseline else None
    return run.vary and (entry is None or entry.varied)


def opening_trials(temperatures: Sequence[float | None], streams: Iterable[bool]) -> list[Trial]:
    """Plan the trials that every case gets. Those at the first temperature are scored."""
    return [
        Trial(temperature, temperature == temperatures[0], stream=stream)
        for stream in streams
        for temperature in temperatures
    ]


def _first_round(target: TargetRun) -> list[tuple[CaseRun, list[Trial]]]:
    trials = opening_trials(target.setup.temperatures, target.setup.streams)
    return [(case, trials) for case in target.cases if not case.skip]


def _later_round(run: Run, target: TargetRun) -> list[tuple[CaseRun, list[Trial]]]:
    if not run.rules.confirm or target.stopped:
        return []
    played = max((trial.round for trial in target.trials()), default=0)
    latest = [trial for trial in target.trials() if trial.round == played]
    if played and 2 * len([trial for trial in latest if trial.answered]) <= len(latest):
        return []  # an outage, which more requests would not mend
    if run.recording:
        wanted = _for_depth(target, played)
    elif run.shard:
        wanted = _for_shard(target, run, played)
    else:
        wanted = _for_doubt(target, run, played)
    return [(case, _more_trials(case, number, played + 1, run)) for case, number in wanted]


def _for_depth(target: TargetRun, played: int) -> list[tuple[CaseRun, int]]:
    if played >= len(BASELINE_ROUNDS):
        return []
    cases = [case for case in target.cases if source_of_score(case)]
    if played:
        cases = [case for case in cases if len({t.status for t in case.trials_of("first")}) > 1]
    return [(case, BASELINE_ROUNDS[played]) for case in cases]


def _for_doubt(target: TargetRun, run: Run, played: int) -> list[tuple[CaseRun, int]]:
    if played >= len(_ROUND_WEIGHTS):
        return []
    evidence, rules = gather_evidence(target, run), run.rules
    if assess(evidence, rules) is not Standing.IN_DOUBT:
        return []
    wanted = []
    for each in evidence:
        number = _ROUND_WEIGHTS[played] * _share(each)
        if played == 0 and each.looks_lost and rules.max_regressions is not None:
            number = DEEP  # enough to settle that rule in one round
        wanted.append((each.case, number))
    return wanted


def _for_shard(target: TargetRun, run: Run, played: int) -> list[tuple[CaseRun, int]]:
    """A shard cannot see the whole drop. To stop on its own luck would bias the merged one."""
    if played:
        return []
    evidence, rules = gather_evidence(target, run), run.rules
    if rules.max_regressions:
        rules = replace(rules, max_regressions=0)  # the other shards may use up the rest
    if len(evidence) >= _FEWEST_TO_CLEAR and assess(evidence, rules) is Standing.HOLDS:
        return []
    return [(each.case, _SHARD_WEIGHT * _share(each)) for each in evidence]


def _share(evidence: Evidence) -> int:
    return _NOISY_SHARE if evidence.is_noisy else _STEADY_SHARE


def _more_trials(case: CaseRun, number: int, round: int, run: Run) -> list[Trial]:
    """Plan up to `number` trials like the scored ones, as many in each way of streaming."""
    scored = [trial for trial in case.trials if trial.is_scored_first]
    ways = sorted({trial.stream for trial in scored})
    so_far = len([trial for trial in case.trials if trial.round])
    each_way = allowance(run.rules, number, so_far) // len(ways)
    confirming = not run.recording
    return [
        Trial(scored[0].temperature, True, stream=way, confirming=confirming, round=round)
        for _ in range(each_way)
        for way in ways
    ]


def allowance(rules: Rules, wanted: int, so_far: int = 0) -> int:
    """How many of the `wanted` trials `confirm` allows a case that has had `so_far` extra ones."""
    return wanted if rules.confirm == "auto" else min(wanted, rules.confirm - so_far)


def is_shallow(target: TargetRun) -> bool:
    """Whether most of the baseline's cases have too few trials to tell steady from flaky."""
    cases = list(target.baseline.cases.values()) if target.baseline else []
    return 2 * len([case for case in cases if case.trials < DEEP]) > len(cases)
