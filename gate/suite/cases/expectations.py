"""Turn a case's `expect` or `steps` into steps, checked against its tools."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.errors import Misfit, Problem, did_you_mean
from gate.core.jsontext import path_text
from gate.schema.matchers.feasibility import regex_error, schema_complaints, syntax_complaints
from gate.schema.shapes import compile_schema
from gate.schema.syntax import BadSchema
from gate.suite.cases.folding import misfit_message
from gate.suite.cases.step_tools import source_names
from gate.suite.checking import Loading
from gate.suite.config.spec import CallSpec, CaseSpec, ExpectSpec, Scripted, Spec, TextSpec
from gate.suite.formats.document import Location
from gate.suite.model import (
    Case,
    Expectation,
    ExpectedCall,
    OfferedTool,
    ScriptedResult,
    Step,
    Toolbox,
    matching_tools,
)
from gate.suite.variables import fill, fill_text, map_strings

_OR_ACCEPT = "if the tool was meant to change, `toolcall-gate accept` rewrites the case"


@dataclass(frozen=True, slots=True)
class RemoteCall(ExpectedCall):
    """A call that the provider makes to an MCP server's tool. `tool` is the server's entry."""

    remote_tool: str = ""


def called_name(call: ExpectedCall) -> str:
    """Give the name under which an expected call comes in a reply."""
    return call.remote_tool if isinstance(call, RemoteCall) else call.tool


def stands_for(call: ExpectedCall, name: str) -> bool:
    """Say whether a call to the tool of this name can be the expected one."""
    wanted = called_name(call)
    return name == wanted or (call.is_glob and fnmatchcase(name, wanted))


def looks_like_a_glob(name: str) -> bool:
    return any(sign in name for sign in "*?[")


def argument_complaints(
    arguments: JsonObject | None, candidates: list[OfferedTool]
) -> list[tuple[jsontext.JsonPath, str, str]]:
    """Say why none of these tools takes the arguments, by the one that comes nearest."""
    by_tool = [
        [
            (path, message, advice or "change the case or the tool's schema")
            for path, message, advice in schema_complaints(arguments or {}, offered.shape)
            if not names_field(offered.settings.allow_extra, path)
        ]
        for offered in candidates
    ]
    return min(by_tool, key=len, default=[])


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


def idle_forbidding(case: Case, tools: Toolbox) -> Problem | None:
    """Object to a case that has only `forbid`, if the model cannot make a forbidden call."""
    if not case.only_forbids or case.skip:
        return None
    if case.tool_choice == "none":
        reason, advice = "`tool_choice` is `none`", "remove `tool_choice`"
    elif not any(may_name_a_tool(glob, tools) for glob in case.forbid):
        reason = "its `forbid` matches no tool that is offered"
        advice = did_you_mean(case.forbid[0], tools) or "name a file of tools under `tools:`"
    else:
        return None
    return Problem(f"case `{case.id}` cannot fail: {reason}", advice, case.file, case.line)


@dataclass(frozen=True, slots=True)
class StepReader:
    loading: Loading
    case_id: str
    case: CaseSpec
    variables: JsonObject
    tools: Toolbox | None = None  # of one step; None if they cannot be checked against

    def read(self, location: Location, tools_by_step: list[Toolbox | None]) -> tuple[Step, ...]:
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
        elif self.loading.lenient and not case.expect:
            return (Step((Expectation(),), self._filled(case.prompt)),)
        else:
            advice = "write `expect: {tool: NAME}` or `expect: {no_call: true}`"
            if not case.expect:
                advice += ", or let `toolcall-gate accept` fill it in"
            if case.forbid and not case.expect:
                advice += "; a case that only forbids needs a `forbid` of its own"
            self._error(location, "needs either `expect` or `steps`", advice)
            return ()

        steps: list[Step] = []
        adds = [source_names(step.tools) for step in case.steps or ()] or [()]
        for index, ((expect, here, outer), user) in enumerate(zip(written, users, strict=True)):
            if user is None and steps and not any(way.calls for way in steps[-1].alternatives):
                advice = "the step before it ends in text, so give this one a `user` message"
                self._error(here, "has a step that nothing leads to", advice)
            tools = tools_by_step[index]
            ways = replace(self, tools=tools)._alternatives(expect, here.at("expect"), outer)
            withheld = frozenset(tools_by_step[-1] or ()).difference(tools or ())
            steps.append(Step(ways, self._filled(user), adds[index], withheld))
        return _with_closing_answer(steps)

    def read_forbidding(self) -> tuple[Step, ...]:
        """Give the one step of a case that has only `forbid`."""
        return (Step((Expectation(is_open=True),), self._filled(self.case.prompt)),)

    def _filled(self, text: str | None) -> str | None:
        return None if text is None else fill_text(text, self.variables)

    def _alternatives(
        self, expect: ExpectSpec, location: Location, outer: list[Spec]
    ) -> tuple[Expectation, ...]:
        layers = [expect, *outer]
        forms = [key for key in ("tool", "calls", "no_call", "any_of") if getattr(expect, key)]
        if len(forms) > 1:
            self._error(location, f"has both `{forms[0]}` and `{forms[1]}`", "keep one")
        elif not forms and not expect.judge and (not expect.text or expect.no_call is False):
            self._error(
                location, "expects nothing", "give `tool`, `calls`, `no_call: true` or `text`"
            )
        elif expect.arguments is not None and not expect.tool:
            self._error(location, "has `arguments` with no `tool`", "put them beside a `tool`")
        elif expect.runs is not None and not (expect.tool or expect.calls or expect.any_of):
            self._error(location, "has `runs` with no call", "put it beside a `tool`")
        if expect.calls and all(call.optional for call in expect.calls):
            advice = "require one, or list it beside `no_call: true` under `any_of`"
            self._error(location.at("calls"), "has only optional calls", advice)
        if expect.no_call and expect.judge:
            advice = "a rubric for the text goes under `text`"
            self._error(location.at("judge"), "has a `judge` of calls, and expects none", advice)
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
        rubric = None if expect.no_call else self._filled(_nearest(layers, "judge"))
        return (
            Expectation(
                tuple(calls),
                bool(_nearest(layers, "ordered")),
                bool(_nearest(layers, "parallel")),
                self._text(text, location.at("text")) if text else None,
                judge=rubric,
                is_open=bool(rubric) and not calls,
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
        tools, name_only = self.tools or {}, self.case.grade == "selection"
        is_glob = tool not in tools and looks_like_a_glob(tool)
        names = [tool] if tool in tools else []
        if is_glob:
            names = matching_tools(tool, tools, ())
        permitted = matching_tools(tool, tools, self.case.forbid) if is_glob else names
        is_forbidden = any(fnmatchcase(tool, glob) for glob in self.case.forbid)
        if is_forbidden or (names and not permitted):
            self._error(location, f"expects `{tool}`, which it also forbids", "narrow `forbid`")
        servers = [] if names else servers_of(tool, tools)
        checks_fit = not self.loading.lenient
        if checks_fit and self.tools is not None and not names and not servers:
            advice = did_you_mean(tool, tools) or "name a file of tools under `tools:`"
            self._misfit(
                location.at("tool"), Misfit(tool, (self.case_id,), is_glob=is_glob), advice
            )
        elif checks_fit and arguments and not complaints and not name_only:
            complaints = argument_complaints(arguments, [tools[name] for name in permitted])
            complaints = [(path, why, f"{fix}; {_OR_ACCEPT}") for path, why, fix in complaints]
        for path, message, advice in complaints:
            named = jsontext.path_text((tool, *path))
            misfit = Misfit(tool, (self.case_id,), f"`{named}`: {message}")
            self._misfit(location.at("arguments", *path), misfit, advice)
        exact = bool(_nearest(layers, "exact"))
        result = self._scripted_result(layers, location)
        call = ExpectedCall(tool, arguments, exact, result)
        if servers:
            call = RemoteCall(servers[0], arguments, exact, result, tool)
        optional = bool(_nearest(layers, "optional"))
        runs = _nearest(layers, "runs") is not False
        return replace(call, is_glob=is_glob, optional=optional, name_only=name_only, runs=runs)

    def _scripted_result(self, layers: list[Spec], location: Location) -> ScriptedResult:
        for layer in layers:
            if isinstance(layer, Scripted) and (layer.given("result") or layer.error is not None):
                if layer.given("result") and layer.error is not None:
                    self._error(location, "scripts both a `result` and an `error`", "keep one")
                value = fill(layer.result if layer.error is None else layer.error, self.variables)
                text = value if isinstance(value, str) else jsontext.dumps(value)
                is_error, is_text = layer.error is not None, isinstance(value, str)
                return ScriptedResult(text, is_error, is_written=True, is_text=is_text)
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
    calling = replace(last, alternatives=(replace(way, text=None),))
    return (*earlier, calling, Step((Expectation(text=way.text),)))


def unmeetable(case: Case, known: Toolbox, *, may_grow: bool) -> Iterator[Problem]:
    """Find what a case expects and the application's tools rule out.

    `known` holds the tools that it offered in any case. With `may_grow`, a hand-off can add more.
    """
    tools = known | case.tools
    if not may_grow and (problem := idle_forbidding(case, case.tools)):
        yield problem
    if case.lenient:
        return
    for call in case.written_calls:
        names = [call.tool] if call.tool in tools else []
        if call.is_glob and not names:
            names = matching_tools(call.tool, tools, case.forbid)
        if not names and not may_grow:
            advice = f"a tool after a hand-off needs `run_tools`; {did_you_mean(call.tool, known)}"
            yield _misfit_problem(case, Misfit(call.tool, (case.id,), is_glob=call.is_glob), advice)
        if call.name_only or (call.is_glob and may_grow):
            continue
        candidates = [tools[name] for name in names]
        for path, complaint, advice in argument_complaints(call.arguments, candidates):
            named = path_text((call.tool, *path))
            yield _misfit_problem(
                case, Misfit(call.tool, (case.id,), f"`{named}`: {complaint}"), advice
            )


def _misfit_problem(case: Case, misfit: Misfit, advice: str) -> Problem:
    return Problem(misfit_message(misfit), advice, case.file, case.line, misfit=misfit)
