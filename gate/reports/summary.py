"""What every report says of a run, in plain sentences."""

from collections import Counter
from collections.abc import Iterator

from gate.core.figures import counted, listed, percent, points, signed_points
from gate.core.kinds import Rule
from gate.core.results import Metrics, Results, TargetResult
from gate.reports.evidence import is_new_failure
from gate.reports.spending import noise_remarks, replay_remarks

ICONS = {"pass": "✅", "fail": "❌", "invalid": "🛑", "inconclusive": "⚠️"}
METRICS = {
    "accuracy": "Accuracy",
    "tool_selection": "Tool selection",
    "argument_fidelity": "Argument fidelity",
    "completeness": "Completeness",
}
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
        why = "the run is not whole" if results.aborted else "answers are missing"
        return f"No verdict: {why}"
    if results.is_checklist:
        return _checklist_headline(results)
    if results.broken_rules:
        rule = results.broken_rules[0]
        verb = "regressed" if rule.rule in (Rule.ACCURACY_DROP, Rule.MAX_REGRESSIONS) else "failed"
        return f"Tool calls {verb}{on(results, rule.target)}: {rule.message}"
    if shard := results.shard:
        return (
            f"Shard {shard.index}/{shard.count} is done: `toolcall-gate report` gives the verdict"
        )
    return _passing_headline(results)


def _passing_headline(results: Results) -> str:
    failing = [case for target in results.targets for case in target.cases if is_new_failure(case)]
    but = ""
    if failing and any(target.compared for target in results.targets):
        verb = "fails" if len(failing) == 1 else "fail"
        but = f", but {counted(len(failing), 'case')} newly {verb}"
    if len(results.targets) > 1:
        return f"Tool calls pass on {len(results.targets)} targets{but}"
    target = results.targets[0]
    compared = target.compared
    if not compared:
        accuracy = percent(target.metrics.accuracy)
        return f"No rule is broken, and there is nothing to compare: accuracy {accuracy}"
    now = percent(compared.now.accuracy)
    if not compared.drop:
        return f"Tool calls pass{but}: accuracy {now}, as in the baseline"
    text = f"Tool calls pass{but}: accuracy {percent(compared.before.accuracy)} → {now}"
    if compared.drop > 0:
        text += f" ({points(results.rules.max_drop)} allowed)"
    return text


def _checklist_headline(results: Results) -> str:
    good, bad = _CHECKLISTS[results.command]
    if results.broken_rules:
        rule = results.broken_rules[0]
        return f"{bad}{on(results, rule.target)}: {rule.message}"
    passed = [case for target in results.targets for case in target.cases if case.status == "pass"]
    return f"{good}: {counted(len(passed), results.command)} passed"


def advice(results: Results) -> str:
    """Say whether the change may be merged."""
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
    """Tell whether every case of the baseline was run and answered, and none got worse."""
    if not target.compared or target.not_selected or target.removed:
        return False
    doubtful = (
        is_new_failure(case) or (case.skip and case.change != "new") for case in target.cases
    )
    return not any(doubtful) and all(trial.answered for trial in target.trials())


def reasons(results: Results) -> Iterator[str]:
    """Yield the reasons for the verdict that the headline leaves out."""
    for rule in results.broken_rules[1:]:
        yield f"Also{on(results, rule.target)}: {rule.message}."
    if results.aborted:
        yield f"{capitalised(results.aborted)}."
    for target in results.targets:
        if target.inconclusive and not results.aborted:
            yield f"`{target.name}`: {target.inconclusive}."


def metric_rows(target: TargetResult) -> list[tuple[str, float | None, float | None]]:
    """List each metric's label, baseline and value now, over the cases that both have."""
    before, now = Metrics(), target.metrics
    if target.compared and target.metrics.accuracy is not None:
        before, now = target.compared.before, target.compared.now
    rows = [(label, getattr(before, key), getattr(now, key)) for key, label in METRICS.items()]
    return [row for row in rows if row[2] is not None]


def metric_table(results: Results, target: TargetResult) -> tuple[list[str], list[list[str]]]:
    if results.command == "probe":
        return ["Result"], [[case.id, case.status] for case in target.cases]
    if results.is_checklist:
        return ["Result"], []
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
    blame = target.blame
    if not blame:
        return ""
    if not blame.budget:
        return f"{blame.summary}."
    return f"{blame.summary} ({blame.requests} of at most {counted(blame.budget, 'request')})."


def remarks(
    results: Results, target: TargetResult, *, missing_baseline: bool = True
) -> Iterator[str]:
    """Yield the caveats to this target's verdict.

    `missing_baseline` says whether to point out that there was no baseline to compare with.
    """
    if target.metrics.accuracy is None:
        return
    yield from (*target.notes, *noise_remarks(results, target), *replay_remarks(target))
    if missing_baseline and not target.compared and not results.is_checklist:
        why = "the baseline has none of these cases" if target.baseline else "it has no baseline"
        yield f"Nothing was compared for `{target.name}`: {why}, so no regression can show."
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
    if not results.is_checklist:
        kind = "New protocol warning" if target.compared else "Protocol warning"
        for warning, cases in warnings.most_common(3):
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


def failures_title(results: Results, target: TargetResult, number: int) -> str:
    verb = "fails" if number == 1 else "fail"
    if target.compared:
        verb = f"newly {verb}"
    return f"{counted(number, noun(results))} {verb}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def on(results: Results, target: str) -> str:
    """Name the target, as in ` on gpt`, if the run has several."""
    return f" on `{target}`" if len(results.targets) > 1 else ""


def _moved(before: float | None, now: float | None) -> str:
    if before is None or now is None or before == now:
        return ""
    return signed_points(now - before)
