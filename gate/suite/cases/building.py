"""Build each case for a target. Its own settings override its file's, target's and config's."""

import os
import re
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from gate.core.chat import Json, JsonObject
from gate.core.errors import did_you_mean
from gate.core.jsontext import digest
from gate.schema.matchers.comparing import uses
from gate.suite.cases.checks import asked_digest, checks_of
from gate.suite.cases.datasets import WrittenCase
from gate.suite.cases.expectations import StepReader, idle_forbidding, may_name_a_tool, stands_for
from gate.suite.cases.history import read_history
from gate.suite.cases.step_tools import StepToolReader, source_names
from gate.suite.checking import Loading
from gate.suite.config.endpoints import check_params
from gate.suite.config.spec import CaseDefaults, CaseSpec, Prompting, Spec
from gate.suite.formats.document import Location
from gate.suite.model import Case, Expectation, SystemPrompt, Toolbox
from gate.suite.tools.reading import ToolReader
from gate.suite.variables import fill_text, map_strings

_INHERITED = set(CaseDefaults.model_fields) - set(Prompting.model_fields)
_EDITS = {
    *("prompt", "expect", "steps", "history", "instruction", "vars", "params", "tool_choice"),
    *("mandatory", "critical", "forbid", "allow", "ordered", "parallel", "exact"),
    *("max_calls", "grade"),
}


@dataclass(frozen=True, slots=True)
class Scope:
    """The system prompt, tools and variables in force at one level."""

    system: SystemPrompt = field(default_factory=SystemPrompt)
    system_location: Location | None = None
    tools: Toolbox | None = field(default_factory=dict)
    variables: JsonObject = field(default_factory=dict)
    varied_by: str = ""  # the file or case that last set variables
    is_apps: bool = False  # the prompt and tools come from an application, and are not yet known


