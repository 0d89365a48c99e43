"""Read and write a Converse request."""

import re
from dataclasses import replace
from urllib.parse import quote, unquote

from gate.core.chat import Json, JsonObject, Message, Native, NativeTool, Reply, Request, Tool
from gate.protocols import blocks, tools
from gate.protocols.bedrock.replies import PROTOCOL, read_turn, write_call
from gate.protocols.endpoint import Endpoint
from gate.protocols.parts import as_message, linked, result_of, text_and_unread, type_of
from gate.protocols.reading import OffProtocol, field, number_in, required
from gate.protocols.vendors import Vendor

_USUAL_LIMIT = 4096  # with none, Bedrock reserves the model's whole limit from the quota
_CACHE_POINT = {"cachePoint": {"type": "default"}}


def path(base_url: str, model: str, stream: bool) -> str:
    method = "converse-stream" if stream else "converse"
    return f"/model/{quote(model, '')}/{method}"


def write_request(request: Request, vendor: Vendor) -> JsonObject:
    if vendor.separate_results:
        request = replace(request, messages=_with_results_apart(request.messages))
    body: JsonObject = {"messages": blocks.turns(request, PROTOCOL, _write_message)}
    if system := blocks.whole_system(request):
        body["system"] = [{"text": system}]
    # Converse has no choice of `none`, so no tool is offered. But a history with calls needs them.
    has_calls = any(message.calls for message in request.messages)
    offered = tools.carried(request.tools, PROTOCOL)
    if offered and (request.tool_choice != "none" or has_calls):
        body["toolConfig"] = {"tools": [entry for tool in offered for entry in _write_tool(tool)]}
        if request.forced_tool:
            body["toolConfig"]["toolChoice"] = {"tool": {"name": request.forced_tool}}
        elif request.tool_choice == "required":
            body["toolConfig"]["toolChoice"] = {"any": {}}
    settings = {"temperature": request.temperature, "maxTokens": request.max_tokens}
    body["inferenceConfig"] = {key: v for key, v in settings.items() if v is not None}
    return body


def _with_results_apart(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """Put an empty turn between a tool's result and the user's next words."""
    spaced: list[Message] = []
    for message in messages:
        if spaced and spaced[-1].role == "tool" and message.role == "user":
            spaced.append(Message("assistant"))
        spaced.append(message)
    return tuple(spaced)


def _write_tool(tool: Tool) -> list[JsonObject]:
    function = {"toolSpec": tool.as_function("inputSchema", {"json": tool.parameters})}
    native = tools.native_in(tool, PROTOCOL)
    return [
        tools.with_native_keys(function, tool, PROTOCOL),
        *(native.followed_by if native else ()),
    ]


def _write_message(message: Message) -> list[Json]:
    text = {"text": blocks.not_blank(message.text)}
    if message.answers:
        result = {"toolUseId": message.answers.id, "content": [text]}
        return [{"toolResult": result | {"status": "error"} if message.is_error else result}]
    content: list[Json] = [write_call(call) for call in message.calls]
    if message.text or not content:
        content.insert(0, text)
    return content


def add_for_sending(body: JsonObject, endpoint: Endpoint) -> JsonObject:
    body = dict(body)
    if endpoint.vendor.takes_default_limit:
        body["inferenceConfig"] = {"maxTokens": _USUAL_LIMIT, **body.get("inferenceConfig", {})}
    offered, system = body.get("toolConfig", {}).get("tools", []), body.get("system", [])
    if not endpoint.prompt_cache or any("cachePoint" in each for each in (*offered, *system)):
        return body
    if offered and endpoint.vendor.caches_tools:
        body["toolConfig"] = body["toolConfig"] | {"tools": [*offered, _CACHE_POINT]}
    if system:
        body["system"] = [*system, _CACHE_POINT]
    return body


def read_request(body: JsonObject, path: str) -> Request:
    config, settings = field(body, "toolConfig", dict), field(body, "inferenceConfig", dict)
    choice = field(config, "toolChoice", dict)
    named = field(field(choice, "tool", dict), "name", str)
    model = re.search(r"/model/(.+)/converse", path)
    return Request(
        system=blocks.system_text(body.get("system")),
        messages=tuple(read_messages(required(body, "messages", list))),
        tools=tuple(read_tools(field(config, "tools", list))),
        tool_choice=named or ("required" if "any" in choice else "auto"),
        temperature=number_in(settings, "temperature"),
        stream=path.partition("?")[0].endswith("-stream"),
        model=unquote(model[1]) if model else "",
        max_tokens=number_in(settings, "maxTokens"),
    )


def read_tools(entries: list[Json]) -> list[Tool]:
    found: list[Tool] = []
    for entry in entries:
        if spec := field(entry, "toolSpec", dict):
            extra = tools.other_keys(spec, "inputSchema")
            native = NativeTool(PROTOCOL, {"toolSpec": extra} if extra else {})
            schema = field(spec, "inputSchema", dict).get("json")
            found.append(tools.function_tool(spec, schema, native))
        elif "cachePoint" not in entry:
            kind = type_of(entry)
            found.append(tools.other_tool(PROTOCOL, kind, entry, field(entry, kind, dict)))
        elif found:
            native = found[-1].native or NativeTool(PROTOCOL)
            native = replace(native, followed_by=[*native.followed_by, entry])
            found[-1] = replace(found[-1], native=native)
        else:
            raise OffProtocol("a `cachePoint` comes before any tool")
    return found


def read_messages(entries: list[Json]) -> list[Message]:
    messages = []
    for entry in entries:
        role, content = required(entry, "role", str), required(entry, "content", list)
        if role == "assistant":
            turn = Reply()
            read_turn(content, turn)
            messages.append(as_message(turn, Native(PROTOCOL, content)))
        elif role == "user":
            messages += blocks.user_messages(content, PROTOCOL, _read_result)
        else:
            raise OffProtocol(f"a message has the role `{role}`")
    return linked(messages)


def _read_result(block: Json) -> Message | None:
    result = field(block, "toolResult", dict)
    if not result:
        return None
    text, unread = text_and_unread(result.get("content"))
    call, is_error = result_of(field(result, "toolUseId", str)), result.get("status") == "error"
    return Message("tool", text, answers=call, is_error=is_error, unread=unread)
