"""Records that look as if they expect one thing, while a field elsewhere says another."""

import json

import pytest

from importing_support import imported
from support import FIND as FIND_TOOL
from support import finds, tool

ASK = {"role": "user", "content": "Find A"}
CALL = {"id": "1", "type": "function", "function": {"name": "find", "arguments": '{"id": "A"}'}}
FIND, NONE = {"tool": "find"}, {"no_call": True}
GOOD = {"prompt": "First", "expected_tool": "find"}


def says(text="Let me look.", **fields):
    return {"role": "assistant", "content": text, **fields}


def chat(*messages, **fields):
    return {"messages": [ASK, *messages], **fields}


def expectations(dataset):
    return [case.get("expect") or case.get("steps") for case in dataset["cases"]]


def test_a_conversation_that_was_not_read_whole_is_skipped(project):
    odd = [
        chat(says(metadata={"tool": "find", "params": {"id": "A"}})),
        chat(says(usedTools=["find"])),
        chat(says('{"id": "A"}', recipient="functions.find")),
        chat(says("Action: find\nAction Input: A")),
        chat(says('<functioncall> {"name": "find"}')),
        chat(says('[Find Order(id="A")]')),
        chat(says('{"name": "find", "arguments": {}}')),
        chat(says(response_metadata={"finish_reason": "length"})),
        chat(says(stop_reason="pause_turn")),
        chat(says(error="timed out")),
        chat(says(), finish_reason="length"),
        chat(says(), steps=[{"toolCalls": [{"toolName": "find"}]}]),
        chat(says(), tool_choice="none"),
        chat(says(tool_calls=[CALL]), previous_response_id="r"),
        chat(says(tool_calls=[{"function": {"name": "find", "parameters": {"id": "A"}}}])),
        chat(says(tool_calls=[CALL]), {"role": "tool", "output": "sent"}),
        {"messages": [{"role": "user", "text": "Find A"}, says()]},
        {"messages": [ASK | {"experimental_attachments": [{"url": "a.png"}]}, says()]},
        {"inputs": chat(), "outputs": {"messages": [says()], "intermediate_steps": [["find"]]}},
    ]
    plain = chat(
        says("Which? See [this (new)](x).", tool_calls=None, metadata={"action": "reply"}),
        id="plain",
        tools=[tool("run", {"arguments": {"type": "string"}})],
        parallel_tool_calls=True,
    )
    dataset, output = imported(project, "chat", [*odd, plain])
    assert [case["id"] for case in dataset["cases"]] == ["plain"]
    assert f"Skipped {len(odd)} entries." in output


def test_calls_that_were_logged_one_to_a_message_keep_their_results(project):
    results = [{"role": "tool", "tool_call_id": n, "content": f"r{n}"} for n in "12"]
    log = chat(says("", tool_calls=[CALL]), says("", tool_calls=[CALL | {"id": "2"}]), *results)
    both = [finds("A") | {"result": result} for result in ("r1", "r2")]
    assert expectations(imported(project, "chat", log)[0]) == [{"calls": both}]


def test_the_older_tool_invocations_keep_their_steps(project):
    made = {"state": "result", "toolName": "find", "result": "sent"}
    calls = [made | {"step": n, "toolCallId": id, "args": {"id": id}} for n, id in enumerate("AB")]
    dataset, _ = imported(project, "chat", chat(says("Done", toolInvocations=calls)))
    assert expectations(dataset) == [[{"expect": finds(id) | {"result": "sent"}} for id in "AB"]]


def test_a_span_whose_other_attributes_contradict_its_reply_is_skipped(project):
    def raw(**choice):
        return {"output.value": json.dumps({"choices": [choice], "tools": [FIND_TOOL]})}

    reply = "llm.output_messages.0.message"
    plain = {"llm.input_messages.0.message." + key: value for key, value in ASK.items()}
    plain |= {f"{reply}.{key}": value for key, value in says().items()}
    others = [
        raw(message=says(), finish_reason="stop"),
        raw(message=says(tool_calls=[CALL])),
        raw(message=says(), finish_reason="length"),
        {"llm.function_call": json.dumps(CALL["function"])},
        {"gen_ai.response.tool_calls": json.dumps([CALL])},
        {"gen_ai.response.finish_reasons": ["max_output_tokens"]},
        {f"{reply}.contents.0.message_content.type": "tool_use"},
    ]
    spans = [
        {"trace_id": f"t{n}", "span_id": "s", "attributes": plain | other}
        for n, other in enumerate(others)
    ]
    dataset, output = imported(project, "otel", spans)
    assert [case["id"] for case in dataset["cases"]] == ["trace-t0"]
    assert "Skipped 6 entries." in output


