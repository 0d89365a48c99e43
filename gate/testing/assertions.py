"""Grade calls in a Python test, with the matchers and the diff of a dataset's case."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from gate.core.chat import Json, JsonObject, Reply, Tool
from gate.core.errors import InvalidInput, NoAnswer
from gate.core.trials import Trial
from gate.grading.arguments import read_arguments
from gate.grading.conversation import Conversation
from gate.grading.text import names_in_leaked_calls
from gate.privacy.masking import Masker
from gate.reports.evidence import diff_text
from gate.reports.masked import masked_trial
from gate.reports.text import for_log, one_line
from gate.schema.matchers.comparing import uses
from gate.suite.cases.expectations import StepReader
from gate.suite.checking import Loading
from gate.suite.config.spec import CaseSpec
from gate.suite.formats.document import FLAGS
from gate.suite.model import Case, Expectation, Toolbox
from gate.suite.tools.reading import ToolReader, offer
from gate.system.files import Files
from gate.testing.made import as_json, read_calls, read_reply

_DEEPEST = 8  # levels of arguments in which an unmentioned field is let be, without `tools`
_HAS_ARGUMENTS = re.compile(r'"(arguments|parameters|args)"\s*:')


def assert_calls(made: object, expect: Mapping[str, Any], tools: object = None) -> None:
    """Raise an `AssertionError` with a diff unless the calls in `made` are what `expect` says.

    `made` is a list of `{name, arguments}`, or a reply of an official SDK. `expect` is written as
    in a dataset. With `tools`, which are definitions or a file's path, the calls must also fit
    their schemas. A mistake in any of the three raises `TypeError` or `ValueError`. For example:

        assert_calls(reply, {"tool": "refund", "arguments": {"amount": {"$range": [1, 50]}}})
    """
    __tracebackhide__ = True
    case = read_case(expect, tools)
    if isinstance(made, list | tuple):
        if any(way.text for way in case.expectations):
            raise ValueError("a list of calls has no `text` to check: pass the whole reply")
        reply = Reply(calls=read_calls(made))
    else:
        reply = read_reply(made)
    if tools is None:
        case = replace(case, tools=_tools_for(reply))
    has_text, trial = not isinstance(made, list | tuple), Trial(None, scored=True)
    conversation = Conversation(case, has_one_reply=True, has_text=has_text)
    try:
        conversation.take(reply)
    except NoAnswer as error:  # a pattern that takes too long
        raise ValueError(f"the calls could not be graded: {error}") from None
    conversation.record(trial)
    if trial.findings:
        raise AssertionError(_report(trial, reply, case))
    if trial.undecided:
        raise ValueError(f"the text could not be checked: {'; '.join(trial.undecided)}")


def _tools_for(reply: Reply) -> Toolbox:
    """Stand in for unknown tools, so that `expect` may leave out fields as it may in a case."""
    shapes: dict[str, list[Json]] = {}
    if _HAS_ARGUMENTS.search(reply.text):  # any name may be that of a tool
        shapes = {name: [{}] for name in names_in_leaked_calls(reply.text, ())}
    for call in reply.calls:
        arguments: JsonObject = {}
        with suppress(ValueError):  # grading reports arguments that are not JSON
            arguments = read_arguments(call.arguments)
        shapes.setdefault(call.name, []).append(_declaring(arguments, _DEEPEST))
    return {name: offer(Tool(name, "", {"allOf": each})) for name, each in shapes.items()}


def _declaring(value: Json, depth: int) -> JsonObject:
    """Write a schema that declares the fields of `value`, and requires nothing of them."""
    if depth and isinstance(value, dict):
        return {"properties": {key: _declaring(item, depth - 1) for key, item in value.items()}}
    if depth and isinstance(value, list) and value:
        return {"prefixItems": [_declaring(item, depth - 1) for item in value]}
    return {}


def _report(trial: Trial, reply: Reply, case: Case) -> str:
    masker = Masker()
    masker.spare([*case.tools, *(call.name for call in reply.calls)])
    masker.learn([reply.text, *(call.arguments for call in reply.calls)])
    masker.learn([call.arguments for call in case.written_calls])
    trial = masked_trial(trial, masker)
    first = trial.findings[0]
    return for_log(f"{first.kind}: {one_line(first.message)}\n{diff_text(trial)}")


_CASE_ID = "assert_calls"


def read_case(expect: object, tools: object) -> Case:
    """Build a case of one step, or raise a `ValueError` that lists every problem."""
    loading = Loading(Files(None))
    case = Case(_CASE_ID, ())
    with loading.collecting(FLAGS):
        toolbox = None if tools is None else _read_tools(tools, loading)
        spec = loading.check(CaseSpec, {"expect": as_json(expect, "`expect`")}, FLAGS)
        if spec:
            steps = StepReader(loading, _CASE_ID, spec, {}).read(FLAGS, [toolbox])
            case = replace(case, steps=steps, tools=toolbox or {})
    if loading.problems:
        raise ValueError(str(InvalidInput(*loading.problems)))
    if case.needs_judge:
        raise ValueError("assert_calls asks no model: move `judge` and `$judge` to a dataset")
    if len(case.steps) > 1:
        raise ValueError("assert_calls sees no answer to a `result`: check that `text` on its own")
    for way in case.expectations:
        _check_unchanged(way)
    return case


def _read_tools(tools: object, loading: Loading) -> Toolbox | None:
    listed = tools if isinstance(tools, list | tuple) else [tools]
    sources = [os.fspath(each) if isinstance(each, os.PathLike) else each for each in listed]
    return ToolReader(loading, {}).read(as_json(sources, "`tools`"), FLAGS, {})


def _check_unchanged(way: Expectation) -> None:
    called = set()
    for call in way.calls:
        if call.tool not in called and uses(call.arguments, "$unchanged"):
            raise ValueError(f"`$unchanged` needs an earlier call to `{call.tool}` under `calls`")
        called.add(call.tool)
