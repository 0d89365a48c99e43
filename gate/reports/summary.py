"""What every report says of a run, in plain sentences."""

from collections import Counter
from collections.abc import Iterator

from gate.core.figures import counted, listed, percent, points, signed_points
from gate.core.results import Metrics, Results, TargetResult
from gate.reports.evidence import is_news
from gate.reports.spending import noise_remarks, replay_remarks

ICONS = {"pass": "✅", "fail": "❌", "invalid": "🛑", "inconclusive": "⚠️"}
METRICS = {
    "accuracy": "Accuracy",
    "tool_selection": "Tool selection",
    "argument_fidelity": "Argument fidelity",
    "completeness": "Completeness",
}
NOTHING_COMPARED = "Nothing was compared"
_CHECKLISTS = {
    "probe": ("The wire contract holds", "The wire contract is broken"),
    "drill": ("The agent survives a misbehaving model", "The agent lets faults through"),
}
_SAMPLING = {
    "rejected": "the model rejects `temperature`, so every trial ran without it",
    "ignored": "this model ignores `temperature`, so every trial ran at its default",
}


def headline(results: Results) -> str:
    if results.verdict == "invalid":
        return f"Nothing was tested: {counted(len(results.problems), 'problem')} to mend first"
    if results.verdict == "inconclusive":
        return "No verdict: " + (
            "the run is not whole" if results.aborted else "answers are missing"
        )
    if results.is_checklist:
        return _checklist_headline(results)
    if results.broken_rules:
        rule = results.broken_rules[0]
        verb = "regressed" if rule.rule in ("accuracy_drop", "max_regressions") else "failed"
        return f"Tool calls {verb}{on(results, rule.target)}: {rule.message}"
    if shard := results.shard:
        return (
            f"Shard {shard.index}/{shard.count} is done: `toolcall-gate report` gives the verdict"
        )
    news = sum(is_news(case) for target in results.targets for case in target.cases)
    compared = any(target.compared for target in results.targets)
    but = f", but {counted(news, 'case')} newly {'fails' if news == 1 else 'fail'}"
    but *= bool(news and compared)
    if len(results.targets) > 1:
        return f"Tool calls pass on {len(results.targets)} targets{but}"
    target = results.targets[0]
    if not (both := target.compared):
        accuracy = percent(target.metrics.accuracy)
        return f"No rule is broken, and there is nothing to compare: accuracy {accuracy}"
    now, allowed = percent(both.now.accuracy), points(results.rules.max_drop)
    moved = (
        f"{percent(both.before.accuracy)} → {now}" if both.drop else f"{now}, as in the baseline"
    )
    return f"Tool calls pass{but}: accuracy {moved}" + f" ({allowed} allowed)" * (both.drop > 0)


def _checklist_headline(results: Results) -> str:
    good, bad = _CHECKLISTS[results.command]
    if results.broken_rules:
        rule = results.broken_rules[0]
        return f"{bad}{on(results, rule.target)}: {rule.message}"
    passed = sum(case.status == "pass" for target in results.targets for case in target.cases)
    return f"{good}: {counted(passed, results.command)} passed"


def advice(results: Results) -> str:
    """May I merge?"""
    if results.command == "probe":
        words = {"pass": "Nothing to do", "fail": "Clients of this endpoint may break"}
        return words.get(results.verdict, "The endpoint was not checked")
    if results.verdict == "pass" and results.shard:
        return "This is only a part of the run"
    if results.verdict == "pass" and results.cautions:
        return "Check the warning before you merge"
    if results.verdict == "pass":
        if results.is_checklist or not any(target.compared for target in results.targets):
            return "Nothing blocks a merge"
        if all(map(_is_clean, results.targets)):
            return "Safe to merge"
        return "No rule is broken, but read on before you merge"
    return "Do not merge" if results.verdict == "fail" else "Not tested, so not safe to merge"


def _is_clean(target: TargetResult) -> bool:
    """All of the baseline was run, all was answered, and nothing is worse."""
    if not target.compared or target.not_selected or target.removed:
        return False
    doubtful = (is_news(case) or (case.skip and case.change != "new") for case in target.cases)
    return not any(doubtful) and all(trial.answered for trial in target.trials())


