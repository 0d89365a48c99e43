"""Read and write a Responses reply."""

from dataclasses import replace

from gate.core import jsontext
from gate.core.chat import Call, Json, JsonObject, Native, Reply, Request
from gate.core.errors import NoAnswer
from gate.core.jsontext import show
from gate.core.kinds import FindingKind
from gate.protocols import parts
from gate.protocols.reading import call_with_text, field, label, note_ending, usage_of

PROTOCOL = "openai-responses"
_UNFINISHED = ("failed", "cancelled", "queued", "in_progress")
_RUN_BY_THE_CLIENT = (
    *("computer_call", "local_shell_call", "shell_call", "apply_patch_call"),
    "mcp_approval_request",
)
_BOOKKEEPING = (
    *("mcp_list_tools", "mcp_approval_response", "additional_tools", "compaction"),
    *("item_reference", "reasoning_deadline", "current_time_reminder", "configuration_update"),
)
_NOT_ARGUMENTS = ("type", "id", "call_id", "status", "results", "result", "outputs", "output")


def read_reply(body: JsonObject, request: Request, reply: Reply) -> None:
    status = label(body, "status")
    if "output" not in body or status in _UNFINISHED:
        raise NoAnswer(f"the reply has no finished output: {show(body, 200)}", "retry")
    reply.id, reply.model = label(body, "id"), label(body, "model")
    cached = ("input_tokens_details.cached_tokens",)
    reply.usage = usage_of(body.get("usage"), ("input_tokens",), ("output_tokens",), cached)
    reply.finish_reason = label(field(body, "incomplete_details", dict), "reason") or status
    output = field(body, "output", list)
    read_turn(output, reply)
    reply.native = Native(PROTOCOL, output)
    cut_short = {reply.finish_reason} - {"content_filter"} if status == "incomplete" else set()
    note_ending(reply, legal={"completed"}, truncated=cut_short, refused={"content_filter"})


def read_turn(items: list[Json], turn: Reply) -> None:
    """Read an assistant's items, in a reply or in a request's history."""
    # A shell in the provider's container is known by its output, which comes in the same reply.
    outputs = [item for item in items if field(item, "type", str).endswith("_call_output")]
    answered = {label(item, "call_id") for item in outputs} - {""}
    for item in items:
        kind = field(item, "type", str)
        if kind in _BOOKKEEPING:
            continue
        if kind == "message" or (not kind and "role" in item):
            _read_content(item, turn)
        elif kind == "reasoning":
            turn.reasoning += parts.text_and_unread(item.get("content") or item.get("summary"))[0]
        elif kind.endswith("_call") or kind in _RUN_BY_THE_CLIENT:
            call = _read_call(kind, item, turn)
            turn.calls.append(replace(call, hosted=True) if call.id in answered else call)
        elif kind == "program":
            code = jsontext.dumps({"code": field(item, "code", str)})
            turn.calls.append(Call(kind, code, field(item, "call_id", str), kind, hosted=True))
        elif not kind.endswith("_output"):
            parts.note_unknown(kind, item, turn)


def _read_content(item: JsonObject, turn: Reply) -> None:
    if isinstance(item.get("content"), str):
        turn.text += item["content"]
        return
    for part in field(item, "content", list):
        kind = field(part, "type", str)
        if refusal := field(part, "refusal", str):
            turn.fail(FindingKind.REFUSED, f"the model refused: {show(refusal, 200)}")
        elif kind == "reasoning_text":
            turn.reasoning += field(part, "text", str)
        elif "text" in part:
            turn.text += field(part, "text", str)
        else:
            parts.note_unknown(kind, part, turn)


def _read_call(kind: str, item: JsonObject, turn: Reply) -> Call:
    name, call_id = field(item, "name", str), field(item, "call_id", str)
    if kind == "function_call":
        return call_with_text(name, item.get("arguments"), call_id, turn)
    if kind == "custom_tool_call":
        return Call(name, jsontext.dumps({"input": field(item, "input", str)}), call_id, kind)
    rest = {key: value for key, value in item.items() if key not in _NOT_ARGUMENTS}
    arguments = item.get("arguments") or item.get("action") or item.get("operation")
    if arguments is None and not name:
        arguments = rest
    is_clients = kind in _RUN_BY_THE_CLIENT or item.get("execution") == "client"
    return Call(
        name or kind.removesuffix("_call"),
        parts.arguments_text(arguments or None),
        call_id or field(item, "id", str),
        kind,
        hosted=not is_clients,
    )


def write_call(call: Call) -> JsonObject:
    return {
        "type": "function_call",
        "call_id": call.id,
        "name": call.name,
        "arguments": call.arguments,
    }


def write_reply(reply: Reply) -> JsonObject:
    items = [write_call(call) | {"id": f"fc_{call.id}"} for call in reply.calls]
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        message = {"type": "message", "id": "msg_scripted", "role": "assistant", "content": content}
        items.insert(0, message)
    used = reply.usage
    return {
        "id": reply.id or "resp_scripted",
        "object": "response",
        "created_at": 1,
        "status": "completed",
        "model": reply.model,
        "output": [item | {"status": "completed"} for item in items],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": used.input_tokens,
            "output_tokens": used.output_tokens,
            "total_tokens": used.input_tokens + used.output_tokens,
            "input_tokens_details": {"cached_tokens": used.cached_tokens, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }
