"""Every case's conversation, and its raw exchanges, as lines for a terminal."""

import json
from collections.abc import Iterator

from gate.core.chat import Json
from gate.core.judgement import Judgement
from gate.core.trials import Exchange, Trace, TranscriptEntry, Trial
from gate.reports.formats.terminal import Line
from gate.reports.text import one_line

# By target and case: what comes before the prompt.
Openings = dict[tuple[str, str], list[TranscriptEntry]]
_COLOURS = {"pass": "green", "fail": "red"}


def render(results: Judgement, openings: Openings, trace: Trace) -> Iterator[Line]:
    traced = {(each.target, each.case, each.trial): each.exchanges for each in trace.trials}
    for target in results.targets:
        for case in target.cases:
            title = f"Case {case.id} on {target.name}: {case.status}"
            yield one_line(title), _COLOURS.get(case.status, "yellow")
            if case.skip:
                yield from _said("  skip", case.skip)
                continue
            yield from _entries(openings.get((target.name, case.id), []), "  ")
            for number, trial in enumerate(case.trials, 1):
                yield from _trial(number, trial)
                for exchange in traced.get((target.name, case.id, number), []):
                    yield from _exchange(exchange)
            yield "", ""


def _trial(number: int, trial: Trial) -> Iterator[Line]:
    about = [f"Trial {number}"]
    if trial.temperature is not None:
        about.append(f"temperature {trial.temperature:g}")
    if trial.stream:
        about.append("streamed")
    yield f"  {', '.join(about)}: {trial.status}", _COLOURS.get(trial.status, "yellow")
    yield from _entries(trial.conversation, "    ")
    for expected in trial.expected:
        yield from _said("    expected", expected, "green")
    for finding in trial.findings:
        yield from _said(f"    {finding.kind}", finding.message, "yellow")
    if trial.error:
        yield from _said("    no answer", trial.error, "yellow")


def _entries(entries: list[TranscriptEntry], indent: str) -> Iterator[Line]:
    for entry in entries:
        speaker = indent + ("model" if entry.role == "assistant" else entry.role)
        if entry.text or not entry.calls:
            yield from _said(speaker, entry.text)
        for call in entry.calls:
            yield from _said(f"{speaker} calls", f"{call.name}({call.arguments})", "cyan")


def _exchange(exchange: Exchange) -> Iterator[Line]:
    yield one_line(f"    request to {exchange.url}"), "cyan"
    yield from _body(exchange.request)
    yield one_line(f"    response {exchange.status or ''} {exchange.error}".rstrip()), "cyan"
    yield from _body(exchange.response)
    if exchange.folded:
        yield "    the stream adds up to", "cyan"
        yield from _body(exchange.folded)


def _body(body: Json) -> Iterator[Line]:
    text = body if isinstance(body, str) else json.dumps(body, indent=2, ensure_ascii=False)
    yield from ((one_line(f"    | {line}"), "") for line in text.split("\n"))


def _said(label: str, text: str, colour: str = "") -> Iterator[Line]:
    """Put a bar before each later line, so that no text can pass for a line of the report."""
    first, *rest = text.split("\n")
    yield one_line(f"{label}: {first}"), colour
    yield from ((one_line(f"{'|':>{len(label) + 1}} {line}"), colour) for line in rest)
