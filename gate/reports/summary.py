"""What every report says of a run, in plain sentences."""

from collections.abc import Iterator

from gate.core.figures import counted, listed, percent, points, signed_points
from gate.core.judgement import BrokenRule, Change, Judgement, Metrics, TargetResult
from gate.core.kinds import ChangeKind
from gate.reports import concerns, diff_summary, noise, tool_changes
from gate.reports.evidence import is_new_failure
from gate.reports.spending import replay_remarks
from gate.reports.words import capitalised, on
from gate.verdict.rules import RULES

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


def headline(results: Judgement) -> str:
    if results.verdict == "invalid":
        return f"Nothing was tested: {counted(len(results.problems), 'problem')} to mend first"
    if results.verdict == "inconclusive":
        if agent_failed(results) and not results.aborted:
            return "No verdict: the agent failed"
        if results.is_diff:
            return "No verdict: the tools were not compared"
        why = "the run is not whole" if results.aborted else "answers are missing"
        return f"No verdict: {why}"
    if results.is_checklist:
        return _checklist_headline(results)
    if results.broken_rules:
        rule = results.broken_rules[0]
        has_baseline = any(t.baseline for t in results.targets if t.name == rule.target)
        verb = "regressed" if has_baseline and RULES[rule.rule].is_drop else "failed"
        what = RULES[rule.rule].headline or f"Tool calls {verb}"
        return f"{what}{on(results, rule.target)}: {rule.message}"
    if results.is_diff:
        return diff_summary.passing_headline(results)
    if shard := results.shard:
        return (
            f"Shard {shard.index}/{shard.count} is done: `toolcall-gate report` gives the verdict"
        )
    return _passing_headline(results)


def agent_failed(results: Judgement) -> bool:
    """Tell whether a target has no verdict, and its own agent is at fault for lost trials."""
    unjudged = [target for target in results.targets if target.inconclusive]
    return any(trial.agent_failed for target in unjudged for trial in target.trials())


def _but(results: Judgement) -> str:
    failing = [case for target in results.targets for case in target.cases if is_new_failure(case)]
    worsened = [case for case in failing if case.change == "worsened"]
    clauses = []
    if breaking := len(tool_changes.sentences(results, ChangeKind.BREAKING)):
        clauses.append(
            f"{counted(breaking, 'tool change')} {'is' if breaking == 1 else 'are'} breaking"
        )
    if worsened:
        clauses.append(f"{counted(len(worsened), 'known failure')} got worse")
    others = len(failing) - len(worsened)
    if others and any(target.compared for target in results.targets):
        verb = "fails" if others == 1 else "fail"
        if all(target.baseline for target in results.targets):
            verb = f"newly {verb}"
        clauses.append(f"{counted(others, 'case')} {verb}")
    return f", but {' and '.join(clauses)}" if clauses else ""


def _passing_headline(results: Judgement) -> str:
    but = _but(results)
    if len(results.targets) > 1:
        return f"Tool calls pass on {len(results.targets)} targets{but}"
    target = results.targets[0]
    compared = target.compared
    if not compared or not target.baseline or not target.baseline.cases:
        return (
            f"Tool calls pass{but}: accuracy {percent(target.metrics.accuracy)}, with no baseline"
        )
    now = percent(compared.now.accuracy)
    if not compared.drop:
        return f"Tool calls pass{but}: accuracy {now}, as in the baseline"
    text = f"Tool calls pass{but}: accuracy {percent(compared.before.accuracy)} → {now}"
    if compared.drop > 0:
        text += f" ({points(results.rules.max_drop)} allowed)"
    return text


def _checklist_headline(results: Judgement) -> str:
    good, bad = _CHECKLISTS[results.command]
    if results.broken_rules:
        rule = results.broken_rules[0]
        return f"{bad}{on(results, rule.target)}: {rule.message}"
    passed = [case for target in results.targets for case in target.cases if case.status == "pass"]
    return f"{good}: {counted(len(passed), results.command)} passed"


def advice(results: Judgement) -> str:
    """Say whether the change may be merged."""
    if results.command == "probe":
        words = {"pass": "Nothing to do", "fail": "Clients of this endpoint may break"}
        return words.get(results.verdict, "The endpoint was not checked")
    if results.verdict == "pass" and results.shard:
        return "This is only a part of the run"
    if results.verdict == "pass" and results.cautions:
        return "Check the warning before you merge"
    if results.verdict == "pass":
        if results.is_checklist:
            return "Nothing blocks a merge"
        if results.is_diff:
            return diff_summary.passing_advice(results)
        if names := concerns.untested_in_the_app(results):
            return f"No rule is broken, but the app's handling of {listed(names, 3)} was not tested"
        if to_read(results):
            return "No rule is broken, but read on before you merge"
        return "Safe to merge"
    return "Do not merge" if results.verdict == "fail" else "Not tested, so not safe to merge"


def to_read(results: Judgement) -> list[str]:
    """List what keeps a passing run from being safe to merge. It is shown beside the advice."""
    if not _is_whole_pass(results):
        return []
    if results.is_diff:
        return list(diff_summary.to_read(results))
    return concerns.found(results, concerns.ALL)


