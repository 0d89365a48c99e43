"""The gate's side of the preloads: have tools' functions replaced, and answer their stand-ins.

Each message is a line of JSON. A process that starts opens a link, and then takes orders on it.
A stand-in that is called opens a connection of its own, and gets its result there.
"""

import json
import threading
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future, as_completed, wait
from contextlib import suppress
from io import BufferedIOBase

from gate.core.chat import Json, JsonObject, Tool
from gate.suite.model import ScriptedResult

_SECONDS_TO_LINK = 0.05  # Node links without waiting, so its first request may be here before it
_SECONDS_TO_CLAIM = 3  # a process that waits for a child of its own does not answer
_SECONDS_TO_SEARCH = 60

# Takes a tool's name and arguments. None loses the reply.
OnCall = Callable[[str, Json], ScriptedResult | None]


class _Link:
    """One process, which answers orders in the order given."""

    def __init__(self, is_python: bool, writer: BufferedIOBase) -> None:
        self.is_python, self._writer = is_python, writer
        self._waiting: deque[Future[Json]] = deque()
        self._lock, self._is_gone = threading.Lock(), False

    @property
    def is_behind(self) -> bool:
        return bool(self._waiting)

    def order(self, name: str, value: Json) -> Future[Json]:
        answer: Future[Json] = Future()
        with self._lock:
            if self._is_gone:
                answer.set_result(None)
            else:
                self._waiting.append(answer)
                with suppress(OSError):
                    _write(self._writer, {name: value})
        return answer

    def listen(self, reader: BufferedIOBase) -> None:
        with suppress(OSError, ValueError):
            for line in reader:
                self._waiting.popleft().set_result(json.loads(line)["answer"])
        with self._lock:
            self._is_gone = True
            while self._waiting:
                self._waiting.popleft().set_result(None)


class StandIns:
    """The processes of one running application, as far as a preload has reached them."""

    def __init__(self, named: Mapping[str, str]) -> None:
        self.on_call: OnCall = lambda name, arguments: None
        self.escaped = ""  # a tool whose real function was about to run, so its process was ended
        self._named = named
        self._links: list[_Link] = []
        self._replaced: dict[str, str] = {}  # tools, by the places of their Python functions
        self._lock, self._has_linked = threading.Lock(), threading.Event()

    def take(self, first: JsonObject, reader: BufferedIOBase, writer: BufferedIOBase) -> None:
        """Serve a connection from a preload, whose first message has been read."""
        if "call" in first:
            if result := self.on_call(first["call"], first.get("arguments")):
                is_text, is_error = result.is_text, result.is_error
                _write(writer, {"text": result.text, "is_text": is_text, "is_error": is_error})
        elif "escaped" in first:
            self.escaped = first["escaped"]
            _write(writer, {})
        else:
            link = _Link(first.get("language") == "python", writer)
            with self._lock:
                if link.is_python:
                    _write(writer, {"guard": self._replaced})
                self._links.append(link)
            self._has_linked.set()
            link.listen(reader)
            self._links.remove(link)

    def confirmed(self, names: Collection[str], offered: Sequence[Tool], port: int) -> set[str]:
        """Keep the names of those that have a stand-in, in the process that asked from `port`."""
        asker = self._asker(port)
        if asker is None:
            return set()
        answer = asker.order(
            "replace", [self._described(t, offered) for t in offered if t.name in names]
        )
        places = answer.result() if wait([answer], _SECONDS_TO_SEARCH).done else None
        if not places:
            return set()
        if asker.is_python and not self._guard_others(asker, places):
            return set()
        return set(places)

    def _asker(self, port: int) -> _Link | None:
        self._has_linked.wait(_SECONDS_TO_LINK)
        self._has_linked.set()
        links = {each.order("owns", port): each for each in self._links[:] if not each.is_behind}
        with suppress(TimeoutError):
            claims = as_completed(links, _SECONDS_TO_CLAIM)
            return next((links[claim] for claim in claims if claim.result()), None)
        return None

    def _guard_others(self, asker: _Link, places: dict[str, str]) -> bool:
        """The process that asked may have another run the call, such as a worker of its pool."""
        by_place = {place: tool for tool, place in places.items()}
        with self._lock:
            self._replaced |= by_place
            others = [link for link in self._links if link.is_python and link is not asker]
        answers = [link.order("guard", by_place) for link in others]
        late = wait(answers, _SECONDS_TO_SEARCH).not_done
        return not late and False not in [answer.result() for answer in answers]

    def _described(self, tool: Tool, offered: Sequence[Tool]) -> JsonObject:
        is_unique = [each.description for each in offered].count(tool.description) == 1
        return {
            "name": tool.name,
            "description": tool.description if is_unique else "",
            "parameters": list(tool.parameters.get("properties") or ()),
            "function": self._named.get(tool.name, ""),
        }


def _write(writer: BufferedIOBase, message: Json) -> None:
    writer.write(json.dumps(message).encode() + b"\n")
    writer.flush()
