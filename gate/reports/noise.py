"""How sure a run's figures are, and what its fresh trials found, in sentences."""

from collections.abc import Iterator
from statistics import fmean

from gate.core.figures import counted, listed, percent, signed_points
from gate.core.judgement import BrokenRule, CaseResult, Judgement, TargetResult
from gate.reports.evidence import fails_at_times, is_flaky
from gate.verdict.confirmation import is_shallow
from gate.verdict.doubt import Standing, assess, gather_evidence
from gate.verdict.rules import RULES

_MANY_CASES = 4


def remarks(results: Judgement, target: TargetResult) -> Iterator[str]:
    if results.recording or results.is_checklist:
        return
    yield from _what_fresh_trials_found(results, target)
    if flaky := [case.id for case in target.cases if is_flaky(case)]:
        yield f"Flaky, and not clearly different from the baseline: {listed(flaky)}."
    yield from _interval(results, target)
    if not results.rules.confirm:
        yield from _red_on_unstable_cases(results, target)
    elif is_shallow(target):
        yield (
            "The baseline has too few trials to tell a flaky case from a steady one. "
            "With `confirm: auto`, `toolcall-gate baseline` records a deeper one."
        )


def unfinished_confirmation(results: Judgement, target: TargetResult) -> Iterator[str]:
    """Say so if `confirm` was left with a doubt because fresh trials were lost or not run."""
    if not results.rules.confirm or results.recording or results.is_checklist:
        return
    if target.inconclusive and not _broken(results, target):
        return  # there is no verdict to confirm
    if why := _why_unfinished(results, target):
        what = "This red" if _broken(results, target) else "This pass"
        yield f"{what} could not be confirmed: {why}."


def thin_spread(results: Judgement, target: TargetResult) -> str:
    """Describe a red that many cases share, each failing only at times. Otherwise return ""."""
    if not _broken(results, target):
        return ""
    fallen = [case for case in target.cases if case.change == "regressed"]
    if len(fallen) < _MANY_CASES:
        return ""
    partly = [case for case in fallen if fails_at_times(case)]
    if len(partly) < _MANY_CASES or 2 * _loss(partly) <= _loss(fallen):
        return ""
    trials = [trial for case in partly for trial in case.counted]
    failed = [trial for trial in trials if trial.status == "fail"]
    return (
        f"The drop is spread thinly: {len(partly):,} of {counted(len(target.cases), 'case')} now "
        f"fail at times ({len(failed):,} of their {len(trials):,} trials), "
        "so any one of them may pass when run alone."
    )


def _broken(results: Judgement, target: TargetResult) -> list[BrokenRule]:
    """Return the target's broken rules that noise could have broken."""
    own = (each for each in results.broken_rules if each.target == target.name)
    return [each for each in own if RULES[each.rule].is_noisy]


def _is_in_doubt(results: Judgement, target: TargetResult) -> bool:
    return assess(gather_evidence(target, results), results.rules) is Standing.IN_DOUBT


def _why_unfinished(results: Judgement, target: TargetResult) -> str:
    fresh = [trial for trial in target.trials() if trial.confirming]
    lost = [trial for trial in fresh if not trial.answered]
    if (fresh and not lost) or not _is_in_doubt(results, target):
        return ""
    if lost:
        return f"{len(lost):,} of {counted(len(fresh), 'fresh trial')} got no answer"
    if results.rules.confirm == 1 and len(target.setup.streams) > 1:
        return "`confirm: 1` is too few for `stream: both`, which needs a fresh trial each way"
    return "no fresh trial was run"


def _what_fresh_trials_found(results: Judgement, target: TargetResult) -> Iterator[str]:
    cases = [case for case in target.cases if case.scored_by == "fresh"]
    if not cases or _why_unfinished(results, target):
        return
    trials = [trial for case in cases for trial in case.counted]
    effort = counted(len(trials), "fresh trial")
    if any(trial.replayed for trial in trials):
        effort = f"{counted(len(trials), 'further trial')} from the cache"
    effort += f" over {counted(len(cases), 'case')}"
    if any(trial.variation for trial in trials):
        effort += ", each with a small variation"
    first = percent(fmean(case.first_score or 0 for case in cases))
    now = percent(fmean(case.score or 0 for case in cases))
    figures = f"accuracy was {first} at first, and {now} in those"
    if results.shard:
        sentence = f"Measured again by {effort}: {figures}."
    elif _is_in_doubt(results, target):
        sentence = f"A close call, decided by {effort}: {figures}."
    elif _broken(results, target):
        sentence = f"Confirmed by {effort}: {figures}."
    else:
        sentence = f"Cleared by {effort}: {figures}."
    # Where a drop is spread thinly, a case that passed a few fresh trials was only lucky.
    noise = [case.id for case in cases if _failed_only_at_first(case)]
    if noise and not thin_spread(results, target):
        sentence += f" Noise: {listed(noise, 3)} failed only at first."
    yield sentence


def _failed_only_at_first(case: CaseResult) -> bool:
    return case.status == "pass" and (case.first_score or 0) < case.usual_score


def _is_shaky(case: CaseResult) -> bool:
    return case.stability == "unstable" or 0 < case.usual_score < 1


def _loss(cases: list[CaseResult]) -> float:
    return sum(case.usual_score - (case.score or 0) for case in cases)


def _interval(results: Judgement, target: TargetResult) -> Iterator[str]:
    compared = target.compared
    if not target.baseline or not compared or not compared.drop or results.shard:
        return
    if any(_is_shaky(case) or fails_at_times(case) for case in target.cases):
        low, high = map(signed_points, compared.interval)
        change = signed_points(-compared.drop)
        yield f"The change in accuracy is {change} points (95% interval: {low} to {high})."


def _red_on_unstable_cases(results: Judgement, target: TargetResult) -> Iterator[str]:
    blamed = {name for rule in _broken(results, target) for name in rule.cases}
    if not blamed:
        return
    doubted = [
        case
        for case in target.cases
        if _is_shaky(case) and (case.id in blamed or (is_flaky(case) and _loss([case]) > 0))
    ]
    if not doubted:
        return
    if compared := target.compared:
        steady_drop = compared.drop - _loss(doubted) / compared.cases
        if steady_drop > results.rules.max_drop + 1e-9:
            return  # the stable cases alone make the run red
    names = listed([case.id for case in doubted])
    yield f"This red rests on unstable cases ({names}). `confirm: auto` would check them."
