"""One pass of an application through one case, and the requests that it makes on the way."""

import json
import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from gate.core import jsontext
from gate.core.app import Ending, EndingKind
from gate.core.chat import Json, Reply, Request
from gate.core.errors import NoAnswer
from gate.core.response import Response
from gate.protocols.codec import codec_for_path, codec_of
from gate.protocols.reading import OffProtocol
from gate.runner.apps.listener import Incoming, refusal
from gate.runner.apps.pool import Worker
from gate.runner.apps.web import read_web_answer
from gate.system.applications import Input, Server

CLOSING_TEXT = "All done."
_CLOSING_ID = "resp_toolcall_gate_closing"
_MOST_CLOSINGS = 5  # an application that wants something other than text may never stop asking
# These change what a provider does. The others are an SDK's own, or the dummy key.
_MEANINGFUL_HEADERS = ("anthropic-beta", "openai-beta", "openai-organization", "openai-project")
_TOOL_KEYS = ("tools", "functions", "toolConfig")

# Sends on a request that is not under test. It is also given that request decoded, if it can be.
Forward = Callable[[Incoming, Request | None], Response]


@dataclass(frozen=True, slots=True)
class Asked:
    """A request under test, for which the application is waiting."""

    request: Request
    headers: frozenset[str]  # the names of all that it sent
    _answer: queue.SimpleQueue[Response] = field(default_factory=queue.SimpleQueue)

    def answer(self, response: Response) -> None:
        self._answer.put(response)

    def wait(self) -> Response:
        return self._answer.get()


def response_with(reply: Reply, request: Request) -> Response:
    """Write a reply in the protocol of the request, and streamed if that asked for a stream."""
    assert request.native
    codec, reply = codec_of(request.native.protocol), replace(reply, model=request.model)
    if request.stream:
        content = codec.encode_stream(reply, request)
        return Response(200, {"content-type": codec.stream_type}, content)
    return Response(200, {}, json.dumps(codec.encode_reply(reply)).encode())


def _closing(request: Request) -> Response:
    return response_with(Reply(CLOSING_TEXT, id=_CLOSING_ID), request)


def follows_a_closing(request: Request) -> bool:
    """Say whether a request goes on with a conversation that the gate has already closed."""
    assert request.native
    if request.native.value.get("previous_response_id") == _CLOSING_ID:
        return True
    return any(m.role == "assistant" and m.text == CLOSING_TEXT for m in request.messages)


class Visit:
    def __init__(self, worker: Worker, forward: Forward, seconds: float) -> None:
        self.worker = worker
        self.was_heard = False  # some request reached the listener
        self.outage: NoAnswer | None = None  # why a forwarded request got no answer
        self.unreadable = ""  # why a request that may offer tools was refused
        self.forced_tools: set[str] = set()  # whose calls it got, by forcing them
        self._forward, self._seconds = forward, seconds
        self._events: queue.SimpleQueue[Asked | Ending] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._waiting: list[Asked] = []
        self._is_closing = False
        self._closings = self._forwarding = self._forwarded = 0
        self._ending: Ending | None = None

    def begin(self, given: Input) -> None:
        threading.Thread(target=self._run, args=(given,), daemon=True).start()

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
            asked.answer(_closing(asked.request))
        event = self.next(seconds)
        while isinstance(event, Asked):
            event = self.next(seconds)
        return event

    def answer(self, incoming: Incoming) -> Response:
        """Take a request from the application. The listener calls this, on a thread of its own."""
        self.was_heard = True
        try:
            request = _decoded(incoming)
        except OffProtocol as error:
            # To send it on would let the model's calls reach real tools.
            self.unreadable = f"{incoming.path.partition('?')[0]}: {error}"
            return refusal(400, f"toolcall-gate cannot read this request: {error}")
        if request and request.forced_tool:
            self.forced_tools.add(request.forced_tool)
        if request is None or not request.tools or request.forced_tool:
            return self._send_on(incoming, request)
        asked = Asked(request, frozenset(incoming.headers))
        with self._lock:
            if self._is_closing:
                self._closings += 1
                if self._closings > _MOST_CLOSINGS:
                    return refusal(400, "toolcall-gate has no more to say in this case")
                return _closing(request)
            self._waiting.append(asked)
        self._events.put(asked)
        return asked.wait()

    def _send_on(self, incoming: Incoming, request: Request | None) -> Response:
        with self._lock:
            self._forwarding += 1
        try:
            return self._forward(incoming, request)
        except NoAnswer as error:
            self.outage = error
            return refusal(400, "toolcall-gate got no answer from the model")
        finally:
            with self._lock:
                self._forwarding -= 1
                if not self.outage:
                    self._forwarded += 1

    def _run(self, given: Input) -> None:
        try:
            ending = self.worker.instance.run(given)
        except (NoAnswer, ValueError) as error:  # no such program, or a NUL in an argument
            ending = Ending(EndingKind.CRASHED, reason=f"could not be started ({error})")
        if isinstance(self.worker.instance, Server):
            ending = read_web_answer(ending)
        self._events.put(ending)


def _decoded(incoming: Incoming) -> Request | None:
    """Read a request for a model's reply. Give None for one of another kind, as for embeddings."""
    codec = codec_for_path(incoming.path) if incoming.method == "POST" else None
    body: Json = None
    try:
        body = jsontext.loads_verbatim(incoming.content.decode())
    except ValueError:
        if codec:
            raise OffProtocol("its body is not JSON") from None
    if codec:
        headers = incoming.headers
        kept = tuple((name, headers[name]) for name in _MEANINGFUL_HEADERS if name in headers)
        return replace(codec.decode_request(body, incoming.path), headers=kept)
    only_counts = incoming.path.partition("?")[0].lower().endswith("tokens")
    if isinstance(body, dict) and any(map(body.get, _TOOL_KEYS)) and not only_counts:
        raise OffProtocol("it offers tools in a protocol that the gate does not speak")
    return None