def _is_whole_pass(results: Judgement) -> bool:
    return results.verdict == "pass" and not results.shard and not results.is_checklist


def reasons(results: Judgement) -> Iterator[str]:
    """Yield the reasons for the verdict that the headline leaves out."""
    for index, rule in enumerate(results.broken_rules):
        if index and not _is_told_by(rule, results.broken_rules[:index]):
            yield f"Also{on(results, rule.target)}: {rule.message}."
    if results.aborted:
        yield f"{capitalised(results.aborted)}."
    for target in results.targets:
        if target.inconclusive and not results.aborted:
            end = "" if "\n" in target.inconclusive else "."  # an agent's output stays as it is
            yield f"`{target.name}`: {target.inconclusive}{end}"
    if results.is_diff:
        yield from diff_summary.limits(results)


def _is_told_by(rule: BrokenRule, earlier: list[BrokenRule]) -> bool:
    """The same failing cases make several figures fall, and that is one fault."""
    told = {case for each in earlier if each.target == rule.target for case in each.cases}
    return RULES[rule.rule].is_drop and bool(rule.cases) and told.issuperset(rule.cases)


def is_all_replayed(results: Judgement) -> bool:
    """Say whether a run has nothing to tell but that it passed again, at no cost."""
    trials = [trial for target in results.targets for trial in target.trials()]
    is_free = any(trial.replayed for trial in trials) and not any(t.requests for t in trials)
    return is_free and results.command == "run" and advice(results) == "Safe to merge"


def metric_rows(target: TargetResult) -> list[tuple[str, float | None, float | None]]:
    """List each metric's label, baseline and value now."""
    before, now = Metrics(), target.metrics
    if target.baseline and target.compared and target.metrics.accuracy is not None:
        before, now = target.compared.before, target.compared.now
    rows = [(label, getattr(before, key), getattr(now, key)) for key, label in METRICS.items()]
    return [row for row in rows if row[2] is not None]


def metric_table(results: Judgement, target: TargetResult) -> tuple[list[str], list[list[str]]]:
    if results.command == "probe":
        return ["Result"], [[case.id, case.status] for case in target.cases]
    if results.is_checklist:
        return ["Result"], []
    rows = metric_rows(target)
    if not target.baseline:
        return ["Now"], [[label, percent(now)] for label, _, now in rows]
    cells = [[label, percent(was), percent(now), _moved(was, now)] for label, was, now in rows]
    return ["Baseline", "Now", "Change"], cells


def changed_line(results: Judgement, target: TargetResult) -> tuple[str, str]:
    """Give a label and a list of the changes. A `diff` lists those to tools by kind instead."""
    if results.is_diff:
        return "Changed besides the tools", _changed(diff_summary.other_changes(target))
    if target.follows_a_merge:
        return "Changed since the default branch last passed", _changed(target.changes)
    return "Changed since the baseline", _changed(target.changes)


def _changed(changes: list[Change], most: int = 6) -> str:
    summaries = list(map(_with_place, changes))
    more = f"; and {len(summaries) - most} more" if len(summaries) > most else ""
    return "; ".join(summaries[:most]) + more


def _with_place(change: Change) -> str:
    if not change.place:
        return change.summary
    return f"{change.summary} (`{change.place.file}:{change.place.line}`)"


def cause(target: TargetResult) -> str:
    blame = target.blame
    if not blame:
        return ""
    if not blame.budget:
        return f"{blame.summary}."
    return f"{blame.summary} ({blame.requests} of at most {counted(blame.budget, 'request')})."


def remarks(results: Judgement, target: TargetResult, *, verdict: bool = True) -> Iterator[str]:
    """Yield the caveats to this target's verdict, except those that `to_read` gives.

    `verdict` is false for a report that leaves the verdict out, as when a baseline is recorded.
    """
    if results.is_diff:
        yield from target.notes
        return
    if target.metrics.accuracy is None:
        yield from concerns.agent_failures(results, target)
        return
    if not verdict or not _is_whole_pass(results):
        for check in concerns.GAPS:
            if verdict or check is not concerns.no_baseline:
                yield from check(results, target)
    yield from (*target.notes, *noise.remarks(results, target), *replay_remarks(target))
    if target.sampling in _SAMPLING:
        yield f"Sampling {target.sampling}: {_SAMPLING[target.sampling]}."
    for way in ("streamed", "not streamed"):
        if ids := [case.id for case in target.cases if case.only_when == way]:
            yield f"Faults only when {way}: {listed(ids)}."
    if target.baseline:
        yield from _case_edits(target)


def _case_edits(target: TargetResult) -> Iterator[str]:
    edits = {
        "new": [case.id for case in target.cases if case.change == "new" and not case.skip],
        "edited": [case.id for case in target.cases if case.edited],
        "renamed": [f"{c.renamed_from} → {c.id}" for c in target.cases if c.renamed_from],
    }
    if parts := [f"{how} {listed(ids)}" for how, ids in edits.items() if ids]:
        yield f"Cases since the baseline: {'; '.join(parts)}."


def _moved(before: float | None, now: float | None) -> str:
    if before is None or now is None or before == now:
        return ""
    return signed_points(now - before)
