"""The pull-request comment. In order: may I merge, what broke, why, and what do I do now."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum, auto

from tabulate import tabulate

from gate.core.errors import Problem
from gate.core.figures import counted, listed
from gate.core.jsontext import clip
from gate.core.judgement import CaseResult, Change, Judgement, TargetResult
from gate.core.kinds import ChangeKind
from gate.core.snapshot import Piece
from gate.reports import concerns, evidence, noise, spending, summary, words
from gate.reports.evidence import Takeover, is_known_failure, is_new_failure, representative_trial
from gate.reports.report import Cause, Report, TargetReport
from gate.reports.text import cell, code, fenced, prose

COMMENT_LIMIT = 60_000  # GitHub takes 65,536 characters
_OPEN_GROUPS = 4
_MOST_CONCERNS = 20
_OPEN_CHANGES, _FOLDED_CHANGES = 10, 50  # of each kind
_CUT = "_Some sections did not fit here. The report's other files have everything._"


class Rank(IntEnum):
    """The order in which sections get room when the comment is too long."""

    ESSENTIAL = auto()
    IMPORTANT = auto()
    USEFUL = auto()
    EXTRA = auto()


@dataclass(frozen=True, slots=True)
class Section:
    rank: Rank
    text: str


def render(report: Report, limit: int = COMMENT_LIMIT, *, full: bool = False) -> str:
    """Write the comment within `limit` characters, dropping the least important sections whole."""
    sections = [section for section in _sections(report) if section.text]
    if full:
        sections += _every_failure(report)
    room, kept = limit - len(_CUT) - 4, set()
    for index in sorted(range(len(sections)), key=lambda index: sections[index].rank):
        # Counted in UTF-16 units, the strictest reading of a character.
        size = len(sections[index].text.encode("utf-16-le")) // 2 + 2
        if size <= room:
            room -= size
            kept.add(index)
    texts = [sections[index].text for index in sorted(kept)]
    if len(kept) < len(sections):
        texts.append(_CUT)
    return "\n\n".join(texts) + "\n"


def _sections(report: Report) -> Iterator[Section]:
    results, to_read, several = report.judgement, report.to_read, report.has_several_targets
    title = f"### {summary.ICONS[results.verdict]} {prose(report.headline)}"
    if summary.is_all_replayed(results):
        yield Section(Rank.ESSENTIAL, f"{title}\n**{report.advice}.** {_unchanged(report)}")
        return
    # An agent's crash has its output below the first line.
    parts = [reason.partition("\n") for reason in report.reasons][:12]
    reasons = [prose(clip(first, 1000)) for first, _, _ in parts]
    # One cause is told once, where its example is.
    is_told_below = len([cause for target in report.targets for cause in target.causes]) == 1
    if not to_read and not reasons:
        reasons = _gist(results, is_told_below)
    elif not to_read:
        first = concerns.found(results, (concerns.worsened, _spread))
        reasons = [prose(clip(sentence, 1000)) for sentence in first[:3]] + reasons
    lead = f"**{report.advice}.** " + "<br>".join(reasons)
    yield Section(Rank.ESSENTIAL, f"{title}\n{lead.rstrip()}")
    if results.cautions:
        lines = (f"> {prose(clip(caution, 8000))}" for caution in results.cautions[:5])
        yield Section(Rank.ESSENTIAL, "> [!WARNING]\n" + "\n>\n".join(lines))
    told = _plain_failures(results) if is_told_below else []
    yield Section(Rank.ESSENTIAL, _bullets([each for each in to_read if each not in told]))
    yield from _tool_changes(report)
    yield from (Section(Rank.IMPORTANT, _problem(problem)) for problem in results.problems[:50])
    yield from (Section(Rank.IMPORTANT, fenced(output)) for _, _, output in parts if output)
    overview = _overview(report)
    if overview and several:
        yield Section(Rank.IMPORTANT, overview)
    for target in report.targets:
        own = [section for section in _target(results, target) if section.text]
        if own and several:
            yield Section(Rank.IMPORTANT, f"#### {prose(target.result.name)}")
        yield from own
    yield Section(Rank.ESSENTIAL, report.next_steps)
    if overview and not several:
        yield Section(Rank.EXTRA, _details("By capability", [overview]))
    for target in report.targets:
        yield from _folded(results, target.result)
    for target in report.targets:
        if target.spent:
            name = f"{prose(target.result.name)}: " if several else ""
            yield Section(Rank.EXTRA, f"<sub>{name}{target.spent.replace('$', '&#36;')}</sub>")
    notices = [f"- {prose(str(notice))}" for notice in results.notices]
    yield Section(Rank.EXTRA, _details(counted(len(notices), "notice"), notices))


def _unchanged(report: Report) -> str:
    """A pull request's own edits stay in view, though an earlier push has paid for them."""
    if own := [t.changed[1] for t in report.targets if t.result.follows_a_merge and t.changed[1]]:
        return f"Changed: {prose('; '.join(own))}. That has passed before, so no request was sent."
    since = " since the last passing run" if any(t.changed[1] for t in report.targets) else ""
    return f"Nothing that the model sees has changed{since}, and no request was sent."


