"""Score each case from its trials, and each target from its cases."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from statistics import median
from typing import Literal

from gate.core.baseline import BaselineCase, Spending
from gate.core.judgement import CaseResult, Metrics, Stability, TargetResult, values_of
from gate.core.kinds import Trait
from gate.core.run import CaseRun, TargetRun
from gate.core.trials import Tally, Trial
from gate.verdict.statistics import Counts


def scored(target: TargetRun) -> TargetResult:
    """Score every case, and work out the target's metrics, spending and served models."""
    cases = list(map(scored_case, target.cases))
    summaries = [(case.capability, summary_of(case)) for case in cases if case.counted]
    capabilities = dict.fromkeys(case.capability for case in cases if case.capability)
    costs = [trial.cost for trial in target.trials() if trial.cost is not None]
    if target.blame and target.blame.cost is not None:
        costs.append(target.blame.cost)
    served = {trial.served_model for trial in target.trials() if trial.served_model}
    setup = replace(target.setup, served_models=sorted(served))
    return TargetResult(
        **values_of(target, TargetRun, cases=cases, setup=setup),
        metrics=metrics_of([summary for _, summary in summaries]),
        capabilities={
            name: metrics_of([summary for own, summary in summaries if own == name])
            for name in capabilities
        },
        spending=spending_of(target.trials()),
        cost=round(sum(costs), 8) if costs else None,
    )


def scored_case(case: CaseRun) -> CaseResult:
    facts, source = values_of(case, CaseRun), source_of_score(case)
    if source is None:
        return CaseResult(**facts, status="skipped" if case.skip else "error", scored_by=None)
    counted = case.trials_of(source)
    # Later rounds stay out of stability: more trials would only find more to disagree on.
    answered = [trial for trial in case.trials if trial.answered and trial.is_opening]
    first = [trial for trial in answered if trial.is_scored_first]
    return CaseResult(
        **facts,
        status="pass" if _passes(counted) == len(counted) else "fail",
        score=_passes(counted) / len(counted),
        scored_by=source,
        first_score=_passes(first) / len(first) if source == "fresh" else None,
        stability=_stability(first, answered),
        only_when=_only_when(answered),
    )


def _stability(scored: list[Trial], answered: list[Trial]) -> Stability:
    if _disagree(scored):
        return "unstable"
    return "temperature_sensitive" if _disagree(answered) else "stable"


def _only_when(answered: list[Trial]) -> Literal["streamed", "not streamed"] | None:
    failing = {trial.stream for trial in answered if trial.findings}
    if len(failing) != 1 or len({trial.stream for trial in answered}) != 2:
        return None
    return "streamed" if True in failing else "not streamed"


def _passes(trials: list[Trial]) -> int:
    return len([trial for trial in trials if trial.status == "pass"])


def _disagree(trials: list[Trial]) -> bool:
    """Say whether two streamed trials differ, or two plain ones.

    A difference between a streamed trial and a plain one is reported in `only_when` instead.
    """
    ways = {trial.stream for trial in trials}
    answers = {(trial.stream, trial.signature) for trial in trials}
    return len(answers) > len(ways)


def summary_of(case: CaseRun, trials: list[Trial] | None = None) -> BaselineCase:
    """Return what a baseline keeps of an answered case: of its counted trials, or of `trials`."""
    counted = case.trials_of(source_of_score(case)) if trials is None else trials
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
        varied=any(trial.variation for trial in counted),
        app_did=_always_done(case),
    )


def _always_done(case: CaseRun) -> list[str] | None:
    apps = [trial.app for trial in case.trials if trial.app and trial.answered]
    omitted = {deed for app in apps for deed in app.omitted}
    return sorted({deed for app in apps for deed in app.did} - omitted) if apps else None


def earliest_failed_step(trials: list[Trial]) -> int:
    """Give the first step of the conversation at which any of the trials failed, or 0."""
    return min((finding.step for trial in trials for finding in trial.findings), default=0)


def wrong_tools_of(trial: Trial) -> set[str]:
    """Name the tools that a trial called and should not have."""
    return {each.tool for each in trial.findings if Trait.MISTAKEN_TOOL in each.kind.traits}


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
