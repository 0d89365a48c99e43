"""Read and write a Chat Completions reply."""

from collections.abc import Sequence
from dataclasses import replace

from gate.core import jsontext
from gate.core.chat import Call, Json, JsonObject, Native, Reply, Request
from gate.core.errors import NoAnswer
from gate.core.jsontext import show
from gate.core.kinds import FindingKind
from gate.protocols import parts
from gate.protocols.reading import call_with_text, field, label, note_ending, usage_of

PROTOCOL = "openai-chat"
LEGACY_WARNING = "the call came in the deprecated function_call field"
_OUTAGES = ("error", "insufficient_system_resource", "abort")
_CACHED = ("prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens")
_REASONING_KEYS = ("reasoning_content", "reasoning")
_REASONING_PARTS = ("thinking", "reasoning", "redacted_thinking")
_KNOWN_KEYS = (
    *("role", "content", "refusal", "tool_calls", "function_call", "executed_tools", "name"),
    *("annotations", "reasoning_details", "thinking_blocks", *_REASONING_KEYS),
)


def read_reply(body: JsonObject, request: Request, reply: Reply) -> None:
    choices = body.get("choices")
    if not choices or not isinstance(choices, list):
        raise NoAnswer(f"the reply has no choices: {show(body, 200)}", "retry")
    choice = choices[0]
    reply.id, reply.model = label(body, "id"), label(body, "model")
    reply.usage = usage_of(body.get("usage"), ("prompt_tokens",), ("completion_tokens",), _CACHED)
    reply.finish_reason = field(choice, "finish_reason", str)
    if choice.get("native_finish_reason") == "MALFORMED_FUNCTION_CALL":
        reply.fail(FindingKind.MALFORMED_CALL, "the provider could not read the model's call")
    elif reply.finish_reason.endswith(_OUTAGES) or choice.get("error"):
        detail = show(choice.get("error") or reply.finish_reason, 200)
        raise NoAnswer(f"the provider failed while it was answering: {detail}", "retry")
    message = field(choice, "message", dict)
    if refusal := field(message, "refusal", str):
        reply.fail(FindingKind.REFUSED, f"the model refused: {show(refusal, 200)}")
    read_turn(message, reply)
    if not message.get("function_call"):
        reply.native = Native(PROTOCOL, {**message, "role": "assistant"})
    _read_other_choices(choices[1:], request, reply)
    note_ending(
        reply,
        legal=_legal_endings(request, reply),
        truncated={"length", "model_length", "repetition"},
        refused={"content_filter"},
        bad={"malformed_function_call", "MALFORMED_FUNCTION_CALL"},
    )


def _legal_endings(request: Request, reply: Reply) -> set[str]:
    if all(call.hosted for call in reply.calls):
        return {"stop"}
    if request.forced_tool:
        return {"tool_calls", "function_call", "stop"}
    return {"tool_calls", "function_call"}


def _read_other_choices(choices: list[Json], request: Request, reply: Reply) -> None:
    other = Reply()
    for choice in choices:
        read_turn(field(choice, "message", dict), other)
    original = request.native.value if request.native else {}
    if (request.params.get("n") or original.get("n") or 1) != 1:
        parts.note_other_candidates(other.calls, reply)
    elif other.calls:
        reply.warn("the reply is split over several choices")
        reply.calls += other.calls
        reply.native = None


def read_turn(message: JsonObject, turn: Reply) -> None:
    """Read an assistant's message, in a reply or in a request's history."""
    _read_content(message, turn)
    turn.reasoning += _reasoning_beside_content(message)
    calls = [_read_call(entry, turn) for entry in field(message, "tool_calls", list)]
    if legacy := field(message, "function_call", dict):
        call = _read_call({"function": legacy}, turn)
        # Some gateways write the same call in both fields.
        if all(replace(each, id="") != call for each in calls):
            turn.warn(LEGACY_WARNING)
            calls.append(call)
    turn.calls += calls
    for entry in field(message, "executed_tools", list):
        name = field(entry, "name", str) or field(entry, "type", str)
        arguments = parts.arguments_text(entry.get("arguments"))
        turn.calls.append(Call(name, arguments, kind="executed_tool", hosted=True))
    for key, value in message.items():
        if key not in _KNOWN_KEYS and _has_another_call(value, turn):
            parts.note_unknown(key, value, turn)


def _reasoning_beside_content(message: JsonObject) -> str:
    """Gateways repeat the reasoning in several fields, so the first one is taken."""
    for text in _texts(message, _REASONING_KEYS):
        if text:
            return text
    blocks = message.get("reasoning_details") or message.get("thinking_blocks")
    return _reasoning_in(blocks)


def _reasoning_in(value: Json) -> str:
    if isinstance(value, list):
        return "".join(map(_reasoning_in, value))
    if isinstance(value, dict):
        return _reasoning_in(value.get("text") or value.get("summary") or value.get("thinking"))
    return value if isinstance(value, str) else ""


def _texts(message: JsonObject, keys: tuple[str, ...]) -> list[str]:
    return [message[key] for key in keys if isinstance(message.get(key), str)]


def _has_another_call(value: Json, turn: Reply) -> bool:
    seen = {call.name for call in turn.calls}
    return any(call.name not in seen for call in parts.calls_within(value))


def _read_content(message: JsonObject, turn: Reply) -> None:
    content = message.get("content")
    if not isinstance(content, list):
        turn.text += field(message, "content", str)
        return
    for part in content:
        kind = field(part, "type", str)
        if kind in ("text", "output_text"):
            turn.text += field(part, "text", str)
        elif kind == "refusal":
            detail = f"the model refused: {show(part.get('refusal'), 200)}"
            turn.fail(FindingKind.REFUSED, detail)
        elif kind in _REASONING_PARTS:
            turn.reasoning += _reasoning_in(part)
        else:
            parts.note_unknown(kind, part, turn)


def _read_call(entry: Json, turn: Reply) -> Call:
    call_id = field(entry, "id", str)
    if custom := field(entry, "custom", dict):
        arguments = jsontext.dumps({"input": field(custom, "input", str)})
        return Call(field(custom, "name", str), arguments, call_id, "custom")
    function = field(entry, "function", dict)
    if not function and (found := next(parts.calls_within(entry), None)):
        turn.warn("a call is not inside a `function` object")
        return Call(found.name, found.arguments, call_id)
    return call_with_text(field(function, "name", str), function.get("arguments"), call_id, turn)


def write_turn(text: str, calls: Sequence[Call]) -> JsonObject:
    message: JsonObject = {"role": "assistant", "content": text or None}
    if calls:
        message["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in calls
        ]
    return message


def write_reply(reply: Reply) -> JsonObject:
    used = reply.usage
    usage: JsonObject = {
        "prompt_tokens": used.input_tokens,
        "completion_tokens": used.output_tokens,
        "total_tokens": used.input_tokens + used.output_tokens,
    }
    if used.cached_tokens:
        usage["prompt_tokens_details"] = {"cached_tokens": used.cached_tokens}
    message = write_turn(reply.text, reply.calls)
    finish = "tool_calls" if reply.calls else "stop"
    return {
        "id": reply.id or "chatcmpl-scripted",
        "object": "chat.completion",
        "created": 1,
        "model": reply.model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": usage,
    }
