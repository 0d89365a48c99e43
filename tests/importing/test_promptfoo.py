import pytest

from importing_support import imported
from support import FIND, finds, tool


def test_promptfoo(project):
    project.write("t.json", [{"type": "function", "function": FIND}])
    project.write(
        "p.json",
        '[{"role": "system", "content": "S"}, {"role": "user", "content": {{ q | dump }}}]',
    )
    project.write("more.csv", "q,__expected\nBye,icontains: bye\n")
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
