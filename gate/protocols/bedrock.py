"""Amazon Bedrock's Converse, with an API key."""

from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import quote

from gate.core import jsontext
from gate.core.chat import Json, JsonObject, Message, Reply, Request
from gate.core.errors import NoAnswer
from gate.protocols import frames, openai_chat
from gate.protocols.blocks import Streamed, not_blank, take_input, turns, whole_system
from gate.protocols.common import OffProtocol, cut_stream, field, label, note_ending, usage_of
from gate.protocols.endpoint import Endpoint

TOOL_NAME, events, auth = openai_chat.TOOL_NAME, frames.events, openai_chat.auth
_INPUTS = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")


def path(endpoint: Endpoint, stream: bool) -> str:
    method = "converse-stream" if stream else "converse"
    return f"/model/{quote(endpoint.model, '')}/{method}"


def build(request: Request, endpoint: Endpoint) -> JsonObject:
    body: JsonObject = {"messages": turns(request, _blocks, "assistant", "content")}
    if system := whole_system(request):
        body["system"] = [{"text": system}]
    # Converse has no choice of `none`: to offer no tool is the way to say it.
    if request.tools and request.tool_choice != "none":
        specs = (
            tool.definition("inputSchema", {"json": tool.parameters}) for tool in request.tools
        )
        body["toolConfig"] = {"tools": [{"toolSpec": spec} for spec in specs]}
        if request.forced_tool:
            body["toolConfig"]["toolChoice"] = {"tool": {"name": request.forced_tool}}
        elif request.tool_choice == "required":
            body["toolConfig"]["toolChoice"] = {"any": {}}
    settings = {"temperature": request.temperature, "maxTokens": endpoint.max_tokens}
    body["inferenceConfig"] = {key: v for key, v in settings.items() if v is not None}
    return body


def _blocks(message: Message) -> list[Json]:
    if message.answers:
        result = {"toolUseId": message.answers.id, "content": [{"text": not_blank(message.text)}]}
        return [{"toolResult": result | {"status": "error"} if message.is_error else result}]
    said: list[Json] = []
    if message.text or not message.calls:
        said.append({"text": not_blank(message.text)})
    return said + [
        {"toolUse": {"toolUseId": c.id, "name": c.name, "input": jsontext.loads(c.arguments)}}
        for c in message.calls
    ]


def parse(body: JsonObject, request: Request, reply: Reply) -> None:
    if "output" not in body:
        raise NoAnswer(f"the reply has no output: {jsontext.show(body, 200)}", "retry")
    reply.usage = usage_of(body.get("usage"), _INPUTS, ("outputTokens",))
    reply.finish_reason, reply.native = field(body, "stopReason", str), []
    for block in field(field(field(body, "output", dict), "message", dict), "content", list):
        if use := field(block, "toolUse", dict):
            block = {
                **block,
                "toolUse": take_input(use, "toolUseId", field(use, "name", str), reply),
            }
        reply.text += field(block, "text", str)
        reply.native.append(block)
    note_ending(
        reply,
        legal={"tool_use"} if reply.calls else {"end_turn", "stop_sequence"},
        truncated={"max_tokens", "model_context_window_exceeded"},
        refused={"guardrail_intervened", "content_filtered"},
        bad={"malformed_model_output", "malformed_tool_use"},
    )


def fold(events: Iterable[JsonObject], reply: Reply) -> JsonObject:
    body: JsonObject = {}
    uses: dict[int, JsonObject] = {}
    deltas: dict[int, list[JsonObject]] = defaultdict(list)
    for event in events:
        kind, index = label(event, "type"), field(event, "contentBlockIndex", int)
        if kind == "contentBlockStart":
            use = field(field(event, "start", dict), "toolUse", dict)
            if use and uses.setdefault(index, use) is not use:
                raise OffProtocol("two blocks share an index")
        elif kind == "contentBlockDelta":
            deltas[index].append(field(event, "delta", dict))
        elif kind in ("messageStop", "metadata"):
            body |= {key: event[key] for key in ("stopReason", "usage") if key in event}
    if "stopReason" not in body:
        raise cut_stream()
    content = [_block(uses.get(index), deltas[index]) for index in sorted({*uses, *deltas})]
    content = [block for block in content if block != {"text": ""}]
    return body | {"output": {"message": {"role": "assistant", "content": content}}}


def _block(use: JsonObject | None, deltas: list[JsonObject]) -> JsonObject:
    def joined(outer: str, key: str) -> str:
        return "".join(field(field(d, outer, dict) if outer else d, key, str) for d in deltas)

    if use:
        return {"toolUse": {**use, "input": Streamed(joined("toolUse", "input"))}}
    if joined("toolUse", "input"):
        raise OffProtocol("a delta came for a block that never started")
    if hidden := joined("reasoningContent", "redactedContent"):
        return {"reasoningContent": {"redactedContent": hidden}}
    thought = {key: joined("reasoningContent", key) for key in ("text", "signature")}
    if any(thought.values()):
        thought = {key: value for key, value in thought.items() if value or key == "text"}
        return {"reasoningContent": {"reasoningText": thought}}
    return {"text": joined("", "text")}
