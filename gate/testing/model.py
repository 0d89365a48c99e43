"""The scripted model: it plays its turns in order, and remembers every request."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import count
from types import TracebackType
from typing import Self

from gate.testing.server import Server
from gate.testing.turns import Received, Turn, http_error, text

Script = Iterable[Turn | str] | Callable[[Received], Turn | str]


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
        turns = None if callable(script) else iter(script)
        self._next = script if callable(script) else lambda _: next(turns or iter(()), None)
        return self

    @property
    def origin(self) -> str:
        """The server's address with no path, as Anthropic's, Google's and AWS's SDKs take it."""
        if self._server is None:
            self._server = Server(self._answer, self._closed, self._port)
        return f"http://127.0.0.1:{self._server.server_port}"

    @property
    def url(self) -> str:
        """An OpenAI-style base address on loopback."""
        return f"{self.origin}/v1"

    def close(self) -> None:
        self._closed.set()
        if self._server:
            self._server.stop()
        if faults := self._faults[:1]:
            self._faults = []
            raise AssertionError(faults[0])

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
        if turn is None:
            self._faults.append(fault)
            # A 400, because SDKs retry other errors.
            return http_error(400, {"error": {"type": "script_ended", "message": fault}})
        turn = text(turn) if isinstance(turn, str) else turn
        calls = (replace(call, id=call.id or f"call{next(self._ids):05}") for call in turn.calls)
        return replace(turn, calls=tuple(calls))
