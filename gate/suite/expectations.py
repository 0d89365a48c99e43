"""Turn a case's `expect` or `steps` into steps, checked against its tools."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.errors import Misfit, did_you_mean
from gate.core.feasibility import regex_error, schema_complaints, syntax_complaints
from gate.core.schema import BadSchema, compile_schema
from gate.suite.checking import Loading
from gate.suite.folding import misfit_message
from gate.suite.formats.document import Location
from gate.suite.model import Expectation, ExpectedCall, ScriptedResult, Step, Toolbox
from gate.suite.spec import CallSpec, CaseSpec, ExpectSpec, Scripted, Spec, TextSpec
from gate.suite.variables import fill, fill_text, map_strings


@dataclass(frozen=True, slots=True)
class RemoteCall(ExpectedCall):
    """A call that the provider makes to an MCP server's tool. `tool` is the server's entry."""

    remote_tool: str = ""


def called_name(call: ExpectedCall) -> str:
    """Give the name under which an expected call comes in a reply."""
    return call.remote_tool if isinstance(call, RemoteCall) else call.tool


def servers_of(remote_tool: str, tools: Toolbox) -> list[str]:
    """Name the offered MCP entries that may have this tool behind them."""
    servers = []
    for name, offered in tools.items():
        native = offered.tool.native
        if native is None or not native.kind.startswith("mcp"):
            continue
        listed = native.keys.get("allowed_tools")
        if isinstance(listed, dict):
            listed = listed.get("tool_names")
        if not isinstance(listed, list) or remote_tool in listed:
            servers.append(name)
    return servers


def may_name_a_tool(glob: str, tools: Toolbox) -> bool:
    """Say whether an entry of `forbid` or `allow` can match a call to one of these tools."""
    names = list(tools)
    for name, offered in tools.items():
        native = offered.tool.native
        if native and native.namespace:
            names.append(f"{native.namespace.get('name')}.{name}")
    return any(fnmatchcase(name, glob) for name in names) or bool(servers_of(glob, tools))


@dataclass(frozen=True, slots=True)
class StepReader:
    loading: Loading
    case_id: str
    case: CaseSpec
    tools: Toolbox | None  # None if they could not be read, and so cannot be checked against
    variables: JsonObject

    def read(self, location: Location) -> tuple[Step, ...]:
        case = self.case
        if case.expect and not case.steps:
            written: list[tuple[ExpectSpec, Location, list[Spec]]] = [
                (case.expect, location, [case])
            ]
            users = [case.prompt]
        elif case.steps and not case.expect:
            written = [
                (s.expect, location.at("steps", i), [s, case]) for i, s in enumerate(case.steps)
            ]
            users = [step.user for step in case.steps]
            if case.prompt is not None and users[0] is not None:
                self._error(
                    location, "has both `prompt` and a `user` in its first step", "keep one"
                )
            if case.prompt is not None:
                users[0] = case.prompt
        else:
            advice = "write `expect: {tool: NAME}` or `expect: {no_call: true}`"
            self._error(location, "needs either `expect` or `steps`", advice)
            return ()

        steps: list[Step] = []
        for (expect, here, outer), user in zip(written, users, strict=True):
            if user is None and steps and not any(way.calls for way in steps[-1].alternatives):
                advice = "the step before it ends in text, so give this one a `user` message"
                self._error(here, "has a step that nothing leads to", advice)
            ways = self._alternatives(expect, here.at("expect"), outer)
            steps.append(Step(ways, None if user is None else fill_text(user, self.variables)))
        return _with_closing_answer(steps)

    def _alternatives(
        self, expect: ExpectSpec, location: Location, outer: list[Spec]
    ) -> tuple[Expectation, ...]:
        layers = [expect, *outer]
        forms = [key for key in ("tool", "calls", "no_call", "any_of") if getattr(expect, key)]
        if len(forms) > 1:
            self._error(location, f"has both `{forms[0]}` and `{forms[1]}`", "keep one")
        elif not forms and (not expect.text or expect.no_call is False):
            self._error(
                location, "expects nothing", "give `tool`, `calls`, `no_call: true` or `text`"
            )
        elif expect.arguments is not None and not expect.tool:
            self._error(location, "has `arguments` with no `tool`", "put them beside a `tool`")
        if expect.any_of:
            return tuple(
                way
                for index, option in enumerate(expect.any_of)
                for way in self._alternatives(option, location.at("any_of", index), layers)
            )
        calls = [
            self._call(call.tool, call.arguments, location.at("calls", index), [call, *layers])
            for index, call in enumerate(expect.calls or ())
        ]
        if expect.tool:
            calls = [self._call(expect.tool, expect.arguments, location, layers)]
        text = _nearest(layers, "text")
        return (
            Expectation(
                tuple(calls),
                bool(_nearest(layers, "ordered")),
                bool(_nearest(layers, "parallel")),
                self._text(text, location.at("text")) if text else None,
            ),
        )

    def _call(
        self,
        tool: str,
        arguments: JsonObject | None,
        location: Location,
        layers: list[Spec | CallSpec],
    ) -> ExpectedCall:
        arguments = fill(arguments, self.variables)
        complaints = list(syntax_complaints(arguments))
        if any(fnmatchcase(tool, glob) for glob in self.case.forbid):
            self._error(location, f"expects `{tool}`, which it also forbids", "narrow `forbid`")
        servers = servers_of(tool, self.tools) if self.tools and tool not in self.tools else []
        if self.tools is not None and tool not in self.tools and not servers:
            advice = did_you_mean(tool, self.tools) or "name a file of tools under `tools:`"
            self._misfit(location.at("tool"), Misfit(tool, (self.case_id,)), advice)
        elif self.tools and tool in self.tools and arguments and not complaints:
            offered = self.tools[tool]
            complaints = [
                (path, message, advice or "change the case or the tool's schema")
                for path, message, advice in schema_complaints(arguments, offered.shape)
                if not names_field(offered.settings.allow_extra, path)
            ]
        for path, message, advice in complaints:
            named = jsontext.path_text((tool, *path))
            misfit = Misfit(tool, (self.case_id,), f"`{named}`: {message}")
            self._misfit(location.at("arguments", *path), misfit, advice)
        exact = bool(_nearest(layers, "exact"))
        result = self._scripted_result(layers, location)
        if servers:
            return RemoteCall(servers[0], arguments, exact, result, tool)
        return ExpectedCall(tool, arguments, exact, result)

    def _scripted_result(self, layers: list[Spec], location: Location) -> ScriptedResult:
        for layer in layers:
            if isinstance(layer, Scripted) and (layer.given("result") or layer.error is not None):
                if layer.given("result") and layer.error is not None:
                    self._error(location, "scripts both a `result` and an `error`", "keep one")
                value = fill(layer.result if layer.error is None else layer.error, self.variables)
                text = value if isinstance(value, str) else jsontext.dumps(value)
                return ScriptedResult(text, layer.error is not None)
        return ScriptedResult()

    def _text(self, text: TextSpec, location: Location) -> TextSpec:
        written = text.model_dump(exclude_defaults=True)
        if not written or "" in text.contains + text.not_contains:
            self._error(
                location, "has a `text` check that is empty", "give it something to look for"
            )
        filled = map_strings(written, lambda value: fill_text(value, self.variables))
        try:
            if text.json_schema is not None:
                compile_schema(filled["json_schema"])
        except BadSchema as bad:
            self._error(location.at("json_schema", *bad.path), f"has a bad `json_schema`: {bad}")
        for error in filter(None, map(regex_error, filled.get("regex", ()))):
            self._error(location.at("regex"), f"has a bad `regex` once it is filled: {error}")
        return text.model_copy(update=filled)

    def _misfit(self, location: Location, misfit: Misfit, advice: str) -> None:
        problem = location.problem(misfit_message(misfit), advice)
        self.loading.problems.append(replace(problem, misfit=misfit))

    def _error(self, location: Location, message: str, help: str = "") -> None:
        self.loading.error(location, f"case `{self.case_id}` {message}", help)


def names_field(fields: list[str], path: jsontext.JsonPath) -> bool:
    """Say whether a `tool_settings` list such as [amount, to.zip] names this place."""
    dotted = ".".join(part for part in path if isinstance(part, str))
    return any(fnmatchcase(dotted, field.replace("[]", "")) for field in fields)


def _nearest(layers: list[Spec], key: str) -> Json:
    """Return the value of `key` in the innermost layer that sets it."""
    for layer in layers:
        value = getattr(layer, key, None)
        if value is not None:
            return value
    return None


def _with_closing_answer(steps: list[Step]) -> tuple[Step, ...]:
    """Split a last step that has both a scripted result and a text check into two steps.

    The text check then applies to the answer that follows the result.
    """
    *earlier, last = steps
    way = last.alternatives[0]
    if (
        len(last.alternatives) > 1
        or not way.text
        or all(c.result == ScriptedResult() for c in way.calls)
    ):
        return tuple(steps)
    calling = Step((replace(way, text=None),), last.user)
    return (*earlier, calling, Step((Expectation(text=way.text),)))
