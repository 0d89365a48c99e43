import pytest

from importing_support import imported
from support import finds

USE = {"name": "find", "args": {"id": "A"}}
SAID = {"parts": [{"text": "Find A"}]}
OLD = {"query": "Find A", "expected_tool_use": [{"tool_name": "find", "tool_input": {"id": "A"}}]}
EVENTS = {"invocationEvents": [{"content": {"parts": [{"functionCall": USE}]}}]}


@pytest.mark.parametrize(
    "content",
    [
        {
            "eval_cases": [
                {
                    "conversation": [
                        {"user_content": SAID, "intermediate_data": {"tool_uses": [USE]}}
                    ]
                }
            ]
        },
        {"evalCases": [{"conversation": [{"userContent": SAID, "intermediateData": EVENTS}]}]},
        [OLD],
        [{"name": "n", "data": [OLD]}],
    ],
)
def test_each_form_of_eval_set_gives_its_call(project, content):
    (case,) = imported(project, "adk", content)[0]["cases"]
    assert (case["prompt"], case["expect"]) == ("Find A", finds("A"))
    assert project.cli("validate").code == 0


def test_a_turn_expects_no_call_only_if_it_says_so(project):
    asked = {"user_content": {"parts": [{"text": "Hi"}]}}
    strange = {"invocation_events": [{"content": {"parts": [{"tool_call": {"name": "find"}}]}}]}
    turns = {
        "empty": asked | {"intermediate_data": {"tool_uses": []}},
        "silent": asked,
        "unknown": asked | {"intermediate_data": {"calls": [{"name": "find"}]}},
        "strange": asked | {"intermediate_data": strange},
    }
    cases = [{"eval_id": name, "conversation": [turn]} for name, turn in turns.items()]
    cases.append({"name": "old", "data": [{"query": "Hi"}]})
    dataset, _ = imported(project, "adk", {"eval_cases": cases})
    assert dataset["cases"] == [{"id": "empty", "prompt": "Hi", "expect": {"no_call": True}}]
