"""The report for a terminal or a CI log."""

from collections import Counter
from collections.abc import Iterator

from tabulate import tabulate

from gate.core.errors import Problem
from gate.core.jsontext import clip
from gate.core.kinds import ChangeKind
from gate.core.results import Results, TargetResult
from gate.reports import (
    capabilities,
    evidence,
    noise,
    spending,
    summary,
    takeovers,
    tool_changes,
    tool_cost,
    words,
)
from gate.reports.evidence import Mark
from gate.reports.text import one_line

Line = tuple[str, str]  # the text, and its colour
_COLOURS = {"pass": "green", "fail": "red", "invalid": "red", "inconclusive": "yellow"}
_MARK_COLOURS = {
    Mark.CONTEXT: "",
    Mark.EXPECTED: "green",
    Mark.ACTUAL: "red",
    Mark.FINDING: "yellow",
}
_CHANGE_COLOURS = {
    ChangeKind.BREAKING: "red",
    ChangeKind.ADDITIVE: "green",
    ChangeKind.WORDING: "yellow",
}
_MOST_GROUPS = 10
_MOST_CHANGES = 20  # of each kind


def problem_lines(problems: list[Problem], level: str = "error") -> Iterator[Line]:
    for problem in problems:
        yield f"{level}: {one_line(problem.message)}", "red" if level == "error" else "yellow"
        if problem.file:
            yield f"  --> {one_line(problem.place)}", ""
        if problem.excerpt:
            yield f"   | {one_line(problem.excerpt)}", ""
        if problem.help:
            yield f"   = help: {one_line(problem.help)}", "cyan"


def render(results: Results, *, verdict: bool = True) -> Iterator[Line]:
    """Yield the report's lines. The verdict comes last, where a reader looks first."""
    yield from problem_lines(results.notices, "warning")
    yield from problem_lines(results.problems)
    yield from _tool_changes(results)
    for target in results.targets:
        if results.is_diff:
            yield from _diffed_target(results, target)
        else:
            yield from _target(results, target, verdict=verdict)
    headers, rows = capabilities.table(results)
    if rows and len(results.targets) > 1:
        yield f"\n{_table(headers, rows)}", ""
    if not verdict:
        return
    yield "", ""
    yield (
        f"{results.verdict.upper()}  {one_line(summary.headline(results))}",
        _COLOURS[results.verdict],
    )
    to_read = [*results.cautions, *summary.to_read(results)]
    if results.verdict == "pass" and not results.is_checklist:
        yield f"{summary.advice(results)}.", "yellow" if to_read else "green"
    yield from ((reason, "") for reason in summary.reasons(results))
    yield from ((f"- {one_line(sentence)}", "yellow") for sentence in to_read)


def _tool_changes(results: Results) -> Iterator[Line]:
    for listing in tool_changes.listings(results):
        yield f"{listing.title} ({listing.meaning}):", _CHANGE_COLOURS[listing.kind]
        yield from ((f"  {one_line(each)}", "") for each in listing.sentences[:_MOST_CHANGES])
        if len(listing.sentences) > _MOST_CHANGES:
            yield f"  … and {len(listing.sentences) - _MOST_CHANGES:,} more, in report.html", ""
        if results.is_diff:
            yield "", ""


def _diffed_target(results: Results, target: TargetResult) -> Iterator[Line]:
    name = f"{target.name}: " if len(results.targets) > 1 else ""
    label, changed = summary.changed_line(results, target)
    if changed:
        yield one_line(f"{name}{label}: {changed}."), ""
    if target.tool_tokens:
        yield one_line(name + tool_cost.line(target)), ""
    yield from ((one_line(name + each), "yellow") for each in summary.remarks(results, target))


def _target(results: Results, target: TargetResult, *, verdict: bool) -> Iterator[Line]:
    headers, rows = summary.metric_table(results, target)
    if output := evidence.agent_output(target):
        yield f"The first failure of the agent `{one_line(target.name)}`:", "red"
        yield from ((f"  {one_line(line)}", "") for line in output.splitlines())
    if target.metrics.accuracy is None:
        return
    groups = takeovers.grouped([case for case in target.cases if evidence.is_new_failure(case)])
    for group in groups[:_MOST_GROUPS]:
        first, *others = group.cases
        title = words.failures_title(results, target, group.cases)
        yield "", ""
        yield one_line(f"{title} [{group.kind}]: {clip(group.cause, 200)}"), "red"
        if isinstance(group, takeovers.Takeover):
            yield one_line(f"  {clip(group.sources, 2000)}"), ""
        yield one_line(f"  {' · '.join([first.id, *evidence.circumstances(first)])}"), ""
        if worsening := evidence.before_and_now(target, group.cases):
            yield one_line(f"  {worsening}"), ""
        if trial := evidence.representative_trial(first):
            for line in evidence.diff_lines(trial):
                yield f"  {line.signed}", _MARK_COLOURS[line.mark]
        if others and not isinstance(group, takeovers.Takeover):
            yield one_line(f"  also: {clip(', '.join(case.id for case in others), 500)}"), ""
        repeat = evidence.command(results, results.command, target, first.id)
        yield one_line(f"  repeat: {repeat}"), "cyan"
    if len(groups) > _MOST_GROUPS:
        yield f"\n… and {len(groups) - _MOST_GROUPS} more causes, which are in the reports", ""
    if spread := noise.thin_spread(results, target):
        yield f"\n{spread}", "red"
    yield f"\n{_table([target.name, *headers], rows)}" if rows else "", ""
    yield _counts(target), ""
    if not results.is_checklist:
        yield spending.spent(target), ""
    if target.tool_tokens:
        yield one_line(tool_cost.line(target)), ""
    if target.blame:
        yield one_line(f"Cause: {summary.cause(target)}"), "red"
        if target.blame.lines:
            guilty = evidence.guilty_lines(target.blame).split("\n")
            yield from ((f"  {one_line(line)}", "red") for line in guilty)
    label, changed = summary.changed_line(results, target)
    if changed:
        yield one_line(f"{label}: {changed}."), ""
    for remark in summary.remarks(results, target, verdict=verdict):
        yield one_line(remark), "yellow"


def _table(headers: list[str], rows: list[list[str]]) -> str:
    cells = [list(map(one_line, row)) for row in (headers, *rows)]
    align = ("left", *["right"] * (len(headers) - 1))
    return tabulate(cells[1:], cells[0], disable_numparse=True, colalign=align)


def _counts(target: TargetResult) -> str:
    counts = Counter(case.status for case in target.cases if not evidence.is_flaky(case))
    known = len([case for case in target.cases if evidence.is_known_failure(case)])
    stability = Counter(case.stability for case in target.cases)
    parts = {
        "passing": counts["pass"],
        "failing": counts["fail"] - known,
        "failing as before": known,
        "flaky": len([case for case in target.cases if evidence.is_flaky(case)]),
        "unanswered": counts["error"],
        "skipped": counts["skipped"],
        "unstable": stability["unstable"],
        "sensitive to temperature": stability["temperature_sensitive"],
    }
    return " · ".join(f"{number:,} {label}" for label, number in parts.items() if number)
