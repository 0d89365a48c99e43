"""Find the tools in a file, in any mix of OpenAI, Anthropic, Gemini, Bedrock and MCP spelling."""

import re
from dataclasses import dataclass, replace

from gate.core.chat import OUTPUT_SCHEMA, Json, JsonObject, NativeTool, Tool
from gate.core.errors import Problem
from gate.core.jsontext import describe
from gate.protocols.codec import codec_of
from gate.protocols.reading import OffProtocol
from gate.protocols.tools import ANY_PROTOCOL, NO_ARGUMENTS
from gate.suite.formats.document import Location
from gate.suite.tools.dialects import as_json_schema

# Each key that may hold a function's schema, and the protocol that it gives away.
_SCHEMA_KEYS = {
    "parameters": ANY_PROTOCOL,
    "input_schema": "anthropic",
    "inputSchema": ANY_PROTOCOL,
    "parametersJsonSchema": "gemini",
    "parameters_json_schema": "gemini",
}
_DECLARATIONS = ("functionDeclarations", "function_declarations")
_CONTAINERS = ("tools", "functions", "toolConfig", "result")
# An MCP client keeps these to itself.
_MCP_KEYS = ("annotations", "title", "outputSchema", "icons", "_meta", "execution")
_ANTHROPIC_KIND = re.compile(r".+_\d{8}|mcp_toolset|tool_search_tool_.+")
_RESPONSES_KIND = re.compile(
    r"(web_search|computer).*|file_search|code_interpreter|image_generation"
    r"|(local_)?shell|apply_patch|mcp|custom|tool_search"
)
_GEMINI_KIND = re.compile(
    r"(?i)google.+|code_?execution|url_?context|computer_?use|file_?search|retrieval"
    r"|enterprise_?web_?search|mcp_?servers"
)


@dataclass(frozen=True, slots=True)
class WrittenTool:
    tool: Tool
    location: Location
    schema_key: str = ""


def find_tools(data: Json, location: Location) -> tuple[list[WrittenTool], list[Problem]]:
    """Return the tools inside whatever lists and wrappers hold them, and what is wrong there."""
    finder = _Finder()
    finder.read(data, location)
    return finder.found, finder.problems


