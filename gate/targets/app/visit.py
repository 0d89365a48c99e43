"""One pass of an application through one case, and the requests that it makes on the way."""

import queue
import re
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from gate.core import jsontext
from gate.core.chat import Json, Request
from gate.core.errors import NoAnswer
from gate.core.programs import Ending, EndingKind
from gate.core.response import Response
from gate.grading.forbidding import is_listed
from gate.protocols.codec import codec_for_path
from gate.protocols.reading import OffProtocol
from gate.system.applications import Input, Server
from gate.targets.app.closing import closing_for
from gate.targets.app.inputs import Opening
from gate.targets.app.listener import Incoming, refusal
from gate.targets.app.pool import Worker
from gate.targets.app.routes import BLOCKED, ROUTES, TARGET
from gate.targets.app.web import read_web_answer

_MOST_CLOSINGS = 12  # an application that wants something other than text may never stop asking
_MOST_REPLIES = 100  # to forwarded requests, in one case; beyond that it is in a loop
_MOST_OTHERS = 5000  # embeddings and the like, of which it may need many as it starts
_SHORTEST_TIMEOUT = 0.9  # seconds; one that ends sooner did not tire of waiting for the model
_TOOL_KEYS = ("tools", "functions", "toolConfig")

# Sends on a request that is not under test. It is also given that request decoded, if it can be.
Forward = Callable[[Incoming, Request | None], Response]


@dataclass(frozen=True, slots=True)
class Asked:
    """A request under test, for which the application is waiting."""

    request: Request
    port: int  # that it came from
    _answer: Future[Response] = field(default_factory=Future)

    @property
    def is_open(self) -> bool:
        return not self._answer.done()

    def answer(self, response: Response) -> None:
        if self.is_open:
            self._answer.set_result(response)

    def wait(self) -> Response:
        return self._answer.result()


class Visit:
    def __init__(self, worker: Worker, opening: Opening, forward: Forward, seconds: float) -> None:
        self.worker, self.opening = worker, opening
        self.was_warm = worker.instance.is_reusable  # it has served another visit
        self.was_heard = False  # some request reached the listener
        self.outage: NoAnswer | None = None  # why a forwarded request got no answer
        self.unreadable = ""  # what it did that the gate cannot take, as in "asks for…"
        self.forced_tools: set[str] = set()  # whose calls it got, by forcing them
        self.requests: list[Request] = []  # all that could have been under test
        self.asides: list[Request] = []  # its other requests for a reply, such as a guardrail's
        self.forbidden = ""  # a tool that it forced in vain, since `forbid` lists it
        self.slots: set[str] = set()  # those that its config has
        self.is_graded = False  # its ending is
        # A request without tools is under test too, if it holds the result of a call.
        self.is_continued_by: Callable[[Request], bool] = lambda _: False
        self._forward, self._seconds = forward, seconds
        self._events: queue.SimpleQueue[Asked | Ending] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._waiting: list[Asked] = []
        self._is_closing = False
        self._unanswered, self._forwarding = Waits(), Waits()
        self._closings = self._forwarded = self._others = 0
        self._ending: Ending | None = None

    def begin(self, given: Input) -> None:
        threading.Thread(target=self._run, args=(given,), daemon=True).start()

    @property
    def unknown(self) -> Opening | None:
        """The history that the application has no way to know, with the prompt that follows it."""
        given = self.slots | self.worker.instance.takes
        if "history" in given:
            return None
        has_session = "session" in given and "session" not in self.opening.variables
        unknown = self.opening.first_turn if has_session else self.opening
        return unknown if unknown.history else None

    @property
    def last_request_text(self) -> str:
        latest = [*self.requests[-1:], *self.asides[-1:]]
        return "\n".join(text for request in latest for text in request.texts)

    def next(self, seconds: float | None = None) -> Asked | Ending:
        """Wait for its next request under test, or for its end. One that hangs is ended."""
        seconds = seconds or self._seconds
        while self._ending is None:
            forwarded = self._forwarded
            try:
                event = self._events.get(timeout=seconds)
            except queue.Empty:
                if self._forwarding or self._forwarded > forwarded:
                    continue  # the time was the model's
                reason = f"was ended after {seconds:g} s"
                if not self.worker.instance.has_started:
                    reason += ", before it had started" + (
                        " to listen" if isinstance(self.worker.instance, Server) else ""
                    )
                event = Ending(EndingKind.HUNG, reason=reason, output=self.worker.instance.end())
            if isinstance(event, Asked):
                return event
            self._ending = event
        return self._ending

    def close(self, seconds: float | None = None) -> Ending:
        """Answer whatever it asks from now on with the closing text, and wait for its end."""
        with self._lock:
            self._is_closing = True
        for asked in self._waiting:
            asked.answer(closing_for(asked.request))
        event = self.next(seconds)
        while isinstance(event, Asked):
            event = self.next(seconds)
        return event

    def answer(self, incoming: Incoming) -> Response:
        """Take a request from the application. The listener calls this, on a thread of its own."""
        self.was_heard = True
        with self._unanswered.one():
            return self._answer(incoming)

    def _answer(self, incoming: Incoming) -> Response:
        try:
            request = _decoded(incoming)
        except OffProtocol as error:
            # To send it on would let the model's calls reach real tools.
            self.unreadable = self.unreadable or str(error)
            return refusal(400, f"toolcall-gate stops the app, as it {error}")
        if request and request.forced_tool:
            if is_listed(request.forced_tool, self.opening.forbid):
                self.forbidden = request.forced_tool
                return refusal(400, "toolcall-gate keeps a forbidden call from the application")
            self.forced_tools.add(request.forced_tool)
        if request is None or not self._is_under_test(request):
            return self._send_on(incoming, request)
        with self._lock:
            self.requests.append(request)
            if self._is_closing:
                self._closings += 1
                if self._closings > _MOST_CLOSINGS:
                    return refusal(400, "toolcall-gate has no more to say in this case")
                return closing_for(request)
            # An SDK that tires of waiting sends the same again, and that is no new request.
            asked = next((a for a in self._waiting if a.is_open and a.request == request), None)
            if asked is None:
                asked = Asked(request, incoming.port)
                self._waiting.append(asked)
                self._events.put(asked)
        return asked.wait()

    def _is_under_test(self, request: Request) -> bool:
        if request.forced_tool:
            return False
        with self._lock:
            if request.tools or self.is_continued_by(request):
                return True
            return any(asked.is_open and asked.request == request for asked in self._waiting)

    def _send_on(self, incoming: Incoming, request: Request | None) -> Response:
        with self._lock:
            self.asides += [request] if request else []
            self._others += request is None
        if self._is_in_a_loop():
            self.worker.instance.end()
            return refusal(400, "toolcall-gate sends on no more requests in this case")
        with self._forwarding.one():
            try:
                response = self._forward(incoming, request)
            except NoAnswer as error:
                self.outage = self.outage or error
                return refusal(400, "toolcall-gate got no answer from the model")
            if not self.outage:
                self._forwarded += 1
            return response

    def _is_in_a_loop(self) -> bool:
        return len(self.asides) > _MOST_REPLIES or self._others > _MOST_OTHERS

    def _run(self, given: Input) -> None:
        try:
            ending = self.worker.instance.run(given)
        except (NoAnswer, ValueError) as error:  # no such program, or a NUL in an argument
            ending = Ending(EndingKind.CRASHED, reason=f"could not be started ({error})")
        if isinstance(self.worker.instance, Server):
            ending = read_web_answer(ending)
        waited = self._unanswered.seconds_in_vain()
        # A request that it left behind may yet fail, and it counts towards this case.
        self._forwarding.see_out()
        if self._is_in_a_loop():
            reason = f"was ended after {len(self.asides) + self._others} requests"
            ending = Ending(EndingKind.HUNG, reason=reason, output=ending.output)
        elif waited > _SHORTEST_TIMEOUT and not self._ended_well(ending):
            message = f"the app {ending.reason or 'ended'} after {waited:.0f} s with no answer"
            self.outage = self.outage or NoAnswer(f"the model was slow: {message}")
        self._events.put(ending)

    def _ended_well(self, ending: Ending) -> bool:
        """Say whether its requests under test were answered, and it then gave its own answer."""
        is_answered = bool(self._waiting) and not any(asked.is_open for asked in self._waiting)
        return is_answered and ending.kind is EndingKind.ANSWERED


