"""Read and write a Messages reply."""

from dataclasses import replace

from gate.core.chat import Call, Json, JsonObject, Native, Reply, Request
from gate.core.errors import NoAnswer
from gate.core.jsontext import show
from gate.protocols import blocks, parts
from gate.protocols.reading import field, label, note_ending, usage_of

PROTOCOL = "anthropic"
_CACHED = "cache_read_input_tokens"
_INPUTS = ("input_tokens", _CACHED, "cache_creation_input_tokens")
_BOOKKEEPING = (
    "redacted_thinking",
    "compaction",
    "container_upload",
    "fallback",
    "mcp_tool_listing",
)


def read_reply(body: JsonObject, request: Request, reply: Reply) -> None:
    if "content" not in body:
        raise NoAnswer(f"the reply has no content: {show(body, 200)}", "retry")
    reply.id, reply.model = label(body, "id"), label(body, "model")
    reply.usage = usage_of(body.get("usage"), _INPUTS, ("output_tokens",), (_CACHED,))
    reply.finish_reason = field(body, "stop_reason", str)
    content = field(body, "content", list)
    read_turn(content, reply)
    reply.native = Native(PROTOCOL, [blocks.with_whole_input(block) for block in content])
    awaits_results = any(not call.hosted for call in reply.calls)
    note_ending(
        reply,
        legal={"tool_use"} if awaits_results else {"end_turn", "stop_sequence"},
        truncated={"max_tokens", "model_context_window_exceeded", "pause_turn"},
        refused={"refusal"},
        bad={"schema_enforcement_failed"},
    )


def read_turn(content: list[Json], turn: Reply) -> None:
    """Read an assistant's blocks, in a reply or in a request's history."""
    for block in content:
        kind = field(block, "type", str)
        if kind == "text":
            turn.text += field(block, "text", str)
        elif kind == "thinking":
            turn.reasoning += field(block, "thinking", str)
        elif kind.endswith("tool_use"):
            name, call_id = field(block, "name", str), str(block.get("id") or "")
            call = blocks.call_with_object(name, block.get("input"), call_id)
            turn.calls.append(call if kind == "tool_use" else replace(call, kind=kind, hosted=True))
        elif kind not in _BOOKKEEPING and not kind.endswith("_tool_result"):
            parts.note_unknown(kind, block, turn)


def write_call(call: Call) -> JsonObject:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": blocks.as_object(call)}


def write_reply(reply: Reply) -> JsonObject:
    content = [write_call(call) for call in reply.calls]
    if reply.text:
        content.insert(0, {"type": "text", "text": reply.text})
    used = reply.usage
    usage = {
        "input_tokens": used.input_tokens - used.cached_tokens,
        "output_tokens": used.output_tokens,
    }
    if used.cached_tokens:
        usage[_CACHED] = used.cached_tokens
    return {
        "id": reply.id or "msg_scripted",
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": content,
        "stop_reason": "tool_use" if reply.calls else "end_turn",
        "stop_sequence": None,
        "usage": usage,
    }
