"""Ask one target, from many threads: retries, and knowing when to stop."""

import random
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import count

from gate.core.baseline import Sampling
from gate.core.chat import Envelope, Json, Message, Reply, Request
from gate.core.errors import Malformed, NoAnswer
from gate.core.response import Response
from gate.protocols.adaptations import Adaptations, notes_on
from gate.protocols.bodies import BodyWriter
from gate.protocols.endpoint import Endpoint
from gate.protocols.failures import Adaptable, Rejected, Throttled
from gate.protocols.signing import signature_headers
from gate.protocols.vendors import ignores_temperature
from gate.protocols.wire import EncodedRequest, headers_for
from gate.storage.cache import Cache, CachedReply, Route
from gate.system.network import Connection, Unreachable, WentStale
from gate.targets.pacing import Budget, Pacer, WarmUp

NOT_RUN = "the run ended before this trial did"
LONGEST_WAIT = 120
_MOST_EXCUSED = 10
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
    content_type: str = ""
    replayed: bool = False
    is_aside: bool = False  # an application's that is not under test, such as a guardrail's
    cost: float | None = None
    adaptations: Adaptations = frozenset()

    def as_response(self) -> Response:
        return Response(self.status, {"content-type": self.content_type}, self.response)

    def note_stream(self, encoded: EncodedRequest) -> None:
        if encoded.streamed:
            self.stream_format, self.folded = encoded.endpoint.protocol, encoded.folded


@dataclass(slots=True)
class Ledger:
    """What one trial has spent."""

    case: str = ""
    exchanges: list[RawExchange] = field(default_factory=list)
    seconds: float = 0  # of the requests that were answered
    trial: int = 0  # its number, which keeps equal requests apart in the cache
    warm_up: WarmUp | None = None  # shared with the trials that have the same prefix
    has_changed_tools: bool = False  # so a refusal may be a finding
    adaptations: Adaptations = frozenset()  # those that its next request is sent with


