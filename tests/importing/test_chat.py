import json
import re

import pytest

from gate.core.chat import Call, Message, Reply, Request, Tool
from gate.protocols.codec import codec_of
from gate.protocols.vendors import PROTOCOLS, VENDORS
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


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_log_of_any_protocol_keeps_its_calls_results_and_tools(project, protocol):
    codec = codec_of(protocol)
    first, second = Call("find", '{"id": "A"}', "1"), Call("find", '{"id": "B"}', "2")
    messages = (
        Message("user", "Find"),
        Message("assistant", calls=(first, second)),
        Message("tool", "of B", answers=second),
        Message("tool", "of A", answers=first),
    )
    request = Request("S", messages, (Tool.from_definition(FIND),))
    body = codec.encode_request(request, VENDORS[PROTOCOLS[protocol]])
    answers = [Reply(calls=[Call("find", '{"id": "C"}', "3")]), Reply("Done")]
    logs = [{"request": body, "response": codec.encode_reply(answer)} for answer in answers]
    dataset, _ = imported(project, "chat", logs)
    both = {"calls": [finds("A") | {"result": "of A"}, finds("B") | {"result": "of B"}]}
    assert [case["steps"] for case in dataset["cases"]] == [
        [{"expect": both}, {"expect": last}] for last in (finds("C"), {"no_call": True})
    ]
    assert dataset["system"] == "S"
    assert dataset["tools"] == body.get("tools", body.get("toolConfig", {}).get("tools"))


@pytest.mark.parametrize(
    "response",
    [
        {"content": [{"type": "tool-call", "toolName": "find", "input": {}}]},
        {"content": [{"type": "text", "text": "Sure."}, {"type": "hologram"}]},
        {"content": [{"text": "Sure."}], "toolCalls": [{"name": "find", "args": {}}]},
        {"content": '<tool_call>{"name": "find", "arguments": {"id": "A"}}</tool_call>'},
        {"content": [{"type": "server_tool_use", "id": "1", "name": "find", "input": {}}]},
        {"choices": [{"message": {"content": "I will"}, "finish_reason": "length"}]},
        {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]},
        {"error": {"message": "overloaded"}},
        {"choices": []},
        "data: [DONE]",
    ],
)
def test_a_reply_that_was_not_understood_never_becomes_no_call(project, response):
    request = {"messages": [{"role": "user", "content": "Find A"}], "tools": [FIND]}
    logs = [
        {"id": "odd", "request": request, "response": response},
        {"id": "plain", "request": request, "response": {"content": "Which?"}},
    ]
    dataset, output = imported(project, "chat", logs)
    assert [case["id"] for case in dataset["cases"]] == ["plain"]
    assert "skipped an entry" in output
