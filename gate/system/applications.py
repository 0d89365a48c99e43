"""The three ways to start an application: as a command, as a function and as a web server."""

import json
import re
import socket
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.programs import App, Ending, EndingKind
from gate.core.response import text_of
from gate.system.child import Child
from gate.system.network import MAX_REPLY
from gate.system.processes import FunctionCalls

_UNTIL_ENDED = 86_400  # seconds; the caller keeps the deadline, and ends what overruns it
_PORT = re.compile(r"\$PORT\b")


@dataclass(frozen=True, slots=True)
class Launch:
    """What a process is started with. A warm one serves every case that has the same."""

    words: tuple[str, ...]
    env: tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class WebCall:
    method: str
    url: str
    body: Json


@dataclass(frozen=True, slots=True)
class Input:
    """What a started application is given for one case."""

    stdin: str
    arguments: JsonObject  # a function takes those that it names
    calls: list[WebCall]  # the last one's answer is the application's
    headers: dict[str, str]


class Instance:
    """One process of an application. `run` blocks, and any other thread may `end` it."""

    is_reusable = False

    def __init__(self, app: App, words: list[str], variables: dict[str, str | None]) -> None:
        self._app, self._words, self._variables = app, words, variables
        self._child: Child | None = None
        self._lock, self._is_ended = threading.Lock(), False
        self.takes: set[str] = set()  # the names of a function's parameters
        self.has_started = bool(app.command)  # it has been imported, or listens
        self.seconds_to_start = 0.0

    def run(self, given: Input) -> Ending:
        raise NotImplementedError

    def end(self) -> str:
        """End it with all that it started, and give the end of its output."""
        with self._lock:
            self._is_ended, self.is_reusable = True, False
        if self._child is None:
            return ""
        self._child.end()
        return self._child.output()

    def _start(self) -> Child:
        with self._lock:
            self._child = child = Child(self._words, self._app.folder, self._variables)
            if self._is_ended:
                child.end()
        return child

    def _exited(self, child: Child) -> Ending:
        status = child.wait(1)
        reason = "closed its connection" if status is None else f"exited with status {status}"
        return Ending(EndingKind.CRASHED, reason=reason, output=self.end())


class Command(Instance):
    def run(self, given: Input) -> Ending:
        child = self._start()
        child.send(jsontext.encode(given.stdin), last=True)
        finished = child.finish(_UNTIL_ENDED)
        if finished.is_cut:
            reason = f"printed more than {MAX_REPLY // 2**20} MB"
            return Ending(EndingKind.CRASHED, reason=reason, output=self.end())
        if finished.status != 0:
            return self._exited(child)
        words = text_of(finished.stdout).strip()
        return Ending(EndingKind.ANSWERED, words, output=child.output())


class Function(Instance):
    def __init__(self, app: App, words: list[str], variables: dict[str, str | None]) -> None:
        super().__init__(app, FunctionCalls.command(app.entry, app.python), variables)
        self._calls: FunctionCalls | None = None

    def run(self, given: Input) -> Ending:
        if self._calls is None:
            started, self._calls = time.monotonic(), FunctionCalls(self._start())
            ready = self._calls.answer(_UNTIL_ENDED)
            if ready is None:
                return self._exited(self._calls.child)
            self.takes, self.has_started = set(ready.get("takes", ())), True
            self.seconds_to_start, self.is_reusable = time.monotonic() - started, True
        child, answer = self._calls.child, self._calls.call({"app": given.arguments}, _UNTIL_ENDED)
        if answer is None:
            return self._exited(child)
        if "raised" in answer:
            reason = f"raised {jsontext.clip(answer['raised'], 300)}"
            return Ending(EndingKind.CRASHED, reason=reason, output=child.output())
        words = "" if answer["result"] is None else jsontext.as_text(answer["result"])
        return Ending(EndingKind.ANSWERED, words, output=child.output())


class Server(Instance):
    def __init__(self, app: App, words: list[str], variables: dict[str, str | None]) -> None:
        port = str(_free_port())
        words = [_PORT.sub(port, word) for word in words]
        super().__init__(app, words, variables | {"PORT": port})
        address = app.url if "://" in app.url else f"http://localhost:$PORT{app.url}"
        url = urlsplit(_PORT.sub(port, address))
        self._address = (url.hostname or "", url.port or 80)

    def run(self, given: Input) -> Ending:
        child = self._child
        if child is None:
            if self._is_listening():
                # Whatever is there was not started by us, so it would reach its real model.
                reason = f"could not start, since port {self._address[1]} is in use: use $PORT"
                return Ending(EndingKind.CRASHED, reason=reason)
            started, child = time.monotonic(), self._start()
            while not self._is_listening():
                if child.wait(0.02) is not None:
                    return self._exited(child)
            self.seconds_to_start, self.is_reusable = time.monotonic() - started, True
            self.has_started = True
        for call in given.calls:
            try:
                status, text = self._send(call, given.headers)
            except (OSError, HTTPException):
                return self._exited(child)
            if status >= 300:
                place = "" if call is given.calls[-1] else " to a request under `before`"
                reason = f"answered HTTP {status}{place}: {jsontext.show(text, 200)}"
                return Ending(EndingKind.CRASHED, reason=reason, output=child.output())
        return Ending(EndingKind.ANSWERED, text.strip(), output=child.output())

    def _is_listening(self) -> bool:
        with suppress(OSError), socket.create_connection(self._address, 1):
            return True
        return False

    def _send(self, call: WebCall, headers: dict[str, str]) -> tuple[int, str]:
        url = urlsplit(_PORT.sub(str(self._address[1]), call.url))
        path = url._replace(scheme="", netloc="").geturl() or "/"
        content = None if call.body is None else json.dumps(call.body).encode()
        sent = {"content-type": "application/json"} | {k.lower(): v for k, v in headers.items()}
        with closing(HTTPConnection(*self._address)) as connection:
            connection.request(call.method, path, content, sent)
            response = connection.getresponse()
            return response.status, text_of(response.read(MAX_REPLY))


def new_instance(app: App, words: list[str], variables: dict[str, str | None]) -> Instance:
    if app.entry:
        return Function(app, words, variables)
    return Server(app, words, variables) if app.start else Command(app, words, variables)


def has_fixed_port(app: App) -> bool:
    return "://" in app.url and not _PORT.search(app.url)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
