"""The table of capabilities by target, which also answers: which model should we use?"""

from collections.abc import Sequence

from gate.core.figures import percent, signed_points
from gate.core.judgement import CaseResult, Judgement, TargetResult
from gate.reports.spending import money

_MOST_ROWS = 30


def table(results: Judgement) -> tuple[list[str], list[list[str]]]:
    """Return headers and rows, both empty if there are no targets or capabilities to compare."""
    targets = results.targets
    names = list(dict.fromkeys(name for target in targets for name in target.capabilities))
    is_answered = any(target.spending for target in targets)
    if results.is_checklist or not is_answered or max(len(targets), len(names)) < 2:
        return [], []
    rows = [
        [name, *(_accuracy([c for c in t.cases if c.capability == name]) for t in targets)]
        for name in names[:_MOST_ROWS]
    ]
    rows.append(["All cases", *(_accuracy(target.cases) for target in targets)])
    rows.append(["Latency, median", *map(_latency, targets)])
    rows.append(["Tokens a trial", *map(_tokens, targets)])
    if any(target.cost for target in targets):
        rows.append(["Cost of this run", *(money(t.cost) if t.cost else "–" for t in targets)])
    return ["Capability", *(target.name for target in targets)], rows


def _accuracy(cases: Sequence[CaseResult]) -> str:
    scores = [(case.score, case.baseline_score) for case in cases if case.score is not None]
    if not scores:
        return "no answer" if any(case.status == "error" for case in cases) else "–"
    gains = [now - before for now, before in scores if before is not None]
    moved = f" ({signed_points(sum(gains) / len(gains))})" if abs(sum(gains)) > 1e-9 else ""
    return percent(sum(now for now, _ in scores) / len(scores)) + moved


def _latency(target: TargetResult) -> str:
    return f"{target.spending.latency_ms:,} ms" if target.spending else "–"


def _tokens(target: TargetResult) -> str:
    if not target.spending:
        return "–"
    tokens = target.spending.input_tokens + target.spending.output_tokens
    return f"{tokens:,}" if tokens else "–"