def test_a_row_that_contradicts_itself_is_skipped(project):
    odd = [
        {"expected_tool": "", "tool_calls": [{"name": "find"}]},
        {"expected_tool": None, "should_call_tool": True},
        {"expected_tools": [], "optional_tools": ["find"]},
        {"expected_tools": [], "no_call": False},
        {"required_tools": []},
        {"expected_tool": "find, none"},
        {"expected_calls": [{"tool": "refund", "should_call": False}]},
    ]
    rows = [{"prompt": "Q"} | row for row in (*odd, {"expected_tool": "", "should_call_tool": 0})]
    dataset, output = imported(project, "json", rows)
    assert expectations(dataset) == [NONE] and f"Skipped {len(odd)} entries." in output
    assert "`expected_tool` is empty here" in output


def test_rows_in_less_usual_spellings(project):
    call = {"name": "find", "arguments": {"id": "A"}}
    optional = [FIND, {"tool": "refund", "required": False}]
    turns = [ASK | {"expected_tools": []}, ASK | {"expected_tools": ["find"]}]
    pairs = [
        ({"expected_tools": f"[{call}\n {call}]"}, {"calls": [finds("A")] * 2}),
        ({"expected_calls": optional}, {"calls": [FIND, {"tool": "refund", "optional": True}]}),
        ({"turns": turns}, [{"expect": NONE}, {"user": "Find A", "expect": FIND}]),
        (GOOD | {"skip": "nan", "forbid": "FALSE", "critical": "-"}, FIND),
    ]
    dataset, _ = imported(project, "json", [{"prompt": "Q"} | row for row, _ in pairs])
    assert expectations(dataset) == [expect for _, expect in pairs]
    assert dataset["cases"][-1].keys() == {"id", "prompt", "expect"}


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("in.jsonl", json.dumps(GOOD) + '\n{"prompt": "Sec', "Skipped 1 entry."),
        ("in.csv", 'prompt,expected_tool\nFirst,find\n"Sec', "Skipped 1 entry."),
        ("in.csv", "prompt,expected_tool,tags\nFirst,find,\nSecond,", "Skipped 1 entry."),
        ("in.json", {"easy": [GOOD], "hard": [{"q": "Q", "gold": "find"}]}, "Skipped 1 entry."),
        ("in.txt", "prompt\texpected_tool\nFirst\tfind\n", "Wrote 1 case"),
        ("in.json", {key: {"0": value} for key, value in GOOD.items()}, "Wrote 1 case"),
        ("in.yaml", "- question: Find #12\n  expected_tool: find\n", "from the `#` on"),
    ],
)
def test_a_file_gives_its_whole_records_and_tells_of_the_rest(project, name, content, words):
    dataset, output = imported(project, "json", content, name)
    assert expectations(dataset) == [FIND] and words in output


def test_a_repeated_id_does_not_take_the_id_of_another_case(project):
    dataset, _ = imported(project, "json", [GOOD | {"id": id} for id in ("a", "a", "a-2")])
    assert [case["id"] for case in dataset["cases"]] == ["a", "a-3", "a-2"]


def test_an_assertion_that_need_not_hold_is_not_expected(project):
    used = {"type": "trajectory:tool-used", "value": "find"}
    odd = [
        {"type": "javascript", "value": "output[0].function.name === 'find' && a || b"},
        {"type": "equals", "value": json.dumps([CALL])},
        used | {"weight": 0},
        used | {"value": {"name": "find", "min": 0}},
    ]
    never = used | {"value": {"name": "refund", "max": 0}}
    tests = [{"assert": [check]} for check in odd] + [{"assert": [used, never]}]
    project.write("provider.yaml", {"config": {"tools": [FIND_TOOL, tool("refund", {})]}})
    config = {"prompts": "Q", "providers": ["file://provider.yaml"], "tests": tests}
    dataset, output = imported(project, "promptfoo", config)
    assert [(case["expect"], case["forbid"]) for case in dataset["cases"]] == [(FIND, ["refund"])]
    assert "Skipped 4 entries." in output and len(dataset["tools"]) == 2


@pytest.mark.parametrize("settings", [{"tools": "file://tools.py:all"}, {"mcp": {"enabled": True}}])
def test_text_assertions_do_not_rule_out_tools_that_were_not_read(project, settings):
    tests = [{"assert": [{"type": kind, "value": "find"}]} for kind in ("contains", "tool-call-f1")]
    config = {"prompts": "Q", "providers": [{"config": settings}], "tests": tests}
    assert expectations(imported(project, "promptfoo", config)[0]) == [FIND]
