"""An application that the gate has in hand: its listener, its processes and what they asked."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from gate.core.app import App, Ending, EndingKind
from gate.core.chat import Reply, Request
from gate.core.errors import NoAnswer
from gate.core.jsontext import show
from gate.core.response import Response
from gate.protocols.endpoint import Endpoint
from gate.runner.apps.inputs import Opening
from gate.runner.apps.listener import Incoming, Listener
from gate.runner.apps.pool import Pool
from gate.runner.apps.visit import CLOSING_TEXT, Asked, Visit, follows_a_closing, response_with
from gate.runner.targets.app import AppClient
from gate.runner.targets.model import Ledger, RawExchange
from gate.runner.targets.pacing import Budget
from gate.storage.cache import Cache
from gate.suite.apps import slots_of

_SECONDS_TO_CLOSE = 10  # for an application that is not yet known to end after the closing text


@dataclass(slots=True)
class Observation:
    """What one start of the application showed of one case."""

    request: Request | None = None  # the request under test
    ending: Ending | None = None  # set if it made none, or failed after it
    outage: NoAnswer | None = None
    was_heard: bool = False
    unreadable: str = ""
    got_history: bool = False
    carries_over: bool = False  # its request holds the end of an earlier case
    headers: frozenset[str] = frozenset()
    forced_tools: frozenset[str] = frozenset()
    spent: list[RawExchange] = field(default_factory=list)  # until a trial accounts for them


class RunningApp:
    def __init__(
        self,
        app: App,
        endpoint: Endpoint,
        keys: Collection[str],
        budget: Budget | None,
        cache: Cache | None = None,
    ) -> None:
        """With no `budget`, nothing is sent to the model. The application never gets the `keys`."""
        self.app, self._seconds = app, endpoint.timeout
        # Whether it ends well once it has the closing text. One that wants JSON may not.
        self.closes_cleanly: bool | None = None
        self._listener = Listener()
        self._pool = Pool(app, endpoint, self._listener, keys)
        untouched = replace(endpoint, model="", params={}, max_tokens=None)
        self._forwarder = AppClient(untouched, budget, cache) if budget else None

    def close(self) -> None:
        if self._forwarder:
            self._forwarder.close()
        self._pool.close()
        self._listener.stop()

    def cool_down(self) -> None:
        """End the warm processes, so that the next case gets a fresh one."""
        self._pool.end_idle()

    @contextmanager
    def visit(self, opening: Opening, ledger: Ledger) -> Iterator[Visit]:
        """Start the application on a case. What it sends on to the model goes into `ledger`."""
        worker = self._pool.take(opening)
        visit = Visit(worker, partial(self._forward, ledger), self._seconds)
        self._listener.answerers[worker.token] = visit.answer
        try:
            visit.begin(opening.input(self.app, worker.model_url))
            yield visit
        finally:
            if self.closes_cleanly is False and not worker.instance.is_reusable:
                worker.instance.end()
            visit.close(None if self.closes_cleanly else _SECONDS_TO_CLOSE)
            del self._listener.answerers[worker.token]
            self._pool.give_back(worker)

    def observe(self, opening: Opening, case_id: str = "") -> Observation:
        """Start the application, take its request under test, and let it end with no tool run."""
        ledger = Ledger(case_id)
        with self.visit(opening, ledger) as visit:
            first = visit.next()
        seen = Observation(
            was_heard=visit.was_heard,
            unreadable=visit.unreadable,
            got_history="history" in slots_of(self.app) or visit.worker.instance.takes_history,
            forced_tools=frozenset(visit.forced_tools),
            spent=ledger.exchanges,
        )
        ending = visit.close()
        if not isinstance(first, Asked):
            seen.ending, seen.outage = ending, visit.outage
            return seen
        seen.request, seen.headers, seen.outage = first.request, first.headers, visit.outage
        # Otherwise the closing text may have come from the case, or in place of a forwarded reply.
        if self._forwarder and all(m.text != CLOSING_TEXT for m in opening.history):
            seen.carries_over = follows_a_closing(first.request)
        is_clean = ending.kind is EndingKind.ANSWERED
        if self.closes_cleanly is None:
            self.closes_cleanly = is_clean
        elif self.closes_cleanly and not is_clean:
            seen.ending = ending
        return seen

    def ending_on_a_real_reply(self, opening: Opening, ledger: Ledger) -> Ending | None:
        """Give it the model's own words in place of the closing text. None if there are none."""
        if self._forwarder is None:
            return None
        with self.visit(opening, ledger) as visit:
            asked = visit.next()
            if not isinstance(asked, Asked):
                return None
            try:
                reply = self._forwarder.ask(asked.request, ledger)
            except NoAnswer:
                return None  # the trials will meet the same outage, and report it
            finally:
                self._forwarder.release()
            if reply.calls or reply.stray_calls or reply.fault:
                return None
            asked.answer(ledger.exchanges[-1].as_response())
            event = visit.next(_SECONDS_TO_CLOSE)
            return None if isinstance(event, Asked) or visit.outage else event

    def _forward(self, ledger: Ledger, incoming: Incoming, request: Request | None) -> Response:
        forwarder = self._forwarder
        if forwarder is None:
            if request is None:
                raise NoAnswer("the application needs the model before it offers any tool")
            return response_with(Reply(CLOSING_TEXT), request)
        # Its exchanges join the trial's, and its time stays out of the target's latency.
        own = Ledger(ledger.case)
        try:
            if request is None:
                kind = incoming.headers.get("content-type", "application/json")
                return forwarder.forward(
                    incoming.method, incoming.path, incoming.content, kind, own
                )
            _refuse_unforced_calls(forwarder.ask(request, own), request)
            return own.exchanges[-1].as_response()
        finally:
            ledger.exchanges += own.exchanges
            forwarder.release()


def _refuse_unforced_calls(reply: Reply, request: Request) -> None:
    """Some servers ignore a forced choice, and the application would run whatever they call."""
    offered = {tool.name for tool in request.tools} - {request.forced_tool}
    for call in (*reply.calls, *reply.stray_calls):
        if call.name in offered and not call.hosted:
            raise NoAnswer(
                f"the app forced the tool {show(request.forced_tool)} and the model called "
                f"{show(call.name)}, which was kept from the app"
            )
