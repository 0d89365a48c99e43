import pytest

from gate.core.errors import InvalidInput
from gate.suite.cases.folding import folded
from gate.suite.config.reading import config_from_data
from gate.suite.load import build_suite
from tests.support import tool


def problems_of(*expects):
    cases = [{"id": f"c{n}", "prompt": "Hi", "expect": each} for n, each in enumerate(expects)]
    target = {"base_url": "http://127.0.0.1:1/v1", "model": "m"}
    tools = [tool("find", {"id": {"type": "string"}})]
    config = {"targets": {"a": target, "b": target}, "tools": tools, "cases": cases}
    with pytest.raises(InvalidInput) as raised:
        build_suite(config_from_data(config), live=False)
    return raised.value.problems


def test_a_missing_tool_is_said_once_for_all_its_cases():
    problems = problems_of(*[{"tool": "look"}] * 5, {"tool": "pay"})
    assert [problem.message for problem in problems] == [
        "5 cases (`c0`, `c1`, `c2` and 2 more) expect `look`, which is not offered",
        "case `c5` expects `pay`, which is not offered",
    ]


def test_folding_again_adds_what_became_of_the_tool():
    problems = problems_of({"tool": "look"}, {"tool": "look"}, {"tool": "pay"})
    assert folded(problems, {}, set()) == problems
    assert [problem.message for problem in folded(problems, {"look": "find"}, {"pay"})] == [
        "2 cases (`c0`, `c1`) expect `look`, which was renamed to `find`",
        "case `c2` expects `pay`, which was removed",
    ]


def test_a_removed_argument_is_said_once_whatever_its_values():
    expects = [{"tool": "find", "arguments": {"page": n}} for n in range(3)]
    first, other = problems_of(*expects, {"tool": "find", "arguments": {"size": 1}})
    assert first.message.startswith("3 cases (`c0`, `c1`, `c2`) cannot pass: `find.page`")
    assert other.message.startswith("case `c3` cannot pass: `find.size`")
