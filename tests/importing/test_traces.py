import json
import random
from pathlib import Path

import pytest

from importing_support import imported

TRACES = Path(__file__).parent / "traces"
STEPS = [
    {
        "expect": {
            "tool": "track_parcel",
            "arguments": {"orderId": "A7"},
            "result": {"progress": "Shipped"},
        }
    },
    {"expect": {"no_call": True}},
]


def written_by(name):
    return [json.loads(line) for line in (TRACES / f"{name}.jsonl").read_text().splitlines()]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def take(project, records, kind="otel"):
    return imported(project, kind, lines(records), "in.jsonl")


def says(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def calls(name):
    part = {"type": "tool_call", "id": name, "name": name, "arguments": {"orderId": "A7"}}
    return {"role": "assistant", "parts": [part]}


def returns(name):
    part = {"type": "tool_call_response", "id": name, "response": {"progress": "Shipped"}}
    return {"role": "tool", "parts": [part]}


def span(name, messages, trace="aa", system="You help.", tool="track_parcel", **more):
    schema = {"type": "object", "properties": {"orderId": {"type": "string"}}}
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.system_instructions": json.dumps([{"type": "text", "content": system}]),
        "gen_ai.tool.definitions": json.dumps([{"name": tool, "parameters": schema}]),
        "gen_ai.input.messages": json.dumps(messages[:-1]),
        "gen_ai.output.messages": json.dumps(messages[-1:]),
    }
    attributes |= more.pop("attributes", {})
    context = {"trace_id": f"0x{trace}", "span_id": name}
    return {"context": context, "attributes": attributes, **more}


ASK = says("user", "Where is A7?")
WHOLE = [ASK, calls("track_parcel"), returns("track_parcel"), says("assistant", "Shipped.")]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("otel", "openinference"),
        ("otel", "indexed"),
        ("otel", "events"),
        ("otel", "vercel"),
        ("otel", "langfuse-openai"),
        ("otel", "langfuse-langchain"),
        ("langsmith", "langsmith-openai"),
        ("langsmith", "langsmith-langchain"),
    ],
)
def test_what_a_real_library_wrote_becomes_one_case(project, kind, name):
    dataset, output = take(project, written_by(name), kind)
    (case,) = dataset["cases"]
    assert (dataset["system"], case["prompt"], case["steps"]) == (
        "You help.",
        "Where is A7?",
        STEPS,
    )
    assert "skipped an entry" not in output
    if name != "events":  # that form does not record the tools
        assert "Say where a parcel is." in json.dumps(dataset["tools"])


@pytest.mark.parametrize("name", ["langfuse-openai", "langfuse-langchain"])
@pytest.mark.parametrize("nested", [True, False])
def test_langfuse_observations_alone_or_in_their_trace(project, name, nested):
    observations = [
        {"id": each["spanId"], "traceId": "t1"}
        | {
            item["key"].removeprefix("langfuse.observation."): item["value"].get("stringValue")
            for item in each["attributes"]
        }
        for batch in written_by(name)
        for each in batch["resourceSpans"][0]["scopeSpans"][0]["spans"]
    ]
    export = {"trace": {"id": "t1"}, "observations": observations}
    dataset, _ = take(project, [export if nested else {"data": observations}], "langfuse")
    assert [(case["id"], case["steps"]) for case in dataset["cases"]] == [("trace-t1", STEPS)]
    assert len(dataset["tools"]) == 1


@pytest.mark.parametrize("seed", range(3))
def test_order_wrappers_and_trace_borders_do_not_repeat_a_conversation(project, seed):
    summary = [ASK, WHOLE[-1]]
    spans = [
        span("agent", summary, attributes={"gen_ai.operation.name": "invoke_agent"}),
        span("outer", summary, parent_id="agent"),
        span("first", WHOLE[:2], trace="bb"),
        span("second", WHOLE, parent_id="outer"),
    ]
    random.Random(seed).shuffle(spans)
    dataset, _ = take(project, spans)
    assert [case["steps"] for case in dataset["cases"]] == [STEPS]