def _decoded(incoming: Incoming) -> Request | None:
    """Read a request for a model's reply. Give None for one of another kind, as for embeddings."""
    envelope = incoming.envelope
    path = envelope.path.partition("?")[0]
    if envelope.route == BLOCKED:
        raise OffProtocol(f"tried to reach {path[1:]} with a client that the gate cannot redirect")
    if envelope.route != TARGET and envelope.route not in ROUTES:
        raise OffProtocol(f"asks for {jsontext.show(path)}, outside the address that it was given")
    if envelope.route in ROUTES and (why_not := ROUTES[envelope.route].why_not):
        raise OffProtocol(f"asks {why_not}")
    if dict(envelope.headers).get("upgrade", "").lower() == "websocket":
        raise OffProtocol("asks its model over a WebSocket: have it use HTTP here")
    codec = codec_for_path(path) if envelope.method == "POST" else None
    body: Json = None
    try:
        body = jsontext.loads_verbatim(incoming.content.decode())
        if codec:
            request = codec.decode_request(body, envelope.path)
            # Azure takes the model from the path, whatever the body says.
            deployment = re.search(r"/deployments/([^/]+)", path)
            model = unquote(deployment[1]) if deployment else request.model
            return replace(request, envelope=envelope, model=model)
    except (OffProtocol, ValueError) as error:
        if codec:
            raise OffProtocol(f"sends {path} a request that cannot be read ({error})") from None
    only_counts = path.lower().endswith("tokens")
    if isinstance(body, dict) and any(map(body.get, _TOOL_KEYS)) and not only_counts:
        raise OffProtocol(f"offers tools at {path}, in a protocol that the gate does not speak")
    return None


class Waits:
    """The requests of one application that have no answer yet. Any thread may use this."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._starts: list[float] = []
        self._last_answer = 0.0

    def __bool__(self) -> bool:
        return bool(self._starts)

    @contextmanager
    def one(self) -> Iterator[None]:
        start = time.monotonic()
        with self._changed:
            self._starts.append(start)
        try:
            yield
        finally:
            with self._changed:
                self._starts.remove(start)
                self._last_answer = time.monotonic()
                self._changed.notify_all()

    def seconds_in_vain(self) -> float:
        """Say how long it has now been waiting with no answer to any request."""
        with self._changed:
            if not self._starts:
                return 0
            return time.monotonic() - max(min(self._starts), self._last_answer)

    def see_out(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._starts)
