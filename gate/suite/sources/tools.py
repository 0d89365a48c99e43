"""Tool definitions in OpenAI, Anthropic, Gemini, Bedrock or MCP spelling."""

import copy
from collections.abc import Iterator
from pathlib import Path

from gate.core.chat import Json, JsonObject, Tool
from gate.core.errors import did_you_mean
from gate.core.jsontext import describe
from gate.core.schema import BadSchema, compile_schema, subschemas
from gate.suite.checking import Loading
from gate.suite.formats.document import Document, Location, read_document
from gate.suite.model import OfferedTool, Toolbox
from gate.suite.programs import read_command
from gate.suite.spec import McpSpec, ToolSettings

_SCHEMA_KEYS = (
    *("parameters", "input_schema", "inputSchema"),
    *("parametersJsonSchema", "parameters_json_schema"),
)
_LIST_KEYS = ("tools", "functions", "functionDeclarations", "function_declarations")
_WRAPPER_KEYS = ("function", "toolSpec", "toolConfig", "result")
_NO_ARGUMENTS: JsonObject = {"type": "object", "properties": {}}


class ToolReader:
    """Resolves a `tools:` value. Each file is read once, however many cases name it."""

    def __init__(self, loading: Loading, settings: dict[str, ToolSettings]) -> None:
        self._loading, self._settings = loading, settings
        self._documents: dict[Path, Document] = {}
        self._served: dict[str, list[JsonObject]] = {}
        self.seen: dict[str, list[OfferedTool]] = {}

    def read(
        self, sources: list[Json], location: Location, outer: Toolbox | None, owner: str = ""
    ) -> Toolbox | None:
        """Return the tools, or None if one has a problem. A bare name picks from `outer`."""
        problems_before = len(self._loading.problems)
        toolbox: Toolbox = {}
        for index, source in enumerate(sources):
            if isinstance(source, str) and outer is None and not _looks_like_a_path(source):
                return None  # the tools that it picks from have a problem of their own
            with self._loading.collecting(location.at(index)):
                for offered in self._source(source, location.at(index), outer or {}, owner):
                    if (name := offered.tool.name) in toolbox:
                        message = f"the tool `{name}` is defined twice"
                        self._loading.error(offered.location, message, "rename or remove one")
                    toolbox[name] = offered
        return toolbox if len(self._loading.problems) == problems_before else None

    def _source(
        self, source: Json, location: Location, outer: Toolbox, owner: str
    ) -> Iterator[OfferedTool]:
        if isinstance(source, dict) and "mcp" in source:
            yield from self._definitions(self._from_server(source, location), location, owner)
        elif not isinstance(source, str):
            yield from self._definitions(source, location, owner)
        elif source in outer:
            yield outer[source]
        elif outer and not _looks_like_a_path(source):
            self._loading.error(
                location, f"there is no tool `{source}`", did_you_mean(source, outer)
            )
        else:
            for path in self._loading.files.find(source, location.document.folder):
                if path not in self._documents:
                    self._documents[path] = read_document(path, self._loading.files)
                document = self._documents[path]
                yield from self._definitions(
                    document.data, Location(document), document.name if owner else ""
                )

    def _from_server(self, source: JsonObject, location: Location) -> list[JsonObject]:
        from gate.suite.sources.mcp_tools import is_address, list_tools

        if (key := repr(source)) not in self._served:
            problems_before = len(self._loading.problems)
            spec = self._loading.check(McpSpec, source, location)
            command: tuple[str, ...] = ()
            if spec and not is_address(spec.mcp):
                command = read_command(source["mcp"], location, self._loading).command
            if not spec or len(self._loading.problems) > problems_before:
                return []
            self._served[key] = list_tools(spec, command, location.document.folder)
        return self._served[key]

    def _definitions(self, data: Json, location: Location, owner: str) -> Iterator[OfferedTool]:
        for definition, place in unwrap(data, location):
            if offered := self._tool(definition, place, owner):
                self.seen.setdefault(offered.tool.name, []).append(offered)
                yield offered

    def _tool(self, definition: Json, location: Location, owner: str) -> OfferedTool | None:
        name = definition.get("name") if isinstance(definition, dict) else None
        if not isinstance(name, str) or not name.strip():
            message = f"expected a tool with a name, got {describe(definition)}"
            self._loading.error(location, message, "give it `name`, `description` and `parameters`")
            return None
        key = next((key for key in _SCHEMA_KEYS if definition.get(key) is not None), "")
        stray = None if key else _stray_schema(definition)
        if stray:
            message = f"`{stray}` of the tool `{name}` would not be sent"
            self._loading.error(location.at(stray), message, "put the schema under `parameters`")
            return None
        tool = to_tool(definition)
        try:
            if not isinstance(tool.parameters, dict):
                raise BadSchema(f"it must be a mapping, not {describe(tool.parameters)}")
            shape = compile_schema(tool.parameters)
            if not any("object" in form.types for form in shape.forms):
                raise BadSchema("its `type` must be `object`", ("type",))
        except BadSchema as bad:
            message = f"the schema of `{name}` is not valid: {bad}"
            self._loading.error(location.at(key, *bad.path), message, "mend it as JSON Schema")
            return None
        settings = self._settings.get(name) or ToolSettings()
        hints = definition.get("annotations")
        if not settings.effect and isinstance(hints, dict):
            settings = settings.model_copy(update={"effect": _hinted_effect(hints)})
        return OfferedTool(tool, shape, settings, location, f"{name}@{owner}" if owner else name)