def test_a_hand_off_and_a_guardrail_are_conversations_of_their_own(project):
    handed = [ASK, calls("transfer"), returns("transfer")]
    spans = [
        span("1", [ASK, says("assistant", "safe")], system="Guard."),
        span("2", handed[:2], system="Route.", tool="transfer"),
        span("3", [*handed, WHOLE[1]]),
        span("4", [*handed, *WHOLE[1:]]),
    ]
    guard, router, helper = take(project, spans)[0]["cases"]
    assert (guard["system"], guard["expect"]) == ("Guard.", {"no_call": True})
    assert (router["system"], router["expect"]["tool"]) == ("Route.", "transfer")
    assert [message["role"] for message in helper["history"]] == ["user", "assistant", "tool"]
    assert helper["steps"] == STEPS
    assert "prompt" not in helper


OTHER = [says("user", "Cancel my order"), says("assistant", "Let me see")]


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"status": {"status_code": "ERROR"}}, "failed"),
        ({"events": [{"name": "exception"}]}, "failed"),
        ({"events": [{"name": "gen_ai.client.operation.exception"}]}, "failed"),
        ({"attributes": {"exception.message": "reset"}}, "failed"),
        ({"attributes": {"langfuse.observation.level": "ERROR"}}, "failed"),
        ({"droppedAttributesCount": 3}, "cut or dropped"),
        ({"attributes": {"gen_ai.output.messages": None}}, "not captured"),
        ({"attributes": {"gen_ai.output.messages": '[{"role": "assis'}}, "cut or dropped"),
        ({"attributes": {"gen_ai.output.messages": [says("assistant", "")]}}, "not captured"),
        ({"attributes": {"gen_ai.input.messages": [says("user", "__REDACTED__")]}}, "redacted"),
        ({"attributes": {"gen_ai.response.finish_reasons": ["length"]}}, "not finished"),
        ({"attributes": {"gen_ai.response.finish_reasons": ["tool_calls"]}}, "ended in a call"),
        ({"attributes": {"gen_ai.input.messages": "[3]"}}, "not understood"),
    ],
)
def test_a_span_that_is_not_whole_is_skipped_and_never_expects_no_call(project, change, why):
    dataset, output = take(project, [span("1", WHOLE[:2]), span("2", OTHER, "bb", **change)])
    assert [case["expect"].get("tool") for case in dataset["cases"]] == ["track_parcel"]
    assert "skipped an entry" in output
    assert why in output


def test_an_exception_that_was_logged_apart_fails_its_span(project):
    logged = {"trace_id": "bb", "span_id": "2", "body": "", "attributes": {"exception.type": "E"}}
    dataset, output = take(project, [logged, span("1", WHOLE[:2]), span("2", OTHER, "bb")])
    assert len(dataset["cases"]) == 1 and "a model call failed" in output


def test_a_cut_reply_that_a_later_call_repeats_is_only_history(project):
    spans = [
        span("1", OTHER, attributes={"gen_ai.response.finish_reasons": ["length"]}),
        span("2", [*OTHER, *WHOLE]),
    ]
    (case,) = take(project, spans)[0]["cases"]
    assert [message["content"] for message in case["history"]] == ["Cancel my order", "Let me see"]
    assert (case["prompt"], case["steps"]) == ("Where is A7?", STEPS)


def test_a_gap_in_indexed_attributes_means_that_some_were_dropped(project):
    spans = written_by("indexed")
    del spans[1]["attributes"]["gen_ai.prompt.0.role"]
    del spans[1]["attributes"]["gen_ai.prompt.0.content"]
    dataset, output = take(project, spans)
    assert "no_call" not in json.dumps(dataset)
    assert "cut or dropped" in output


def test_traces_without_content_import_nothing(project):
    project.write("in.jsonl", lines(written_by("events-uncaptured")))
    ran = project.cli("import", "otel", "in.jsonl", "--output", "out.yaml")
    assert ran.code == 2
    assert "not captured" in ran.output
    assert not (project.folder / "out.yaml").exists()


