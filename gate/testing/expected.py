"""Read the `expect` and `tools` of `assert_calls`, with the checks that a dataset gets."""

import os
from dataclasses import replace

from gate.core.errors import InvalidInput
from gate.schema.matchers.comparing import uses
from gate.suite.cases.expectations import StepReader
from gate.suite.checking import Loading
from gate.suite.config.spec import CaseSpec
from gate.suite.formats.document import FLAGS
from gate.suite.model import Case, Expectation, Toolbox
from gate.suite.tools.reading import ToolReader
from gate.system.files import Files
from gate.testing.made import as_json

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