def _tool_changes(report: Report) -> Iterator[Section]:
    for listing in report.tool_changes:
        lines = [f"- {prose(sentence)}" for sentence in listing.sentences]
        shown, rest = lines[:_OPEN_CHANGES], lines[_OPEN_CHANGES:]
        rank = Rank.ESSENTIAL if listing.kind == ChangeKind.BREAKING else Rank.IMPORTANT
        yield Section(rank, "\n".join([f"**{listing.title}** ({listing.meaning}):", *shown]))
        title = counted(len(rest), f"more {listing.kind} change")
        yield Section(Rank.USEFUL, _details(title, rest, _FOLDED_CHANGES))


def _spread(results: Judgement, target: TargetResult) -> Iterator[str]:
    if sentence := noise.thin_spread(results, target):
        yield sentence


def _bullets(sentences: list[str]) -> str:
    lines = [f"- {prose(clip(sentence, 1000))}" for sentence in sentences[:_MOST_CONCERNS]]
    if len(sentences) > _MOST_CONCERNS:
        lines.append(f"- … and {len(sentences) - _MOST_CONCERNS:,} more, in `report.html`.")
    return "\n".join(lines)


def _overview(report: Report) -> str:
    headers, rows = report.overview
    if not rows:
        return ""
    return table(list(map(prose, headers)), [[prose(name), *cells] for name, *cells in rows])


def _every_failure(report: Report) -> Iterator[Section]:
    for target in report.targets:
        on = f" on <code>{_escaped(target.result.name)}</code>"
        failing = [c for c in target.result.cases if is_new_failure(c) or c.status == "fail"]
        blocks = []
        for group in evidence.grouped(failing):
            for failure in (target.failures[case.id] for case in group.cases):
                alone = replace(group, cases=[failure.case])
                blocks.append(
                    _block(target, Cause(group.kind, alone, failure, failure.worsening)) + "\n"
                )
        for start in range(0, len(blocks), 100):
            part = blocks[start : start + 100]
            title = f"Failures {start + 1:,} to {start + len(part):,} in full{on}"
            yield Section(Rank.EXTRA, _details(title, part, 100))


def _plain_failures(results: Judgement) -> list[str]:
    spread = concerns.found(results, (_spread,))
    return [
        each for each in concerns.found(results, (concerns.new_failures,)) if each not in spread
    ]


def _gist(results: Judgement, is_told_below: bool) -> list[str]:
    """Say in a sentence or two what broke, so that the first lines are enough."""
    if failures := concerns.found(results, concerns.FAILURES):
        told = _plain_failures(results) if is_told_below else []
        return [prose(clip(sentence, 1000)) for sentence in failures[:2] if sentence not in told]
    cases = [case for target in results.targets for case in target.cases if case.counted]
    if not cases:
        return []
    passing = [case for case in cases if case.status == "pass"]
    return [f"Passing: {len(passing):,} of {counted(len(cases), words.noun(results))}."]


def _problem(problem: Problem) -> str:
    place = f"{code(problem.place)}: " if problem.file else ""
    advice = f"<br>**Fix:** {prose(problem.help)}" if problem.help else ""
    return f"- {place}{prose(clip(problem.message, 1000))}{advice}"


def _target(results: Judgement, report: TargetReport) -> Iterator[Section]:
    target, (headers, rows) = report.result, report.metrics
    if target.baseline:
        rows = [row for row in rows if row[-1]]  # those that moved
    in_overview = len(results.targets) > 1 and not results.is_checklist
    if any(row[-1] for row in rows) and not in_overview:
        yield Section(Rank.IMPORTANT, table([prose(target.name), *headers], rows))
    label, changed = report.changed
    if changed and (target.metrics.accuracy is not None or results.is_diff):
        yield Section(Rank.IMPORTANT, f"**{label}:** {prose(changed)}.")
    if spending.is_news(results, target):
        yield Section(Rank.IMPORTANT, prose(clip(spending.line(target), 1000)))
    if report.blame:
        diff = f"\n{fenced(report.guilty_lines, 'diff')}" if report.guilty_lines else ""
        yield Section(Rank.IMPORTANT, f"**Cause:** {prose(clip(report.blame, 1000))}{diff}")
    causes = report.causes
    for index, cause in enumerate(causes[:_OPEN_GROUPS]):
        if (
            len(causes) == 1
            and len(cause.group.cases) > 1
            and not isinstance(cause.group, Takeover)
        ):
            cause = replace(cause, title=f"{cause.title}, all the same way")
        yield Section(Rank.USEFUL if index else Rank.IMPORTANT, _block(report, cause))
    if rest := causes[_OPEN_GROUPS:]:
        title = words.failures_title(
            results, target, [c for each in rest for c in each.group.cases]
        )
        blocks = [
            _block(report, replace(each, title=counted(len(each.group.cases), "case"))) + "\n"
            for each in rest
        ]
        yield Section(Rank.USEFUL, _details(f"Another {title}", blocks, 25))
    yield Section(Rank.IMPORTANT, _bullets(report.remarks))
    if report.agent_output:
        yield Section(
            Rank.IMPORTANT, f"**The agent's first failure:**\n{fenced(report.agent_output)}"
        )


