"""Warnings about a suite that loads: what it leaves untested, and tools likely to misfire."""

from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from gate.authoring.lint.cases import Kind, WeakSpot
from gate.authoring.lint.look_alikes import similar_descriptions, similar_names
from gate.authoring.placeholders import is_placeholder
from gate.core.errors import Problem
from gate.core.figures import listed, percent
from gate.core.jsontext import digest, path_text
from gate.protocols.endpoint import Endpoint
from gate.schema.matchers.comparing import data_key, operator
from gate.schema.shapes import contradictions
from gate.schema.syntax import subschemas
from gate.suite.model import Case, OfferedTool, Suite, SuiteTarget
from gate.verdict.compatibility.providers import refusals


def weak_spots(suite: Suite) -> list[WeakSpot]:
    found: list[WeakSpot] = []
    for target in suite.targets:
        about_tools: list[WeakSpot] = []
        if cases := [case for case in target.cases if not case.skip]:
            found += map(WeakSpot, [*_placeholders(cases), *_size(cases, suite.rules.max_drop)])
            found += _duplicates(cases)
            found += _unseen_tools(target, cases)
            about_tools += _coverage(target, cases)
        boxes = {tuple(map(id, case.tools.values())): case.tools for case in target.cases}
        for box in boxes.values():
            tools = [offered for offered in box.values() if offered.tool.is_function]
            about_tools += [w for tool in tools for w in _definition(tool, target.endpoint)]
            about_tools += _look_alikes(tools)
        app = target.name if target.endpoint.app else ""
        found += (replace(spot, app=app) for spot in about_tools)
    return found


def _placeholders(cases: list[Case]) -> Iterator[Problem]:
    if left := [case for case in cases if is_placeholder(case)]:
        message = f"{len(left):,} starter cases are still placeholders"
        if len(left) == 1:
            message = "1 starter case is still a placeholder"
        advice = "a prompt that repeats the description tests little: reword it as a user would"
        yield _at(left[0], message, advice)


def _about(offered: OfferedTool, kind: Kind, message: str, advice: str) -> WeakSpot:
    return WeakSpot(offered.location.problem(message, advice), kind, offered.tool.name)


def _unseen_tools(target: SuiteTarget, cases: list[Case]) -> Iterator[WeakSpot]:
    app = target.endpoint.app
    if app is None or not app.run_tools:
        return
    seen = {name for case in cases for name in case.tools}
    for case in cases:
        for name in dict.fromkeys(c.tool for c in case.expected_calls if c.tool not in seen):
            message = f"`{name}` is not among the tools that `{target.name}` starts with"
            advice = "that is fine if a hand-off brings it, but only a run can check its cases"
            yield WeakSpot(_at(case, message, advice), Kind.UNSEEN_TOOL, name)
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


def _duplicates(cases: list[Case]) -> Iterator[WeakSpot]:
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
            message = f"`{case.id}` is a duplicate: it asks the same as `{first.id}`"
            yield WeakSpot(_at(case, message, "remove or reword one"), Kind.DUPLICATE, case.id)


def _coverage(target: SuiteTarget, cases: list[Case]) -> Iterator[WeakSpot]:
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
            yield _about(
                tool,
                Kind.UNCOVERED_TOOL,
                f"no case expects a call to `{name}`",
                "`toolcall-gate generate` drafts some",
            )
            continue
        gaps = [key for key in tool.shape.forms[0].required if key not in mentioned[tool.label]]
        if gaps:
            yield _about(
                tool,
                Kind.UNCHECKED_ARGUMENT,
                f"no case checks {listed(gaps)}, which `{name}` requires",
                "add it under `arguments`",
            )


def _look_alikes(tools: list[OfferedTool]) -> Iterator[WeakSpot]:
    names = [offered.tool.name for offered in tools]
    descriptions = [offered.tool.description for offered in tools]
    for kind, part, pairs in (
        (Kind.SIMILAR_NAMES, "name", similar_names(names)),
        (Kind.SIMILAR_DESCRIPTIONS, "description", similar_descriptions(descriptions)),
    ):
        for first, second in pairs:
            message = f"`{names[first]}` and `{names[second]}` have nearly the same {part}"
            advice = "a model may confuse them: say how they differ"
            problem = tools[second].location.problem(message, advice)
            yield WeakSpot(problem, kind, f"{names[first]} / {names[second]}")


def _definition(offered: OfferedTool, endpoint: Endpoint) -> Iterator[WeakSpot]:
    tool, protocol = offered.tool, endpoint.protocol
    if not tool.description.strip():
        yield _about(
            offered,
            Kind.NO_DESCRIPTION,
            f"`{tool.name}` has no description",
            "say what it does, and when to use it",
        )
    for path, reason in contradictions(offered.shape):
        yield _about(
            offered,
            Kind.IMPOSSIBLE_FIELD,
            f"nothing can satisfy `{path_text(path)}` of `{tool.name}`: {reason}",
            "mend the schema; until then, a call that sends it cannot be judged",
        )
    if endpoint.is_agent:
        return
    for refusal in refusals(tool, protocol):
        message = f"{protocol} rejects `{tool.name}`, which has {refusal.what}"
        yield _about(offered, Kind.REJECTED, message, refusal.advice)
    parts = [part for _, part in subschemas(tool.parameters)]
    used = {keyword for part in parts for keyword in part}
    if dropped := sorted(used.intersection(endpoint.vendor.drops)):
        yield _about(
            offered,
            Kind.DROPPED_KEYWORD,
            f"this provider drops {listed(dropped)} from `{tool.name}`",
            "say it in the description too",
        )
