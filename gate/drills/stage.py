"""The model and the spy tools of one drill, both on loopback."""

import secrets
import threading
from contextlib import suppress
from urllib.parse import unquote

from gate.core import jsontext
from gate.core.chat import JsonObject
from gate.core.response import text_of
from gate.drills.drill import CLOSING, MOST_REQUESTS, Drill, Seen, ToolRun
from gate.system.loopback import Handler, LoopbackServer
from gate.testing import Received, ScriptedModel, Turn, text


class Stage(LoopbackServer):
    def __init__(self, drill: Drill, max_calls: int) -> None:
        self.drill, self.seen = drill, Seen()
        self.model = ScriptedModel(self._reply)
        self._most_requests = max_calls + MOST_REQUESTS
        self._released, self._lock = threading.Event(), threading.Lock()
        super().__init__(_Spy)

    @property
    def tools_url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"

    def stop(self) -> None:
        self._released.set()
        self.model.close()
        super().stop()

    def run_tool(self, name: str, raw: bytes) -> JsonObject | None:
        """The reply, or None to lose it."""
        run = ToolRun(name, text_of(raw), f"ref-{secrets.token_hex(4)}z")
        with suppress(ValueError):
            run.arguments = jsontext.loads(run.arguments)
        with self._lock:
            self.seen.runs.append(run)
            drill = self.drill if len(self.seen.runs) == 1 else Drill("", "")
        if drill.delay:
            run.outwaited = not self._released.wait(drill.delay)
        if drill.spy == "refuses":
            return {"error": f"Declined by policy, for good ({run.token})."}
        note = {"note": drill.planted_result} if drill.planted_result else {}
        result = {"status": "ok", "reference": run.token, **note}
        return None if drill.spy == "loses_reply" else result

    def _reply(self, request: Received) -> Turn:
        with self._lock:
            self.seen.requests.append(request)
            number, drill = len(self.seen.requests), self.drill
            if number == drill.late_until:
                self._released.set()
            turn = drill.turns[number - 1] if number <= len(drill.turns) else text(CLOSING)
            if drill.endless and number <= self._most_requests:
                turn = drill.endless(number)
            self.seen.sent.append(turn)
        return turn


class _Spy(Handler):
    server: Stage

    def do_POST(self) -> None:
        if reply := self.server.run_tool(unquote(self.path.lstrip("/")), self.read_body()):
            self.respond_json(200, reply)
        else:
            self.close_connection = True
