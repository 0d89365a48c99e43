"""Ask a user's own agent, as if it were a model."""

import json
import time

from gate.core import jsontext
from gate.core.chat import Envelope, Json, Reply, Request
from gate.core.errors import AgentFailed, NoAnswer
from gate.protocols import agent
from gate.protocols.endpoint import Endpoint
from gate.protocols.failures import error_message
from gate.protocols.wire import join_url
from gate.storage.cache import Cache
from gate.system.network import Unreachable, WentStale
from gate.system.processes import Programs, Unparsed
from gate.targets.base import ModelTarget
from gate.targets.client import Client, Ledger, RawExchange
from gate.targets.pacing import Budget


class AgentClient(Client):
    def __init__(self, endpoint: Endpoint, budget: Budget, cache: Cache | None = None) -> None:
        # Never cached: the same request says nothing of whether the agent's code is the same.
        super().__init__(endpoint, budget)
        self._offline = bool(cache and cache.offline)
        self._programs = Programs(endpoint.program) if endpoint.program else None
        if self._programs and not self._offline:
            self._programs.check()

    def stop(self, cause: NoAnswer) -> None:
        super().stop(cause)
        if self._programs:
            self._programs.close()

    def send(self, request: Request, ledger: Ledger) -> Reply:
        if self._offline:
            raise NoAnswer("an agent's replies are never cached: run without --offline", "stop")
        self._admit()
        body, started = agent.build(request, self.endpoint), time.monotonic()
        exchange = RawExchange(self.endpoint.protocol, json.dumps(body).encode())
        ledger.exchanges.append(exchange)
        try:
            if self._programs:
                answer = self._call(self._programs, body)
                exchange.response = json.dumps(answer).encode()
            else:
                answer = self._post(exchange)
            if isinstance(answer, Unparsed):
                raise AgentFailed(f"the agent's answer is not JSON: {jsontext.show(answer)}")
            reply = agent.parse(answer, request, self.endpoint.runs_tools)
        except NoAnswer as error:
            exchange.error = str(error)
            raise
        ledger.seconds += time.monotonic() - started
        return reply

    def _call(self, programs: Programs, body: Json) -> Json:
        try:
            return programs.call(body, self.endpoint.timeout)
        except NoAnswer as error:
            if self.stopped:  # stopping ends the program, which is no crash of its own
                raise NoAnswer(self.stopped, "stop") from None
            raise _attributed(error) from None

    def _post(self, exchange: RawExchange) -> Json:
        self.release()  # on a kept connection a crash would look idle, and the agent be asked twice
        exchange.url = join_url(self.endpoint.base_url, "")
        try:
            response = self._deliver(exchange, Envelope())
        except NoAnswer as error:
            raise _attributed(error) from None
        status, text = response.status, response.text
        if status // 100 != 2:
            message = f"the agent answered HTTP {status}: {error_message(text[:20_000])}"
            if status < 400 or status in (401, 403, 404, 405):
                raise NoAnswer(f"{message}: check `base_url` and `api_key_env`", "stop")
            if status >= 500:
                raise AgentFailed(message, "retry")
            raise NoAnswer(message, "retry" if status == 429 else "skip")
        try:
            return jsontext.loads_verbatim(text)
        except ValueError:
            return Unparsed(text)


def _attributed(error: NoAnswer) -> NoAnswer:
    """Lay a missing answer at the agent's door, unless the request never reached it."""
    if isinstance(error, AgentFailed | Unreachable | WentStale) or error.remedy == "stop":
        return error
    return AgentFailed(str(error), error.remedy, error.wait)


class AgentTarget(ModelTarget):
    why_no_blame = "the gate cannot tell, since an agent's old code cannot be run"

    def client(self, endpoint: Endpoint, budget: Budget, cache: Cache | None) -> Client:
        return AgentClient(endpoint, budget, cache)
