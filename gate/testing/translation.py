"""Translate between the scripted model's own types and a codec's."""

from gate.core.chat import Reply, Request, Usage
from gate.testing.turns import Received, Turn


def as_received(request: Request) -> Received:
    assert request.native
    later = [message.text for message in request.messages if message.role == "system"]
    return Received(
        body=request.native.value,
        system="\n\n".join(filter(None, (request.system, *later))),
        messages=tuple(message for message in request.messages if message.role != "system"),
        tools=tuple(tool.name for tool in request.tools),
        temperature=request.temperature,
        stream=request.stream,
        protocol=request.native.protocol,
    )


def as_reply(turn: Turn, received: Received) -> Reply:
    """Make a turn into a reply, with a rough count of four characters a token."""
    asked = len(received.system) + sum(len(message.text) for message in received.messages)
    answered = len(turn.text) + sum(len(call.arguments) for call in turn.calls)
    usage = Usage(asked // 4 + 1, answered // 4 + 1)
    model = str(received.body.get("model", "scripted"))
    return Reply(turn.text, list(turn.calls), usage=usage, model=model)
