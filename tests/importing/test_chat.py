import json
import re

import pytest

from gate.testing import call
from importing_support import imported
from support import FIND, INTEGER, TEXT, finds, tool


def used(name, arguments):
    return {
        "id": "1",
        "type": "function",
        "function": {"name": name, "arguments": json.dumps(arguments)},
    }


@pytest.mark.parametrize(
    "log",
    [
        {
            "messages": [
                {"role": "system", "content": "S"},
                {"role": "user", "content": "Find {{A}}"},
                {"role": "assistant", "tool_calls": [used("find", {"id": "no"})]},
                {"role": "tool", "tool_call_id": "1", "content": '{"n": 1}'},
                {"role": "assistant", "content": "Done"},
            ],
            "tools": [FIND],
            "seed": 1,
        },
        {
            "request": {
                "system": [{"type": "text", "text": "S"}],
                "tools": [FIND],
                "seed": 1,
                "messages": [
                    {"role": "user", "content": "Find {{A}}"},
                    {
                        "role": "assistant",
                        "content": [
                            {"type": "tool_use", "id": "1", "name": "find", "input": {"id": "no"}}
                        ],
                    },
                    {
                        "role": "user",
                        "content": [
                            {"type": "tool_result", "tool_use_id": "1", "content": '{"n": 1}'}
                        ],
                    },
                ],
            },
            "response": {"role": "assistant", "content": [{"type": "text", "text": "Done"}]},
        },
    ],
)
def test_a_logged_conversation_becomes_a_case_that_its_own_replay_passes(project, log):
    dataset, output = imported(
        project, "chat", json.dumps(log) + "\n" + '{"nonsense": 1}', "in.jsonl"
    )
    steps = [{"expect": finds("no") | {"result": {"n": 1}}}, {"expect": {"no_call": True}}]
    assert (dataset["system"], dataset["cases"][0]["steps"]) == ("S", steps)
    assert (
        "not carried over: `seed`" in output and "skipped an entry: it has no 'messages'" in output
    )
    ran = project.run(script=lambda r: "Done" if r.results else call("find", {"id": "no"}))
    assert (
        ran.target["metrics"]["accuracy"] == 1 and project.model.requests[0].prompt == "Find {{A}}"
    )
    assert (
        "already exists" in project.cli("import", "chat", "in.jsonl", "--output", "out.yaml").output
    )


def test_personal_data_gets_the_same_stand_in_in_prompt_and_call(project):
    arguments = {"mail": "ada@corp.example", "phone": "4155550132", "card": 4111111111111111}
    prompt = "I am Ada@corp.example, (415) 555-0132, card 4111 1111 1111 1111, not bob@corp.example"
    messages = [
        {"role": "user", "content": prompt},
        {"role": "assistant", "tool_calls": [used("t", arguments)]},
    ]
    tools = [tool("t", {"mail": TEXT | {"format": "email"}, "phone": TEXT, "card": INTEGER})]
    (case,) = imported(project, "chat", {"messages": messages, "tools": tools})[0]["cases"]
    masked = case["expect"]["arguments"]
    assert all(masked[key] != arguments[key] for key in arguments) and "corp" not in str(case)
    assert (
        len(set(re.findall(r"\w+@example.com", case["prompt"]))) == 2
        and masked["mail"] in case["prompt"]
    )
    assert re.sub(r"\D", "", case["prompt"])[1:-1] == f"{masked['phone']}{masked['card']}"