class Client:
    """Asks one model. An agent's client has the same interface."""

    def __init__(self, endpoint: Endpoint, budget: Budget, cache: Cache | None = None) -> None:
        self.endpoint, self._budget, self._cache = endpoint, budget, cache
        is_ignored = ignores_temperature(endpoint.model, endpoint.vendor, endpoint.params)
        self.sampling: Sampling = "ignored" if is_ignored else "sent"
        self.adaptations: Adaptations = frozenset()  # those that the endpoint has proved to need
        self._learning = threading.Lock()
        self.stopped_by: NoAnswer | None = None
        self._route = Route(endpoint) if cache else None
        self._bodies = BodyWriter()
        self._local = threading.local()
        self._halt = threading.Event()
        self._pacer = Pacer(endpoint.requests_per_minute, self._halt)
        self._answers = 0
        self._hopeless: set[str] = set()

    @property
    def stopped(self) -> str:
        """Why no more requests are sent, or nothing while they still are."""
        return str(self.stopped_by or "")

    @property
    def notes(self) -> list[str]:
        """What a report must say of how the requests were adapted."""
        return notes_on(self.adaptations)

    def stop(self, cause: NoAnswer) -> None:
        self.stopped_by = self.stopped_by or cause
        self._halt.set()

    def close(self) -> None:
        """End the run for this client, so that threads which are still at work send no more."""
        self.stop(NoAnswer(NOT_RUN))

    def release(self) -> None:
        """Close what the calling thread holds."""
        if connection := vars(self._local).pop("connection", None):
            connection.close()

    def ask(
        self, request: Request, ledger: Ledger, is_usable: Callable[[Reply], bool] = lambda _: True
    ) -> Reply:
        """Get a reply, from the cache if it is there. One that is not usable is not cached."""
        if not self._cache or not self._route:
            return self._ask_live(request, ledger)
        encoded = EncodedRequest(self.endpoint, request)
        if entry := self._cache.find(self._route, encoded, ledger.trial):
            as_sent = encoded
            if entry.adaptations:
                as_sent = EncodedRequest(self.endpoint, request, entry.adaptations)
            if as_sent.adaptations == entry.adaptations:  # or else the config now forbids one
                with suppress(NoAnswer):
                    return self._replay(as_sent, entry, ledger)
        self._cache.require_online()
        seconds_before = ledger.seconds
        reply = self._ask_live(request, ledger)
        last = ledger.exchanges[-1]
        if is_usable(reply) and self._cache.admits(
            ledger.case,
            _said([reply.as_message()]) + [reply.reasoning],
            body=last.folded or last.response,
            context=[request.system, *_said(request.messages)],
        ):
            seconds = ledger.seconds - seconds_before
            rejected = self.sampling == "rejected"
            entry = CachedReply(last.as_response(), seconds, rejected, last.adaptations)
            self._cache.keep(self._route, encoded, ledger.trial, entry)
        return reply

    def _replay(self, encoded: EncodedRequest, entry: CachedReply, ledger: Ledger) -> Reply:
        reply = encoded.read(entry.response)
        body = self._bodies.write(encoded.sent, encoded.request.tools)
        exchange = RawExchange(encoded.url, body, entry.response.status, entry.response.content)
        exchange.replayed, exchange.content_type = True, entry.response.headers["content-type"]
        exchange.note_stream(encoded)
        ledger.exchanges.append(exchange)
        ledger.seconds += entry.seconds
        self._learn(entry.adaptations, rejects_temperature=entry.rejected)
        return reply

    def _learn(self, adaptations: Adaptations, *, rejects_temperature: bool) -> None:
        with self._learning:
            self.adaptations |= adaptations
        if rejects_temperature:
            self.sampling = "rejected"

    def _ask_live(self, request: Request, ledger: Ledger) -> Reply:
        answers_before = self._answers
        try:
            with ledger.warm_up.turn() if ledger.warm_up else nullcontext():
                reply = self._ask_adapting(request, ledger)
        except NoAnswer as error:
            silent = self._answers == answers_before
            # A refusal of one request says nothing of a target that has answered others.
            is_finding = isinstance(error, Malformed) and (
                self.endpoint.app or ledger.has_changed_tools
            )
            if silent and not is_finding and (error.remedy == "retry" or not self._answers):
                self._hopeless.add(ledger.case)
            dead = silent and isinstance(error, Unreachable)
            if error.remedy == "stop" or dead or len(self._hopeless) >= _HOPELESS_CASES:
                self.stop(error)
            raise
        self._answers += 1
        self._hopeless.clear()
        if prices := self.endpoint.prices:
            ledger.exchanges[-1].cost = prices.cost_of(reply.usage)
        return reply

    def _ask_adapting(self, request: Request, ledger: Ledger) -> Reply:
        """Ask, and reword the request for as long as each refusal shows a new way to."""
        ledger.adaptations, rejected = self.adaptations, self.sampling == "rejected"
        while True:
            if rejected:
                request = replace(request, temperature=None)
            try:
                reply = self._ask_with_retries(request, ledger)
            except Adaptable as refusal:
                ledger.adaptations |= {refusal.adaptation}
            except Rejected as rejection:
                if rejection.setting != "temperature" or rejected:
                    raise
                rejected = True
            else:
                # Only now is it certain: an error may name a setting merely by quoting the request.
                self._learn(ledger.adaptations, rejects_temperature=rejected)
                return reply

    def _ask_with_retries(self, request: Request, ledger: Ledger) -> Reply:
        failures = excused = 0
        for tries in count():
            cuts = self._pacer.cuts
            try:
                with self._pacer.turn():
                    return self.send(request, ledger)
            except WentStale:
                continue  # the next try has a new connection, so this cannot repeat
            except NoAnswer as error:
                if error.remedy != "retry":
                    raise
                if ledger.warm_up:
                    ledger.warm_up.end()
                # A 429 that made us slow down was our own doing, and uses up no retry.
                slowed = isinstance(error, Throttled) and self._pacer.cuts > cuts and self._answers
                if self._may_be_a_minutes_quota(error):
                    backoff = _backoff(tries, longest=15)
                elif slowed and failures and excused < _MOST_EXCUSED:
                    excused += 1
                    backoff = _backoff(failures - 1)
                elif failures < self._retries_after(error):
                    backoff = _backoff(failures)
                    failures += 1
                else:
                    raise
                if (error.wait or 0) > LONGEST_WAIT:
                    message = f"{error} (it asks for a wait of {error.wait:.0f} s)"
                    raise NoAnswer(message, "stop") from None
                if self._halt.wait(backoff if error.wait is None else error.wait):
                    raise
        raise AssertionError("unreachable")

    def _may_be_a_minutes_quota(self, error: NoAnswer) -> bool:
        names_no_wait = isinstance(error, Throttled) and error.wait is None
        return names_no_wait and self.endpoint.retries > 0 and self._pacer.quota_may_renew

    def _retries_after(self, error: NoAnswer) -> int:
        never_there = isinstance(error, Unreachable) and not self._answers
        return min(self.endpoint.retries, 2) if never_there else self.endpoint.retries

    def send(self, request: Request, ledger: Ledger) -> Reply:
        """Send the request once, with no retry."""
        self._admit()
        encoded = EncodedRequest(self.endpoint, request, ledger.adaptations)
        exchange = RawExchange(encoded.url, self._bodies.write(encoded.sent, request.tools))
        exchange.adaptations = encoded.adaptations
        ledger.exchanges.append(exchange)
        started = time.monotonic()
        try:
            reply = encoded.read(self._deliver(exchange, request.envelope))
        except NoAnswer as error:
            exchange.error = str(error)
            raise
        finally:
            exchange.note_stream(encoded)
        ledger.seconds += time.monotonic() - started
        return reply

    def _admit(self) -> None:
        if self.stopped:
            raise NoAnswer(self.stopped, "stop")
        self._budget.take()

    def _deliver(self, exchange: RawExchange, envelope: Envelope) -> Response:
        if "connection" not in vars(self._local):
            self._local.connection = Connection(exchange.url)
        connection: Connection = self._local.connection
        method, headers = envelope.method, headers_for(self.endpoint, envelope)
        if aws := self.endpoint.aws:
            now = datetime.now(UTC)
            headers = headers | signature_headers(aws, exchange.url, exchange.request, now, method)
        seconds = self.endpoint.timeout
        response = connection.request(method, exchange.url, headers, exchange.request, seconds)
        exchange.status, exchange.response = response.status, response.content
        exchange.content_type = response.headers.get("content-type", "")
        return response


def _said(messages: Iterable[Message]) -> list[str]:
    return [text for each in messages for text in (each.text, *(c.arguments for c in each.calls))]


def _backoff(earlier_waits: int, longest: float = 8) -> float:
    return min(0.5 * 2.0 ** min(earlier_waits, 10), longest) * random.uniform(0.75, 1)