def _hinted_effect(hints: JsonObject) -> str | None:
    """Say whether a tool reads or writes, if its MCP annotations tell."""
    read_only = hints.get("readOnlyHint")
    if read_only:
        return "read"
    if read_only is False or hints.get("destructiveHint") is not None:
        return "write"
    return None


def unwrap(data: Json, location: Location) -> Iterator[tuple[Json, Location]]:
    """Yield each definition inside the lists and wrappers that providers put around them."""
    if isinstance(data, list):
        for index, item in enumerate(data):
            yield from unwrap(item, location.at(index))
        return
    if isinstance(data, dict) and "name" not in data:
        for key in (*_LIST_KEYS, *_WRAPPER_KEYS):
            if isinstance(data.get(key), dict | list):
                yield from unwrap(data[key], location.at(key))
                return
    yield data, location


def to_tool(definition: JsonObject) -> Tool:
    schemas = (definition[key] for key in _SCHEMA_KEYS if definition.get(key) is not None)
    schema = next(schemas, _NO_ARGUMENTS)
    if isinstance(schema, dict) and list(schema) == ["json"]:
        schema = schema["json"]
    strict = definition.get("strict")
    return Tool(
        definition["name"],
        str(definition.get("description") or ""),
        _as_json_schema(schema),
        strict if isinstance(strict, bool) else None,
    )


def _as_json_schema(schema: Json) -> Json:
    """Convert Gemini's OpenAPI dialect: upper-case types, `nullable`, and counts in quotes."""
    schema = copy.deepcopy(schema)
    for _, part in subschemas(schema):
        if isinstance(kind := part.get("type"), str):
            part["type"] = kind.lower()
            if part.get("nullable") is True:
                del part["nullable"]
                part["type"] = [kind.lower(), "null"]
                if isinstance(part.get("enum"), list) and None not in part["enum"]:
                    part["enum"] = [*part["enum"], None]
        for key in ("minItems", "maxItems", "minLength", "maxLength"):
            if isinstance(part.get(key), str) and part[key].isdecimal():
                part[key] = int(part[key])
    return schema


def _stray_schema(definition: JsonObject) -> str | None:
    """Find a schema under a misspelt key, which would silently leave the tool no arguments."""
    for key, value in definition.items():
        holds_one = key == "properties" or (isinstance(value, dict) and "properties" in value)
        if holds_one and not key.lower().startswith(("output", "response", "return")):
            return key
    return None


def _looks_like_a_path(source: str) -> bool:
    return "/" in source or source.lower().endswith((".json", ".jsonl", ".yaml", ".yml"))
