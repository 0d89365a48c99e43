"""Store each case's tokens and latency so that an edit to a tool does not change every case."""

from dataclasses import dataclass
from statistics import fmean, median

from gate.core import jsontext
from gate.core.baseline import BaselineTarget, Spending
from gate.core.figures import CHARACTERS_A_TOKEN
from gate.core.judgement import CaseResult, TargetResult
from gate.core.snapshot import Piece, PieceKind, Snapshot
from gate.core.trials import Trial
from gate.verdict.scores import spending_of


@dataclass(frozen=True, slots=True)
class CaseUsage:
    """What a trial spends, less an estimate of the tools and prompt that each step sends."""

    own_input_tokens: int
    steps: int
    output_tokens: int
    latency_ms: int

    def spending(self, shared_tokens: int) -> Spending:
        input_tokens = max(0, self.own_input_tokens + self.steps * shared_tokens)
        return Spending(input_tokens, self.output_tokens, self.latency_ms)


UsageByCase = dict[str, CaseUsage]


def shared_tokens_of(setup: Snapshot) -> int:
    """Estimate the tokens of the target's own tools and prompt. Stored files rely on this sum."""
    tools = [tool for label, tool in setup.tools.items() if not Piece.of_tool(label).owner]
    prompt = "\n".join(setup.system.get(PieceKind.SYSTEM, []))
    return (len(jsontext.dumps(tools)) + len(prompt)) // CHARACTERS_A_TOKEN


def typical(cases: list[Spending]) -> Spending:
    return Spending(
        round(fmean(case.input_tokens for case in cases)),
        round(fmean(case.output_tokens for case in cases)),
        round(median(case.latency_ms for case in cases)),
    )


def updated_usage(
    kept: UsageByCase, old: BaselineTarget | None, target: TargetResult
) -> UsageByCase:
    """Return the usage to store after a run. Earlier figures stay while they are about right."""
    shared = shared_tokens_of(target.setup)
    measured = {case.id: usage for case in target.cases if (usage := _measure(case, shared))}
    if old is None or _is_another_model(old.setup, target.setup):
        return kept | measured
    unedited = [
        case
        for case in target.cases
        if case.id in kept and case.id in measured and old.cases[case.id].digest == case.digest
    ]
    # What a flaky case spends depends on where it happened to fail.
    steady = [
        case.id for case in unedited if case.score in (0, 1) and case.score == _score(old, case)
    ]
    if steady:
        before = typical([kept[name].spending(shared) for name in steady])
        now = typical([measured[name].spending(shared) for name in steady])
        if _moved_a_lot(before, now):
            return kept | measured
    # A case that was mended or broken may now take another number of steps.
    alike = [case.id for case in unedited if abs((case.score or 0) - _score(old, case)) < 1]
    return kept | measured | {name: kept[name] for name in alike}


def _score(old: BaselineTarget, case: CaseResult) -> float:
    return float(old.cases[case.id].exact_score)


def _measure(case: CaseResult, shared: int) -> CaseUsage | None:
    spent = spending_of(case.trials)
    if spent is None or not case.counted:
        return None
    opening = [trial for trial in case.trials if trial.answered and trial.is_opening]
    steps = round(median(_steps_of(trial) for trial in opening))
    # An agent or a server may report no tokens, or far too few to include the tools.
    steps = min(steps, 2 * spent.input_tokens // max(shared, 1))
    own = spent.input_tokens - steps * shared
    return CaseUsage(own, steps, spent.output_tokens, spent.latency_ms)


def _is_another_model(old: Snapshot, new: Snapshot) -> bool:
    if (old.protocol, old.model) != (new.protocol, new.model):
        return True
    return not set(new.served_models) <= set(old.served_models)


def _moved_a_lot(before: Spending, now: Spending) -> bool:
    return (
        _are_apart(before.input_tokens, now.input_tokens, times=1.15, plus=20)
        or _are_apart(before.output_tokens, now.output_tokens, times=1.5, plus=20)
        or _are_apart(before.latency_ms, now.latency_ms, times=2, plus=500)
    )


def _are_apart(one: int, other: int, *, times: float, plus: int) -> bool:
    return max(one, other) > min(one, other) * times + plus


def _steps_of(trial: Trial) -> int:
    return trial.requests + trial.replayed - (trial.app.side_requests if trial.app else 0)
