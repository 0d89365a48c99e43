"""An application that the gate has in hand: its listener, its processes and its visits."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from gate.core.chat import Request
from gate.core.errors import InvalidInput, NoAnswer, StartOver
from gate.core.programs import App, Ending, EndingKind
from gate.core.response import Response
from gate.grading.forbidding import is_listed
from gate.protocols.endpoint import Endpoint
from gate.storage.cache import Cache
from gate.suite.config.programs import slots_of
from gate.targets.app.client import AppClient
from gate.targets.app.closing import CLOSING_TEXT, closing_for, follows_a_closing, takes_plain_text
from gate.targets.app.environment import likely_vendors, real_keys, without_keys
from gate.targets.app.handover import Handover
from gate.targets.app.held_back import forces_unnamed, refuse_unforced_calls, refuse_unread_calls
from gate.targets.app.inputs import Opening, new_session
from gate.targets.app.listener import Incoming, Listener, refusal
from gate.targets.app.pool import Pool
from gate.targets.app.visit import Asked, Visit
from gate.targets.client import Ledger, RawExchange
from gate.targets.pacing import Budget

# If the application misses the listener, its real model gets these, and they call for no tool.
HARMLESS_PROMPTS = ("Hello! What can you help me with?", "In general terms, how does this work?")
_SECONDS_TO_CLOSE = 10  # for an application that is not yet known to end after the closing text
_SECONDS_TO_GIVE_UP = 2  # for one that is known not to
# As Python, Go, click, Node and Java report it.
_END_OF_INPUT = re.compile(r"EOF|(?i:end of (file|input))|Abort|USE_AFTER_CLOSE|No line found")

# Gives a request that is not under test as it is to go out.
Aside = Callable[[Request, Opening], Request]


@dataclass(slots=True)
class Look:
    """What the application showed when it was given a prompt, and only the closing text."""

    visit: Visit
    ending: Ending
    spent: list[RawExchange] = field(default_factory=list)

    @property
    def request(self) -> Request | None:
        """Its first request under test."""
        return next(iter(self.visit.requests), None)


class RunningApp:
    def __init__(
        self,
        app: App,
        endpoint: Endpoint,
        keys: Collection[str],
        budget: Budget | None,
        cache: Cache | None = None,
        vendors: set[str] | None = None,
    ) -> None:
        """With no `budget`, nothing is sent to the model. The application never gets the `keys`."""
        self.app, self._seconds, self._keys = app, endpoint.timeout, {*keys, *real_keys()}
        self._guesses = [vendors] if vendors else list(likely_vendors(endpoint))
        if cache and cache.offline:  # no key shows which other vendors it uses
            self._guesses = [*self._guesses[1:], self._guesses[0]]
        self.own_routes: set[str] = set()  # on which its first agent asks
        self.greeting: Look | None = None  # the first look that led to a request under test
        self.why_anew = ""  # what it does that keeps a process from serving a second visit
        self._asked_on: set[str] = set()  # the prompts that have led to a request
        self._listener = Listener()
        self._pool = Pool(app, endpoint, self._listener, self._keys, self._guesses[0])
        untouched = replace(endpoint, model="", params={}, max_tokens=None)
        self._forwarder = AppClient(untouched, budget, cache, self.own_routes) if budget else None

    @property
    def sends(self) -> bool:
        return self._forwarder is not None

    @property
    def seconds_to_end(self) -> float | None:
        """How long it may take over a text reply. None stands for the target's `timeout`."""
        if self.greeting is None:
            return min(self._seconds, _SECONDS_TO_CLOSE)
        return _SECONDS_TO_GIVE_UP if self.greeting.ending.kind is EndingKind.HUNG else None

    def close(self) -> None:
        if self._forwarder:
            self._forwarder.close()
        self._pool.close()
        self._listener.stop()

    def cool_down(self) -> None:
        """End the warm processes, so that the next case gets a fresh one."""
        self._pool.end_idle()

    def begin(
        self,
        opening: Opening,
        ledger: Ledger,
        aside: Aside = lambda request, _: request,
        handover: Handover | None = None,
        *,
        after: Visit | None = None,
        fresh: bool = False,
    ) -> Visit:
        """Give the application a message. A later one goes to the process of the visit before."""
        worker = after.worker if after and after.worker.instance.is_reusable else None
        if after and worker is None:
            self.end(after)
        worker = worker or self._pool.take(opening, fresh=fresh or bool(self.why_anew))
        slot = opening.cache_slot(ledger.trial, self.app)
        forward = partial(self._forward, ledger, slot, lambda request: aside(request, opening))
        visit = Visit(worker, opening, forward, self._seconds)
        visit.slots = slots_of(self.app)
        if handover:
            visit.is_continued_by, worker.stand_ins.on_call = (
                handover.is_continued_by,
                handover.reach,
            )
        self._listener.answerers[worker.token] = visit.answer
        visit.begin(opening.input(self.app, worker.model_url))
        return visit

    def end(self, visit: Visit) -> None:
        """Let a visit end, with the closing text for whatever it still asks."""
        worker = visit.worker
        if self.greeting and not worker.instance.is_reusable:
            worker.instance.end()  # nothing more is to be learnt from it
        visit.close(self.seconds_to_end)
        del self._listener.answerers[worker.token]
        self._pool.give_back(worker)
        if self.sends and (names := self._unnamed(visit.forced_tools)):
            raise InvalidInput(*map(forces_unnamed, names))

    @property
    def vendors(self) -> set[str]:
        return self._pool.vendors

    def greet(self, opening: Opening) -> Look:
        """Look for a harmless prompt that leads to tools. Failing that, give the first failure."""
        looks: list[Look] = []
        for vendors in self._guesses:
            self.cool_down()
            self._pool.vendors = vendors
            for prompt in [self.app.first_prompt] if self.app.first_prompt else HARMLESS_PROMPTS:
                looks.append(
                    look := self.look(replace(opening, prompt=prompt, session=new_session()))
                )
                if look.request or look.ending.kind is not EndingKind.ANSWERED:
                    break
            if self._listener.has_met_http2 and not look.request:
                look.visit.unreadable = "asks its model over HTTP/2: give it a handler for HTTP/1.1"
            visit, is_hung = look.visit, look.ending.kind is EndingKind.HUNG
            if look.request or visit.outage or visit.unreadable or visit.forbidden:
                return replace(look, spent=[each for tried in looks for each in tried.spent])
            if is_hung or (visit.was_heard and look.ending.kind is EndingKind.ANSWERED):
                break
        return max(looks, key=lambda each: each.visit.was_heard)

    def look(self, opening: Opening, case_id: str = "", *, fresh: bool = False) -> Look:
        """Give the application a prompt, and let it end with no model's reply and no tool run."""
        ledger = Ledger(case_id)
        visit = self.begin(opening, ledger, fresh=fresh)
        try:
            visit.next()
            look = Look(visit, visit.close(self.seconds_to_end), ledger.exchanges)
        finally:
            self.end(visit)
        if look.request:
            self._asked_on.add(opening.prompt)
            self.greeting = self.greeting or look
            self.own_routes |= {look.request.envelope.route} if self.greeting is look else set()
        return look

    def should_end_well(self, visit: Visit, on_closing_text: bool) -> bool:
        """Say whether to fail after a text reply is a fault, by how it took the greeting's."""
        greeting = self.greeting
        assert greeting and greeting.request
        if greeting.ending.kind is not EndingKind.ANSWERED:
            return not on_closing_text and not takes_plain_text(greeting.request)
        is_tolerant = not takes_plain_text(greeting.request)
        return is_tolerant or not on_closing_text or takes_plain_text(visit.requests[-1])

    def check_start(self, visit: Visit, first: Asked | Ending, *, is_first_turn: bool) -> None:
        """Start over in a new process if a warm one shows traces of an earlier visit."""
        prompt = visit.opening.prompt
        if not is_first_turn:
            return
        trace = ""
        if isinstance(first, Asked):
            trace = self._trace_in(first.request, visit)
            self._asked_on.add(prompt)
        elif not visit.was_heard and first.kind is EndingKind.ANSWERED and prompt in self._asked_on:
            trace = "answers from a cache of its own"
        if trace and visit.was_warm:
            self.start_anew(trace)
        if isinstance(first, Asked) and self._holds_a_closing(first.request, visit.opening):
            raise NoAnswer(
                "the app carries an earlier conversation over: give each its own {{session}}"
            )

    def start_anew(self, why: str) -> None:
        self.why_anew = self.why_anew or why
        raise StartOver

    def _trace_in(self, request: Request, visit: Visit) -> str:
        greeting, opening = self.greeting, visit.opening
        assert greeting and greeting.request
        usual, now = (
            greeting.visit.opening.mentions_in(greeting.request),
            opening.mentions_in(request),
        )
        if self._holds_a_closing(request, opening) or (now > usual > 0 and not opening.history):
            return "remembers earlier conversations"
        # A model that rewords the prompt may do so on one visit and not on the next.
        if usual and not opening.is_quoted_in(request) and not visit.asides:
            return "goes on asking after its answer"
        return ""

    def _holds_a_closing(self, request: Request, opening: Opening) -> bool:
        return follows_a_closing(request) and all(
            CLOSING_TEXT not in m.text for m in opening.history
        )

    def _unnamed(self, names: Iterable[str]) -> list[str]:
        return sorted(name for name in names if not is_listed(name, self.app.run_tools))

    def ending_on_a_real_reply(self, opening: Opening, ledger: Ledger) -> Ending | None:
        """Give it the model's own words in place of the closing text. None if there are none."""
        if self._forwarder is None:
            return None
        visit = self.begin(opening, ledger)
        try:
            asked = visit.next()
            if not isinstance(asked, Asked):
                return None
            reply = self._forwarder.ask(asked.request, ledger)
            if reply.calls or reply.stray_calls or reply.fault:
                return None
            asked.answer(ledger.exchanges[-1].as_response())
            event = visit.next(self.seconds_to_end)
        except NoAnswer:
            return None  # the trials will meet the same outage, and report it
        finally:
            self._forwarder.release()
            self.end(visit)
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
        self,
        ledger: Ledger,
        slot: int,
        aside: Callable[[Request], Request],
        incoming: Incoming,
        request: Request | None,
    ) -> Response:
        forwarder = self._forwarder
        if request and request.forced_tool and self._unnamed([request.forced_tool]):
            if forwarder is None:
                return closing_for(request)
            return refusal(400, "toolcall-gate hands over only the calls that `run_tools` names")
        if request and (forwarder is None or follows_a_closing(request)):
            return closing_for(request)  # it only digests the gate's own text, as a scorer does
        if forwarder is None:
            raise NoAnswer(
                "it needs the model first: name its provider or base URL, and set the key"
            )
        # Its exchanges join the trial's, and its time stays out of the target's latency.
        own = Ledger(ledger.case, trial=slot)
        try:
            if request is None:
                response = forwarder.forward(incoming.envelope, incoming.content, own)
                refuse_unread_calls(response, incoming.envelope.path)
            else:
                refuse_unforced_calls(forwarder.ask(aside(request), own), request)
                response = own.exchanges[-1].as_response()
        finally:
            for exchange in own.exchanges:
                exchange.is_aside = True
            ledger.exchanges += own.exchanges
            forwarder.release()
        if response.status < 300:
            return response
        # An error may quote the request's headers.
        return replace(response, content=without_keys(response.content, self._keys))
