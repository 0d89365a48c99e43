"""Read and write a Chat Completions request."""

from dataclasses import replace
from itertools import takewhile

from gate.core.chat import Json, JsonObject, Message, Native, NativeTool, Reply, Request, Tool
from gate.protocols import tools
from gate.protocols.endpoint import Endpoint
from gate.protocols.openai_chat.replies import PROTOCOL, read_turn, write_turn
from gate.protocols.parts import as_message, linked, result_of, text_and_unread
from gate.protocols.reading import OffProtocol, field, number_in, required
from gate.protocols.vendors import BREAKPOINT, Vendor, takes_breakpoints

_LIMIT_FIELDS = ("max_completion_tokens", "max_tokens")


def path(base_url: str, model: str, stream: bool) -> str:
    return "/chat/completions"


def write_request(request: Request, vendor: Vendor) -> JsonObject:
    messages = [_write_message(message) for message in request.messages]
    if request.system:
        messages.insert(0, {"role": "system", "content": request.system})
    body: JsonObject = {"model": request.model, "messages": messages}
    if offered := tools.carried(request.tools, PROTOCOL):
        body["tools"] = [_write_tool(tool) for tool in offered]
        body["tool_choice"] = request.tool_choice
    if request.forced_tool:
        kind = "custom" if tools.forced_kind(request) == "custom" else "function"
        body["tool_choice"] = {"type": kind, kind: {"name": request.forced_tool}}
    if vendor.wants_reasoning_back:
        body["messages"] = [_with_reasoning(message) for message in body["messages"]]
    if request.temperature is not None:
        body["temperature"] = request.temperature
    if request.max_tokens:
        body[_limit_field(request, vendor)] = request.max_tokens
    if request.stream:
        body["stream"] = True
    if request.stream and vendor.stream_options:
        body["stream_options"] = {"include_usage": True}
    return body


def _with_reasoning(message: JsonObject) -> JsonObject:
    if message.get("role") == "assistant" and message.get("reasoning_content") is None:
        return message | {"reasoning_content": ""}
    return message


def _limit_field(request: Request, vendor: Vendor) -> str:
    original = request.native.value if request.native else {}
    return next((key for key in _LIMIT_FIELDS if key in original), vendor.token_limit_field)


def _write_tool(tool: Tool) -> JsonObject:
    function = {"type": "function", "function": tool.as_function()}
    return tools.with_native_keys(function, tool, PROTOCOL)


def _write_message(message: Message) -> Json:
    if native := message.native_in(PROTOCOL):
        return native
    if message.answers:
        return {"role": "tool", "tool_call_id": message.answers.id, "content": message.flagged_text}
    written: JsonObject = {"role": message.role, "content": message.text}
    if message.calls:
        written = write_turn(message.text, message.calls)
    if message.reasoning is not None:
        written["reasoning_content"] = message.reasoning
    return written


def add_for_sending(body: JsonObject, endpoint: Endpoint) -> JsonObject:
    body = dict(body)
    if "tools" in body:
        body["tools"] = [_with_properties(entry) for entry in body["tools"]]
    has_marks = any("cache_control" in each for each in (body, *body.get("tools", ())))
    if endpoint.prompt_cache and endpoint.vendor.cache_marks and not has_marks:
        body["messages"] = _with_cacheable_system(
            body["messages"], {"cache_control": {"type": "ephemeral"}}
        )
    elif endpoint.prompt_cache and takes_breakpoints(endpoint.model, endpoint.vendor):
        body["messages"] = _with_cacheable_system(body["messages"], BREAKPOINT)
    return body


def _with_properties(entry: JsonObject) -> JsonObject:
    function = entry.get("function")
    if function is None or "properties" in function["parameters"]:
        return entry
    schema = tools.with_properties(function["parameters"])
    return entry | {"function": function | {"parameters": schema}}


def _with_cacheable_system(messages: Json, mark: JsonObject) -> Json:
    """A mark on the system prompt also covers the tools, which come before it."""
    if not isinstance(messages, list) or not messages or messages[0]["role"] != "system":
        return messages
    part = {"type": "text", "text": messages[0]["content"], **mark}
    return [{"role": "system", "content": [part]}, *messages[1:]]


def read_request(body: JsonObject, path: str) -> Request:
    messages = read_messages(required(body, "messages", list))
    opening = list(takewhile(lambda message: message.role == "system", messages))
    legacy = [{"type": "function", "function": each} for each in field(body, "functions", list)]
    return Request(
        system="\n\n".join(message.text for message in opening),
        messages=tuple(messages[len(opening) :]),
        tools=tuple(read_tools(field(body, "tools", list) or legacy)),
        tool_choice=read_tool_choice(body.get("tool_choice") or body.get("function_call")),
        temperature=number_in(body, "temperature"),
        stream=bool(body.get("stream")),
        model=field(body, "model", str),
        max_tokens=number_in(body, *_LIMIT_FIELDS),
    )


def read_tool_choice(choice: Json) -> str:
    """Read `tool_choice` as either of OpenAI's protocols spells it."""
    if choice is None or isinstance(choice, str):
        return {"any": "required", "": "auto"}.get(choice or "", str(choice))
    kind = field(choice, "type", str)
    inner = field(choice, kind, dict) or choice
    return field(inner, "name", str) or field(inner, "mode", str) or kind or "auto"


def read_tools(entries: list[Json]) -> list[Tool]:
    found = []
    for entry in entries:
        kind = field(entry, "type", str) or "function"
        about = field(entry, kind, dict)
        if kind != "function":
            found.append(tools.other_tool(PROTOCOL, kind, entry, about))
            continue
        keys = tools.other_keys(entry, "type", "function")
        if inner := tools.other_keys(about, "parameters"):
            keys["function"] = inner
        native = NativeTool(PROTOCOL, keys)
        found.append(tools.function_tool(about, about.get("parameters"), native))
    return found


def read_messages(entries: list[Json]) -> list[Message]:
    return linked(_read_message(entry) for entry in entries)


def _read_message(entry: Json) -> Message:
    role, native = required(entry, "role", str), Native(PROTOCOL, entry)
    if role == "assistant":
        turn = Reply()
        read_turn(entry, turn)
        message = as_message(turn, native)
        return replace(message, text=message.text or field(entry, "refusal", str))
    text, unread = text_and_unread(entry.get("content"))
    if role in ("tool", "function"):
        call = result_of(field(entry, "tool_call_id", str), field(entry, "name", str))
        return Message("tool", text, answers=call, native=native, unread=unread)
    if role in ("system", "developer"):
        return Message("system", text, native=native, unread=unread)
    if role == "user":
        return Message("user", text, native=native, unread=unread)
    raise OffProtocol(f"a message has the role `{role}`")
