"""Resolve a `tools:` value to tools that are ready to be offered and checked against."""

from collections.abc import Iterator
from pathlib import Path

from gate.core.chat import Json, JsonObject, Tool
from gate.core.errors import did_you_mean
from gate.core.figures import listed
from gate.core.jsontext import describe
from gate.core.programs import ToolServer
from gate.schema.shapes import Shape, compile_schema
from gate.schema.syntax import BadSchema
from gate.suite.checking import Loading
from gate.suite.config.programs import read_command
from gate.suite.config.spec import McpSpec, ToolSettings
from gate.suite.formats.document import FLAGS, Document, Location, read_document
from gate.suite.model import OfferedTool, Toolbox
from gate.suite.tools.dialects import as_json_schema
from gate.suite.tools.spellings import WrittenTool, find_tools


def offer(tool: Tool, settings: ToolSettings | None = None, label: str = "") -> OfferedTool:
    """Offer a tool that comes from no file, such as one decoded from a request.

    The tool stays as it is, whatever the dialect of its schema. This may raise `BadSchema`.
    """
    shape = _shape_of(as_json_schema(tool.parameters))
    return OfferedTool(tool, shape, settings or ToolSettings(), FLAGS, label or tool.name)


def _shape_of(schema: Json) -> Shape:
    if not isinstance(schema, dict):
        raise BadSchema(f"it must be a mapping, not {describe(schema)}")
    shape = compile_schema(schema)
    if not any("object" in form.types for form in shape.forms):
        raise BadSchema("its `type` must be `object`", ("type",))
    return shape


class ToolReader:
    """Resolves a `tools:` value. Each file is read once, however many cases name it."""

    def __init__(self, loading: Loading, settings: dict[str, ToolSettings]) -> None:
        self._loading, self._settings = loading, settings
        self._documents: dict[Path, Document] = {}
        self._served: dict[str, tuple[ToolServer, list[JsonObject]]] = {}
        self.seen: dict[str, list[OfferedTool]] = {}

    @property
    def servers(self) -> list[ToolServer]:
        return [server for server, _ in self._served.values()]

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
                        self._defined_twice(toolbox[name], offered)
                    toolbox[name] = offered
        return toolbox if len(self._loading.problems) == problems_before else None

    def _defined_twice(self, first: OfferedTool, second: OfferedTool) -> None:
        message, advice = f"the tool `{second.tool.name}` is defined twice", "rename or remove one"
        natives = [each.tool.native for each in (first, second) if each.tool.native]
        if namespaces := [native.namespace["name"] for native in natives if native.namespace]:
            advice = (
                f"a case names a tool without its namespace ({listed(namespaces)}): "
                "rename one, or offer them in separate cases"
            )
        self._loading.error(second.location, message, advice)

    def _source(
        self, source: Json, location: Location, outer: Toolbox, owner: str
    ) -> Iterator[OfferedTool]:
        if isinstance(source, dict) and "mcp" in source and "type" not in source:
            server, listed_tools = self._from_server(source, location)
            yield from self._definitions(listed_tools, location, owner, server)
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

    def _from_server(
        self, source: JsonObject, location: Location
    ) -> tuple[ToolServer | None, list[JsonObject]]:
        from gate.suite.tools.mcp import is_address, read_server

        if (key := repr(source)) not in self._served:
            problems_before = len(self._loading.problems)
            spec = self._loading.check(McpSpec, source, location)
            command: tuple[str, ...] = ()
            if spec and not is_address(spec.mcp):
                command = read_command(source["mcp"], location, self._loading).command
            if not spec or len(self._loading.problems) > problems_before:
                return None, []
            names = [server.name for server in self.servers]
            self._served[key] = read_server(spec, command, location.document.folder, names)
            if line := self._served[key][0].stray_line:
                message = f"the MCP server printed a line that is no message: {line}"
                advice = "some clients hang up on that, so log to standard error"
                self._loading.notice(location, message, advice)
        return self._served[key]

    def _definitions(
        self, data: Json, location: Location, owner: str, server: ToolServer | None = None
    ) -> Iterator[OfferedTool]:
        found, problems = find_tools(data, location)
        self._loading.problems += problems
        for written in found:
            if offered := self._tool(written, owner, server):
                self.seen.setdefault(offered.tool.name, []).append(offered)
                yield offered

    def _tool(
        self, written: WrittenTool, owner: str, server: ToolServer | None
    ) -> OfferedTool | None:
        tool, name, location = written.tool, written.tool.name, written.location
        try:
            shape = _shape_of(tool.parameters)
        except BadSchema as bad:
            message = f"the schema of `{name}` is not valid: {bad}"
            place = location.at(written.schema_key, *bad.path)
            self._loading.error(place, message, "mend it as JSON Schema")
            return None
        settings = self._settings.get(name) or ToolSettings()
        if not settings.effect and tool.annotations:
            settings = settings.model_copy(update={"effect": _hinted_effect(tool.annotations)})
        label = f"{name}@{owner}" if owner else name
        return OfferedTool(tool, shape, settings, location, label, server)


def _hinted_effect(hints: JsonObject) -> str | None:
    """Say whether a tool reads or writes, if its MCP annotations tell."""
    read_only = hints.get("readOnlyHint")
    if read_only:
        return "read"
    if read_only is False or hints.get("destructiveHint") is not None:
        return "write"
    return None


def _looks_like_a_path(source: str) -> bool:
    return "/" in source or source.lower().endswith((".json", ".jsonl", ".yaml", ".yml"))
