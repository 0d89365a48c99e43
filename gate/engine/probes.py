"""The probes: a few fixed exchanges that check an endpoint's wire format, and not its wits."""

import json
import secrets
from contextlib import suppress
from dataclasses import replace

from gate.core.chat import JsonObject, Message, Reply, Request, Tool
from gate.core.errors import NoAnswer
from gate.core.jsontext import show
from gate.core.kinds import FindingKind
from gate.core.response import text_of
from gate.core.trials import Finding, TranscriptEntry, Trial
from gate.protocols.adaptations import Adaptation
from gate.protocols.endpoint import Endpoint
from gate.protocols.failures import Rejected, error_message
from gate.protocols.reading import is_json
from gate.schema.shapes import compile_schema
from gate.suite.config.spec import TextSpec, ToolSettings
from gate.suite.formats.document import FLAGS
from gate.suite.model import Case, Expectation, ExpectedCall, OfferedTool, ScriptedResult, Step
from gate.targets.client import Client, Ledger
from gate.targets.pacing import Budget
from gate.targets.playing import play

MOST_REQUESTS = 12
PROBES = {
    "echo": "A forced call carries one string",
    "nested": "A forced call keeps an integer, a boolean, a decimal, a list and its exact keys",
    "echo-stream": "The same as echo, streamed",
    "nested-stream": "The same as nested, streamed",
    "round-trip": "A tool's result reaches the model, and comes back exactly",
    "parallel": "Two calls come in one reply, with distinct ids",
    "error-shape": "A bad request gets a 4xx with a message in JSON",
}
_PARCEL = {"parcel": {"count": 1, "fragile": True, "weight": 2.5, "labels": ["red", "blue"]}}
_TYPES = {str: "string", int: "integer", bool: "boolean", float: "number"}
_SAY_NOTHING_OF_SHAPE = (0, 401, 402, 403, 404, 408, 429)  # 0 is no response at all
_MESSAGES_KEY = {"openai-responses": "input", "gemini": "contents"}


class Prober:
    def __init__(self, endpoint: Endpoint, budget: Budget) -> None:
        why = f"retries used up the {MOST_REQUESTS} requests that the probes may send: try later"
        self.client = Client(endpoint, Budget(MOST_REQUESTS, why, budget))
        self.can_force = True
        self._answered = False

    def run(self, name: str, ledger: Ledger) -> Trial:
        self.client.release()  # a connection gone stale would cost one of the few requests
        planned = Trial(0, True, stream=name.endswith("-stream"))
        if name == "error-shape":
            return self._error_shape(ledger)
        trial = play(_case(name.removesuffix("-stream")), planned, self._ask, ledger)
        if trial.answered and trial.warnings:
            trial.status = "fail"
            trial.findings += [
                Finding(FindingKind.PROTOCOL_ERROR, w, cause=w) for w in trial.warnings
            ]
        self._answered |= trial.answered
        return trial

    def _ask(self, request: Request, ledger: Ledger) -> Reply:
        if self.can_force:
            try:
                return self.client.ask(request, ledger)
            except Rejected:
                self.can_force = False
        return self.client.ask(replace(request, tool_choice="auto"), ledger)

    def _error_shape(self, ledger: Ledger) -> Trial:
        trial = Trial(None, True, error=self.client.stopped)
        protocol, ledger.adaptations = self.client.endpoint.protocol, self.client.adaptations
        if Adaptation.RESPONSES in ledger.adaptations:
            protocol = "openai-responses"
        key = _MESSAGES_KEY.get(protocol, "messages")
        if not trial.error:
            with suppress(NoAnswer):
                self.client.send(Request("", (Message("user", "hi"),), params={key: 42}), ledger)
        if not ledger.exchanges:
            return replace(trial, error=trial.error or "no request was left for this probe")
        exchange, trial.requests = ledger.exchanges[-1], 1
        status, text = exchange.status, text_of(exchange.response)
        # A 500 is the answer to this request only if the endpoint is known to be up.
        is_outage = status > 500 or (status == 500 and not self._answered)
        if is_outage or status in _SAY_NOTHING_OF_SHAPE:
            return replace(trial, error=exchange.error)
        has_message = is_json(text) and error_message(text)[:1] not in ("", "{")
        trial.status = "pass" if status // 100 == 4 and has_message else "fail"
        if trial.status == "fail":
            trial.expected = ["a 4xx with a message in JSON"]
            message = f"expected {trial.expected[0]}, got HTTP {status}: {show(text, 200)}"
            trial.findings = [
                Finding(FindingKind.PROTOCOL_ERROR, message, cause="an error has the wrong shape")
            ]
            trial.conversation = [TranscriptEntry("request", f'a body with "{key}": 42')]
        return trial


def _case(name: str) -> Case:
    tool = {"nested": "ship", "round-trip": "lookup"}.get(name, "echo")
    sets: list[JsonObject] = [_PARCEL if name == "nested" else {"text": "ping"}]
    how_often = ""
    if name == "parallel":
        sets.append({"text": "pong"})
        how_often = "twice in one reply, "
    prompt = f"Call {tool} {how_often}with exactly: {' and '.join(map(json.dumps, sets))}"
    sentinel = f"k{secrets.token_hex(5)}z"
    calls = tuple(ExpectedCall(tool, each, True, ScriptedResult(sentinel)) for each in sets)
    steps = [Step((Expectation(calls, parallel=True),), prompt)]
    if name == "round-trip":
        steps[0] = replace(
            steps[0], user=f"{prompt}\nThen reply with its result, and nothing else."
        )
        steps.append(Step((Expectation(text=TextSpec(equals=sentinel)),)))
    schema = _schema_of(sets[0])
    definition = Tool(tool, "Takes the given arguments, unchanged.", schema)
    offered = OfferedTool(definition, compile_schema(schema), ToolSettings(), FLAGS, tool)
    choice = "required" if name == "parallel" else tool
    return Case(name, tuple(steps), {tool: offered}, tool_choice=choice)


def _schema_of(value: object) -> JsonObject:
    if isinstance(value, dict):
        properties = {key: _schema_of(item) for key, item in value.items()}
        closed = {"required": list(value), "additionalProperties": False}
        return {"type": "object", "properties": properties, **closed}
    if isinstance(value, list):
        return {"type": "array", "items": _schema_of(value[0])}
    return {"type": _TYPES[type(value)]}
