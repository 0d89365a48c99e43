"""What a run cost, and how sure its figures are, in sentences."""

from collections.abc import Iterator

from gate.core.figures import counted, listed, signed_points
from gate.core.results import CaseResult, Results, TargetResult
from gate.verdict.confirmation import ACCURACY_RULES


def spent(target: TargetResult) -> str:
    if not (now := target.spending):
        return ""
    before = (target.baseline and target.baseline.spending) or now
    requests = sum(trial.requests for trial in target.trials())
    parts = [counted(requests, "request") + (f", {money(target.cost)}" if target.cost else "")]
    tokens = [each.input_tokens + each.output_tokens for each in (before, now)]
    parts += [f"{_moved(*tokens)} tokens a trial"] * bool(tokens[1])
    return " · ".join([*parts, f"{_moved(before.latency_ms, now.latency_ms)} ms median"])


def money(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 else f"${amount:.4f}"


def replay_remarks(target: TargetResult) -> Iterator[str]:
    if replayed := sum(trial.replayed for trial in target.trials()):
        total = replayed + sum(trial.requests for trial in target.trials())
        yield f"{replayed:,} of {total:,} replies were replayed from the cache."


def noise_remarks(results: Results, target: TargetResult) -> Iterator[str]:
    looked = [
        c for c in target.cases if c.first_score is not None and c.first_score < c.usual_score
    ]
    for title, is_worse in (("Confirmed", True), ("Noise", False)):
        cases = [case for case in looked if _is_worse(case) == is_worse]
        if cases and not results.recording:
            more = f" and {len(cases) - 5:,} more" * (len(cases) > 5)
            replayed = any(t.replayed for case in cases for t in case.counted)
            how = "trials from the cache" if replayed else "fresh trials"
            yield f"{title}, by {how}: {', '.join(map(_passes, cases[:5]))}{more}."
    shaky = [
        case for case in target.cases if case.stability == "unstable" or 0 < case.usual_score < 1
    ]
    both = target.compared
    if both and both.drop and (shaky or looked) and not results.shard:
        low, high = map(signed_points, both.interval)
        change = signed_points(-both.drop)
        yield f"The change in accuracy is {change} points (95% interval: {low} to {high})."
    broken = [
        r for r in results.broken_rules if r.target == target.name and r.rule in ACCURACY_RULES
    ]
    blamed = {name for rule in broken for name in rule.cases}
    doubted = [case for case in shaky if case.id in blamed]
    lost = sum(case.usual_score - (case.score or 0) for case in doubted)
    stands = both and both.drop - lost / both.cases > results.rules.max_drop + 1e-9
    if doubted and not stands and not results.rules.confirm:
        names = listed([case.id for case in doubted])
        yield f"This red rests on unstable cases ({names}). `confirm: 10` would check them."


def _is_worse(case: CaseResult) -> bool:
    return (case.score or 0) < case.usual_score


def _passes(case: CaseResult) -> str:
    passes = sum(trial.status == "pass" for trial in case.counted)
    return f"{listed([case.id])} passed {passes} of {len(case.counted)}"


def _moved(before: int, now: int) -> str:
    return f"{now:,}" if before == now else f"{before:,} → {now:,}"