def reasons(results: Results) -> Iterator[str]:
    """Why, beyond the headline."""
    for rule in results.broken_rules[1:]:
        yield f"Also{on(results, rule.target)}: {rule.message}."
    if results.aborted:
        yield f"{capitalised(results.aborted)}."
    for target in results.targets:
        if target.inconclusive and not results.aborted:
            yield f"`{target.name}`: {target.inconclusive}."


def metric_rows(target: TargetResult) -> list[tuple[str, float | None, float | None]]:
    """Label, baseline and now. With a baseline, both are over the cases that both have."""
    before, now = Metrics(), target.metrics
    if target.compared and target.metrics.accuracy is not None:
        before, now = target.compared.before, target.compared.now
    rows = [(label, getattr(before, key), getattr(now, key)) for key, label in METRICS.items()]
    return [row for row in rows if row[2] is not None]


def metric_table(results: Results, target: TargetResult) -> tuple[list[str], list[list[str]]]:
    if results.is_checklist:
        return ["Result"], [[c.id, c.status] for c in target.cases if results.command == "probe"]
    rows = metric_rows(target)
    if not target.compared:
        return ["Now"], [[label, percent(now)] for label, _, now in rows]
    cells = [[label, percent(was), percent(now), _moved(was, now)] for label, was, now in rows]
    return ["Baseline", "Now", "Change"], cells


def changed(target: TargetResult, most: int = 6) -> str:
    summaries = [change.summary for change in target.changes]
    more = f"; and {len(summaries) - most} more" if len(summaries) > most else ""
    return "; ".join(summaries[:most]) + more


def cause(target: TargetResult) -> str:
    if not (blame := target.blame):
        return ""
    used = f" ({blame.requests} of at most {counted(blame.budget, 'request')})" * bool(blame.budget)
    return f"{blame.summary}{used}."


def remarks(results: Results, target: TargetResult) -> Iterator[str]:
    """What limits the worth of this target's verdict."""
    if target.metrics.accuracy is None:
        return
    yield from (*target.notes, *noise_remarks(results, target), *replay_remarks(target))
    if not target.compared and not results.is_checklist:
        why = "the baseline has none of these cases" if target.baseline else "it has no baseline"
        yield f"{NOTHING_COMPARED} for `{target.name}`: {why}, so no regression can show."
    if target.sampling in _SAMPLING:
        yield f"Sampling {target.sampling}: {_SAMPLING[target.sampling]}."
    if target.not_selected:
        total = len(target.cases) + len(target.not_selected)
        yield f"Filters selected only {len(target.cases):,} of {counted(total, noun(results))}."
    silent = [trial for trial in target.trials() if trial.status == "error"]
    if silent and not target.inconclusive:
        yield f"{counted(len(silent), 'trial')} got no answer: {silent[0].error}."
    if unsure := [case.id for case in target.cases if any(t.undecided for t in case.trials)]:
        yield f"The text was too short to check its language in {listed(unsure)}."
    warnings = Counter(warning for case in target.cases for warning in case.new_warnings)
    for way in ("streamed", "not streamed"):
        if ids := [case.id for case in target.cases if case.only_when == way]:
            yield f"Faults only when {way}: {listed(ids)}."
    for warning, cases in warnings.most_common(0 if results.is_checklist else 3):
        kind = "New protocol warning" if target.compared else "Protocol warning"
        yield f"{kind} in {counted(cases, 'case')}: {warning}."
    if target.baseline:
        edits = {
            "new": [case.id for case in target.cases if case.change == "new" and not case.skip],
            "edited": [case.id for case in target.cases if case.edited],
            "removed": target.removed,
            "now skipped": [c.id for c in target.cases if c.skip and c.change != "new"],
        }
        if parts := [f"{how} {listed(ids)}" for how, ids in edits.items() if ids]:
            yield f"Cases since the baseline: {'; '.join(parts)}."


def noun(results: Results) -> str:
    return results.command if results.is_checklist else "case"


def news_title(results: Results, target: TargetResult, number: int) -> str:
    verb = "fails" if number == 1 else "fail"
    return f"{counted(number, noun(results))} {'newly ' * bool(target.compared)}{verb}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def on(results: Results, target: str) -> str:
    return f" on `{target}`" if len(results.targets) > 1 else ""


def _moved(before: float | None, now: float | None) -> str:
    if before is None or now is None or before == now:
        return ""
    return signed_points(now - before)
