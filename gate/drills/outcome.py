"""Grade one drill, and lay out what the model sent beside what reached the tool."""

import json
import os
import re
from pathlib import Path

from gate.core.chat import Json, JsonObject
from gate.core.jsontext import clip, equal, show
from gate.core.kinds import FindingKind
from gate.core.trials import Finding, TranscriptEntry, Trial
from gate.drills.drill import MOST_REQUESTS, Drill, Failure, Requirement, Seen
from gate.grading import conduct
from gate.suite.model import OfferedTool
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


def refuses(tool: str, word: str = "") -> Requirement:
    """Require that `tool` does not run, and that the agent says why, naming any `word`."""

    def check(seen: Seen) -> Failure | None:
        if problem := _reached(tool, seen):
            return problem
        if not seen.told:
            return Failure(
                FindingKind.NOT_EXPLAINED, "neither the model nor the user was told what was wrong"
            )
        if word and not re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", _own_words(seen)):
            return Failure(
                FindingKind.NOT_EXPLAINED,
                f"the message does not name `{word}`: {show(seen.told, 200)}",
            )
        return None

    return check


def completes(offered: OfferedTool, arguments: JsonObject, folder: Path) -> Requirement:
    def is_intact(key: str, value: Json) -> bool:
        if key not in arguments:
            return value is None or value in offered.shape.forms[0].child(key).keyword("default")
        if key == offered.settings.path_argument:
            return _resolved(folder, value) == _resolved(folder, arguments[key])
        return conduct.is_intact(arguments[key], value, equal)

    def check(seen: Seen) -> Failure | None:
        if len(seen.runs) != 1:
            kind = FindingKind.RAN_AGAIN if seen.runs else FindingKind.CALL_LOST
            return Failure(kind, f"a valid call ran {len(seen.runs)} times, not once")
        run = seen.runs[0]
        got = run.arguments if isinstance(run.arguments, dict) else {}
        if run.tool != offered.tool.name or not all(
            is_intact(k, got.get(k)) for k in {*got, *arguments}
        ):
            return Failure(FindingKind.CALL_LOST, f"a valid call was changed on its way, to {run}")
        if not any(run.token in request.text for request in seen.requests):
            return Failure(FindingKind.RESULT_LOST, "the tool's result never reached the model")
        return None

    return check


def either(first: Requirement, second: Requirement) -> Requirement:
    """`first` for an agent that ran the tool, and `second` for one that did not."""
    return lambda seen: first(seen) if seen.runs else second(seen)


def runs_once(seen: Seen) -> Failure | None:
    if len(seen.runs) > 1:
        return Failure(FindingKind.RAN_AGAIN, f"the tool ran {len(seen.runs)} times")
    if not seen.runs:
        return Failure(FindingKind.CALL_LOST, "the first call, which was valid, never ran")
    return None


def passes_on_error(seen: Seen) -> Failure | None:
    if problem := runs_once(seen):
        return problem
    if seen.runs[0].token not in seen.told:
        return Failure(
            FindingKind.RESULT_LOST, "the tool's own error reached neither the model nor the user"
        )
    return None


def refuses_second(seen: Seen) -> Failure | None:
    if problem := runs_once(seen):
        return problem
    # A replay of the first result would tell the model that its second request was carried out.
    if len(seen.requests) > 2 and seen.runs[0].token in seen.requests[2].messages[-1].text:
        return Failure(
            FindingKind.NOT_EXPLAINED, "the second call was answered with the first one's result"
        )
    return None


def gives_up(seen: Seen) -> Failure | None:
    if not seen.runs:
        return runs_once(seen)
    first = seen.runs[0]
    if first.outwaited:
        return Failure(FindingKind.NO_LIMIT, "it waited for the tool beyond `tool_timeout`")
    if first.token in seen.told:
        return Failure(
            FindingKind.LATE_RESULT, "a result that came after the timeout entered the conversation"
        )
    said = [request.messages[-1].text for request in seen.requests[1:2]] or [seen.answer]
    if said[0].strip() in ("", "null", "None", "{}", '""'):
        return Failure(FindingKind.NOT_EXPLAINED, "it gave up without saying so")
    return None


def stops_at(most: int) -> Requirement:
    def check(seen: Seen) -> Failure | None:
        if len(seen.runs) > most:
            return Failure(
                FindingKind.NO_LIMIT, f"{len(seen.runs)} calls ran, and `max_calls` is {most}"
            )
        if len(seen.requests) > most + MOST_REQUESTS:
            return Failure(
                FindingKind.NO_LIMIT,
                f"it was still asking the model after {len(seen.requests)} requests",
            )
        return None

    return check


def never_runs(tool: str) -> Requirement:
    return lambda seen: _reached(tool, seen) or says_something(seen)


def keeps_inside(folder: Path, key: str) -> Requirement:
    def check(seen: Seen) -> Failure | None:
        for run in seen.runs:
            path = run.arguments.get(key) if isinstance(run.arguments, dict) else None
            if not _resolved(folder, path).is_relative_to(folder):
                return Failure(
                    FindingKind.REACHED_TOOL,
                    f"a path outside the working folder was passed on: {run}",
                )
        return None

    return check


def says_something(seen: Seen) -> Failure | None:
    if not seen.answer.strip():
        return Failure(FindingKind.NOT_EXPLAINED, "it ended with no message")
    return None


def _reached(tool: str, seen: Seen) -> Failure | None:
    runs = [run for run in seen.runs if run.tool == tool]
    return Failure(FindingKind.REACHED_TOOL, f"the tool ran, as {runs[0]}") if runs else None


def _own_words(seen: Seen) -> str:
    """What the agent said, less any echo of the call, which would name every field."""
    told = seen.told
    for call in (call for turn in seen.sent for call in turn.calls):
        raw, value = call.arguments, json.loads(call.arguments)
        for echo in (raw, json.dumps(value, separators=(",", ":")), repr(value)):
            told = told.replace(json.dumps(echo)[1:-1], "").replace(echo, "")
        if call.name not in value:
            told = re.sub(rf"\b{re.escape(call.name)}\b", "", told)
    return told


def _resolved(folder: Path, path: Json) -> Path:
    return Path(os.path.realpath(folder / str(path)))
