"""Read and write a Responses request."""

from dataclasses import replace
from itertools import groupby, takewhile

from gate.core.chat import Call, Json, JsonObject, Message, Native, NativeTool, Reply, Request, Tool
from gate.protocols import tools
from gate.protocols.endpoint import Endpoint
from gate.protocols.openai_chat.requests import read_tool_choice
from gate.protocols.openai_responses.replies import PROTOCOL, read_turn, write_call
from gate.protocols.parts import as_message, linked, result_of, text_and_unread
from gate.protocols.reading import OffProtocol, field, number_in, required
from gate.protocols.vendors import BREAKPOINT, Vendor, takes_breakpoints

_KEEPS_STATE = ("store", "previous_response_id", "conversation", "background")


def path(base_url: str, model: str, stream: bool) -> str:
    return "/responses"


def write_request(request: Request, vendor: Vendor) -> JsonObject:
    items = [item for message in request.messages for item in _write_message(message)]
    body: JsonObject = {"model": request.model, "input": items}
    if request.system and _had_system_item(request):
        items.insert(0, {"role": "system", "content": request.system})
    elif request.system:
        body["instructions"] = request.system
    if offered := tools.carried(request.tools, PROTOCOL):
        body["tools"] = _write_tools(offered)
        body["tool_choice"] = request.tool_choice
    if request.forced_tool:
        body["tool_choice"] = _write_choice(tools.forced_kind(request), request.forced_tool)
    if request.temperature is not None:
        body["temperature"] = request.temperature
    if request.max_tokens:
        body["max_output_tokens"] = request.max_tokens
    if request.stream:
        body["stream"] = True
    return body


def _write_choice(kind: str, name: str) -> JsonObject:
    if kind in ("function", "custom"):
        return {"type": kind, "name": name}
    return {"type": kind, "server_label": name} if kind == "mcp" else {"type": kind}


def _had_system_item(request: Request) -> bool:
    """Whether the request was decoded from one with its system prompt among the input."""
    if request.native is None or request.native.protocol != PROTOCOL:
        return False
    body = request.native.value
    first: JsonObject = next(iter(_items_of(body)), {})
    return not body.get("instructions") and first.get("role") in ("system", "developer")


def _write_tools(offered: list[Tool]) -> list[JsonObject]:
    entries: list[JsonObject] = []
    for namespace, members in groupby(offered, _namespace_of):
        # Left out, `strict` is on here, and makes every optional field required.
        written = [
            tools.with_native_keys(
                {"type": "function", "strict": False, **tool.as_function()}, tool, PROTOCOL
            )
            for tool in members
        ]
        entries += [namespace | {"tools": written}] if namespace else written
    return entries


def _namespace_of(tool: Tool) -> JsonObject | None:
    native = tools.native_in(tool, PROTOCOL)
    return native.namespace if native else None


def _write_message(message: Message) -> list[Json]:
    if native := message.native_in(PROTOCOL):
        return list(native)
    if message.answers:
        return [_write_result(message.answers, message.flagged_text)]
    items = [write_call(call) for call in message.calls]
    if message.text or not items:
        items.insert(0, {"type": "message", "role": message.role, "content": message.text})
    return items


