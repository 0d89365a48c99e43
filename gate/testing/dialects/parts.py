"""What the dialects share."""

import json

from gate.core.chat import Call, Json, JsonObject, Message
from gate.testing.turns import Received, Turn

SSE = "text/event-stream"


def event(data: Json, name: str = "") -> bytes:
    heading = f"event: {name}\n" if name else ""
    return f"{heading}data: {json.dumps(data)}\n\n".encode()


def fragments(text: str) -> list[str]:
    """Short pieces, so that a client has to join them."""
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def typed_event(name: str, **fields: Json) -> bytes:
    return event({"type": name, **fields}, name)


def as_object(call: Call) -> Json:
    """Where arguments are an object, a script's broken JSON can only go as a string."""
    try:
        return json.loads(call.arguments)
    except ValueError:
        return call.arguments


def from_blocks(role: str, text: str, calls: list[Call], results: list[Message]) -> list[Message]:
    if role != "user":
        return [Message("assistant", text, tuple(calls))]
    if results and not text:
        return results
    return [*results, Message("user", text)]


def model_of(body: JsonObject) -> str:
    return str(body.get("model", "scripted"))


def flat_text(content: Json) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return str(content or "")


def tokens(turn: Turn, received: Received) -> tuple[int, int]:
    """A rough count, at four characters a token."""
    sent = len(received.system) + sum(len(message.text) for message in received.messages)
    answered = len(turn.text) + sum(len(call.arguments) for call in turn.calls)
    return sent // 4 + 1, answered // 4 + 1
