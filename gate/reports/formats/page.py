"""report.html: one file, with no script and no request."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup, escape

from gate.core.chat import Json
from gate.core.figures import percent
from gate.core.jsontext import clip
from gate.core.judgement import CaseResult, TargetResult
from gate.core.kinds import FindingKind
from gate.core.trials import Exchange, Trace, Trial
from gate.reports import concerns, confusion, evidence, spending, summary
from gate.reports.evidence import Mark
from gate.reports.report import Report
from gate.reports.text import printable

MOST_FAILURES = 200  # for each target; the JSON files have the rest
_OPEN_FAILURES = 5
_TONES = {
    Mark.CONTEXT: "skipped",
    Mark.EXPECTED: "pass",
    Mark.ACTUAL: "fail",
    Mark.FINDING: "error",
}


def render(report: Report, trace: Trace) -> Iterator[str]:
    traced = {(each.target, each.case, each.trial): each.exchanges for each in trace.trials}

    def exchanges(target: TargetResult, case: CaseResult) -> list[Exchange]:
        shown = evidence.representative_trial(case)
        for number, trial in enumerate(case.trials, 1):
            if trial is shown or (shown is None and trial.error):
                return traced.get((target.name, case.id, number), [])
        return []

    page = template().generate(report=report, results=report.judgement, exchanges=exchanges)
    return map(printable, page)


def _failures(target: TargetResult) -> list[CaseResult]:
    """List the cases to show: new failures, other failures, unanswered, then partly passing."""
    cases = [c for c in target.cases if c.status == "error" or evidence.representative_trial(c)]
    order = ("fail", "error", "pass", "skipped")
    cases.sort(
        key=lambda c: (not evidence.is_new_failure(c), order.index(c.status), evidence.severity(c))
    )
    opened = _opened(cases)
    return sorted(cases, key=lambda case: case.id not in opened)


def _opened(failures: list[CaseResult]) -> set[str]:
    """Choose the failures that are not folded: an example of each of the worst causes."""
    new = [case for case in failures if evidence.is_new_failure(case)]
    examples = [group.cases[0] for group in evidence.causes_of(new)] or failures
    return {case.id for case in examples[:_OPEN_FAILURES]}


def _unsteady(target: TargetResult) -> list[CaseResult]:
    """List the cases that did not pass every trial, in the order of the failures."""
    failures = _failures(target)
    ids = {case.id for case in failures}
    others = [case for case in target.cases if case.id not in ids and not _is_steady(case)]
    return [*failures, *others]


def _is_steady(case: CaseResult) -> bool:
    passed = all(trial.status == "pass" for trial in case.trials)
    return passed and case.status == "pass" and case.stability != "unstable"


def _kinds(target: TargetResult) -> list[tuple[FindingKind, int]]:
    found = (
        {finding.kind for trial in case.trials for finding in trial.findings}
        for case in target.cases
    )
    return Counter(kind for kinds in found for kind in sorted(kinds)).most_common()


def _spans(sentence: str) -> Markup:
    """Escape a sentence, and turn what is between backticks into code."""
    pieces = []
    for index, part in enumerate(sentence.split("`")):
        is_code = index % 2 == 1
        pieces.append(Markup("<code>%s</code>") % part if is_code else escape(part))
    return Markup().join(pieces)


def _notes(case: CaseResult) -> list[str]:
    notes = evidence.circumstances(case)
    if evidence.is_known_failure(case):
        notes.insert(0, "failing as before")
    elif evidence.is_flaky(case):
        notes.insert(0, "flaky")
    return notes


def _marks(case: CaseResult) -> list[tuple[Trial, bool]]:
    """List the trials that every case gets, each with whether it counts towards the score."""
    counted = {id(trial) for trial in case.counted}
    return [(trial, id(trial) in counted) for trial in case.trials if trial.is_opening]


def _later_trials(case: CaseResult) -> str:
    """Sum up the later rounds, which may hold too many trials to draw."""
    later = [trial for trial in case.trials if not trial.is_opening]
    if not later:
        return ""
    passed = [trial for trial in later if trial.status == "pass"]
    return f"then {len(passed)}/{len(later)}"


def _raw(body: Json) -> str:
    text = body if isinstance(body, str) else json.dumps(body, indent=1, ensure_ascii=False)
    return clip(text, 20_000)


@cache
def template() -> Template:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"spans": _spans, "raw": _raw, "percent": percent}
    environment.globals |= {
        "summary": summary,
        "evidence": evidence,
        "tool_cost": spending,
        "most": MOST_FAILURES,
        "tones": _TONES,
        "worsened": lambda results: concerns.found(results, (concerns.worsened,)),
        "marks_of": _marks,
        "later_trials": _later_trials,
        "notes_of": _notes,
        "failures_of": _failures,
        "opened_of": _opened,
        "unsteady_of": _unsteady,
        "steady_of": lambda target: list(filter(_is_steady, target.cases)),
        "takeovers_of": lambda target: evidence.takeovers_in(
            [c for c in target.cases if c.status == "fail"]
        ),
        "confusion": confusion,
        "kinds_of": _kinds,
    }
    return environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
