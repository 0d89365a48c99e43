"""Read and write a generateContent reply."""

import re
from functools import lru_cache
from typing import TypeVar

from gate.core import jsontext
from gate.core.chat import Call, Json, JsonObject, Native, Reply, Request
from gate.core.errors import NoAnswer
from gate.core.kinds import FindingKind
from gate.protocols import blocks, parts
from gate.protocols.reading import field, label, note_ending, usage_of

T = TypeVar("T")

PROTOCOL = "gemini"
_TRUNCATED = {"MAX_TOKENS", "TOO_MANY_TOOL_CALLS", "CONTINUATION"}
_REFUSED = {
    *("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "LANGUAGE"),
    *("ESCALATION", "MODEL_ARMOR", "IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION"),
}
_BAD_CALL = {"MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "MALFORMED_RESPONSE"}
_BOOKKEEPING = {
    *("text", "thought", "thought_signature", "part_metadata"),
    *("code_execution_result", "tool_response"),
}


@lru_cache(maxsize=256)
def snake_case(key: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", key).lower()


def either_case(holder: Json, key: str, kind: type[T]) -> T:
    return field(holder, key, kind) or field(holder, snake_case(key), kind)


def block_reason(body: JsonObject) -> str:
    return label(field(body, "promptFeedback", dict), "blockReason")


def read_reply(body: JsonObject, request: Request, reply: Reply) -> None:
    reply.id, reply.model = label(body, "responseId"), label(body, "modelVersion")
    outputs, cached = ("candidatesTokenCount", "thoughtsTokenCount"), ("cachedContentTokenCount",)
    reply.usage = usage_of(body.get("usageMetadata"), ("promptTokenCount",), outputs, cached)
    if blocked := block_reason(body):
        reply.fail(FindingKind.REFUSED, f"the provider's filter refused the request: {blocked}")
        return
    candidates = field(body, "candidates", list)
    if not candidates:
        raise NoAnswer(f"the reply has no candidates: {jsontext.show(body, 200)}", "retry")
    reply.finish_reason = either_case(candidates[0], "finishReason", str)
    reply.native = Native(PROTOCOL, _read_candidate(candidates[0], reply))
    others = Reply()
    for candidate in candidates[1:]:
        _read_candidate(candidate, others)
    parts.note_other_candidates(others.calls, reply)
    _require_an_answer(reply)
    note_ending(reply, legal={"STOP"}, truncated=_TRUNCATED, refused=_REFUSED, bad=_BAD_CALL)


def _require_an_answer(reply: Reply) -> None:
    ending = jsontext.clip(reply.finish_reason, 40)
    if ending == "MISSING_THOUGHT_SIGNATURE":
        raise NoAnswer("a thought signature was lost on the way: check any gateway in between")
    if ending == "PUP_LIMITED_DISABLED":
        raise NoAnswer(f"Google has limited or disabled this account ({ending})", "stop")
    is_known = ending in {"", "STOP", *_TRUNCATED, *_REFUSED, *_BAD_CALL}
    if not is_known and not reply.calls and not reply.text.strip():
        raise NoAnswer(f"the provider ended the reply with {ending}, and it is empty", "retry")


def _read_candidate(candidate: Json, turn: Reply) -> list[Json]:
    """Read a candidate's parts and give them. Google's own searches are told beside them."""
    content = field(field(candidate, "content", dict), "parts", list)
    read_turn(content, turn)
    grounding = either_case(candidate, "groundingMetadata", dict)
    chunks = either_case(grounding, "groundingChunks", list)
    places = [chunk for chunk in chunks if field(chunk, "maps", dict)]
    documents = [chunk for chunk in chunks if either_case(chunk, "retrievedContext", dict)]
    pages = either_case(either_case(candidate, "urlContextMetadata", dict), "urlMetadata", list)
    # The pages that `url_context` read are listed as web sources too.
    found = [] if pages else [chunk for chunk in chunks if field(chunk, "web", dict)]
    for name, key, values in (
        ("google_search", "queries", either_case(grounding, "webSearchQueries", list)),
        ("google_search", "queries", either_case(grounding, "imageSearchQueries", list)),
        ("google_search", "sources", found),
        ("google_maps", "places", places),
        ("file_search", "documents", documents),
        ("url_context", "urls", pages),
    ):
        if values and all(call.name != name for call in turn.calls):
            turn.calls.insert(0, _hosted(name, {key: values}))  # it ran before the parts were made
    return content


def read_turn(content: list[Json], turn: Reply) -> None:
    """Read a model's parts, in a reply or in a request's history."""
    for part in content:
        text = field(part, "text", str)
        if part.get("thought"):
            turn.reasoning += text
        else:
            turn.text += text
        if call := either_case(part, "functionCall", dict):
            name, call_id = field(call, "name", str), field(call, "id", str)
            turn.calls.append(blocks.call_with_object(name, call.get("args"), call_id))
        elif code := either_case(part, "executableCode", dict):
            turn.calls.append(_hosted("code_execution", code))
        elif use := either_case(part, "toolCall", dict):
            name = either_case(use, "toolType", str).lower().removesuffix("_web")
            turn.calls.append(_hosted(name, use.get("args")))
        elif not text:
            for key, value in part.items():
                if value is not None and snake_case(key) not in _BOOKKEEPING:
                    parts.note_unknown(key, value, turn)


def _hosted(name: str, arguments: Json) -> Call:
    return Call(name, parts.arguments_text(arguments), kind=name, hosted=True)


def write_reply(reply: Reply) -> JsonObject:
    content: list[Json] = [
        {"functionCall": {"name": call.name, "args": blocks.as_object(call)}}
        for call in reply.calls
    ]
    if reply.text:
        content.insert(0, {"text": reply.text})
    used = reply.usage
    usage = {"promptTokenCount": used.input_tokens, "candidatesTokenCount": used.output_tokens}
    if used.cached_tokens:
        usage["cachedContentTokenCount"] = used.cached_tokens
    return {
        "candidates": [{"content": {"role": "model", "parts": content}, "finishReason": "STOP"}],
        "modelVersion": reply.model,
        "usageMetadata": usage,
    }
