import json
import struct
from collections.abc import Iterator
from zlib import crc32

from gate.core.chat import Call, Json, JsonObject, Message
from gate.testing.dialects import parts
from gate.testing.turns import Received, Turn

STREAM_TYPE = "application/vnd.amazon.eventstream"


def decode(body: JsonObject, path: str) -> Received:
    messages = []
    for entry in body["messages"]:
        calls = [
            Call(use["name"], json.dumps(use["input"]), use["toolUseId"])
            for block in entry["content"]
            if (use := block.get("toolUse"))
        ]
        results = [
            Message(
                "tool", parts.flat_text(result["content"]), is_error=result.get("status") == "error"
            )
            for block in entry["content"]
            if (result := block.get("toolResult"))
        ]
        messages += parts.from_blocks(
            entry["role"], parts.flat_text(entry["content"]), calls, results
        )
    return Received(
        body,
        parts.flat_text(body.get("system")),
        tuple(messages),
        tuple(tool["toolSpec"]["name"] for tool in body.get("toolConfig", {}).get("tools", ())),
        body.get("inferenceConfig", {}).get("temperature"),
        path.endswith("-stream"),
        "bedrock",
    )


def encode(turn: Turn, received: Received) -> JsonObject:
    said: list[Json] = [{"text": turn.text}] if turn.text else []
    calls = [
        {"toolUse": {"toolUseId": call.id, "name": call.name, "input": parts.as_object(call)}}
        for call in turn.calls
    ]
    asked, answered = parts.tokens(turn, received)
    return {
        "output": {"message": {"role": "assistant", "content": said + calls}},
        "stopReason": "tool_use" if calls else "end_turn",
        "usage": {"inputTokens": asked, "outputTokens": answered, "totalTokens": asked + answered},
        "metrics": {"latencyMs": 1},
    }


def stream(turn: Turn, received: Received) -> Iterator[bytes]:
    whole = encode(turn, received)
    yield frame("messageStart", role="assistant")
    for piece in parts.fragments(turn.text):
        yield frame("contentBlockDelta", contentBlockIndex=0, delta={"text": piece})
    if turn.text:
        yield frame("contentBlockStop", contentBlockIndex=0)
    first_index = 1 if turn.text else 0
    for index, call in enumerate(turn.calls, first_index):
        start = {"toolUse": {"toolUseId": call.id, "name": call.name}}
        yield frame("contentBlockStart", contentBlockIndex=index, start=start)
        for piece in parts.fragments(call.arguments):
            yield frame(
                "contentBlockDelta", contentBlockIndex=index, delta={"toolUse": {"input": piece}}
            )
        yield frame("contentBlockStop", contentBlockIndex=index)
    yield frame("messageStop", stopReason=whole["stopReason"])
    yield frame("metadata", usage=whole["usage"], metrics=whole["metrics"])


def frame(name: str, kind: str = "event", **fields: Json) -> bytes:
    named = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for key, value in named.items()
    )
    payload = json.dumps(fields).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    content = prelude + crc32(prelude).to_bytes(4) + headers + payload
    return content + crc32(content).to_bytes(4)
