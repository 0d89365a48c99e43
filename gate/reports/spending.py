"""What a run cost, and how sure its figures are, in sentences."""

from collections.abc import Iterator

from gate.core.figures import counted, listed, signed_points
from gate.core.results import CaseResult, Results, TargetResult
from gate.verdict.confirmation import ACCURACY_RULES


def spent(target: TargetResult) -> str:
    """Say in one line what the run used, beside the baseline's figures where they differ."""
    now = target.spending
    if not now:
        return ""
    before = now
    if target.baseline and target.baseline.spending:
        before = target.baseline.spending
    requests = counted(sum(trial.requests for trial in target.trials()), "request")
    parts = [f"{requests}, {money(target.cost)}" if target.cost else requests]
    tokens_before = before.input_tokens + before.output_tokens
    tokens_now = now.input_tokens + now.output_tokens
    if tokens_now:
        parts.append(f"{_moved(tokens_before, tokens_now)} tokens a trial")
    parts.append(f"{_moved(before.latency_ms, now.latency_ms)} ms median")
    return " · ".join(parts)


def money(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 else f"${amount:.4f}"


def replay_remarks(target: TargetResult) -> Iterator[str]:
    if replayed := sum(trial.replayed for trial in target.trials()):
        total = replayed + sum(trial.requests for trial in target.trials())
        yield f"{replayed:,} of {total:,} replies were replayed from the cache."


def noise_remarks(results: Results, target: TargetResult) -> Iterator[str]:
    """Say what confirming trials found, and how much the verdict owes to unstable cases."""
    rechecked = [
        c for c in target.cases if c.first_score is not None and c.first_score < c.usual_score
    ]
    for title, is_worse in (("Confirmed", True), ("Noise", False)):
        cases = [case for case in rechecked if _is_worse(case) == is_worse]
        if cases and not results.recording:
            more = f" and {len(cases) - 5:,} more" if len(cases) > 5 else ""
            replayed = any(t.replayed for case in cases for t in case.counted)
            how = "trials from the cache" if replayed else "fresh trials"
            yield f"{title}, by {how}: {', '.join(map(_passes, cases[:5]))}{more}."
    shaky = [
        case for case in target.cases if case.stability == "unstable" or 0 < case.usual_score < 1
    ]
    compared = target.compared
    if compared and compared.drop and (shaky or rechecked) and not results.shard:
        low, high = map(signed_points, compared.interval)
        change = signed_points(-compared.drop)
        yield f"The change in accuracy is {change} points (95% interval: {low} to {high})."
    broken = [
        r for r in results.broken_rules if r.target == target.name and r.rule in ACCURACY_RULES
    ]
    blamed = {name for rule in broken for name in rule.cases}
    doubted = [case for case in shaky if case.id in blamed]
    lost = sum(case.usual_score - (case.score or 0) for case in doubted)
    if compared and compared.drop - lost / compared.cases > results.rules.max_drop + 1e-9:
        return  # the stable cases alone make the run red
    if doubted and not results.rules.confirm:
        names = listed([case.id for case in doubted])
        yield f"This red rests on unstable cases ({names}). `confirm: 10` would check them."


def _is_worse(case: CaseResult) -> bool:
    return (case.score or 0) < case.usual_score


def _passes(case: CaseResult) -> str:
    passes = [trial for trial in case.counted if trial.status == "pass"]
    return f"{listed([case.id])} passed {len(passes)} of {len(case.counted)}"


def _moved(before: int, now: int) -> str:
    return f"{now:,}" if before == now else f"{before:,} → {now:,}"
