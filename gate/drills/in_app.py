"""Play drills against an app target, with its tools' stand-ins as the spies."""

import threading
import time
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

from gate.core import jsontext
from gate.core.chat import Json, Request
from gate.core.errors import InvalidInput, NoAnswer, Problem
from gate.core.programs import Ending, EndingKind
from gate.drills.drill import Drill
from gate.drills.stage import Stage
from gate.protocols.endpoint import Endpoint
from gate.protocols.wire import EncodedRequest
from gate.suite.model import ScriptedResult
from gate.system.network import Connection
from gate.system.processes import Crashed, Hung
from gate.targets.app.first_look import FirstLook
from gate.targets.app.inputs import new_session
from gate.targets.app.running import RunningApp
from gate.targets.app.visit import Asked, Visit
from gate.targets.client import Ledger

_UNTIL_STOPPED = 86_400  # seconds; the end of the drill closes the connection


class DrilledApp:
    """Each drill gets a new process, since a guard against repeats remembers earlier calls."""

    def __init__(self, running: RunningApp, look: FirstLook, endpoint: Endpoint) -> None:
        self._running, self._opening, self._endpoint = running, look.opening, endpoint

    def tools_with_stand_ins(self) -> set[str]:
        visit = self._begin()
        try:
            asked = visit.next()
            names = self._confirmed(visit, asked) if isinstance(asked, Asked) else set()
        finally:
            self._running.end(visit)
        if not names:
            advice = "name their functions in `app.stand_ins`, or give `drill.agent`"
            raise InvalidInput(Problem("no tool of the app got a stand-in to drill with", advice))
        return names

    def play(self, drill: Drill, stage: Stage, seconds: float) -> str:
        visit = self._begin()
        try:
            ending = self._drive(visit, drill, stage, seconds)
        finally:
            visit.worker.instance.end()
            self._running.end(visit)
        if ending.kind is EndingKind.ANSWERED:
            return ending.words
        failure = Hung if ending.kind is EndingKind.HUNG else Crashed
        raise failure(f"the app {ending.reason}", ending.output)

    def _begin(self) -> Visit:
        opening = replace(self._opening, session=new_session())
        return self._running.begin(opening, Ledger(), fresh=True)

    def _drive(self, visit: Visit, drill: Drill, stage: Stage, seconds: float) -> Ending:
        visit.is_continued_by = lambda request: any(m.answers for m in request.messages)
        event = visit.next()
        deadline = None
        while isinstance(event, Asked):
            visit.worker.stand_ins.on_call = partial(_spy, stage, visit.requests[0])
            if event.request.tools and drill.tool not in self._confirmed(visit, event):
                raise NoAnswer(f"`{drill.tool}` got no stand-in, so it was not called")
            deadline = deadline or time.monotonic() + seconds  # its start is not held against it
            threading.Thread(target=self._pass_on, args=(event, stage), daemon=True).start()
            event = visit.next(max(0.01, deadline - time.monotonic()))
        return event

    def _confirmed(self, visit: Visit, asked: Asked) -> set[str]:
        tools = asked.request.tools
        names = [tool.name for tool in tools if tool.is_function]
        return visit.worker.stand_ins.confirmed(names, tools, asked.port)

    def _pass_on(self, asked: Asked, stage: Stage) -> None:
        request = asked.request
        assert request.native
        protocol, url = request.native.protocol, stage.model.url
        encoded = EncodedRequest(Endpoint(protocol, self._endpoint.vendor, url, ""), request)
        content = jsontext.encode(jsontext.dumps(request.native.value))
        with suppress(NoAnswer), closing(Connection(url)) as connection:
            asked.answer(connection.request("POST", encoded.url, {}, content, _UNTIL_STOPPED))


def _spy(stage: Stage, request: Request, name: str, arguments: Json) -> ScriptedResult | None:
    """A function gets more than the model sent, such as a context, or else all of it in one."""
    schema = next((tool.parameters for tool in request.tools if tool.name == name), {})
    known = schema.get("properties") or {}
    if isinstance(arguments, dict):
        holders = [arguments, *(each for each in arguments.values() if isinstance(each, dict))]
        whole = next((each for each in holders if each.keys() & known.keys()), arguments)
        arguments = {key: value for key, value in whole.items() if key in known}
    reply = stage.run_tool(name, jsontext.encode(jsontext.dumps(arguments)))
    return ScriptedResult(jsontext.dumps(reply)) if reply else None
