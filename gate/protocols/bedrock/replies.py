"""Read and write a Converse reply."""

from dataclasses import replace

from gate.core.chat import Call, Json, JsonObject, Native, Reply, Request
from gate.core.errors import NoAnswer
from gate.core.jsontext import show
from gate.protocols import blocks, parts
from gate.protocols.reading import field, note_ending, usage_of

PROTOCOL = "bedrock"
_CACHED = "cacheReadInputTokens"
_INPUTS = ("inputTokens", _CACHED, "cacheWriteInputTokens")
_BOOKKEEPING = ("toolResult", "cachePoint")


def read_reply(body: JsonObject, request: Request, reply: Reply) -> None:
    if "output" not in body:
        raise NoAnswer(f"the reply has no output: {show(body, 200)}", "retry")
    reply.usage = usage_of(body.get("usage"), _INPUTS, ("outputTokens",), (_CACHED,))
    reply.finish_reason = field(body, "stopReason", str)
    content = field(field(field(body, "output", dict), "message", dict), "content", list)
    read_turn(content, reply)
    reply.native = Native(PROTOCOL, [_as_sent_back(block) for block in content])
    awaits_results = any(not call.hosted for call in reply.calls)
    note_ending(
        reply,
        legal={"tool_use"} if awaits_results else {"end_turn", "stop_sequence"},
        truncated={"max_tokens", "model_context_window_exceeded"},
        refused={"guardrail_intervened", "content_filtered"},
        bad={"malformed_model_output", "malformed_tool_use"},
    )


def _as_sent_back(block: JsonObject) -> JsonObject:
    if block.get("toolUse"):
        return block | {"toolUse": blocks.with_whole_input(block["toolUse"])}
    return block


def read_turn(content: list[Json], turn: Reply) -> None:
    """Read an assistant's blocks, in a reply or in a request's history."""
    for block in content:
        turn.text += field(block, "text", str)
        if use := field(block, "toolUse", dict):
            name, call_id = field(use, "name", str), str(use.get("toolUseId") or "")
            call = blocks.call_with_object(name, use.get("input"), call_id)
            if use.get("type") == "server_tool_use":
                call = replace(call, kind="server_tool_use", hosted=True)
            turn.calls.append(call)
        elif thought := field(block, "reasoningContent", dict):
            turn.reasoning += field(field(thought, "reasoningText", dict), "text", str)
        elif cited := field(block, "citationsContent", dict):
            turn.text += parts.text_and_unread(cited.get("content"))[0]
        elif "text" not in block and parts.type_of(block) not in _BOOKKEEPING:
            parts.note_unknown(parts.type_of(block), block, turn)


def write_call(call: Call) -> JsonObject:
    return {"toolUse": {"toolUseId": call.id, "name": call.name, "input": blocks.as_object(call)}}


def write_reply(reply: Reply) -> JsonObject:
    content = [write_call(call) for call in reply.calls]
    if reply.text:
        content.insert(0, {"text": reply.text})
    used = reply.usage
    usage = {
        "inputTokens": used.input_tokens - used.cached_tokens,
        "outputTokens": used.output_tokens,
        "totalTokens": used.input_tokens + used.output_tokens,
    }
    if used.cached_tokens:
        usage[_CACHED] = used.cached_tokens
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": "tool_use" if reply.calls else "end_turn",
        "usage": usage,
        "metrics": {"latencyMs": 1},
    }
