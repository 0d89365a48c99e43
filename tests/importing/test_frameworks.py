"""`frameworks.jsonl` was written by langchain-core 1.9, @langchain/core 1.5, and versions 4 and 6
of the Vercel AI SDK.
"""

import json
from pathlib import Path

import pytest

from importing_support import imported
from support import finds

LINES = (Path(__file__).parent / "written" / "frameworks.jsonl").read_text().splitlines()
WRITTEN = {log["id"]: log for log in map(json.loads, LINES)}
STEPS = [{"expect": finds("A") | {"result": {"n": 1}}}, {"expect": {"no_call": True}}]
ASK = {"role": "user", "content": "Find A"}
PLAIN = {"id": "plain", "messages": [["human", "Hello"], ["ai", "Hi"]]}


def ui(**part):
    return {"role": "assistant", "parts": [{"type": "tool-find", "toolCallId": "1", **part}]}


@pytest.mark.parametrize("name", WRITTEN)
def test_what_a_framework_wrote_keeps_its_system_prompt_call_and_result(project, name):
    dataset, _ = imported(project, "chat", WRITTEN[name])
    assert dataset == {"system": "S", "cases": [{"id": name, "prompt": "Find A", "steps": STEPS}]}


CALL = {"name": "find", "arguments": '{"id": "A"}'}
STATE = WRITTEN["langchain-model_dump-plain"]["messages"]
ITEMS = [
    ASK,
    {"type": "function_call", "call_id": "1", **CALL},
    {"type": "function_call_output", "call_id": "1", "output": '{"n": 1}'},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done"}]},
]
SHAREGPT = [
    {"from": "human", "value": "Find A"},
    {"from": "function_call", "value": '{"name": "find", "arguments": {"id": "A"}}'},
    {"from": "observation", "value": '{"n": 1}'},
    {"from": "gpt", "value": "Done"},
]


@pytest.mark.parametrize(
    "log",
    [
        {"inputs": {"messages": [ASK]}, "outputs": {"messages": STATE}},
        {"inputs": {"messages": [ASK]}, "outputs": {"messages": STATE[2:]}},
        STATE,
        "\n".join(map(json.dumps, STATE)),
        {"messages": ITEMS},
        ITEMS,
        "\n".join(map(json.dumps, ITEMS)),
        {"role": "admin", "messages": ITEMS},
        {"conversations": SHAREGPT, "tools": "[]"},
    ],
)
def test_a_conversation_is_found_in_its_wrapping(project, log):
    (case,) = imported(project, "chat", log)[0]["cases"]
    assert (case["prompt"], case["steps"]) == ("Find A", STEPS)


@pytest.mark.parametrize(
    "reply",
    [
        [ui(state="output-error", input={"id": "A"}, errorText="down")],
        [
            {"type": "ai", "content": "", "additional_kwargs": {"function_call": CALL}},
            {"type": "tool", "content": "down", "status": "error", "name": "find"},
        ],
    ],
)
def test_a_tools_failure_stays_a_failure(project, reply):
    (case,) = imported(project, "chat", {"messages": [ASK, *reply]})[0]["cases"]
    assert case["expect"] == finds("A") | {"error": "down"}


@pytest.mark.parametrize(
    "reply",
    [
        [{"type": "ai", "content": "Sure.", "invalid_tool_calls": [{"name": "find", "args": "{"}]}],
        [{"type": "ai", "content": "I wi", "response_metadata": {"finish_reason": "length"}}],
        [{"type": "ai", "content": "Sure.", "response_metadata": {"stop_reason": "tool_use"}}],
        [{"type": "ai", "content": ["Sure.", {"type": "tool_use", "name": "find", "input": {}}]}],
        [{"type": "ai", "content": "", "tool_call_chunks": [{"name": "find", "args": '{"id'}]}],
        [ui(state="input-streaming", input={"id": "A"})],
        [{"role": "assistant", "parts": [{"type": "text", "text": "I wi", "state": "streaming"}]}],
        [{"role": "assistant", "content": "Sure.", "action": {"do": "find"}}],
        [{"role": "assistant", "content": "Sure.", "toolCalls": "find(A)"}],
        [{"role": "assistant", "content": "Sure."}, {"role": "tool", "content": "found"}],
        [{"role": "user", "content": [{"type": "card"}]}, {"role": "assistant", "content": "OK"}],
        [{"speaker": "customer", "content": "Are you there?"}],
    ],
)
def test_a_reply_that_was_not_read_whole_is_skipped_and_counted(project, reply):
    dataset, output = imported(project, "chat", [{"messages": [ASK, *reply]}, PLAIN])
    assert [case["id"] for case in dataset["cases"]] == ["plain"]
    assert "Wrote 1 case to out.yaml. Skipped 1 entry." in output


def test_the_messages_of_several_sessions_are_not_joined(project):
    lines = [ASK | {"session_id": 1}, {"role": "assistant", "content": "Hi", "session_id": 2}]
    dataset, output = imported(project, "chat", "\n".join(map(json.dumps, [*lines, PLAIN])))
    assert len(dataset["cases"]) == 1 and "several conversations" in output
