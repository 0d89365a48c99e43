"""What a scripted model can do in answer to a request, and what it notes of that request."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from gate.core.chat import Call, Json, JsonObject, Message


@dataclass(frozen=True, slots=True)
class Turn:
    """One reply, as `text`, `call`, `calls`, `http_error`, `drop` and `hang` make it."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    kind: Literal["reply", "http", "drop", "hang"] = "reply"
    status: int = 200
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)
    delay: float = 0

    def after(self, seconds: float) -> "Turn":
        """Return the same reply, delayed by `seconds`."""
        return replace(self, delay=seconds)


@dataclass(frozen=True, slots=True)
class Received:
    """A request, in the same terms whichever protocol carried it."""

    body: JsonObject
    system: str = ""
    messages: tuple[Message, ...] = ()
    tools: tuple[str, ...] = ()
    temperature: float | None = None
    stream: bool = False
    protocol: str = "openai-chat"
    path: str = ""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def text(self) -> str:
        """The whole body, to search for what must or must not be sent."""
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def prompt(self) -> str:
        """The first user message."""
        return next((message.text for message in self.messages if message.role == "user"), "")

    @property
    def results(self) -> list[str]:
        """What the tools returned, in order."""
        return [message.text for message in self.messages if message.role == "tool"]


def text(words: str) -> Turn:
    """Reply with text and no call."""
    return Turn(words)


def call(tool: str, arguments: Mapping[str, Json] | str | None = None) -> Turn:
    """Reply with one call. Arguments in a string are sent as they are, even if not JSON."""
    raw = (
        arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
    )
    return Turn(calls=(Call(tool, raw),))


def calls(*turns: Turn) -> Turn:
    """Join several calls, and any text, into one reply."""
    return Turn("".join(t.text for t in turns), tuple(made for t in turns for made in t.calls))


def http_error(status: int, body: Json = None, headers: Mapping[str, str] | None = None) -> Turn:
    """Reply with an HTTP status. `body` is bytes, text or JSON; by default, a JSON error."""
    if body is None:
        body = {
            "type": "error",
            "error": {"type": "api_error", "message": f"scripted HTTP {status}"},
        }
    raw = body if isinstance(body, str | bytes) else json.dumps(body)
    content = raw if isinstance(raw, bytes) else raw.encode()
    return Turn(kind="http", status=status, body=content, headers=headers or {})


def drop() -> Turn:
    """Break the connection partway through the reply."""
    return Turn(kind="drop")


def hang() -> Turn:
    """Send no reply until the client gives up or the model is closed."""
    return Turn(kind="hang")
