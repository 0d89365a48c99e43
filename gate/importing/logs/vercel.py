"""Read the Vercel AI SDK's model messages and UI messages."""

from collections.abc import Iterator

from gate.core import jsontext
from gate.core.chat import Call, Json, JsonObject, Message
from gate.importing.logs.whole_replies import require_whole
from gate.protocols.parts import arguments_text, result_of, text_and_unread
from gate.suite.tables.records import Unusable

_OWN_PARTS = ("tool-call", "tool-result")
# What a UI shows beside the answer. The model never gets it.
_DISPLAY_PARTS = ("source", "data-")


def vercel_parts(written: JsonObject) -> list[JsonObject] | None:
    """Return the parts of a message in the SDK's spelling, or None if it is in another."""
    if written.get("tool_calls") or written.get("function_call"):
        return None
    parts, content = written.get("parts"), written.get("content")
    if isinstance(content, dict):  # as Mastra stores a message
        parts = content.get("parts")
    if parts and all(isinstance(part, dict) and "type" in part for part in parts):
        return list(parts)
    if older := written.get("toolInvocations"):
        calls = [{"type": "tool-invocation", "toolInvocation": each} for each in older]
        return [{"type": "text", "text": content or ""}, *calls]
    if not isinstance(content, list):
        return None
    if any(isinstance(part, dict) and part.get("type") in _OWN_PARTS for part in content):
        return content
    return None


def read_vercel(written: JsonObject, parts: list[JsonObject]) -> list[Message]:
    role = written["role"]
    if role == "tool":
        return [_result(part) for part in parts if part["type"] != "tool-approval-response"]
    if role in ("user", "system"):
        text, unread = text_and_unread(parts)
        return [Message(role, text, unread=unread)]
    if role != "assistant":
        raise Unusable(f"a message has the role `{role}`")
    messages = [message for step in _steps(parts) for message in _step(step)]
    require_whole(written, has_calls=any(message.calls for message in messages))
    return messages or [Message("assistant")]


def _steps(parts: list[JsonObject]) -> list[list[JsonObject]]:
    """Split a UI message, which holds all that the model did between two user messages."""
    steps: list[list[JsonObject]] = [[]]
    for part in parts:
        if part["type"] == "step-start" or (steps[-1] and _is_later_step(part, steps[-1][-1])):
            steps.append([])
        if part["type"] != "step-start":
            steps[-1].append(part)
    return [step for step in steps if step]


def _is_later_step(part: JsonObject, previous: JsonObject) -> bool:
    """Version 4 may leave out `step-start`, but it numbers each call with its step."""
    earlier = previous.get("toolInvocation", {})
    if earlier.get("state") != "result":
        return False
    if "toolInvocation" in part:
        return bool(part["toolInvocation"].get("step") != earlier.get("step"))
    return part["type"] == "text" and bool(part["text"])


def _step(parts: list[JsonObject]) -> Iterator[Message]:
    text = reasoning = ""
    calls, results, unread = [], [], []
    for written in parts:
        kind, part = written["type"], written.get("toolInvocation", written)
        if part.get("state") in ("streaming", "input-streaming", "partial-call"):
            raise Unusable("a reply was saved while it was still being streamed")
        if kind == "text":
            text += part["text"]
        elif kind == "reasoning":
            reasoning += part.get("text") or part.get("reasoning") or ""
        elif kind == "tool-result":
            results.append(_result(part))
        elif kind == "dynamic-tool" or (kind.startswith("tool-") and "toolCallId" in part):
            if kind == "tool-approval-request":
                continue
            calls.append(_call(kind, part))
            if part.get("state") in ("output-available", "output-error", "result"):
                results.append(_shown_result(part))
        elif not kind.startswith(_DISPLAY_PARTS):
            unread.append(kind)
    yield Message(
        "assistant", text, tuple(calls), reasoning=reasoning or None, unread=tuple(unread)
    )
    yield from results


def _call(kind: str, part: JsonObject) -> Call:
    if "input" not in part and "args" not in part:
        raise Unusable("a call has no valid input")
    name = part.get("toolName") or kind.removeprefix("tool-")
    arguments = arguments_text(part.get("input", part.get("args")))
    return Call(name, arguments, part["toolCallId"], hosted=bool(part.get("providerExecuted")))


def _shown_result(part: JsonObject) -> Message:
    if part["state"] == "output-error":
        return _tool_message(part, part["errorText"], failed=True)
    return _tool_message(part, part.get("output", part.get("result")), failed=False)


def _result(part: JsonObject) -> Message:
    if "output" not in part:  # as version 4 writes it
        return _tool_message(part, part["result"], failed=bool(part.get("isError")))
    match part["output"]:
        case {"type": "text" | "json", "value": value}:
            return _tool_message(part, value, failed=False)
        case {"type": "error-text" | "error-json", "value": value}:
            return _tool_message(part, value, failed=True)
        case {"type": "content", "value": blocks}:
            text, unread = text_and_unread(blocks)
            return Message("tool", text, answers=result_of(part["toolCallId"]), unread=unread)
    raise Unusable("a tool's result was denied, or is of a kind that was not understood")


def _tool_message(part: JsonObject, value: Json, *, failed: bool) -> Message:
    call = result_of(part["toolCallId"])
    return Message("tool", jsontext.as_text(value), answers=call, is_error=failed)
