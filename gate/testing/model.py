"""The scripted model: it plays its turns in order, and remembers every request."""

import json
import math
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import count
from types import TracebackType
from typing import Self

from gate.core.chat import Json, JsonObject
from gate.core.response import text_of
from gate.protocols.codec import codec_of
from gate.testing.client import ModelError
from gate.testing.server import Server
from gate.testing.translation import as_received, as_reply
from gate.testing.turns import Received, Turn, http_error, text

Script = Turn | Iterable[Turn | str] | Callable[[Received], Turn | str]


class ScriptedModel:
    """`script` is a list of turns, or a function from each request to its turn.

    Use it in a `with` block. Leaving the block raises `AssertionError` if the script ran out,
    even where the agent swallowed the error that it was sent.
    """

    def __init__(self, script: Script = (), *, port: int = 0) -> None:
        self.requests: list[Received] = []
        self._port = port
        self._server: Server | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._ids = count(1)
        self._faults: list[str] = []
        self.play(script)

    def play(self, script: Script) -> Self:
        """Replace what is left of the script."""
        script = [script] if isinstance(script, str | Turn) else script
        self._next: Callable[[Received], Turn | str | None]
        if callable(script):
            self._next = script
        else:
            turns = iter(script)
            self._next = lambda _: next(turns, None)
        return self

    @property
    def origin(self) -> str:
        """The server's address with no path, as Anthropic's, Google's and AWS's SDKs take it."""
        if self._server is None:
            self._server = Server(self._answer, self.requests, self._closed, self._port)
        return f"http://127.0.0.1:{self._server.server_port}"

    @property
    def url(self) -> str:
        """An OpenAI-style base address on loopback."""
        return f"{self.origin}/v1"

    def complete(
        self, messages: Sequence[JsonObject], tools: Sequence[JsonObject] = (), **settings: Json
    ) -> JsonObject:
        """Answer with no socket. A `timeout` among the settings ends a delay or a hang."""
        limit = settings.pop("timeout", None)
        body = json.loads(
            json.dumps({"messages": list(messages), "tools": list(tools), **settings})
        )
        codec = codec_of("openai-chat")
        received = as_received(codec.decode_request(body))
        turn = self._answer(received)
        wait = math.inf if turn.kind == "hang" else turn.delay
        self._closed.wait(min(wait, threading.TIMEOUT_MAX if limit is None else limit))
        if turn.kind == "hang" or (limit is not None and wait > limit):
            raise TimeoutError("the model did not answer in time")
        if turn.kind == "drop":
            raise ConnectionError("the connection to the model broke")
        if turn.kind == "http":
            raise ModelError(turn.status, text_of(turn.body))
        return dict(codec.encode_reply(as_reply(turn, received))["choices"][0]["message"])

    def close(self) -> None:
        self._closed.set()
        if self._server:
            self._server.stop()
        self.check()

    def check(self) -> None:
        """Raise `AssertionError` if the script has run out since the last check."""
        if self._faults:
            first = self._faults[0]
            self._faults = []
            raise AssertionError(first)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self.close()

    def _answer(self, received: Received) -> Turn:
        with self._lock:
            self.requests.append(received)
            number = len(self.requests)
        try:
            turn = self._next(received)
            fault = f"the script has no reply left for request {number}"
        except Exception as error:
            turn, fault = None, f"the script raised {error!r} on request {number}"
        if not isinstance(turn, Turn | str | None):
            turn, fault = None, f"reply {number} is neither text nor made with `call` and the like"
        if turn is None:
            self._faults.append(fault)
            # A 400, because SDKs retry other errors.
            return http_error(400, {"error": {"type": "script_ended", "message": fault}})
        turn = text(turn) if isinstance(turn, str) else turn
        calls = (replace(call, id=call.id or f"call{next(self._ids):05}") for call in turn.calls)
        return replace(turn, calls=tuple(calls))
