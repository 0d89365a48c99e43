from collections.abc import Iterator
from dataclasses import replace

from gate.core.chat import Call, Json, JsonObject, Message
from gate.testing.dialects.parts import SSE, flat_text, fragments, model_of, tokens, typed_event
from gate.testing.turns import Received, Turn

STREAM_TYPE = SSE


def decode(body: JsonObject, path: str) -> Received:
    system = [body.get("instructions")]
    items: Json = body["input"]
    items = [{"role": "user", "content": items}] if isinstance(items, str) else items
    messages: list[Message] = []
    for item in items:
        if item.get("type") == "function_call":
            if not messages or messages[-1].role != "assistant":
                messages.append(Message("assistant"))
            call = Call(item["name"], item["arguments"], item["call_id"])
            messages[-1] = replace(messages[-1], calls=(*messages[-1].calls, call))
        elif item.get("type") == "function_call_output":
            messages.append(Message("tool", flat_text(item["output"])))
        elif item.get("role") in ("system", "developer"):
            system.append(flat_text(item["content"]))
        elif "role" in item:
            messages.append(Message(item["role"], flat_text(item["content"])))
    tools = tuple(tool["name"] for tool in body.get("tools") or () if "name" in tool)
    joined, stream = "\n\n".join(filter(None, system)), bool(body.get("stream"))
    temperature = body.get("temperature")
    return Received(body, joined, tuple(messages), tools, temperature, stream, "openai-responses")


def encode(turn: Turn, received: Received) -> JsonObject:
    part = {"type": "output_text", "text": turn.text, "annotations": []}
    said = {"type": "message", "id": "msg_scripted", "role": "assistant", "content": [part]}
    calls = [
        {"type": "function_call", "id": f"fc_{c.id}", "call_id": c.id, "name": c.name}
        | {"arguments": c.arguments}
        for c in turn.calls
    ]
    items: list[Json] = [said, *calls] if turn.text else calls
    asked, answered = tokens(turn, received)
    return {
        "id": "resp_scripted",
        "object": "response",
        "created_at": 1,
        "status": "completed",
        "model": model_of(received.body),
        "output": [{**item, "status": "completed"} for item in items],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": asked,
            "output_tokens": answered,
            "total_tokens": asked + answered,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def stream(turn: Turn, received: Received) -> Iterator[bytes]:
    for number, (name, fields) in enumerate(_events(encode(turn, received))):
        yield typed_event(f"response.{name}", sequence_number=number, **fields)


def _events(whole: JsonObject) -> Iterator[tuple[str, Json]]:
    yield "created", {"response": whole | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(whole["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        empty: Json = {"content": []} if item["type"] == "message" else {"arguments": ""}
        yield "output_item.added", {"output_index": index, "item": item | empty}
        if item["type"] == "message":
            part, at = item["content"][0], at | {"content_index": 0}
            yield "content_part.added", at | {"part": part | {"text": ""}}
            for piece in fragments(part["text"]):
                yield "output_text.delta", at | {"delta": piece, "logprobs": []}
            yield "output_text.done", at | {"text": part["text"], "logprobs": []}
            yield "content_part.done", at | {"part": part}
        else:
            for piece in fragments(item["arguments"]):
                yield "function_call_arguments.delta", at | {"delta": piece}
            yield "function_call_arguments.done", at | {"arguments": item["arguments"]}
        yield "output_item.done", {"output_index": index, "item": item}
    yield "completed", {"response": whole}
