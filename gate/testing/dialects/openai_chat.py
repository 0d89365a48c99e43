from collections.abc import Iterator

from gate.core.chat import Call, JsonObject, Message
from gate.testing.dialects.parts import SSE, event, flat_text, fragments, model_of, tokens
from gate.testing.turns import Received, Turn

STREAM_TYPE = SSE


def decode(body: JsonObject, path: str) -> Received:
    system, messages = [], []
    for entry in body["messages"]:
        text = flat_text(entry.get("content"))
        if entry["role"] in ("system", "developer"):
            system.append(text)
            continue
        calls = tuple(
            Call(call["function"]["name"], call["function"]["arguments"], call["id"])
            for call in entry.get("tool_calls") or ()
        )
        messages.append(Message(entry["role"], text, calls))
    tools = tuple(tool["function"]["name"] for tool in body.get("tools") or ())
    temperature, stream = body.get("temperature"), bool(body.get("stream"))
    return Received(body, "\n\n".join(system), tuple(messages), tools, temperature, stream)


def encode(turn: Turn, received: Received) -> JsonObject:
    message: JsonObject = {"role": "assistant", "content": turn.text or None}
    if turn.calls:
        message["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in turn.calls
        ]
    asked, answered = tokens(turn, received)
    finish = "tool_calls" if turn.calls else "stop"
    return {
        "id": "chatcmpl-scripted",
        "object": "chat.completion",
        "created": 1,
        "model": model_of(received.body),
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": asked,
            "completion_tokens": answered,
            "total_tokens": asked + answered,
        },
    }


def stream(turn: Turn, received: Received) -> Iterator[bytes]:
    whole = encode(turn, received)
    head = {**whole, "object": "chat.completion.chunk", "usage": None}

    def chunk(delta: JsonObject, finish: str | None = None) -> bytes:
        return event({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    yield chunk({"role": "assistant"})
    yield from (chunk({"content": piece}) for piece in fragments(turn.text))
    for index, call in enumerate(turn.calls):
        opening = {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": ""},
        }
        yield chunk({"tool_calls": [{"index": index, **opening}]})
        for piece in fragments(call.arguments):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, whole["choices"][0]["finish_reason"])
    if (received.body.get("stream_options") or {}).get("include_usage"):
        yield event({**head, "choices": [], "usage": whole["usage"]})
    yield b"data: [DONE]\n\n"
