"""The pull-request comment. In order: may I merge, what broke, why, and what do I do now."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tabulate import tabulate

from gate.core.errors import Problem
from gate.core.figures import counted, listed
from gate.core.jsontext import clip
from gate.core.results import CaseResult, Results, TargetResult
from gate.reports import capabilities, evidence, spending, summary
from gate.reports.evidence import Group, is_known_failure, is_news, telling_trial
from gate.reports.text import cell, code, fenced, prose

COMMENT_LIMIT = 60_000  # GitHub takes 65,536 characters
_OPEN_GROUPS = 4
_CUT = "_Some sections did not fit here. The report's other files have everything._"
ESSENTIAL, IMPORTANT, USEFUL, EXTRA = range(4)


@dataclass(frozen=True, slots=True)
class Section:
    rank: int
    text: str


def render(results: Results, limit: int = COMMENT_LIMIT, *, full: bool = False) -> str:
    """Within `limit` characters. The least important sections go first, and go whole."""
    sections = [section for section in _sections(results) if section.text]
    sections += _every_failure(results) if full else []
    room, kept = limit - len(_CUT) - 4, set()
    for index in sorted(range(len(sections)), key=lambda index: sections[index].rank):
        # Counted in UTF-16 units, the strictest reading of a character.
        if (size := len(sections[index].text.encode("utf-16-le")) // 2 + 2) <= room:
            room -= size
            kept.add(index)
    texts = [sections[index].text for index in sorted(kept)]
    return "\n\n".join(texts + [_CUT] * (len(kept) < len(sections))) + "\n"


def _sections(results: Results) -> Iterator[Section]:
    title = f"### {summary.ICONS[results.verdict]} {prose(summary.headline(results))}"
    # An agent's crash has its output below the first line.
    parts = [reason.partition("\n") for reason in summary.reasons(results)][:12]
    reasons = [prose(clip(first, 1000)) for first, _, _ in parts]
    reasons = reasons or [_gist(results)]
    lead = f"**{summary.advice(results)}.** " + "<br>".join(reasons)
    yield Section(ESSENTIAL, f"{title}\n{lead.rstrip()}")
    if results.cautions:
        lines = (f"> {prose(clip(caution, 1500))}" for caution in results.cautions[:5])
        yield Section(ESSENTIAL, "> [!WARNING]\n" + "\n>\n".join(lines))
    yield from (Section(IMPORTANT, _problem(problem)) for problem in results.problems[:50])
    yield from (Section(IMPORTANT, fenced(output)) for _, _, output in parts if output)
    headers, rows = capabilities.table(results)
    overview = rows and table(list(map(prose, headers)), [[prose(r[0]), *r[1:]] for r in rows])
    several = len(results.targets) > 1
    if overview and several:
        yield Section(IMPORTANT, overview)
    for target in results.targets:
        own = [section for section in _target(results, target) if section.text]
        yield from [Section(IMPORTANT, f"#### {prose(target.name)}")] * bool(own and several) + own
    yield Section(ESSENTIAL, _next_steps(results))
    if overview and not several:
        yield Section(EXTRA, _details("By capability", [overview]))
    for target in results.targets:
        yield from _folded(results, target)
    for target in results.targets:
        if (line := spending.spent(target)) and not results.is_checklist:
            name = f"{prose(target.name)}: " * several
            yield Section(EXTRA, f"<sub>{name}{line.replace('$', '&#36;')}</sub>")
    notices = [f"- {prose(str(notice))}" for notice in results.notices]
    yield Section(EXTRA, _details(counted(len(notices), "notice"), notices))


def _every_failure(results: Results) -> Iterator[Section]:
    for target in results.targets:
        on = f" on <code>{_escaped(target.name)}</code>"
        groups = evidence.grouped([c for c in target.cases if is_news(c) or c.status == "fail"])
        blocks = [
            _group(group.kind, Group(group.kind, group.cause, [case])) + "\n"
            for group in groups
            for case in group.cases
        ]
        for start in range(0, len(blocks), 100):
            part = blocks[start : start + 100]
            title = f"Failures {start + 1:,} to {start + len(part):,} in full{on}"
            yield Section(EXTRA, _details(title, part, 100))


def _gist(results: Results) -> str:
    """One sentence on what broke, so that the first lines are enough."""
    for target in results.targets:
        if news := [case.id for case in target.cases if is_news(case)]:
            title = summary.news_title(results, target, len(news)) + summary.on(
                results, target.name
            )
            return prose(f"{title}: {listed(news, 3)}.")
    cases = [case for target in results.targets for case in target.cases if case.counted]
    passing = sum(case.status == "pass" for case in cases)
    return f"Passing: {passing:,} of {counted(len(cases), summary.noun(results))}." if cases else ""


def _problem(problem: Problem) -> str:
    place = f"{code(problem.place)}: " if problem.file else ""
    advice = f"<br>**Fix:** {prose(problem.help)}" if problem.help else ""
    return f"- {place}{prose(clip(problem.message, 1000))}{advice}"


def _target(results: Results, target: TargetResult) -> Iterator[Section]:
    headers, rows = summary.metric_table(results, target)
    # A metric that did not move is noise.
    answered = target.metrics.accuracy is not None
    rows = rows[:1] + [row for row in rows[1:] if not target.compared or row[-1]]
    in_overview = len(results.targets) > 1 and not results.is_checklist
    if any(row[-1] for row in rows) and not in_overview:
        yield Section(IMPORTANT, table([prose(target.name), *headers], rows))
    if target.changes and answered:
        yield Section(
            IMPORTANT, f"**Changed since the baseline:** {prose(summary.changed(target))}."
        )
    if blame := target.blame:
        diff = f"\n{fenced(clip(blame.diff, 2000), 'diff')}" * bool(blame.diff)
        yield Section(IMPORTANT, f"**Cause:** {prose(clip(summary.cause(target), 1000))}{diff}")
    news = [case for case in target.cases if is_news(case)]
    groups = evidence.grouped(news)
    for index, group in enumerate(groups[:_OPEN_GROUPS]):
        title = summary.news_title(results, target, len(group.cases))
        title += ", all the same way" * (len(groups) == 1 and len(news) > 1)
        yield Section(USEFUL if index else IMPORTANT, _group(title, group))
    if rest := groups[_OPEN_GROUPS:]:
        title = summary.news_title(results, target, sum(len(group.cases) for group in rest))
        blocks = [_group(counted(len(g.cases), "case"), g) + "\n" for g in rest]
        yield Section(USEFUL, _details(f"Another {title}", blocks, 25))
    remarks = [prose(clip(remark, 1500)) for remark in summary.remarks(results, target)]
    yield Section(IMPORTANT, "\n".join(f"- {remark}" for remark in remarks))


def _group(title: str, group: Group) -> str:
    first, *others = group.cases
    trial = telling_trial(first)
    assert trial
    about = " · ".join([code(first.id), *map(prose, evidence.circumstances(first))])
    lines = [f"**{title}:** {code(clip(group.cause, 200))}<br>{about}"]
    lines.append(fenced("\n".join(evidence.diff_lines(trial)), "diff"))
    if others:
        owners = sorted({case.owner for case in others} - {"", first.owner})
        also = f"Also {listed([case.id for case in others], 10)}"
        lines.append(prose(also + f" (owners: {listed(owners)})" * bool(owners) + "."))
    return "\n".join(lines)


def _next_steps(results: Results) -> str:
    steps = []
    news = [(t, case) for t in results.targets for case in t.cases if is_news(case)]
    if news:
        target, case = min(news, key=lambda pair: evidence.gravity(pair[1]))
        steps.append(
            f"Reproduce: {code(evidence.command(results, results.command, target, case.id))}"
        )
    record = code(evidence.command(results, "baseline"))
    excusable = {"accuracy_drop", "max_regressions", "schema_change"}
    broken = {rule.rule for rule in results.broken_rules}
    cases = [case for target in results.targets for case in target.cases]
    if results.verdict == "invalid":
        steps.append("Check offline: `toolcall-gate validate`")
    elif results.verdict == "inconclusive":
        steps.append("This is not held against the change. Mend the cause, then run the job again.")
    elif results.is_checklist:
        pass
    elif broken - excusable:
        steps.append(f"A new baseline will not excuse {listed(sorted(broken - excusable))}.")
    elif not all(target.compared for target in results.targets):
        steps.append(f"Record a baseline: {record}")
    elif news or broken:
        steps.append(f"Accept: {record}")
    elif any(case.change == "improved" for case in cases):
        steps.append(f"Lock in the gain: {record}")
    return " · ".join(steps)


def _folded(results: Results, target: TargetResult) -> Iterator[Section]:
    on = f" on <code>{_escaped(target.name)}</code>" if len(results.targets) > 1 else ""
    diffs = [
        f"{prose(summary.capitalised(change.summary))}\n{fenced(clip(change.diff, 2000), 'diff')}"
        for change in target.changes
        if change.diff and target.metrics.accuracy is not None
        if not (target.blame and change.diff in target.blame.diff)
    ]
    yield Section(USEFUL, _details(f"What changed{on}", diffs, 8))
    lists: dict[str, Callable[[CaseResult], bool]] = {
        "unstable": lambda case: case.stability == "unstable",
        "sensitive to temperature": lambda case: case.stability == "temperature_sensitive",
        "improved": lambda case: case.change == "improved",
        "failing as before": is_known_failure,
        "unanswered": lambda case: case.status == "error" and not target.stopped,
        "skipped": lambda case: case.status == "skipped",
    }
    for title, belongs in lists.items():
        lines = [_case_line(case) for case in target.cases if belongs(case)]
        yield Section(EXTRA, _details(f"{len(lines):,} {title}{on}", lines))
    if passing := [case.id for case in target.cases if case.status == "pass"]:
        yield Section(
            EXTRA, _details(f"{len(passing):,} passing{on}", [prose(listed(passing, 200))])
        )


def _case_line(case: CaseResult) -> str:
    trial = telling_trial(case)
    error = next((trial.error for trial in case.trials if trial.error), "")
    why = case.skip or (trial.findings[0].message if trial else error)
    return f"- {code(case.id)}" + f": {code(clip(why, 200))}" * bool(why)


def table(headers: list[str], rows: list[list[str]]) -> str:
    cells = [list(map(cell, row)) for row in (headers, *rows)]
    align = ("left", *["right"] * (len(headers) - 1))
    return tabulate(cells[1:], cells[0], "pipe", disable_numparse=True, colalign=align)


def _details(title: str, lines: list[str], most: int = 50) -> str:
    if not lines:
        return ""
    more = [f"\n… and {len(lines) - most:,} more."] * (len(lines) > most)
    body = "\n".join(lines[:most] + more)
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def _escaped(text: str) -> str:
    return "".join(char if char.isalnum() or char == "-" else f"&#{ord(char)};" for char in text)
