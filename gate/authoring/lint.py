"""Warnings about a suite that loads: what it leaves untested, and tools likely to misfire."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from itertools import combinations

from gate.core.chat import JsonObject
from gate.core.contradictions import contradictions
from gate.core.errors import Problem
from gate.core.figures import listed, percent
from gate.core.jsontext import digest, path_text
from gate.core.matchers import data_key, operator
from gate.core.schema import subschemas
from gate.protocols.codec import codec_of
from gate.protocols.endpoint import Endpoint
from gate.suite.model import Case, OfferedTool, Suite, Target

_NOT_STRICT = {
    "openai": ("patternProperties", "uniqueItems", "contains", "oneOf", "allOf", "not"),
    "anthropic": ("oneOf", "minimum", "maximum", "multipleOf", "minLength", "maxLength"),
}


def warnings(suite: Suite) -> list[Problem]:
    found: list[Problem] = []
    for target in suite.targets:
        about_tools: list[Problem] = []
        if cases := [case for case in target.cases if not case.skip]:
            found += [*_size(cases, suite.rules.max_drop), *_duplicates(cases)]
            found += _unseen_tools(target, cases)
            about_tools += _coverage(target, cases)
        boxes = {tuple(map(id, case.tools.values())): case.tools for case in target.cases}
        for box in boxes.values():
            tools = [offered for offered in box.values() if offered.tool.is_function]
            about_tools += [w for tool in tools for w in _definition(tool, target.endpoint)]
            about_tools += _look_alikes(tools)
        found += (_placed(problem, target) for problem in about_tools)
    return list(dict.fromkeys(found))


def _placed(problem: Problem, target: Target) -> Problem:
    """An application's tool has no file, so its target says where to look."""
    if target.endpoint.app is None:
        return problem
    return replace(problem, message=f"in the app of `{target.name}`, {problem.message}")


def _unseen_tools(target: Target, cases: list[Case]) -> Iterator[Problem]:
    app = target.endpoint.app
    if app is None or not app.run_tools:
        return
    seen = {name for case in cases for name in case.tools}
    for case in cases:
        for name in dict.fromkeys(c.tool for c in case.expected_calls if c.tool not in seen):
            message = f"`{name}` is not among the tools that `{target.name}` starts with"
            advice = "that is fine if a hand-off brings it, but only a run can check its cases"
            yield _at(case, message, advice)
            seen.add(name)


def _at(case: Case, message: str, advice: str) -> Problem:
    return Problem(message, advice, case.file, case.line)


def _size(cases: list[Case], max_drop: float) -> Iterator[Problem]:
    if any(case.expected_calls for case in cases) and not any(
        c.mandatory or c.critical for c in cases
    ):
        yield _at(
            cases[0],
            "no case is mandatory",
            "put `mandatory: true` on the calls that must never be missed",
        )
    if all(way.calls for case in cases for step in case.steps for way in step.alternatives):
        yield _at(
            cases[0], "no case expects no call", "add one, or a model that always calls will pass"
        )
    if max_drop and max_drop * len(cases) < 1 - 1e-9:
        message = (
            f"one case is {percent(1 / len(cases))} of this suite, which is more than `max_drop`"
        )
        yield _at(
            cases[0],
            message,
            f"any one failure will be red until there are {-int(-1 // max_drop)} cases",
        )
    if drafts := [case for case in cases if case.metadata.get("review") == "pending"]:
        yield _at(
            drafts[0],
            f"{len(drafts)} drafts await review",
            "check each, then remove its `review: pending`",
        )


def _duplicates(cases: list[Case]) -> Iterator[Problem]:
    seen: dict[str, Case] = {}
    for case in cases:
        said = [" ".join((step.user or "").casefold().split()) for step in case.steps]
        results = [
            call.result.text for step in case.steps[:-1] for call in step.alternatives[0].calls
        ]
        setting = [
            case.system.text,
            case.instruction,
            repr(case.history),
            [*case.tools],
            case.params,
            case.variables,
        ]
        first = seen.setdefault(digest([said, results, setting, case.tool_choice]), case)
        if first is not case:
            yield _at(
                case,
                f"`{case.id}` is a duplicate: it asks the same as `{first.id}`",
                "remove or reword one",
            )


