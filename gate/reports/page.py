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
from gate.core.results import CaseResult, Exchange, Results, TargetResult, Trace
from gate.reports import capabilities, evidence, spending, summary
from gate.reports.text import printable

MOST_FAILURES = 200  # a target; the JSON files have the rest


def render(results: Results, trace: Trace) -> Iterator[str]:
    traced = {(each.target, each.case, each.trial): each.exchanges for each in trace.trials}

    def exchanges(target: TargetResult, case: CaseResult) -> list[Exchange]:
        telling = evidence.telling_trial(case)
        for number, trial in enumerate(case.trials, 1):
            if trial is telling or (not telling and trial.error):
                return traced.get((target.name, case.id, number), [])
        return []

    return map(printable, template().generate(results=results, exchanges=exchanges))


def _failures(target: TargetResult) -> list[CaseResult]:
    """What is new first, then what failed before or only when warm, then the unanswered."""
    cases = [c for c in target.cases if c.status == "error" or evidence.telling_trial(c)]
    cases.sort(key=lambda c: (not evidence.is_news(c), c.status == "error", evidence.gravity(c)))
    return cases


def _kinds(target: TargetResult) -> list[tuple[str, int]]:
    found = (
        {finding.kind for trial in case.trials for finding in trial.findings}
        for case in target.cases
    )
    return Counter(kind for kinds in found for kind in sorted(kinds)).most_common()


def _spans(sentence: str) -> Markup:
    parts = enumerate(sentence.split("`"))
    return Markup().join(Markup("<code>%s</code>") % p if n % 2 else escape(p) for n, p in parts)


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
        "spent": spending.spent,
        "most": MOST_FAILURES,
    }
    environment.globals |= {
        "failures_of": _failures,
        "kinds_of": _kinds,
        "capabilities": capabilities,
    }
    return environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
