"""Score each case from its trials, and each target from its cases."""

import math
from collections.abc import Iterable
from fractions import Fraction
from statistics import median

from gate.core.kinds import FindingKind
from gate.core.results import (
    BaselineCase,
    CaseResult,
    Metrics,
    Spending,
    Tally,
    TargetResult,
    Trial,
)
from gate.verdict.answers import source_of_score
from gate.verdict.statistics import Counts

WRONG_CALLS = (FindingKind.WRONG_TOOL, FindingKind.UNEXPECTED_CALL, FindingKind.DUPLICATE_CALL)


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
    if target.blame and target.blame.cost is not None:
        costs.append(target.blame.cost)
    target.cost = round(sum(costs), 8) if costs else None
    served = {trial.served_model for trial in target.trials() if trial.served_model}
    target.setup.served_models = sorted(served)


def score_case(case: CaseResult) -> None:
    """Fill in the case's status, score and stability from its trials."""
    case.scored_by = source_of_score(case)
    if case.scored_by is None:
        case.status = "skipped" if case.skip else "error"
        case.score = None
        case.stability = None
        return
    score = case.exact_score
    case.status = "pass" if score == 1 else "fail"
    case.score = float(score)
    # Later rounds stay out of stability: more trials would only find more to disagree on.
    answered = [trial for trial in case.trials if trial.answered and trial.is_opening]
    first = [trial for trial in answered if trial.is_scored_first]
    case.first_score = _passes(first) / len(first) if case.scored_by == "fresh" else None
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


def summary_of(case: CaseResult, trials: list[Trial] | None = None) -> BaselineCase:
    """Return what a baseline keeps of an answered case: of its counted trials, or of `trials`."""
    counted = case.counted if trials is None else trials
    tally = Tally()
    for trial in counted:
        tally.add(trial.tally)
    return BaselineCase(
        passes=_passes(counted),
        trials=len(counted),
        kinds=sorted({finding.kind for trial in counted for finding in trial.findings}),
        warnings=sorted({warning for trial in case.trials for warning in trial.warnings}),
        digest=case.digest,
        tally=tally,
        asked=case.asked,
        checks=case.checks,
        wrong_tools=sorted({name for trial in counted for name in wrong_tools_of(trial)}),
        failed_step=earliest_failed_step(counted),
    )


def earliest_failed_step(trials: list[Trial]) -> int:
    """Give the first step of the conversation at which any of the trials failed, or 0."""
    return min((finding.step for trial in trials for finding in trial.findings), default=0)


def wrong_tools_of(trial: Trial) -> set[str]:
    """Name the tools that a trial called and should not have."""
    return {finding.tool for finding in trial.findings if finding.kind in WRONG_CALLS}


def counts_for(metric: str, case: BaselineCase) -> Counts:
    """Give the part of a metric that comes from one case."""
    tally = case.tally
    if metric == "tool_selection":
        return Counts(tally.right_tools, case.trials)
    if metric == "argument_fidelity":
        return Counts(tally.fitting, tally.calls)
    if metric == "completeness":
        return Counts(tally.filled, tally.required)
    return Counts.of(case)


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
    answered = [trial for trial in trials if trial.answered and trial.is_opening]
    if not answered:
        return None
    return Spending(
        round(sum(trial.usage.input_tokens for trial in answered) / len(answered)),
        round(sum(trial.usage.output_tokens for trial in answered) / len(answered)),
        round(median(trial.latency_ms for trial in answered)),
    )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
