import pytest

from importing_support import imported
from support import FIND, finds, tool


def test_promptfoo(project):
    project.write("t.json", [{"type": "function", "function": FIND}])
    project.write(
        "p.json",
        '[{"role": "system", "content": "S"}, {"role": "user", "content": {{ q | dump }}}]',
    )
    project.write("more.csv", "q,__expected1,__expected2\nBye,icontains: bye,finish-reason: stop\n")
    code = "output[0].function.name === 'find'"
    code += " && JSON.parse(output[0].function.arguments).id === '{{q}}'"
    matching = {
        "type": "trajectory:tool-args-match",
        "value": {"name": "find", "args": {"id": "C"}},
    }
    tests = [
        {
            "vars": {"q": ["A", "B"]},
            "assert": [{"type": "javascript", "value": code}, {"type": "cost"}],
        },
        {"vars": {"q": "C"}, "assert": [{"type": "tool-call-f1", "value": ["find"]}, matching]},
        {"vars": {"q": "D"}, "assert": [{"type": "python", "value": "1"}]},
        "file://more.csv",
    ]
    providers = [{"id": "openai:m", "config": {"tools": "file://t.json"}}]
    config = {"prompts": ["file://p.json"], "providers": providers, "tests": tests}
    dataset, output = imported(project, "promptfoo", config, "promptfooconfig.yaml")
    assert [case["expect"] for case in dataset["cases"]] == [
        *map(finds, "ABC"),
        {"text": {"regex": ["(?i)bye"]}},
    ]
    assert (dataset["system"], dataset["tools"]) == ("S", [{"type": "function", "function": FIND}])
    assert all(words in output for words in ("`cost`", "`python`", "skipped an entry", "providers"))


@pytest.mark.parametrize(
    ("check", "ways"),
    [
        ({"type": "not-contains", "value": "refund"}, [{"tool": "find"}]),
        (
            {"type": "javascript", "value": "output[0].function.name !== 'refund'"},
            [{"tool": "find"}],
        ),
        ({"type": "python", "value": "no_refund(output)"}, []),
    ],
)
def test_a_negative_assertion_never_comes_to_accept_its_tool(project, check, ways):
    valid = {"type": "is-valid-openai-tools-call"}
    tests = [{"assert": [valid]}, {"assert": [valid, check]}]
    providers = [{"config": {"tools": [FIND, tool("refund", {})]}}]
    dataset, _ = imported(
        project, "promptfoo", {"prompts": "Q", "providers": providers, "tests": tests}
    )
    assert [case["expect"] for case in dataset["cases"][1:]] == ways


def reason(value):
    return {"type": "finish-reason", "value": value}


JSON = {"type": "is-json"}
SAYS_HI = {"type": "contains", "value": "hi"}


@pytest.mark.parametrize(
    ("checks", "expected"),
    [
        ([reason("stop")], [{"no_call": True}]),
        ([reason("tool_calls"), JSON], [{"tool": "find"}]),
        ([{"type": "not-finish-reason", "value": "tool_calls"}], [{"no_call": True}]),
        ([reason("stop"), SAYS_HI], [{"text": {"contains": ["hi"]}}]),
        (
            [reason("stop"), JSON | {"value": "type: object"}],
            [{"text": {"json_schema": {"type": "object"}}}],
        ),
        ([JSON | {"transform": "output[0].function.arguments"}], [{"tool": "find"}]),
        ([JSON], []),
        ([SAYS_HI], []),
        ([reason("length")], []),
        ([reason("stop"), reason("tool_calls")], []),
    ],
)
def test_no_call_is_expected_only_where_an_assertion_says_so(project, checks, expected):
    tests = [{"assert": [reason("tool_calls")]}, {"assert": checks}]
    config = {"prompts": "Q", "providers": [{"config": {"tools": [FIND]}}], "tests": tests}
    dataset, output = imported(project, "promptfoo", config)
    assert [case["expect"] for case in dataset["cases"][1:]] == expected
    assert ("skipped an entry" in output) == (not expected)


def test_a_bad_prompt_or_a_test_in_code_loses_only_itself(project):
    config = {"prompts": ["{% if a %}", "Q"], "tests": [{"assert": [SAYS_HI]}, "file://more.py"]}
    dataset, output = imported(project, "promptfoo", config)
    assert [case["prompt"] for case in dataset["cases"]] == ["Q"]
    assert "skipped an entry: its template" in output and "skipped an entry: its tests" in output


def test_a_variable_that_is_left_empty_adds_nothing_to_the_prompt(project):
    config = {"prompts": "Hi{{name}}", "tests": [{"vars": {"name": None}, "assert": [SAYS_HI]}]}
    assert imported(project, "promptfoo", config)[0]["cases"][0]["prompt"] == "Hi"