def _coverage(target: Target, cases: list[Case]) -> Iterator[Problem]:
    mentioned: dict[str, set[str]] = {}
    for case in cases:
        for call in case.expected_calls:
            tool = case.tools.get(call.tool)
            if tool is None:  # an application offers it only after a hand-off
                continue
            keys = tool.shape.forms[0].required if operator(call.arguments) else call.arguments
            # An application may word a tool differently for each case.
            label = call.tool if target.endpoint.app else tool.label
            mentioned.setdefault(label, set()).update(map(data_key, keys or ()))
    run_tools = target.endpoint.app.run_tools if target.endpoint.app else ()
    for tool in target.tools.values():
        name = tool.tool.name
        if not tool.tool.is_function or not any(name in case.tools for case in cases):
            continue
        if tool.label not in mentioned:
            if any(fnmatchcase(name, glob) for glob in run_tools):
                continue  # cases pass through it without expecting it
            yield tool.location.problem(
                f"no case expects a call to `{name}`", "`toolcall-gate generate` drafts some"
            )
            continue
        gaps = [key for key in tool.shape.forms[0].required if key not in mentioned[tool.label]]
        if gaps:
            yield tool.location.problem(
                f"no case checks {listed(gaps)}, which `{name}` requires",
                "add it under `arguments`",
            )


def _look_alikes(tools: list[OfferedTool]) -> Iterator[Problem]:
    for key, least in (("name", 0.9), ("description", 0.93)):
        plain = [(t, re.sub(r"[\W_]", "", getattr(t.tool, key)).lower()[:300]) for t in tools[:200]]
        for (one, first), (other, second) in combinations(plain, 2):
            matcher = SequenceMatcher(None, first, second)
            if first and matcher.quick_ratio() >= least and matcher.ratio() >= least:
                message = f"`{one.tool.name}` and `{other.tool.name}` have nearly the same {key}"
                yield other.location.problem(
                    message, "a model will confuse them: say how they differ"
                )


def _definition(offered: OfferedTool, endpoint: Endpoint) -> Iterator[Problem]:
    tool, problem, protocol = offered.tool, offered.location.problem, endpoint.protocol
    if not tool.description.strip():
        yield problem(f"`{tool.name}` has no description", "say what it does, and when to use it")
    for path, reason in contradictions(offered.shape):
        yield problem(
            f"nothing can satisfy `{path_text(path)}` of `{tool.name}`: {reason}",
            "mend the schema; until then, a call that sends it cannot be judged",
        )
    if endpoint.is_agent:
        return
    if not re.fullmatch(codec_of(protocol).tool_name, tool.name):
        advice = "the gate sends a stand-in, and your application must too"
        if endpoint.app:
            advice = "rename it in the source"
        yield problem(f"{protocol} rejects the name `{tool.name}`", advice)
    parts = [part for _, part in subschemas(tool.parameters)]
    used = {keyword for part in parts for keyword in part}
    if dropped := sorted(used.intersection(endpoint.vendor.drops)):
        yield problem(
            f"this provider drops {listed(dropped)} from `{tool.name}`",
            "say it in the description too",
        )
    family = protocol.partition("-")[0]
    if family not in _NOT_STRICT:
        return
    if family == "anthropic" and any(isinstance(part.get("items"), list) for part in parts):
        yield problem(
            f"{protocol} rejects a list under `items` in `{tool.name}`",
            "write the tuple with `prefixItems`, as draft 2020-12 does",
        )
    rejected: list[str] = [key for key in ("anyOf", "oneOf", "allOf") if key in tool.parameters]
    if tool.strict:
        rejected += sorted(used.intersection(_NOT_STRICT[family]))
    if rejected:
        yield problem(
            f"{protocol} may reject {listed(rejected)} in `{tool.name}`", "simplify the schema"
        )
    if tool.strict and any(_is_loose(part, family) for part in parts if "properties" in part):
        advice = "set `additionalProperties: false` on each object"
        if family == "openai":
            advice += ", and require every field"
        yield problem(
            f"`{tool.name}` is strict, and {protocol} rejects its schema in that mode", advice
        )


def _is_loose(schema: JsonObject, family: str) -> bool:
    """Say whether an object's schema allows more than the provider's strict mode does."""
    if schema.get("additionalProperties") is not False:
        return True
    optional = set(schema["properties"]) - set(schema.get("required", ()))
    return family == "openai" and bool(optional)