def _write_result(call: Call, text: str) -> JsonObject:
    if call.kind == "mcp_approval_request":  # to approve it would run a real tool
        return {"type": "mcp_approval_response", "approval_request_id": call.id, "approve": False}
    if call.kind == "shell_call":
        ran = {"stdout": text, "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}
        return {"type": "shell_call_output", "call_id": call.id, "output": [ran]}
    kind = call.kind if call.kind.endswith("_call") else "function_call"
    result = {"type": f"{kind}_output", "call_id": call.id, "output": text}
    return result | {"status": "completed"} if kind == "apply_patch_call" else result


def add_for_sending(body: JsonObject, endpoint: Endpoint) -> JsonObject:
    body = dict(body)
    if "tools" in body:
        body["tools"] = [_with_properties(entry) for entry in body["tools"]]
    is_marked = endpoint.prompt_cache and takes_breakpoints(endpoint.model, endpoint.vendor)
    if is_marked and body.get("instructions") and isinstance(body.get("input"), list):
        part = {"type": "input_text", "text": body.pop("instructions"), **BREAKPOINT}
        body["input"] = [{"role": "developer", "content": [part]}, *body["input"]]
    if not any(key in body for key in _KEEPS_STATE):
        # With nothing stored, reasoning can only reach the next turn by going back with it.
        if endpoint.vendor.takes_store:
            body["store"] = False
        if endpoint.vendor.encrypted_reasoning:
            body.setdefault("include", ["reasoning.encrypted_content"])
    return body


def _with_properties(entry: JsonObject) -> JsonObject:
    if entry["type"] == "namespace":
        return entry | {"tools": [_with_properties(member) for member in entry["tools"]]}
    if entry["type"] == "function" and "properties" not in entry["parameters"]:
        return entry | {"parameters": tools.with_properties(entry["parameters"])}
    return entry


def read_request(body: JsonObject, path: str) -> Request:
    system = field(body, "instructions", str)
    messages = read_messages(_items_of(body))
    if not system:
        opening = list(takewhile(lambda message: message.role == "system", messages))
        system = "\n\n".join(message.text for message in opening)
        messages = messages[len(opening) :]
    return Request(
        system=system,
        messages=tuple(messages),
        tools=tuple(read_tools(field(body, "tools", list))),
        tool_choice=read_tool_choice(body.get("tool_choice")),
        temperature=number_in(body, "temperature"),
        stream=bool(body.get("stream")),
        model=field(body, "model", str),
        max_tokens=number_in(body, "max_output_tokens"),
    )


def _items_of(body: JsonObject) -> list[Json]:
    if isinstance(body.get("input"), str):
        return [{"role": "user", "content": body["input"]}]
    return required(body, "input", list)


def read_tools(entries: list[Json], namespace: JsonObject | None = None) -> list[Tool]:
    found = []
    for entry in entries:
        kind = field(entry, "type", str) or "function"
        if kind == "namespace":
            group = {key: value for key, value in entry.items() if key != "tools"}
            found += read_tools(required(entry, "tools", list), group)
        elif kind == "function":
            keys = tools.other_keys(entry, "type", "parameters")
            native = NativeTool(PROTOCOL, keys, namespace=namespace)
            found.append(tools.function_tool(entry, entry.get("parameters"), native))
        else:
            label = field(entry, "server_label", str)
            tool = tools.other_tool(PROTOCOL, kind, entry, entry, label)
            found.append(replace(tool, native=NativeTool(PROTOCOL, entry, kind, namespace)))
    return found


def read_messages(items: list[Json]) -> list[Message]:
    messages = []
    for is_assistants, run in groupby(items, _is_assistants):
        if is_assistants:
            turn, own = Reply(), list(run)
            read_turn(own, turn)
            messages.append(as_message(turn, Native(PROTOCOL, own)))
        else:
            messages += map(_read_item, run)
    return linked(messages)


def _is_assistants(item: Json) -> bool:
    if role := field(item, "role", str):
        return role == "assistant"
    kind = field(item, "type", str)
    return not kind.endswith(("_call_output", "_approval_response"))


def _read_item(item: JsonObject) -> Message:
    role, native = item.get("role"), Native(PROTOCOL, [item])
    if not role:
        call_id = field(item, "call_id", str) or field(item, "approval_request_id", str)
        text, unread = text_and_unread(item.get("output"))
        return Message("tool", text, answers=result_of(call_id), native=native, unread=unread)
    text, unread = text_and_unread(item.get("content"))
    if role in ("system", "developer"):
        return Message("system", text, native=native, unread=unread)
    if role == "user":
        return Message("user", text, native=native, unread=unread)
    raise OffProtocol(f"a message has the role `{role}`")
