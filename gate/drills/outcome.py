"""Grade one drill, and lay out what the model sent beside what reached the tool."""

import re

from gate.core.jsontext import clip
from gate.core.kinds import FindingKind
from gate.core.trials import Finding, TranscriptEntry, Trial
from gate.drills.drill import Drill, Failure, Seen
from gate.system.processes import Crashed, ProgramFailed
from gate.testing import Turn

_TRACEBACK = re.compile(r"Traceback \(most recent call last\)|\n\s+at .+:\d+:\d+\)?\n")
_MOST_SHOWN = 3


def grade(drill: Drill, seen: Seen, ending: ProgramFailed | None) -> Trial:
    """Make the drill's trial. `ending` is set if the agent crashed or hung."""
    trial = Trial(None, True, "pass", text=clip(seen.answer, 4000), requests=len(seen.requests))
    failure = _failure(drill, seen, ending)
    if failure is None:
        return trial
    layer = drill.layer if seen.requests else "the agent's start, before any request"
    finding = Finding(
        failure.kind,
        f"{failure.message}. The layer at fault: {layer}",
        tool=drill.tool,
        expected=drill.must,
        cause=f"{layer}: {failure.kind.replace('_', ' ')}",
        layer=layer,
    )
    trial.status, trial.expected, trial.findings = "fail", [drill.must], [finding]
    trial.conversation = _transcript(seen, ending.output if ending else "")
    return trial


def _failure(drill: Drill, seen: Seen, ending: ProgramFailed | None) -> Failure | None:
    if ending:
        kind = FindingKind.AGENT_CRASHED if isinstance(ending, Crashed) else FindingKind.AGENT_HUNG
        return Failure(kind, ending.reason)
    if not seen.requests:
        return Failure(FindingKind.CALL_LOST, "the agent never asked the model at `model_url`")
    if _TRACEBACK.search(seen.answer):
        return Failure(FindingKind.AGENT_CRASHED, "its answer to the user is a traceback")
    return drill.requirement(seen)


def _transcript(seen: Seen, output: str) -> list[TranscriptEntry]:
    sent = [turn_text(turn) for turn in seen.sent if turn.calls or turn.kind != "reply"]
    lines = [("model sent", text) for text in sent[:_MOST_SHOWN]]
    lines += [("tool got", str(run)) for run in seen.runs[:_MOST_SHOWN]]
    if not seen.runs:
        lines.append(("tool got", "nothing"))
        if seen.told:
            lines.append(("agent said", seen.told))
    lines += [("agent printed", line) for line in output.splitlines()[-_MOST_SHOWN:]]
    return [TranscriptEntry(role, clip(text, 4000)) for role, text in lines]


def turn_text(turn: Turn) -> str:
    if turn.kind == "http":
        return f"HTTP {turn.status}"
    if turn.kind != "reply":
        return "no reply"
    return " ".join(f"{call.name} {call.arguments}" for call in turn.calls) or turn.text
