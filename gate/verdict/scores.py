"""From trials to a case's score and stability, and from cases to the metrics."""

import math
from collections.abc import Iterable
from fractions import Fraction
from statistics import median

from gate.core.results import BaselineCase, CaseResult, Metrics, Spending, Tally, Trial


def score_case(case: CaseResult) -> None:
    if not case.counted:
        case.status, case.score, case.stability = "skipped" if case.skip else "error", None, None
        return
    score = case.exact_score
    case.status, case.score = "pass" if score == 1 else "fail", float(score)
    # Fresh trials stay out of stability: more trials would only find more to disagree on.
    answered = [trial for trial in case.trials if trial.answered and not trial.confirming]
    first = [trial for trial in answered if trial.scored or trial.set_aside]
    passes = sum(trial.status == "pass" for trial in first)
    case.first_score = passes / len(first) if first and first[0].set_aside else None
    if _disagree(first):
        case.stability = "unstable"
    else:
        case.stability = "temperature_sensitive" if _disagree(answered) else "stable"
    failing = {trial.stream for trial in answered if trial.findings}
    case.only_when = None
    if len(failing) == 1 and len({trial.stream for trial in answered}) == 2:
        case.only_when = "streamed" if True in failing else "not streamed"


def _disagree(trials: list[Trial]) -> bool:
    """Within one way of asking. A gap between streamed and plain is reported as that."""
    return len({(t.stream, t.signature) for t in trials}) > len({t.stream for t in trials})


def summary_of(case: CaseResult) -> BaselineCase:
    """What a baseline keeps of an answered case."""
    counted, tally = case.counted, Tally()
    for trial in counted:
        tally.add(trial.tally)
    return BaselineCase(
        passes=sum(trial.status == "pass" for trial in counted),
        trials=len(counted),
        kinds=sorted({finding.kind for trial in counted for finding in trial.findings}),
        warnings=sorted({warning for trial in case.trials for warning in trial.warnings}),
        digest=case.digest,
        tally=tally,
    )


def mean_score(cases: list[BaselineCase]) -> Fraction:
    return sum((case.exact_score for case in cases), Fraction()) / len(cases)


def metrics_of(cases: list[BaselineCase]) -> Metrics:
    """Each case weighs the same, however many trials it was confirmed with."""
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
    if not (answered := [t for t in trials if t.answered and not t.confirming]):
        return None
    return Spending(
        round(sum(trial.usage.input_tokens for trial in answered) / len(answered)),
        round(sum(trial.usage.output_tokens for trial in answered) / len(answered)),
        round(median(trial.latency_ms for trial in answered)),
    )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
