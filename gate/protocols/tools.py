"""What the codecs share in reading and writing a list of tools."""

import re
from dataclasses import replace

from gate.core.chat import Json, JsonObject, NativeTool, Request, Tool
from gate.protocols.merging import merged
from gate.protocols.reading import OffProtocol, field, required
from gate.protocols.vendors import AGENT_PROTOCOLS

# Stands for the protocol of a tool whose spelling does not tell: it is that of each target.
ANY_PROTOCOL = "any"
_WRAPPERS = {"openai-chat": "function", "bedrock": "toolSpec"}
_WITHOUT_TYPES = ("gemini", "bedrock")  # their entries have no `type`
NO_ARGUMENTS: JsonObject = {"type": "object", "properties": {}}
_ANY_ARGUMENTS: JsonObject = {"type": "object", "additionalProperties": True}
_FREE_TEXT: JsonObject = {
    "type": "object",
    "properties": {"input": {"type": "string"}},
    "required": ["input"],
}


def function_tool(function: JsonObject, schema: Json, native: NativeTool) -> Tool:
    """Make a tool from a function's entry. `native` is dropped if it holds nothing."""
    if not isinstance(schema, dict | None):
        raise OffProtocol("a tool's schema is not an object")
    strict = function.get("strict")
    return Tool(
        required(function, "name", str),
        field(function, "description", str),
        NO_ARGUMENTS if schema is None else schema,
        strict if isinstance(strict, bool) else None,
        native if native.keys or native.namespace else None,
    )


def other_keys(entry: JsonObject, *known: str) -> JsonObject:
    shared = ("name", "description", "strict", *known)
    return {key: value for key, value in entry.items() if key not in shared and value is not None}


def other_tool(
    protocol: str, kind: str, entry: JsonObject, about: JsonObject, name: str = ""
) -> Tool:
    """Make a tool of a kind that is no function. `about` has its name, if anything does."""
    # The calls of `web_search_preview` and of `web_search_2025_08_26` are both `web_search`.
    usual_name = re.sub(r"(_use)?(_preview)?(_\d[\d_]*)?$", "", kind)
    return Tool(
        field(about, "name", str) or name or usual_name,
        field(about, "description", str),
        _FREE_TEXT if kind == "custom" else _ANY_ARGUMENTS,
        native=NativeTool(protocol, entry, kind),
    )


def carried(tools: tuple[Tool, ...], protocol: str) -> list[Tool]:
    """The tools that a protocol can offer. `not_carried` tells the user of the rest."""
    return [tool for tool in tools if not is_lost(tool, protocol)]


def forced_kind(request: Request) -> str:
    """Give the kind of the tool that a request forces, which OpenAI's `tool_choice` must name."""
    natives = (tool.native for tool in request.tools if tool.name == request.forced_tool)
    return next((native.kind for native in natives if native), "function")


def is_lost(tool: Tool, protocol: str) -> bool:
    return not tool.is_function and native_in(tool, protocol) is None


def carrier_of(protocol: str) -> str:
    """Name the protocol in whose spelling a target gets its tools."""
    if protocol == "bedrock-invoke":
        return "anthropic"
    return "openai-chat" if protocol in AGENT_PROTOCOLS else protocol


def native_in(tool: Tool, protocol: str) -> NativeTool | None:
    """Return what the tool has for this protocol beyond a plain function, if anything."""
    native = tool.native
    if native is None or native.protocol == protocol:
        return native
    if native.protocol != ANY_PROTOCOL:
        return None
    if not tool.is_function and protocol in _WITHOUT_TYPES:
        return None
    if tool.is_function and protocol in _WRAPPERS:
        return replace(native, keys={_WRAPPERS[protocol]: native.keys})
    return native


def with_native_keys(function: JsonObject, tool: Tool, protocol: str) -> JsonObject:
    """Give a tool's entry, from how it would be written as a plain function."""
    native = native_in(tool, protocol)
    if native is None:
        return function
    return merged(function, native.keys) if tool.is_function else native.keys


def not_carried(tool: Tool, protocol: str) -> list[str]:
    """Name what a function loses on this protocol. A tool of another kind is lost whole."""
    names = []
    if tool.strict and protocol == "gemini":
        names.append("strict")
    if tool.native is None or native_in(tool, protocol):
        return names
    if not tool.is_function:
        return [tool.native.kind]
    return names + list(native_parts(tool.native))


def native_parts(native: NativeTool) -> JsonObject:
    """Return what a tool has beyond a plain function, under the names that its author wrote."""
    parts: JsonObject = {}
    for key, value in native.keys.items():
        if key == _WRAPPERS.get(native.protocol):
            parts |= value
        else:
            parts[key] = value
    if native.namespace:
        parts["namespace"] = native.namespace
    for entry in native.followed_by:
        parts |= entry
    return parts


def with_properties(schema: Json) -> Json:
    """OpenAI refuses an object schema with no `properties`, which means the same as `{}`."""
    if isinstance(schema, dict) and "properties" not in schema and "$ref" not in schema:
        return schema | {"properties": {}}
    return schema