class _Finder:
    def __init__(self) -> None:
        self.found: list[WrittenTool] = []
        self.problems: list[Problem] = []

    def read(self, data: Json, location: Location, neighbours: str = "") -> None:
        """`neighbours` is Gemini's or Bedrock's protocol, if other entries of the list show it."""
        if isinstance(data, list):
            protocol = _keyed_protocol(data)
            for index, item in enumerate(data):
                self.read(item, location.at(index), protocol)
        elif not isinstance(data, dict):
            self._nameless(data, location)
        elif data.get("type") == "namespace":
            self._namespace(data, location)
        elif _is_other_kind(data):
            self._other_kind(data, location, _typed_protocol(data))
        elif "name" in data:
            self._flat_function(data, location, _flat_protocol(data))
        else:
            self._wrapper(data, location, neighbours)

    def _wrapper(self, data: JsonObject, location: Location, neighbours: str) -> None:
        holders = [key for key, value in data.items() if isinstance(value, dict | list)]
        container = next((key for key in _CONTAINERS if key in holders), None)
        if container:
            self.read(data[container], location.at(container))
        elif "function" in holders:
            self._wrapped_function(data, "function", location, "openai-chat")
        elif "toolSpec" in holders:
            self._wrapped_function(data, "toolSpec", location, "bedrock")
        elif "cachePoint" in holders:
            self._cache_point(data, location)
        elif holders and (neighbours or _keyed_protocol([data])):
            self._keyed(data, location, _keyed_protocol([data]) or neighbours)
        else:
            self._nameless(data, location)

    def _keyed(self, data: JsonObject, location: Location, protocol: str) -> None:
        """Read an entry in which each key is a kind of tool, as Gemini and Bedrock have them."""
        for key, value in data.items():
            if key in _DECLARATIONS and isinstance(value, list):
                for index, declaration in enumerate(value):
                    self._flat_function(declaration, location.at(key, index), "gemini")
            elif key in _DECLARATIONS and value is not None:
                self._flat_function(value, location.at(key), "gemini")
            elif value is not None:
                self._other_kind({key: value}, location.at(key), protocol)

    def _namespace(self, data: JsonObject, location: Location) -> None:
        members = data.get("tools")
        if not isinstance(data.get("name"), str) or not isinstance(members, list) or not members:
            advice = "give it a `name`, and list its functions under `tools`"
            self.problems.append(location.problem("this namespace is not complete", advice))
            return
        namespace = {key: value for key, value in data.items() if key != "tools"}
        found, problems = find_tools(members, location.at("tools"))
        self.problems += problems
        for member in found:
            native = member.tool.native or NativeTool(ANY_PROTOCOL)
            if native.namespace or native.protocol not in (ANY_PROTOCOL, "openai-responses"):
                message = f"`{member.tool.name}` cannot stand in a namespace as it is written"
                advice = "write {type: function, name: ..., parameters: ...}, one namespace deep"
                self.problems.append(member.location.problem(message, advice))
                continue
            native = replace(native, protocol="openai-responses", namespace=namespace)
            self.found.append(replace(member, tool=replace(member.tool, native=native)))

    def _cache_point(self, data: JsonObject, location: Location) -> None:
        if self.found:
            last = self.found[-1]
            native = last.tool.native or NativeTool("bedrock")
            if native.protocol == "bedrock":
                native = replace(native, followed_by=[*native.followed_by, data])
                self.found[-1] = replace(last, tool=replace(last.tool, native=native))
                return
        message = "this `cachePoint` follows no tool in Bedrock's spelling"
        self.problems.append(location.problem(message, "put it after a `toolSpec`"))

    def _other_kind(self, entry: JsonObject, location: Location, protocol: str) -> None:
        reader = "openai-responses" if protocol == ANY_PROTOCOL else protocol
        try:
            (tool,) = codec_of(reader).read_tools([entry])
        except OffProtocol as error:
            advice = "write it as the provider documents it"
            self.problems.append(location.problem(f"this tool cannot be read: {error}", advice))
            return
        if tool.native:
            tool = replace(tool, native=replace(tool.native, protocol=protocol))
        self.found.append(WrittenTool(tool, location))

    def _flat_function(self, entry: Json, location: Location, protocol: str) -> None:
        if written := self._function(entry, location):
            self._add(written, NativeTool(protocol, _extra_keys(entry, written.schema_key)))

    def _wrapped_function(
        self, entry: JsonObject, wrapper: str, location: Location, protocol: str
    ) -> None:
        if written := self._function(entry[wrapper], location.at(wrapper)):
            keys = {key: v for key, v in entry.items() if key != wrapper and v is not None}
            if keys.get("type") == "function":
                del keys["type"]
            if inner := _extra_keys(entry[wrapper], written.schema_key):
                keys[wrapper] = inner
            self._add(written, NativeTool(protocol, keys))

    def _add(self, written: WrittenTool, native: NativeTool) -> None:
        if native.keys:
            written = replace(written, tool=replace(written.tool, native=native))
        self.found.append(written)

    def _function(self, entry: Json, location: Location) -> WrittenTool | None:
        """Read what every protocol has of a function."""
        name = entry.get("name") if isinstance(entry, dict) else None
        if not isinstance(name, str) or not name.strip():
            self._nameless(entry, location)
            return None
        key = _schema_key(entry)
        stray = None if key else _stray_schema(entry)
        if stray:
            message = f"`{stray}` of the tool `{name}` would not be sent as its schema"
            advice = "put the schema under `parameters`"
            self.problems.append(location.at(stray).problem(message, advice))
            return None
        schema = entry[key] if key else NO_ARGUMENTS
        if isinstance(schema, dict) and list(schema) == ["json"]:
            schema = schema["json"]
        strict = entry["strict"] if isinstance(entry.get("strict"), bool) else None
        tool = Tool(name, str(entry.get("description") or ""), as_json_schema(schema), strict)
        if isinstance(entry.get("annotations"), dict):
            hints = {k: v for k, v in entry["annotations"].items() if v is not None}
            tool = replace(tool, annotations=hints)
        if isinstance(entry.get(OUTPUT_SCHEMA), dict):
            tool = replace(tool, output_schema=entry[OUTPUT_SCHEMA])
        return WrittenTool(tool, location, key)

    def _nameless(self, data: Json, location: Location) -> None:
        message = f"expected a tool with a name, got {describe(data)}"
        advice = "give it `name`, `description` and `parameters`"
        self.problems.append(location.problem(message, advice))


def _schema_key(entry: JsonObject) -> str:
    return next((key for key in _SCHEMA_KEYS if entry.get(key) is not None), "")


def _extra_keys(entry: JsonObject, schema_key: str) -> JsonObject:
    known = ["name", "description", schema_key, *_MCP_KEYS]
    if isinstance(entry.get("strict"), bool):
        known.append("strict")
    if entry.get("type") in ("function", "custom"):  # Anthropic calls a function `custom`
        known.append("type")
    return {key: value for key, value in entry.items() if key not in known and value is not None}


def _is_other_kind(entry: JsonObject) -> bool:
    kind = entry.get("type")
    if not isinstance(kind, str) or kind in ("", "function", "object"):
        return False
    if "name" in entry:
        return not _schema_key(entry) and not _stray_schema(entry)
    return not any(key in entry for key in ("function", "tools"))


def _flat_protocol(function: JsonObject) -> str:
    protocol = _SCHEMA_KEYS.get(_schema_key(function), ANY_PROTOCOL)
    if protocol == ANY_PROTOCOL and function.get("type") == "function":
        return "openai-responses"
    return protocol


def _typed_protocol(entry: JsonObject) -> str:
    kind = entry["type"]
    if isinstance(entry.get(kind), dict):
        return "openai-chat"
    if _ANTHROPIC_KIND.fullmatch(kind):
        return "anthropic"
    if _RESPONSES_KIND.fullmatch(kind):
        return "openai-responses"
    return ANY_PROTOCOL


def _keyed_protocol(entries: list[Json]) -> str:
    for key in (key for entry in entries if isinstance(entry, dict) for key in entry):
        if key in ("toolSpec", "systemTool"):
            return "bedrock"
        if key in _DECLARATIONS or _GEMINI_KIND.fullmatch(key):
            return "gemini"
    return ""


def _stray_schema(entry: JsonObject) -> str | None:
    """Find a schema under a misspelt key, which would silently leave the tool no arguments."""
    for key, value in entry.items():
        holds_one = key == "properties" or (isinstance(value, dict) and "properties" in value)
        if holds_one and not key.lower().startswith(("output", "response", "return")):
            return key
    return None
