import json
from collections.abc import Iterator

from gate.core.chat import Call, JsonObject, Message
from gate.testing.dialects import parts
from gate.testing.dialects.parts import flat_text, fragments, typed_event
from gate.testing.turns import Received, Turn

STREAM_TYPE = parts.SSE


def decode(body: JsonObject, path: str) -> Received:
    messages = []
    for entry in body["messages"]:
        blocks = entry["content"] if isinstance(entry["content"], list) else []
        calls = [
            Call(block["name"], json.dumps(block["input"]), block["id"])
            for block in blocks
            if block["type"] == "tool_use"
        ]
        results = [
            Message("tool", flat_text(block.get("content")), is_error=bool(block.get("is_error")))
            for block in blocks
            if block["type"] == "tool_result"
        ]
        messages += parts.from_blocks(entry["role"], flat_text(entry["content"]), calls, results)
    tools = tuple(tool["name"] for tool in body.get("tools") or ())
    system, stream = flat_text(body.get("system")), bool(body.get("stream"))
    return Received(
        body, system, tuple(messages), tools, body.get("temperature"), stream, "anthropic"
    )


def encode(turn: Turn, received: Received) -> JsonObject:
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": parts.as_object(call)}
        for call in turn.calls
    ]
    said = [{"type": "text", "text": turn.text}] if turn.text else []
    asked, answered = parts.tokens(turn, received)
    return {
        "id": "msg_scripted",
        "type": "message",
        "role": "assistant",
        "model": parts.model_of(received.body),
        "content": said + calls,
        "stop_reason": "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": asked, "output_tokens": answered},
    }


def stream(turn: Turn, received: Received) -> Iterator[bytes]:
    whole = encode(turn, received)
    yield typed_event("message_start", message=whole | {"content": [], "stop_reason": None})
    texts = [turn.text] if turn.text else []
    texts += [call.arguments for call in turn.calls]
    for index, (block, text) in enumerate(zip(whole["content"], texts, strict=True)):
        is_text = block["type"] == "text"
        empty: JsonObject = {"text": ""} if is_text else {"input": {}}
        yield typed_event("content_block_start", index=index, content_block=block | empty)
        kind, key = ("text_delta", "text") if is_text else ("input_json_delta", "partial_json")
        for piece in fragments(text):
            yield typed_event("content_block_delta", index=index, delta={"type": kind, key: piece})
        yield typed_event("content_block_stop", index=index)
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield typed_event("message_delta", delta=ending, usage=whole["usage"])
    yield typed_event("message_stop")
