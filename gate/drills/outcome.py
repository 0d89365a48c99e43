"""Grade one drill, and lay out what the model sent beside what reached the tool."""

import re
from dataclasses import replace

from gate import testing
from gate.core.jsontext import clip
from gate.core.results import Finding, TranscriptEntry, Trial
from gate.drills.drill import Drill, Seen, Verdict

_TRACEBACK = re.compile(r"Traceback \(most recent call last\)|\n\s+at .+:\d+:\d+\)?\n")
_MOST_SHOWN = 3


def grade(trial: Trial, drill: Drill, seen: Seen, ending: Verdict, output: str) -> None:
    """`ending` is set if the agent crashed or hung, and `output` is what it then printed."""
    if not ending and not seen.requests:
        ending = "call_lost", "the agent never asked the model at `model_url`"
    elif not ending and _TRACEBACK.search(seen.answer):
        ending = "agent_crashed", "its answer to the user is a traceback"
    verdict = ending or drill.judge(seen)
    trial.status, trial.text, trial.requests = "pass", clip(seen.answer, 4000), len(seen.requests)
    if not verdict:
        return
    kind, message = verdict
    drill = (
        drill if seen.requests else replace(drill, layer="the agent's start, before any request")
    )
    cause = f"{drill.layer}: {kind.replace('_', ' ')}"
    message = f"{message}. The layer at fault: {drill.layer}"
    trial.status, trial.expected = "fail", [drill.must]
    trial.findings = [
        Finding(kind, message, tool=drill.tool, expected=drill.must, cause=cause, layer=drill.layer)
    ]
    sent = [raw(turn) for turn in seen.sent if turn.calls or turn.kind != "reply"]
    lines = [("model sent", text) for text in sent[:_MOST_SHOWN]]
    lines += [("tool got", str(run)) for run in seen.runs[:_MOST_SHOWN]] or [
        ("tool got", "nothing")
    ]
    lines += [("agent said", seen.told)] * bool(seen.told and not seen.runs)
    lines += [("agent printed", line) for line in output.splitlines()[-_MOST_SHOWN:]]
    trial.conversation = [TranscriptEntry(role, clip(text, 4000)) for role, text in lines]


def raw(turn: testing.Turn) -> str:
    if turn.kind != "reply":
        return f"HTTP {turn.status}" if turn.kind == "http" else "no reply"
    return " ".join(f"{call.name} {call.arguments}" for call in turn.calls) or turn.text
