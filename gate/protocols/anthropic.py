"""Anthropic's Messages API."""

import re
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import urlsplit

from gate.core import jsontext
from gate.core.chat import Json, JsonObject, Message, Reply, Request
from gate.core.errors import NoAnswer
from gate.protocols import sse
from gate.protocols.blocks import Streamed, not_blank, take_input, turns, whole_system
from gate.protocols.common import OffProtocol, cut_stream, field, label, note_ending, usage_of
from gate.protocols.endpoint import Endpoint

TOOL_NAME, events = r"[A-Za-z0-9_-]{1,128}", sse.events
_USUAL_LIMIT = 4096  # this API requires one
_INPUTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def path(endpoint: Endpoint, stream: bool) -> str:
    has_version = re.search(r"/v\d+(/messages)?/?$", urlsplit(endpoint.base_url).path)
    return "/messages" if has_version else "/v1/messages"


def auth(endpoint: Endpoint) -> dict[str, str]:
    # Later versions refuse `temperature` on every model.
    return {"anthropic-version": "2023-06-01", "x-api-key": endpoint.key}


def build(request: Request, endpoint: Endpoint) -> JsonObject:
    body: JsonObject = {"model": endpoint.model, "max_tokens": endpoint.max_tokens or _USUAL_LIMIT}
    if system := whole_system(request):
        body["system"] = system
    body["messages"] = turns(request, _blocks, "assistant", "content")
    if request.tools:
        body["tools"] = [
            tool.definition("input_schema", {"type": "object", **tool.parameters})
            for tool in request.tools
        ]
        body["tool_choice"] = {"type": request.tool_choice.replace("required", "any")}
    if request.forced_tool:
        body["tool_choice"] = {"type": "tool", "name": request.forced_tool}
    if request.temperature is not None:
        body["temperature"] = request.temperature
    if request.stream:
        body["stream"] = True
    return body


def _blocks(message: Message) -> list[Json]:
    if message.answers:
        result = {"type": "tool_result", "tool_use_id": message.answers.id, "content": message.text}
        return [result | {"is_error": True} if message.is_error else result]
    said: list[Json] = []
    if message.text or not message.calls:
        said.append({"type": "text", "text": not_blank(message.text)})
    return said + [
        {
            "type": "tool_use",
            "id": call.id,
            "name": call.name,
            "input": jsontext.loads(call.arguments),
        }
        for call in message.calls
    ]


def parse(body: JsonObject, request: Request, reply: Reply) -> None:
    if "content" not in body:
        raise NoAnswer(f"the reply has no content: {jsontext.show(body, 200)}", "retry")
    reply.id, reply.model = label(body, "id"), label(body, "model")
    reply.usage = usage_of(body.get("usage"), _INPUTS, ("output_tokens",))
    reply.finish_reason, reply.native = field(body, "stop_reason", str), []
    for block in field(body, "content", list):
        if field(block, "type", str) == "tool_use":
            block = take_input(block, "id", field(block, "name", str), reply)
        elif block.get("type") == "text":
            reply.text += field(block, "text", str)
        reply.native.append(block)
    note_ending(
        reply,
        legal={"tool_use"} if reply.calls else {"end_turn", "stop_sequence"},
        truncated={"max_tokens", "model_context_window_exceeded", "pause_turn"},
        refused={"refusal"},
        bad={"schema_enforcement_failed"},
    )


def fold(events: Iterable[JsonObject], reply: Reply) -> JsonObject:
    body: JsonObject = {}
    blocks: dict[int, JsonObject] = {}
    pieces: dict[tuple[int, str], list[str]] = defaultdict(list)
    for event in events:
        kind, index = label(event, "type"), field(event, "index", int)
        if kind == "message_start":
            body = dict(field(event, "message", dict))
        elif kind == "content_block_start":
            if index in blocks:
                raise OffProtocol("two blocks share an index")
            blocks[index] = dict(field(event, "content_block", dict))
        elif kind == "content_block_delta":
            if index not in blocks:
                raise OffProtocol("a delta came for a block that never started")
            for key in ("text", "thinking", "signature", "partial_json"):
                if piece := field(field(event, "delta", dict), key, str):
                    pieces[index, key].append(piece)
        elif kind == "message_delta":
            counts = {k: v for k, v in field(event, "usage", dict).items() if v is not None}
            body |= {**field(event, "delta", dict), "usage": field(body, "usage", dict) | counts}
        elif kind == "message_stop":
            break
    else:
        if not body.get("stop_reason"):
            raise cut_stream()
        reply.warn("the stream has no message_stop")
    if not blocks and not body.get("stop_reason"):
        raise cut_stream()
    for (index, key), parts in pieces.items():
        if key == "partial_json":
            blocks[index]["input"] = Streamed("".join(parts))
        else:
            blocks[index][key] = field(blocks[index], key, str) + "".join(parts)
    return body | {"content": [blocks[index] for index in sorted(blocks)]}
