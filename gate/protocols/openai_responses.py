"""OpenAI's Responses API."""

from collections import defaultdict
from collections.abc import Iterable

from gate.core.chat import Json, JsonObject, Message, Reply, Request
from gate.core.errors import NoAnswer
from gate.core.jsontext import show
from gate.core.kinds import FindingKind
from gate.protocols import openai_chat, sse
from gate.protocols.common import (
    call_with_text,
    cut_stream,
    field,
    label,
    note_ending,
    usage_of,
)
from gate.protocols.endpoint import Endpoint
from gate.protocols.failures import raise_any_error

TOOL_NAME, events, auth = openai_chat.TOOL_NAME, sse.events, openai_chat.auth
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


def path(endpoint: Endpoint, stream: bool) -> str:
    return "/responses"


def build(request: Request, endpoint: Endpoint) -> JsonObject:
    items = [item for message in request.messages for item in _items(message)]
    body: JsonObject = {"model": endpoint.model, "input": items}
    if request.system:
        body["instructions"] = request.system
    if request.tools:
        # Left out, `strict` is on here, and makes every optional field required.
        body["tools"] = [
            {"type": "function", "strict": False, **t.definition()} for t in request.tools
        ]
        body["tool_choice"] = request.tool_choice
    if request.forced_tool:
        body["tool_choice"] = {"type": "function", "name": request.forced_tool}
    if request.temperature is not None:
        body["temperature"] = request.temperature
    if endpoint.max_tokens:
        body["max_output_tokens"] = endpoint.max_tokens
    if request.stream:
        body["stream"] = True
    return body


def _items(message: Message) -> list[Json]:
    if message.native is not None:
        return list(message.native)
    if call := message.answers:
        return [
            {"type": "function_call_output", "call_id": call.id, "output": message.flagged_text}
        ]
    said: list[Json] = []
    if message.text or not message.calls:
        said.append({"type": "message", "role": message.role, "content": message.text})
    return said + [
        {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.arguments}
        for c in message.calls
    ]


def parse(body: JsonObject, request: Request, reply: Reply) -> None:
    status = label(body, "status")
    if "output" not in body or status in ("failed", "cancelled", "queued", "in_progress"):
        raise NoAnswer(f"the reply has no finished output: {show(body, 200)}", "retry")
    reply.id, reply.model = label(body, "id"), label(body, "model")
    reply.usage = usage_of(body.get("usage"), ("input_tokens",), ("output_tokens",))
    reply.finish_reason = label(field(body, "incomplete_details", dict), "reason") or status
    reply.native = field(body, "output", list)
    for item in reply.native:
        if field(item, "type", str) == "function_call":
            name, call_id = field(item, "name", str), field(item, "call_id", str)
            reply.calls.append(call_with_text(name, item.get("arguments"), call_id, reply))
        elif item.get("type") == "message":
            for part in field(item, "content", list):
                reply.text += field(part, "text", str)
                if refusal := field(part, "refusal", str):
                    reply.fail(FindingKind.REFUSED, f"the model refused: {show(refusal, 200)}")
    cut_short = {reply.finish_reason} - {"content_filter"} if status == "incomplete" else set()
    note_ending(reply, legal={"completed"}, truncated=cut_short, refused={"content_filter"})


def fold(events: Iterable[JsonObject], reply: Reply) -> JsonObject:
    opened: list[JsonObject] = []
    finished: list[JsonObject] = []
    deltas: dict[str, list[str]] = defaultdict(list)
    for event in events:
        kind = label(event, "type")
        if kind == "response.output_item.added":
            opened.append(field(event, "item", dict))
            if "output_index" not in event:
                reply.warn("the stream's events have no output_index")
        elif kind == "response.output_item.done":
            finished.append(field(event, "item", dict))
        elif kind == "response.function_call_arguments.delta":
            deltas[label(event, "item_id")].append(field(event, "delta", str))
        elif kind in _ENDINGS:
            body = field(event, "response", dict)
            raise_any_error(body)
            output = _output(field(body, "output", list), finished)
            _check_deltas(opened, output, deltas, reply)
            return {"status": kind.removeprefix("response."), **body, "output": output}
    raise cut_stream()


def _output(final: list[Json], finished: list[JsonObject]) -> list[Json]:
    """An item's own `done` event is the one with its whole encrypted reasoning."""
    by_id = {label(item, "id"): item for item in finished if item.get("type") == "reasoning"}
    return [by_id.get(field(item, "id", str) or "-", item) for item in final] or finished


def _check_deltas(
    opened: list[JsonObject], output: list[Json], deltas: dict[str, list[str]], reply: Reply
) -> None:
    """A client may act on the deltas or on the final copy, so the two must agree."""
    final = {label(item, "call_id"): item.get("arguments") for item in output}
    for item in (item for item in opened if item.get("type") == "function_call"):
        call_id = label(item, "call_id")
        pieces = deltas.get(label(item, "id") or call_id)
        if call_id not in final or (pieces and "".join(pieces) != final[call_id]):
            detail = f"{show(''.join(pieces or ()), 200)}, then {show(final.get(call_id), 200)}"
            reply.fail(
                FindingKind.PROTOCOL_ERROR, f"a call's deltas differ from its final form: {detail}"
            )
