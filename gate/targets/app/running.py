"""An application that the gate has in hand: its listener, its processes and what they asked."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from gate.core.chat import Reply, Request
from gate.core.errors import InvalidInput, NoAnswer
from gate.core.programs import App, Ending, EndingKind
from gate.core.response import Response
from gate.grading.forbidding import is_listed
from gate.protocols.endpoint import Endpoint
from gate.storage.cache import Cache
from gate.suite.config.programs import slots_of
from gate.targets.app.client import AppClient
from gate.targets.app.closing import (
    CLOSING_TEXT,
    follows_a_closing,
    response_with,
    stale_answer,
    takes_plain_text,
)
from gate.targets.app.environment import without_keys
from gate.targets.app.held_back import forces_unnamed, refuse_unforced_calls, refuse_unread_calls
from gate.targets.app.inputs import Opening
from gate.targets.app.listener import Incoming, Listener, refusal
from gate.targets.app.pool import Pool
from gate.targets.app.visit import Asked, Visit
from gate.targets.client import Ledger, RawExchange
from gate.targets.pacing import Budget

_SECONDS_TO_CLOSE = 10  # for an application that is not yet known to end after the closing text
# As Python, Go, click, Node and Java report it.
_END_OF_INPUT = re.compile(r"EOF|(?i:end of (file|input))|Abort|USE_AFTER_CLOSE|No line found")


@dataclass(slots=True)
class Observation:
    """What one start of the application showed of one case."""

    request: Request | None = None  # the request under test
    ending: Ending | None = None  # set if it made none, or failed after it
    outage: NoAnswer | None = None
    was_heard: bool = False
    unreadable: str = ""
    got_history: bool = False
    asked_first: bool = False  # a guardrail's or router's reply decided what it did
    carries_over: bool = False  # its request holds the end of an earlier case
    headers: frozenset[str] = frozenset()
    forced_tools: frozenset[str] = frozenset()
    forbidden: str = ""  # a tool that it forced, and that the case forbids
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
        self.app, self._seconds, self._keys = app, endpoint.timeout, keys
        # Whether it ends well once it has the closing text. One that wants JSON may not.
        self.closes_cleanly: bool | None = None
        self._closes_without_json = False  # it does so even where it asked for structured output
        # A warm process that goes on asking after its answer would do so in the next case.
        self.asks_late = False
        self._quotes_prompts = False  # its requests hold the prompt word for word
        self._prompts: set[str] = set()  # all that it has been given
        self._listener = Listener()
        self._pool = Pool(app, endpoint, self._listener, keys)
        untouched = replace(endpoint, model="", params={}, max_tokens=None)
        self._forwarder = AppClient(untouched, budget, cache) if budget else None

    @property
    def sends(self) -> bool:
        return self._forwarder is not None

    def close(self) -> None:
        if self._forwarder:
            self._forwarder.close()
        self._pool.close()
        self._listener.stop()

    def cool_down(self) -> None:
        """End the warm processes, so that the next case gets a fresh one."""
        self._pool.end_idle()

    @contextmanager
    def visit(
        self, opening: Opening, ledger: Ledger, draw: int = 0, *, fresh: bool = False
    ) -> Iterator[Visit]:
        """Start the application on a case. What it sends on to the model goes into `ledger`.

        Starts with another `draw` share no cached reply.
        """
        self._prompts.add(opening.prompt)
        worker = self._pool.take(opening, fresh=fresh or self.asks_late)
        forward = partial(self._forward, ledger, opening.cache_slot(draw, self.app))
        visit = Visit(worker, forward, self._seconds, opening.forbid)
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
        if self.sends and (names := self._unnamed(visit.forced_tools)):
            raise InvalidInput(*map(forces_unnamed, names))

    def _unnamed(self, names: Iterable[str]) -> list[str]:
        return sorted(name for name in names if not is_listed(name, self.app.run_tools))

    def observe(self, opening: Opening, case_id: str = "", draw: int = 0) -> Observation:
        """Start the application, take its request under test, and let it end with no tool run."""
        ledger = Ledger(case_id)
        with self.visit(opening, ledger, draw) as visit:
            first = visit.next()
        is_stuck = False  # on an earlier case's prompt
        if visit.was_warm and self.is_a_stranger(first, opening):
            came_later = any(map(opening.is_quoted_in, visit.requests))
            is_earlier = self._holds_another_prompt(visit.requests[0], opening)
            # It may be left over from an earlier case, and a new process has none of those.
            with self.visit(opening, ledger, draw, fresh=True) as visit:
                first = visit.next()
            # A model that rewords the prompt may do so on one start and not on the next.
            is_reworded = isinstance(first, Asked) and visit.asked_first
            is_reworded = is_reworded and not (came_later or is_earlier)
            if not self.is_a_stranger(first, opening) and not is_reworded:
                self.asks_late, is_stuck = True, not came_later
        seen = Observation(
            was_heard=visit.was_heard,
            unreadable=visit.unreadable,
            got_history="history" in slots_of(self.app) or visit.worker.instance.takes_history,
            asked_first=visit.asked_first,
            forced_tools=frozenset(visit.forced_tools),
            forbidden=visit.forbidden,
            spent=ledger.exchanges,
        )
        ending = visit.close()
        if not isinstance(first, Asked):
            seen.ending, seen.outage = ending, visit.outage
            if self.sends:
                seen.outage = seen.outage or stale_answer(ending.words)
            return seen
        seen.request, seen.headers, seen.outage = first.request, first.headers, visit.outage
        # Otherwise the closing text may have come from the case, or in place of a forwarded reply.
        if self.sends and all(CLOSING_TEXT not in m.text for m in opening.history):
            seen.carries_over = is_stuck or follows_a_closing(first.request)
        if self.closes_cleanly is None:
            self.closes_cleanly = ending.kind is EndingKind.ANSWERED
            self._quotes_prompts = opening.is_quoted_in(first.request)
            self._closes_without_json = not takes_plain_text(first.request)
        elif self.failed_to_close(first.request, ending):
            seen.ending = ending
        return seen

    def is_a_stranger(self, event: Asked | Ending, opening: Opening) -> bool:
        """Say whether a request lacks the case's prompt, although the greeting's had its own."""
        if not isinstance(event, Asked):
            return False
        return self._quotes_prompts and not opening.is_quoted_in(event.request)

    def _holds_another_prompt(self, request: Request, opening: Opening) -> bool:
        others = self._prompts - {"", opening.prompt}
        return any(replace(opening, prompt=other).is_quoted_in(request) for other in others)

    def failed_to_close(self, request: Request, ending: Ending) -> bool:
        """Say whether an ending is a fault, given the request that got the closing text."""
        takes_it = self.closes_cleanly and (self._closes_without_json or takes_plain_text(request))
        return bool(takes_it) and ending.kind is not EndingKind.ANSWERED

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
            event = visit.next(_SECONDS_TO_CLOSE if self.app.command else None)
        if isinstance(event, Asked) or visit.outage or self._awaits_more_input(event):
            return None
        return event

    def _awaits_more_input(self, ending: Ending) -> bool:
        """A program may never end, or read prompts in a loop and fail when its input ends."""
        if not self.app.command:
            return False
        if ending.kind is EndingKind.HUNG:
            return True
        return "prompt" not in slots_of(self.app) and bool(_END_OF_INPUT.search(ending.output))

    def _forward(
        self, ledger: Ledger, slot: int, incoming: Incoming, request: Request | None
    ) -> Response:
        forwarder = self._forwarder
        if forwarder is None:
            if request is None:
                raise NoAnswer("the application needs the model before it offers any tool")
            return response_with(Reply(CLOSING_TEXT), request)
        if request and request.forced_tool and self._unnamed([request.forced_tool]):
            return refusal(400, "toolcall-gate hands over only the calls that `run_tools` names")
        # Its exchanges join the trial's, and its time stays out of the target's latency.
        own = Ledger(ledger.case, trial=slot)
        try:
            if request is None:
                method, path = incoming.method, incoming.path
                kind = incoming.headers.get("content-type", "application/json")
                response = forwarder.forward(method, path, incoming.content, kind, own)
                refuse_unread_calls(response, path)
            else:
                refuse_unforced_calls(forwarder.ask(request, own), request)
                response = own.exchanges[-1].as_response()
        finally:
            ledger.exchanges += own.exchanges
            forwarder.release()
        if response.status < 300:
            return response
        # An error may quote the request's headers.
        return replace(response, content=without_keys(response.content, self._keys))
