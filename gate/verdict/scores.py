"""Score each case from its trials, and each target from its cases."""

import math
from collections.abc import Iterable
from fractions import Fraction
from statistics import median

from gate.core.results import (
    BaselineCase,
    CaseResult,
    Metrics,
    Spending,
    Tally,
    TargetResult,
    Trial,
)


def score_target(target: TargetResult) -> None:
    """Score every case, then fill in the target's metrics, spending and served models."""
    summaries = []
    by_capability: dict[str, list[BaselineCase]] = {
        case.capability: [] for case in target.cases if case.capability
    }
    for case in target.cases:
        score_case(case)
        if case.counted:
            summary = summary_of(case)
            summaries.append(summary)
            if case.capability:
                by_capability[case.capability].append(summary)
    target.metrics = metrics_of(summaries)
    target.capabilities = {name: metrics_of(cases) for name, cases in by_capability.items()}
    target.spending = spending_of(target.trials())
    costs = [trial.cost for trial in target.trials() if trial.cost is not None]
    target.cost = round(sum(costs), 8) if costs else None
    served = {trial.served_model for trial in target.trials() if trial.served_model}
    target.setup.served_models = sorted(served)


def score_case(case: CaseResult) -> None:
    """Fill in the case's status, score and stability from its trials."""
    if not case.counted:
        case.status = "skipped" if case.skip else "error"
        case.score = None
        case.stability = None
        return
    score = case.exact_score
    case.status = "pass" if score == 1 else "fail"
    case.score = float(score)
    # Fresh trials stay out of stability: more trials would only find more to disagree on.
    answered = [trial for trial in case.trials if trial.answered and not trial.confirming]
    first = [trial for trial in answered if trial.scored or trial.set_aside]
    case.first_score = None
    if first and first[0].set_aside:
        case.first_score = _passes(first) / len(first)
    if _disagree(first):
        case.stability = "unstable"
    elif _disagree(answered):
        case.stability = "temperature_sensitive"
    else:
        case.stability = "stable"
    failing = {trial.stream for trial in answered if trial.findings}
    case.only_when = None
    if len(failing) == 1 and len({trial.stream for trial in answered}) == 2:
        case.only_when = "streamed" if True in failing else "not streamed"


def _passes(trials: list[Trial]) -> int:
    return len([trial for trial in trials if trial.status == "pass"])


def _disagree(trials: list[Trial]) -> bool:
    """Say whether two streamed trials differ, or two plain ones.

    A difference between a streamed trial and a plain one is reported in `only_when` instead.
    """
    ways = {trial.stream for trial in trials}
    answers = {(trial.stream, trial.signature) for trial in trials}
    return len(answers) > len(ways)


def summary_of(case: CaseResult) -> BaselineCase:
    """Return what a baseline keeps of an answered case."""
    counted, tally = case.counted, Tally()
    for trial in counted:
        tally.add(trial.tally)
    return BaselineCase(
        passes=_passes(counted),
        trials=len(counted),
        kinds=sorted({finding.kind for trial in counted for finding in trial.findings}),
        warnings=sorted({warning for trial in case.trials for warning in trial.warnings}),
        digest=case.digest,
        tally=tally,
    )


def mean_score(cases: list[BaselineCase]) -> Fraction:
    return sum((case.exact_score for case in cases), Fraction()) / len(cases)


def metrics_of(cases: list[BaselineCase]) -> Metrics:
    """Work out the metrics. Each case weighs the same, however many trials it had."""
    total, common = Tally(), math.lcm(*{case.trials for case in cases})
    for case in cases:
        total.add(case.tally, common // case.trials)
    return Metrics(
        float(mean_score(cases)) if cases else None,
        _share(total.right_tools, common * len(cases)),
        _share(total.fitting, total.calls),
        _share(total.filled, total.required),
    )


def spending_of(trials: Iterable[Trial]) -> Spending | None:
    """Return the mean tokens and median latency of the first trials that got an answer."""
    answered = [trial for trial in trials if trial.answered and not trial.confirming]
    if not answered:
        return None
    return Spending(
        round(sum(trial.usage.input_tokens for trial in answered) / len(answered)),
        round(sum(trial.usage.output_tokens for trial in answered) / len(answered)),
        round(median(trial.latency_ms for trial in answered)),
    )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
