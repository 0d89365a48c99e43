"""The report for a terminal or a CI log."""

from collections import Counter
from collections.abc import Iterator

from tabulate import tabulate

from gate.core.errors import Problem
from gate.core.jsontext import clip
from gate.core.judgement import TargetResult
from gate.core.kinds import ChangeKind
from gate.reports import evidence, spending
from gate.reports.evidence import Mark
from gate.reports.report import Cause, Report, TargetReport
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


def render(report: Report, *, verdict: bool = True) -> Iterator[Line]:
    """Yield the report's lines. The verdict comes last, where a reader looks first."""
    results = report.judgement
    yield from problem_lines(results.notices, "warning")
    yield from problem_lines(results.problems)
    yield from _tool_changes(report)
    for target in report.targets:
        if results.is_diff:
            name = f"{target.result.name}: " if report.has_several_targets else ""
            yield from _diffed_target(target, name)
        else:
            yield from _target(target)
    if report.overview[1] and report.has_several_targets:
        yield f"\n{_table(*report.overview)}", ""
    if not verdict:
        return
    yield "", ""
    yield f"{results.verdict.upper()}  {one_line(report.headline)}", _COLOURS[results.verdict]
    to_read = [*results.cautions, *report.to_read]
    if results.verdict == "pass" and not results.is_checklist:
        yield f"{report.advice}.", "yellow" if to_read else "green"
    yield from ((reason, "") for reason in report.reasons)
    yield from ((f"- {one_line(sentence)}", "yellow") for sentence in to_read)


def _tool_changes(report: Report) -> Iterator[Line]:
    for listing in report.tool_changes:
        yield f"{listing.title} ({listing.meaning}):", _CHANGE_COLOURS[listing.kind]
        yield from ((f"  {one_line(each)}", "") for each in listing.sentences[:_MOST_CHANGES])
        if len(listing.sentences) > _MOST_CHANGES:
            yield f"  … and {len(listing.sentences) - _MOST_CHANGES:,} more, in report.html", ""
        if report.judgement.is_diff:
            yield "", ""


def _diffed_target(report: TargetReport, name: str) -> Iterator[Line]:
    label, changed = report.changed
    if changed:
        yield one_line(f"{name}{label}: {changed}."), ""
    if report.result.tool_tokens:
        yield one_line(name + spending.line(report.result)), ""
    yield from ((one_line(name + each), "yellow") for each in report.remarks)


def _target(report: TargetReport) -> Iterator[Line]:
    target, (headers, rows) = report.result, report.metrics
    if report.agent_output:
        yield f"The first failure of the agent `{one_line(target.name)}`:", "red"
        yield from ((f"  {one_line(line)}", "") for line in report.agent_output.splitlines())
    if target.metrics.accuracy is None:
        return
    for cause in report.causes[:_MOST_GROUPS]:
        yield from _cause(cause)
    if len(report.causes) > _MOST_GROUPS:
        more = len(report.causes) - _MOST_GROUPS
        yield f"\n… and {more} more causes, which are in the reports", ""
    if report.spread:
        yield f"\n{report.spread}", "red"
    yield f"\n{_table([target.name, *headers], rows)}" if rows else "", ""
    yield _counts(target), ""
    if report.spent:
        yield report.spent, ""
    if target.tool_tokens:
        yield one_line(spending.line(target)), ""
    if target.blame:
        yield one_line(f"Cause: {report.blame}"), "red"
        if target.blame.lines:
            yield from ((f"  {one_line(line)}", "red") for line in report.guilty_lines.split("\n"))
    label, changed = report.changed
    if changed:
        yield one_line(f"{label}: {changed}."), ""
    yield from ((one_line(remark), "yellow") for remark in report.remarks)


def _cause(cause: Cause) -> Iterator[Line]:
    group, example, (first, *others) = cause.group, cause.example, cause.group.cases
    yield "", ""
    yield one_line(f"{cause.title} [{group.kind}]: {clip(group.cause, 200)}"), "red"
    if isinstance(group, evidence.Takeover):
        yield one_line(f"  {clip(group.sources, 2000)}"), ""
    yield one_line(f"  {' · '.join([first.id, *example.notes])}"), ""
    if cause.worsening:
        yield one_line(f"  {cause.worsening}"), ""
    yield from ((f"  {line.signed}", _MARK_COLOURS[line.mark]) for line in example.lines)
    if others and not isinstance(group, evidence.Takeover):
        yield one_line(f"  also: {clip(', '.join(case.id for case in others), 500)}"), ""
    yield one_line(f"  repeat: {example.repeat}"), "cyan"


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
