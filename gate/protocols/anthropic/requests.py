"""Read and write a Messages request."""

import re
from urllib.parse import urlsplit

from gate.core.chat import Json, JsonObject, Message, Native, NativeTool, Reply, Request, Tool
from gate.protocols import blocks, tools
from gate.protocols.anthropic.replies import PROTOCOL, read_turn, write_call
from gate.protocols.endpoint import Endpoint
from gate.protocols.parts import as_message, linked, result_of, text_and_unread
from gate.protocols.reading import OffProtocol, field, number_in, required
from gate.protocols.vendors import Vendor

_USUAL_LIMIT = 4096  # this API requires one
_CACHEABLE = {"cache_control": {"type": "ephemeral"}}


def path(base_url: str, model: str, stream: bool) -> str:
    has_version = re.search(r"/v\d+(/messages)?/?$", urlsplit(base_url).path)
    return "/messages" if has_version else "/v1/messages"


def auth(endpoint: Endpoint) -> dict[str, str]:
    # Later versions refuse `temperature` on every model.
    return {"anthropic-version": "2023-06-01", "x-api-key": endpoint.key}


def write_request(request: Request, vendor: Vendor) -> JsonObject:
    body: JsonObject = {"model": request.model, "max_tokens": request.max_tokens or _USUAL_LIMIT}
    if system := blocks.whole_system(request):
        body["system"] = system
    body["messages"] = blocks.turns(request, PROTOCOL, _write_message)
    if offered := tools.carried(request.tools, PROTOCOL):
        body["tools"] = [_write_tool(tool) for tool in offered]
        body["tool_choice"] = {"type": request.tool_choice.replace("required", "any")}
    if request.forced_tool:
        body["tool_choice"] = {"type": "tool", "name": request.forced_tool}
    if request.temperature is not None:
        body["temperature"] = request.temperature
    if request.stream:
        body["stream"] = True
    return body


def _write_tool(tool: Tool) -> JsonObject:
    function = tool.as_function("input_schema", {"type": "object", **tool.parameters})
    return tools.with_native_keys(function, tool, PROTOCOL)


def _write_message(message: Message) -> list[Json]:
    if message.answers:
        result = {"type": "tool_result", "tool_use_id": message.answers.id, "content": message.text}
        return [result | {"is_error": True} if message.is_error else result]
    content = [write_call(call) for call in message.calls]
    if message.text or not content:
        content.insert(0, {"type": "text", "text": blocks.not_blank(message.text)})
    return content


def add_for_sending(body: JsonObject, endpoint: Endpoint) -> JsonObject:
    """Mark the tools and the system prompt as cacheable, unless the user has placed marks."""
    offered, system = list(body.get("tools", ())), body.get("system")
    has_marks = any("cache_control" in each for each in (body, *offered))
    if not endpoint.prompt_cache or has_marks or isinstance(system, list):
        return body
    body = dict(body)
    # A deferred tool is no part of the prompt, and may not be marked.
    loaded = [index for index, entry in enumerate(offered) if not entry.get("defer_loading")]
    if loaded:
        offered[loaded[-1]] = offered[loaded[-1]] | _CACHEABLE
        body["tools"] = offered
    if system:
        body["system"] = [{"type": "text", "text": system, **_CACHEABLE}]
    return body


def read_request(body: JsonObject, path: str) -> Request:
    choice = field(body, "tool_choice", dict)
    mode = field(choice, "type", str).replace("any", "required")
    return Request(
        system=blocks.system_text(body.get("system")),
        messages=tuple(read_messages(required(body, "messages", list))),
        tools=tuple(read_tools(field(body, "tools", list))),
        tool_choice=field(choice, "name", str) or mode or "auto",
        temperature=number_in(body, "temperature"),
        stream=bool(body.get("stream")),
        model=field(body, "model", str),
        max_tokens=number_in(body, "max_tokens"),
    )


def read_tools(entries: list[Json]) -> list[Tool]:
    found = []
    for entry in entries:
        kind = field(entry, "type", str)
        if kind in ("", "custom"):
            native = NativeTool(PROTOCOL, tools.other_keys(entry, "type", "input_schema"))
            found.append(tools.function_tool(entry, entry.get("input_schema"), native))
        else:
            server = field(entry, "mcp_server_name", str)
            found.append(tools.other_tool(PROTOCOL, kind, entry, entry, server))
    return found


def read_messages(entries: list[Json]) -> list[Message]:
    messages = []
    for entry in entries:
        role = required(entry, "role", str)
        if isinstance(entry.get("content"), str):
            content = [{"type": "text", "text": entry["content"]}]
        else:
            content = required(entry, "content", list)
        if role == "assistant":
            turn = Reply()
            read_turn(content, turn)
            messages.append(as_message(turn, Native(PROTOCOL, content)))
        elif role == "user":
            messages += blocks.user_messages(content, PROTOCOL, _read_result)
        elif role == "system":
            messages.append(Message("system", text_and_unread(content)[0]))
        else:
            raise OffProtocol(f"a message has the role `{role}`")
    return linked(messages)


def _read_result(block: Json) -> Message | None:
    if field(block, "type", str) != "tool_result":
        return None
    text, unread = text_and_unread(block.get("content"))
    call, is_error = result_of(field(block, "tool_use_id", str)), bool(block.get("is_error"))
    return Message("tool", text, answers=call, is_error=is_error, unread=unread)