def test_a_root_run_alone_gives_its_calls(project):
    roots = [run for run in written_by("langsmith-langchain") if run["run_type"] == "chain"]
    dataset, output = take(project, roots, "langsmith")
    assert [case["steps"] for case in dataset["cases"]] == [STEPS]
    assert "only the child runs have" in output


def test_trace_picks_one(project):
    project.write("in.jsonl", lines([span("1", WHOLE), span("2", OTHER, "bb")]))
    command = ("import", "otel", "in.jsonl", "--output", "out.yaml", "--trace")
    missing = project.cli(*command, "cc")
    assert missing.code == 2
    assert "no trace has the id `cc`" in missing.output
    assert project.cli(*command, "0xBB").code == 0
    written = (project.folder / "out.yaml").read_text()
    assert "Cancel my order" in written
    assert "Where is A7?" not in written


def test_a_forced_call_is_pointed_out(project):
    settings = {"llm.invocation_parameters": '{"tool_choice": "required"}'}
    assert "tool_choice" in take(project, [span("1", WHOLE[:2], attributes=settings)])[1]


def test_hand_offs_about_different_things_are_not_duplicates(project):
    spans = []
    for trace, words in (("aa", "Where is my parcel?"), ("bb", "The courier never rang the bell")):
        handed = [says("user", words), calls("transfer"), returns("transfer")]
        spans.append(span("1", handed[:2], trace, system="Route.", tool="transfer"))
        spans.append(span("2", [*handed, WHOLE[1]], trace))
    cases = take(project, spans)[0]["cases"]
    assert len([case for case in cases if "history" in case]) == 2


ASKED = [says("user", "Where is A7?"), calls("track_parcel")]


def test_a_call_whose_history_the_provider_kept_is_skipped(project):
    kept = span("s2", ASKED, "bb", attributes={"gen_ai.request.previous_response.id": "r1"})
    dataset, output = take(project, [span("s1", ASKED), kept])
    assert len(dataset["cases"]) == 1 and "the provider kept the earlier messages" in output


def test_a_result_in_blocks_is_its_text_and_bare_names_leave_the_tools_to_the_config(project):
    result = returns("track_parcel")
    result["parts"][0]["response"] = [{"type": "text", "content": '{"progress": "Shipped"}'}]
    names = {"gen_ai.tool.definitions": json.dumps([{"type": "function", "name": "track_parcel"}])}
    talk = [*ASKED, result, says("assistant", "Sent.")]
    dataset, _ = take(project, [span("s1", talk, attributes=names)])
    assert dataset["cases"][0]["steps"] == STEPS and "tools" not in dataset


def test_a_call_that_is_listed_again_as_a_part_counts_once(project):
    reply = "llm.output_messages.0.message"
    attributes = {
        "openinference.span.kind": "LLM",
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": "Where is A7?",
        f"{reply}.role": "assistant",
        f"{reply}.contents.0.message_content.type": "tool_use",
        f"{reply}.contents.0.tool_call.function.name": "track_parcel",
        f"{reply}.tool_calls.0.tool_call.function.name": "track_parcel",
        f"{reply}.tool_calls.0.tool_call.function.arguments": "{}",
    }
    dataset, _ = take(
        project, [{"context": {"trace_id": 1, "span_id": 2}, "attributes": attributes}]
    )
    assert dataset["cases"][0]["expect"] == {"tool": "track_parcel"}


def test_a_run_may_have_its_id_as_run_id(project):
    made = {"role": "assistant", "tool_calls": [{"function": {"name": "find", "arguments": "{}"}}]}
    inputs = {"messages": [{"role": "user", "content": "Find it"}]}
    run = {"run_id": "r", "run_type": "llm", "inputs": inputs, "outputs": made}
    assert take(project, [run], "langsmith")[0]["cases"][0]["expect"] == {"tool": "find"}
