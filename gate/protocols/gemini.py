"""Google's generateContent."""

import re
from collections.abc import Iterable
from itertools import groupby
from urllib.parse import quote, urlsplit

from gate.core import jsontext
from gate.core.chat import Json, JsonObject, Message, Reply, Request
from gate.core.errors import NoAnswer
from gate.core.kinds import FindingKind
from gate.protocols import sse
from gate.protocols.blocks import call_with_object, not_blank, turns, whole_system
from gate.protocols.common import cut_stream, field, label, note_ending, usage_of
from gate.protocols.endpoint import Endpoint

TOOL_NAME, events = r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}", sse.events
# "skip_thought_signature_validator" in base64: Google's stand-in, for history that others wrote.
_NO_SIGNATURE = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="
_MODES = {"auto": "AUTO", "none": "NONE"}


def path(endpoint: Endpoint, stream: bool) -> str:
    version = "" if re.search(r"/v\d", urlsplit(endpoint.base_url).path) else "/v1beta"
    model = endpoint.model if "/" in endpoint.model else f"models/{endpoint.model}"
    method = "streamGenerateContent?alt=sse" if stream else "generateContent"
    return f"{version}/{quote(model)}:{method}"


def auth(endpoint: Endpoint) -> dict[str, str]:
    return {"x-goog-api-key": endpoint.key}


def build(request: Request, endpoint: Endpoint) -> JsonObject:
    body: JsonObject = {"contents": turns(request, _parts, "model", "parts")}
    if system := whole_system(request):
        body["systemInstruction"] = {"parts": [{"text": system}]}
    if request.tools:
        declarations = [
            {"name": t.name, "description": t.description, "parametersJsonSchema": t.parameters}
            for t in request.tools
        ]
        calling: JsonObject = {"mode": _MODES.get(request.tool_choice, "ANY")}
        if request.forced_tool:
            calling["allowedFunctionNames"] = [request.forced_tool]
        body["tools"] = [{"functionDeclarations": declarations}]
        body["toolConfig"] = {"functionCallingConfig": calling}
    settings = {"temperature": request.temperature, "maxOutputTokens": endpoint.max_tokens}
    body["generationConfig"] = {key: v for key, v in settings.items() if v is not None}
    return body


def _parts(message: Message) -> list[Json]:
    if call := message.answers:
        result = {
            "name": call.name,
            "response": {"error" if message.is_error else "output": message.text},
        }
        return [{"functionResponse": result | {"id": call.id} if call.id else result}]
    calls: list[Json] = [
        {"functionCall": {"id": c.id, "name": c.name, "args": jsontext.loads(c.arguments)}}
        for c in message.calls
    ]
    if calls:
        calls[0]["thoughtSignature"] = _NO_SIGNATURE
    if calls and not message.text:
        return calls
    return [{"text": not_blank(message.text)}, *calls]


def parse(body: JsonObject, request: Request, reply: Reply) -> None:
    reply.id, reply.model = label(body, "responseId"), label(body, "modelVersion")
    outputs = ("candidatesTokenCount", "thoughtsTokenCount")
    reply.usage = usage_of(body.get("usageMetadata"), ("promptTokenCount",), outputs)
    if blocked := _block_reason(body):
        reply.fail(FindingKind.REFUSED, f"the provider's filter refused the request: {blocked}")
        return
    if not (candidates := field(body, "candidates", list)):
        raise NoAnswer(f"the reply has no candidates: {jsontext.show(body, 200)}", "retry")
    reply.finish_reason = field(candidates[0], "finishReason", str)
    if reply.finish_reason == "MISSING_THOUGHT_SIGNATURE":
        raise NoAnswer("a thought signature was lost on the way: check any gateway in between")
    reply.native = field(field(candidates[0], "content", dict), "parts", list)
    for part in reply.native:
        if call := field(part, "functionCall", dict):
            name, call_id = field(call, "name", str), field(call, "id", str)
            reply.calls.append(call_with_object(name, call.get("args"), call_id))
        elif not part.get("thought"):
            reply.text += field(part, "text", str)
    note_ending(
        reply,
        legal={"STOP"},
        truncated={"MAX_TOKENS", "TOO_MANY_TOOL_CALLS"},
        refused={"SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "LANGUAGE"},
        bad={"MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "MALFORMED_RESPONSE"},
    )


def fold(events: Iterable[JsonObject], reply: Reply) -> JsonObject:
    """Only bare text is joined, since a signature must go back on its own part."""
    body: JsonObject = {}
    parts: list[Json] = []
    ending = ""
    for event in events:
        body |= {key: value for key, value in event.items() if value}
        for candidate in field(event, "candidates", list):
            if not field(candidate, "index", int):
                parts += field(field(candidate, "content", dict), "parts", list)
                ending = field(candidate, "finishReason", str) or ending
    if not ending and not _block_reason(body):
        raise cut_stream()
    joined: list[Json] = []
    for is_bare, run in groupby(parts, lambda part: isinstance(part, dict) and [*part] == ["text"]):
        if not is_bare:
            joined += run
        elif text := "".join(field(part, "text", str) for part in run):
            joined.append({"text": text})
    candidate = {"content": {"role": "model", "parts": joined}, "finishReason": ending}
    return body | {"candidates": [candidate]}


def _block_reason(body: JsonObject) -> str:
    return label(field(body, "promptFeedback", dict), "blockReason")
