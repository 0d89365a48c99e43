"""Read what a test hands to `assert_calls`: a list of calls, or a reply of an official SDK."""

import json
from collections.abc import Mapping, Sequence

from gate.core.chat import Call, Json, JsonObject, Reply, Request
from gate.core.errors import NoAnswer
from gate.core.jsontext import clip
from gate.protocols.codec import codec_of, protocol_of_reply
from gate.protocols.gemini.replies import either_case
from gate.protocols.reading import OffProtocol
from gate.protocols.reasoning import move_inline_reasoning

_ENDS_IN_A_CALL = ("tool_calls", "function_call", "tool_use")
_ADVICE = (
    "pass a list of {name, arguments}, or the whole reply of the openai, anthropic or "
    "google-genai SDK, or of botocore's `converse`"
)


def as_json(value: object, name: str) -> Json:
    """Copy `value` as plain JSON data. `name` says what it is, for the error."""
    try:
        return json.loads(json.dumps(value, default=_jsonable, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must hold only JSON values: {error}") from None


def read_calls(made: Sequence[object]) -> list[Call]:
    calls = []
    for index, entry in enumerate(made):
        fields = _fields(entry) or {}
        if not isinstance(fields.get("name"), str) or "arguments" not in fields:
            raise TypeError(f"`made[{index}]` is not a call: {clip(repr(entry), 200)}; {_ADVICE}")
        arguments = fields["arguments"]
        if not isinstance(arguments, str):
            data = as_json(arguments, f"the arguments of `made[{index}]`")
            arguments = json.dumps(data, ensure_ascii=False)
        calls.append(Call(fields["name"], arguments))
    return calls


def read_reply(made: object) -> Reply:
    body = _fields(made) or {}
    protocol = protocol_of_reply(body)
    if protocol is None:
        raise TypeError(f"`made` is not a reply: {clip(repr(made), 200)}; {_ADVICE}")
    if _has_run_calls(body):
        raise ValueError(
            "google-genai has run calls that this reply does not show: "
            "disable `automatic_function_calling`, or pass the calls as a list"
        )
    reply = Reply()
    try:
        codec_of(protocol).decode_reply(body, Request("", ()), reply)
    except (NoAnswer, OffProtocol) as error:
        raise ValueError(f"`made` holds no answer to grade: {error}") from None
    if not reply.fault and (doubt := _doubt_of(reply, body, protocol)):
        raise ValueError(f"`made` cannot be graded: {doubt}")
    move_inline_reasoning(reply)
    return reply


def _doubt_of(reply: Reply, body: JsonObject, protocol: str) -> str:
    """Say why the reply's calls may not be all there are. A test has no report to warn in."""
    if body.get("error"):
        return f"it holds an error: {clip(repr(body['error']), 200)}"
    if reply.stray_calls:
        name = reply.stray_calls[0].name
        return f"it calls `{name}` in another candidate; pass a list of calls"
    if not reply.calls and reply.finish_reason in _ENDS_IN_A_CALL:
        return f"it ended with {reply.finish_reason}, but it holds no call"
    # In these two SDKs, a part of a stream has the same type as a whole reply.
    if not reply.finish_reason and protocol in ("gemini", "anthropic"):
        return "it has no finish reason; if it is a part of a stream, pass the whole reply"
    if protocol == "gemini" and reply.finish_reason != "STOP":
        return f"the provider ended it with {clip(reply.finish_reason, 40)}"
    return ""


def _has_run_calls(body: JsonObject) -> bool:
    history = either_case(body, "automaticFunctionCallingHistory", list)
    parts = (part for turn in history for part in either_case(turn, "parts", list))
    return any(either_case(part, "functionCall", dict) for part in parts)


def _fields(value: object) -> JsonObject | None:
    """Give a mapping or an SDK's object as it would be on the wire, and None for anything else."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "model_dump") and not isinstance(value, type):
        return dict(value.model_dump(mode="json", by_alias=True, exclude_none=True, warnings=False))
    return None


def _jsonable(value: object) -> JsonObject:
    fields = _fields(value)
    if fields is None:
        raise TypeError(f"{clip(repr(value), 100)} is not one")
    return fields