class CaseBuilder:
    def __init__(self, loading: Loading, tools: ToolReader) -> None:
        self._loading, self._tools = loading, tools

    def narrow(self, outer: Scope, spec: Prompting, location: Location, owner: str = "") -> Scope:
        """Return `outer` with the system prompt, tools and variables of `spec` laid over it."""
        if outer.is_apps:
            self._notice_unused_by_app(spec, location)
            return replace(outer, variables=outer.variables | spec.vars)
        system, system_location, tools = outer.system, outer.system_location, outer.tools
        if spec.system is not None and spec.system_file is not None:
            self._loading.error(location.at("system"), "`system_file` is given too", "keep one")
        if spec.system is not None:
            system, system_location = SystemPrompt(spec.system, owner), location.at("system")
            if _names_a_file(spec.system, location.document.folder):
                message = "`system` is the prompt's text, and this names a file"
                self._loading.error(system_location, message, "write `system_file`")
        elif spec.system_file is not None:
            system_location = location.at("system_file")
            with self._loading.collecting(system_location):
                paths = self._loading.files.find(spec.system_file, location.document.folder)
                system = SystemPrompt("\n".join(map(self._loading.files.text, paths)), owner)
        if spec.tools is not None:
            tools = self._tools.read(spec.tools, location.at("tools"), outer.tools, owner)
        varied_by = owner if any(name in system.text for name in spec.vars) else outer.varied_by
        return Scope(system, system_location, tools, {**outer.variables, **spec.vars}, varied_by)

    def build_all(self, entries: list[WrittenCase], target: Scope) -> tuple[Case, ...]:
        files: dict[str, Scope] = {}
        cases = []
        for entry in entries:
            document = entry.location.document
            if document.name not in files:
                top = Location(document)
                files[document.name] = self.narrow(target, entry.defaults, top, document.name)
            with self._loading.collecting(entry.location):
                cases.append(self._build(entry, files[document.name]))
        return tuple(cases)

    def _build(self, entry: WrittenCase, outer: Scope) -> Case:
        location, spec = entry.location, with_defaults(entry.spec, entry.defaults)
        scope = self.narrow(outer, spec, location, entry.id)
        variables, system = scope.variables, scope.system
        if "{{" in system.text:
            with self._loading.collecting(scope.system_location or location):
                label = scope.varied_by or system.label
                system = SystemPrompt(fill_text(system.text, variables), label)
        written = map_strings(spec.history, lambda text: fill_text(text, variables))
        history = read_history(written, location.at("history"))
        tools_by_step = self._tools_by_step(entry, outer, scope)
        reader = StepReader(self._loading, entry.id, spec, variables)
        # A file's `forbid` is not enough, or a forgotten `expect` would go unnoticed.
        if entry.spec.forbid and not spec.expect and not spec.steps:
            steps = reader.read_forbidding()
        else:
            steps = reader.read(location, tools_by_step)
        if steps and steps[0].user is None and (not history or history[-1].role == "assistant"):
            advice = 'add one; `prompt: ""` sends an empty message'
            self._loading.error(location, f"case `{entry.id}` has no `prompt`", advice)
        check_params(spec.params, location.at("params"), self._loading)
        case = Case(
            id=entry.id,
            steps=steps,
            tools=tools_by_step[-1] or {},
            system=system,
            tool_sources=() if scope.is_apps else _tool_sources(entry),
            instruction=fill_text(spec.instruction, variables),
            history=history,
            tool_choice=self._tool_choice(
                spec.tool_choice, tools_by_step[0], location.at("tool_choice")
            ),
            params=spec.params,
            mandatory=spec.mandatory,
            critical=spec.critical,
            forbid=tuple(spec.forbid),
            allow=tuple(spec.allow),
            max_calls=spec.max_calls,
            selection_only=spec.grade == "selection",
            capability=spec.capability,
            tags=tuple(spec.tags),
            owner=spec.owner,
            description=spec.description,
            metadata=spec.metadata,
            skip=spec.skip or "",
            file=location.document.name,
            line=location.line,
            variables=variables,
            digest=_edit_digest(spec),
            lenient=self._loading.lenient,
        )
        self._check_guards(case, entry)
        self._check_unchanged(case, location)
        self._check_max_calls(case, location)
        if scope.tools is not None and (problem := idle_forbidding(case, scope.tools)):
            self._loading.problems.append(problem)
        return replace(case, asked=asked_digest(case), checks=checks_of(case))

    def _tools_by_step(self, entry: WrittenCase, outer: Scope, own: Scope) -> list[Toolbox | None]:
        if own.is_apps:
            for index, step in enumerate(entry.spec.steps or ()):
                self._notice_unused_by_app(step, entry.location.at("steps", index))
        reader = StepToolReader(self._loading, self._tools, entry.id, outer.tools)
        return reader.read(entry.spec, own.tools, entry.location)

    def _check_max_calls(self, case: Case, location: Location) -> None:
        fewest = sum(min(map(_fewest_calls, step.alternatives)) for step in case.steps)
        if case.max_calls is not None and case.max_calls < fewest:
            message = (
                f"case `{case.id}` cannot pass: `max_calls` is {case.max_calls}, "
                f"and it expects at least {fewest}"
            )
            self._loading.error(location.at("max_calls"), message, "raise `max_calls`")

    def _notice_unused_by_app(self, spec: Spec, location: Location) -> None:
        for key in filter(spec.given, ("system", "system_file", "tools")):
            message = f"`{key}` is not used on an `app` target, whose own request is tested"
            self._loading.notice(
                location.at(key), message, "remove it, if no other target needs it"
            )

    def _tool_choice(self, written: Json, tools: Toolbox | None, location: Location) -> str:
        if isinstance(written, dict):
            named = written.get("function", written)
            if isinstance(named, dict):
                named = named.get("name", written.get("type"))
            written = named
        choice = "required" if written == "any" and "any" not in (tools or {}) else str(written)
        known = ["auto", "none"]
        if tools:
            known += ["required", *tools]
        if tools is not None and choice not in known:
            message = f"`tool_choice` cannot be `{choice}` with these tools"
            self._loading.error(location, message, did_you_mean(choice, known))
        return choice

    def _check_unchanged(self, case: Case, location: Location) -> None:
        called = {call.name for message in case.history for call in message.calls}
        for call in case.written_calls:
            may_have_come = any(
                fnmatchcase(call.tool, name) or stands_for(call, name) or name == call.tool
                for name in (*called, *case.allow)
            )
            if not may_have_come and uses(call.graded_arguments, "$unchanged"):
                message = f"case `{case.id}` has `$unchanged` on its first call to `{call.tool}`"
                self._loading.error(location, message, "use it on the retry, in a later step")
            called.add(call.tool)

    def _check_guards(self, case: Case, entry: WrittenCase) -> None:
        expects_a_call = any(way.needs_call for way in case.expectations)
        if entry.spec.mandatory and case.steps and not expects_a_call and not case.lenient:
            message = f"case `{case.id}` expects no call, so `mandatory` could never fail it"
            self._loading.error(entry.location, message, "remove it, or write `critical: true`")
        for glob in entry.spec.allow:
            if case.tools and not may_name_a_tool(glob, case.tools):
                message = f"`allow: {glob}` matches no tool that case `{case.id}` offers"
                self._loading.notice(entry.location, message, did_you_mean(glob, case.tools))


def _names_a_file(text: str, folder: Path) -> bool:
    name = text.strip().removeprefix("file://")
    looks_like_one = re.fullmatch(r"[\w./\\*-]+\.(md|txt|j2|jinja2?|prompt|markdown)", name)
    return bool(looks_like_one) or os.path.isfile(folder / name)


def _tool_sources(entry: WrittenCase) -> tuple[str, ...]:
    """Definitions all count as one, since the setup shows when one of them comes or goes."""
    written = [*(entry.defaults.tools or ()), *(entry.spec.tools or ())]
    names = {source if isinstance(source, str) else "(definitions)" for source in written}
    if [] in (entry.defaults.tools, entry.spec.tools):
        names.add("(none)")
    return tuple(sorted(names))


def _fewest_calls(way: Expectation) -> int:
    return max(1, len(way.required)) if way.needs_call else 0


def _edit_digest(spec: CaseSpec) -> str:
    written = spec.model_dump(include=_EDITS, exclude_defaults=True)
    for step in written.get("steps", ()):
        if "tools" in step:
            step["tools"] = list(source_names(step["tools"]))
    return digest(written)


def with_defaults(spec: CaseSpec, defaults: CaseDefaults) -> CaseSpec:
    update = {}
    for key in defaults.model_fields_set & _INHERITED:
        if not spec.given(key):
            update[key] = getattr(defaults, key)
        elif key in ("params", "metadata"):
            update[key] = {**getattr(defaults, key), **getattr(spec, key)}
    return spec.model_copy(update=update) if update else spec
