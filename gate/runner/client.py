"""Ask one target, from many threads: retries, and knowing when to stop."""

import json
import random
import threading
import time
from dataclasses import dataclass, field, replace
from itertools import count

from gate.chat import Json, Reply, Request
from gate.errors import NoAnswer
from gate.protocols.failures import Rejected
from gate.protocols.wire import Letter, Response, headers_for
from gate.results import Sampling
from gate.runner.network import Connection, Unreachable
from gate.suite.model import Endpoint
from gate.suite.vendors import ignores_temperature

LONGEST_WAIT = 120
_HOPELESS_CASES = 3  # this many in a row with no answer stop the target


@dataclass(slots=True)
class RawExchange:
    url: str
    request: bytes
    status: int = 0
    response: bytes = b""
    error: str = ""
    stream_format: str = ""  # the protocol, if the response is a stream
    folded: Json = None


@dataclass(slots=True)
class Ledger:
    """What one trial has spent."""

    case: str = ""
    exchanges: list[RawExchange] = field(default_factory=list)
    seconds: float = 0  # of the requests that were answered


class Budget:
    """A hard limit on requests, retries included."""

    def __init__(self, most: int | None = None, why: str = "") -> None:
        self.most, self._why = most, why
        self._taken = count(1)

    def take(self) -> None:
        if self.most is not None and next(self._taken) > self.most:
            raise NoAnswer(self._why, "stop")


class Client:
    def __init__(self, endpoint: Endpoint, budget: Budget | None = None) -> None:
        self.endpoint, self._budget = endpoint, budget or Budget()
        self.sampling: Sampling = "ignored" if ignores_temperature(endpoint.model) else "sent"
        self.stopped = ""
        self._headers = headers_for(endpoint)
        self._local = threading.local()
        self._halt = threading.Event()
        self._answers = 0
        self._hopeless: set[str] = set()

    def stop(self, reason: str) -> None:
        self.stopped = self.stopped or reason
        self._halt.set()

    def release(self) -> None:
        """Close what the calling thread holds."""
        if connection := vars(self._local).pop("connection", None):
            connection.close()

    def ask(self, request: Request, ledger: Ledger) -> Reply:
        if self.stopped:
            raise NoAnswer(self.stopped, "stop")
        answers_before = self._answers
        try:
            reply = self._ask_with_temperature(request, ledger)
        except NoAnswer as error:
            silent = self._answers == answers_before
            # A refusal of one request says nothing of a target that has answered others.
            if silent and (error.remedy == "retry" or not self._answers):
                self._hopeless.add(ledger.case)
            dead = silent and isinstance(error, Unreachable)
            if error.remedy == "stop" or dead or len(self._hopeless) >= _HOPELESS_CASES:
                self.stop(str(error))
            raise
        self._answers += 1
        self._hopeless.clear()
        return reply

    def _ask_with_temperature(self, request: Request, ledger: Ledger) -> Reply:
        if self.sampling != "rejected":
            try:
                return self._ask_with_retries(request, ledger)
            except Rejected as rejection:
                if rejection.setting != "temperature":
                    raise
        reply = self._ask_with_retries(replace(request, temperature=None), ledger)
        # Only now is it certain: an error may name the setting merely by quoting the request.
        self.sampling = "rejected"
        return reply

    def _ask_with_retries(self, request: Request, ledger: Ledger) -> Reply:
        for attempt in count():
            try:
                return self.send(request, ledger)
            except NoAnswer as error:
                never_there = isinstance(error, Unreachable) and not self._answers
                retries = min(self.endpoint.retries, 2) if never_there else self.endpoint.retries
                if error.remedy != "retry" or attempt >= retries:
                    raise
                if (error.wait or 0) > LONGEST_WAIT:
                    message = f"{error} (it asks for a wait of {error.wait:.0f} s)"
                    raise NoAnswer(message, "stop") from None
                backoff = min(0.5 * 2**attempt, 8) * random.uniform(0.75, 1)
                if self._halt.wait(backoff if error.wait is None else error.wait):
                    raise
        raise AssertionError("unreachable")

    def send(self, request: Request, ledger: Ledger) -> Reply:
        """One attempt."""
        self._admit()
        letter = Letter(self.endpoint, request)
        exchange = RawExchange(letter.url, json.dumps(letter.body).encode())
        ledger.exchanges.append(exchange)
        started = time.monotonic()
        try:
            reply = letter.read(self._deliver(exchange, self._headers))
        except NoAnswer as error:
            exchange.error = str(error)
            raise
        finally:
            exchange.stream_format = self.endpoint.protocol * letter.streamed
            exchange.folded = letter.folded
        ledger.seconds += time.monotonic() - started
        return reply

    def _admit(self) -> None:
        self._budget.take()

    def _deliver(self, exchange: RawExchange, headers: dict[str, str]) -> Response:
        if "connection" not in vars(self._local):
            self._local.connection = Connection(exchange.url)
        connection: Connection = self._local.connection
        response = connection.post(exchange.url, headers, exchange.request, self.endpoint.timeout)
        exchange.status, exchange.response = response.status, response.content
        return response
