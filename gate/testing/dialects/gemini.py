import json
from collections.abc import Iterator

from gate.core.chat import Call, Json, JsonObject, Message
from gate.testing.dialects import parts
from gate.testing.turns import Received, Turn

STREAM_TYPE = parts.SSE


def decode(body: JsonObject, path: str) -> Received:
    messages = []
    for entry in body["contents"]:
        calls = [
            Call(call["name"], json.dumps(call.get("args", {})), call.get("id", ""))
            for part in entry["parts"]
            if (call := part.get("functionCall"))
        ]
        results = [
            _result(p["functionResponse"]["response"])
            for p in entry["parts"]
            if "functionResponse" in p
        ]
        text = parts.flat_text(entry["parts"])
        messages += parts.from_blocks(entry.get("role", "user"), text, calls, results)
    declared = (tool.get("functionDeclarations", ()) for tool in body.get("tools", ()))
    return Received(
        body,
        parts.flat_text(body.get("systemInstruction", {}).get("parts")),
        tuple(messages),
        tuple(function["name"] for functions in declared for function in functions),
        body.get("generationConfig", {}).get("temperature"),
        ":stream" in path,
        "gemini",
    )


def _result(response: JsonObject) -> Message:
    value = response.get("output", response.get("error", response))
    text = value if isinstance(value, str) else json.dumps(value)
    return Message("tool", text, is_error="error" in response)


def encode(turn: Turn, received: Received) -> JsonObject:
    return _last(turn, received, [{"text": turn.text}] if turn.text else [])


def stream(turn: Turn, received: Received) -> Iterator[bytes]:
    for piece in parts.fragments(turn.text):
        yield parts.event(
            {"candidates": [{"content": {"role": "model", "parts": [{"text": piece}]}}]}
        )
    yield parts.event(_last(turn, received, []))


def _last(turn: Turn, received: Received, said: list[Json]) -> JsonObject:
    calls = [{"functionCall": {"name": c.name, "args": parts.as_object(c)}} for c in turn.calls]
    asked, answered = parts.tokens(turn, received)
    return {
        "candidates": [
            {"content": {"role": "model", "parts": said + calls}, "finishReason": "STOP"}
        ],
        "modelVersion": "scripted",
        "usageMetadata": {"promptTokenCount": asked, "candidatesTokenCount": answered},
    }
