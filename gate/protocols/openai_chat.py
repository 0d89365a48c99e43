"""OpenAI's Chat Completions, and the many servers that copy it."""

from gate.core.chat import Json, JsonObject, Message, Reply, Request
from gate.core.errors import NoAnswer
from gate.core.jsontext import show
from gate.core.kinds import FindingKind
from gate.protocols import openai_chat_stream, sse
from gate.protocols.common import call_with_text, field, label, note_ending, usage_of
from gate.protocols.endpoint import Endpoint

TOOL_NAME, events, fold = r"[A-Za-z0-9_-]{1,64}", sse.events, openai_chat_stream.fold
_OUTAGES = ("error", "insufficient_system_resource", "abort")


def path(endpoint: Endpoint, stream: bool) -> str:
    return "/chat/completions"


def auth(endpoint: Endpoint) -> dict[str, str]:
    if endpoint.vendor.key_header:
        return {endpoint.vendor.key_header: endpoint.key}
    return {"authorization": f"Bearer {endpoint.key}" if endpoint.key else ""}


def build(request: Request, endpoint: Endpoint) -> JsonObject:
    system = [{"role": "system", "content": request.system}] if request.system else []
    body: JsonObject = {"model": endpoint.model, "messages": system}
    body["messages"] += map(_message, request.messages)
    if request.tools:
        body["tools"] = [{"type": "function", "function": t.definition()} for t in request.tools]
        body["tool_choice"] = request.tool_choice
    if request.forced_tool:
        body["tool_choice"] = {"type": "function", "function": {"name": request.forced_tool}}
    if request.temperature is not None:
        body["temperature"] = request.temperature
    if endpoint.max_tokens:
        body[endpoint.vendor.token_limit_field] = endpoint.max_tokens
    if request.stream:
        body["stream"] = True
    if request.stream and endpoint.vendor.stream_options:
        body["stream_options"] = {"include_usage": True}
    return body


def _message(message: Message) -> Json:
    if message.native is not None:
        return message.native
    if message.answers:
        return {"role": "tool", "tool_call_id": message.answers.id, "content": message.flagged_text}
    written: JsonObject = {"role": message.role, "content": message.text}
    if message.calls:
        written["content"] = message.text or None
        written["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in message.calls
        ]
    return written


def parse(body: JsonObject, request: Request, reply: Reply) -> None:
    choices = body.get("choices")
    if not choices or not isinstance(choices, list):
        raise NoAnswer(f"the reply has no choices: {show(body, 200)}", "retry")
    reply.id, reply.model = label(body, "id"), label(body, "model")
    reply.usage = usage_of(body.get("usage"), ("prompt_tokens",), ("completion_tokens",))
    reply.finish_reason = field(choices[0], "finish_reason", str)
    if choices[0].get("native_finish_reason") == "MALFORMED_FUNCTION_CALL":
        reply.fail(FindingKind.MALFORMED_CALL, "the provider could not read the model's call")
    elif reply.finish_reason.endswith(_OUTAGES) or choices[0].get("error"):
        detail = show(choices[0].get("error") or reply.finish_reason, 200)
        raise NoAnswer(f"the provider failed while it was answering: {detail}", "retry")
    message = field(choices[0], "message", dict)
    reply.text = openai_chat_stream.text_of(message)
    if refusal := field(message, "refusal", str):
        reply.fail(FindingKind.REFUSED, f"the model refused: {show(refusal, 200)}")
    entries = field(message, "tool_calls", list)
    if not entries and message.get("function_call"):
        reply.warn("the call came in the deprecated function_call field")
        entries = [{"function": message["function_call"]}]
    else:
        reply.native = {**message, "role": "assistant"}
    for entry in entries:
        function = field(entry, "function", dict)
        name, call_id = field(function, "name", str), field(entry, "id", str)
        reply.calls.append(call_with_text(name, function.get("arguments"), call_id, reply))
    with_calls = {"tool_calls", "function_call"}
    if request.forced_tool:
        with_calls.add("stop")
    note_ending(
        reply,
        legal=with_calls if reply.calls else {"stop"},
        truncated={"length", "model_length", "repetition"},
        refused={"content_filter"},
        bad={"malformed_function_call", "MALFORMED_FUNCTION_CALL"},
    )