def _block(report: TargetReport, cause: Cause) -> str:
    group, (first, *others) = cause.group, cause.group.cases
    about = " · ".join([code(first.id), *map(prose, cause.example.notes)])
    owners = sorted({case.owner for case in others} - {"", first.owner})
    if isinstance(group, Takeover):
        sources = prose(clip(group.sources, 2000))
        opening = f"**{cause.title}:** {prose(group.cause)}.<br>{sources}<br>For example, {about}"
        also = f"Other owners: {listed(owners)}." if owners else ""
    else:
        opening = f"**{cause.title}:** {code(clip(group.cause, 200))}<br>{about}"
        whose = f" (owners: {listed(owners)})" if owners else ""
        also = f"Also {listed([case.id for case in others], 10)}{whose}." if others else ""
    target = report.result
    if cause.worsening and cause.worsening != evidence.before_and_now(target, target.cases):
        opening += f"<br>{prose(clip(cause.worsening, 1000))}"  # or else it was said at the top
    return "\n".join(filter(None, (opening, fenced(cause.example.diff, "diff"), prose(also))))


def _is_narrowed(change: Change, target: TargetResult) -> bool:
    """Whether blame found the guilty lines of this edit, which are then shown alone."""
    blame = target.blame
    piece = replace(Piece.parse(change.piece), owner="")
    return bool(blame and blame.lines and str(piece) in blame.edits)


def _folded(results: Judgement, target: TargetResult) -> Iterator[Section]:
    """Yield the collapsed sections: what changed, and the cases listed by state."""
    on = f" on <code>{_escaped(target.name)}</code>" if len(results.targets) > 1 else ""
    shown = target.blame.diff if target.blame and not target.blame.lines else ""
    diffs = [
        f"{prose(words.capitalised(change.summary))}\n{fenced(clip(change.diff, 2000), 'diff')}"
        for change in target.changes
        if change.diff and (results.is_diff or target.metrics.accuracy is not None)
        if change.diff not in shown and not _is_narrowed(change, target)
    ]
    yield Section(Rank.USEFUL, _details(f"What changed{on}", diffs, 8))
    lists: dict[str, Callable[[CaseResult], bool]] = {
        "flaky": evidence.is_flaky,
        "unstable": lambda case: case.stability == "unstable" and not evidence.is_flaky(case),
        "sensitive to temperature": lambda case: case.stability == "temperature_sensitive",
        "improved": lambda case: case.change == "improved",
        "failing as before": is_known_failure,
        "unanswered": lambda case: case.status == "error" and not target.stopped,
        "skipped": lambda case: case.status == "skipped",
    }
    for title, belongs in lists.items():
        lines = [_case_line(case) for case in target.cases if belongs(case)]
        yield Section(Rank.EXTRA, _details(f"{len(lines):,} {title}{on}", lines))
    if passing := [case.id for case in target.cases if case.status == "pass"]:
        yield Section(
            Rank.EXTRA, _details(f"{len(passing):,} passing{on}", [prose(listed(passing, 200))])
        )


def _case_line(case: CaseResult) -> str:
    trial = representative_trial(case)
    if case.skip:
        why = case.skip
    elif trial:
        why = trial.findings[0].message
    else:
        why = next((each.error for each in case.trials if each.error), "")
    line = f"- {code(case.id)}"
    return f"{line}: {code(clip(why, 200))}" if why else line


def table(headers: list[str], rows: list[list[str]]) -> str:
    cells = [list(map(cell, row)) for row in (headers, *rows)]
    align = ("left", *["right"] * (len(headers) - 1))
    return tabulate(cells[1:], cells[0], "pipe", disable_numparse=True, colalign=align)


def _details(title: str, lines: list[str], most: int = 50) -> str:
    if not lines:
        return ""
    body = "\n".join(lines[:most])
    if len(lines) > most:
        body += f"\n\n… and {len(lines) - most:,} more."
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def _escaped(text: str) -> str:
    return "".join(char if char.isalnum() or char == "-" else f"&#{ord(char)};" for char in text)
