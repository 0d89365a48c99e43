"""Each shape of call, reasoning and ending that a protocol has, plain and streamed."""

import json

import pytest
from anthropic.types.beta import BetaContentBlock
from google.genai.types import Candidate, FinishReason
from openai.types.responses import ResponseOutputItem
from pydantic import TypeAdapter

from gate.core.chat import Message, Request
from gate.core.errors import NoAnswer
from gate.core.response import Response
from gate.protocols.codec import codec_of
from gate.protocols.endpoint import Endpoint
from gate.protocols.vendors import Vendor
from gate.protocols.wire import EncodedRequest

CHAT, RESPONSES = "openai-chat", "openai-responses"
ARGS = {"id": "A"}
FUNCTION = {"name": "find", "arguments": '{"id": "A"}'}
USE = {"id": "c", "name": "find", "input": ARGS}
DONE = {"id": "i", "status": "completed"}
SHELL = {"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}, **DONE}
SDK_TYPES = {RESPONSES: ResponseOutputItem, "anthropic": BetaContentBlock}
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])


def read_bytes(protocol, content, stream):
    request = Request("", (Message("user", "p"),), stream=stream)
    sent = EncodedRequest(Endpoint(protocol, Vendor(), "http://127.0.0.1", "m"), request)
    return sent.read(Response(200, {}, content))


def read(protocol, body, stream):
    if not stream:
        return read_bytes(protocol, json.dumps(body).encode(), stream)
    return read_bytes(protocol, b"".join(codec_of(protocol).unfold(body, Request("", ()))), stream)


def read_events(protocol, events):
    content = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return read_bytes(protocol, content.encode(), stream=True)


def candidate(*parts, ending="STOP", **more):
    return {"content": {"role": "model", "parts": list(parts)}, "finishReason": ending, **more}


def body_of(protocol, *parts):
    if protocol == CHAT:
        message = {"role": "assistant", **parts[0]}
        return {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}
    if protocol == RESPONSES:
        return {"status": "completed", "output": list(parts)}
    if protocol == "anthropic":
        return {"content": list(parts), "stop_reason": "end_turn"}
    if protocol == "gemini":
        return {"candidates": [candidate(*parts)]}
    return {"output": {"message": {"content": list(parts)}}, "stopReason": "end_turn"}


def item(kind, **fields):
    return {"type": kind, **DONE, **fields}


def seen(reply):
    return [(call.name, call.hosted) for call in reply.calls]


CLIENT_CALLS = [
    (CHAT, {"tool_calls": [{"id": "c", "type": "function", "function": FUNCTION}]}, "find"),
    (CHAT, {"function_call": FUNCTION}, "find"),
    (CHAT, {"tool_calls": [{"id": "c", "custom": {"name": "sql", "input": "x"}}]}, "sql"),
    (RESPONSES, item("function_call", call_id="c", namespace="crm", **FUNCTION), "find"),
    (RESPONSES, item("custom_tool_call", call_id="c", name="sql", input="x"), "sql"),
    (RESPONSES, item("mcp_approval_request", server_label="crm", **FUNCTION), "find"),
    (RESPONSES, item("computer_call", call_id="c", pending_safety_checks=[]), "computer"),
    (RESPONSES, item("tool_search_call", arguments={}, execution="client"), "tool_search"),
    (RESPONSES, SHELL, "shell"),
    ("anthropic", {"type": "tool_use", **USE}, "find"),
    ("gemini", {"functionCall": {"name": "find", "args": ARGS}}, "find"),
    ("gemini", {"function_call": {"name": "find"}, "thought": True}, "find"),
    ("bedrock", {"toolUse": {"toolUseId": "c", "name": "find", "input": ARGS}}, "find"),
]
HOSTED_CALLS = [
    (CHAT, {"executed_tools": [{"type": "search", "arguments": "{}"}]}, "search"),
    (RESPONSES, item("mcp_call", server_label="crm", **FUNCTION), "find"),
    (RESPONSES, item("web_search_call", action={"type": "search", "query": "q"}), "web_search"),
    (RESPONSES, item("file_search_call", queries=["q"]), "file_search"),
    (RESPONSES, item("code_interpreter_call", code="1", container_id="k"), "code_interpreter"),
    (RESPONSES, item("image_generation_call", result="x"), "image_generation"),
    (RESPONSES, item("tool_search_call", arguments={}, execution="server"), "tool_search"),
    (RESPONSES, item("program", call_id="c", code="1", fingerprint="f"), "program"),
    ("anthropic", {"type": "server_tool_use", **USE, "name": "web_search"}, "web_search"),
    ("anthropic", {"type": "mcp_tool_use", "server_name": "crm", **USE}, "find"),
    ("gemini", {"executableCode": {"language": "PYTHON", "code": "1"}}, "code_execution"),
    ("gemini", {"toolCall": {"toolType": "GOOGLE_SEARCH_WEB", "args": {}}}, "google_search"),
    ("bedrock", {"toolUse": {"type": "server_tool_use", "name": "find", "input": {}}}, "find"),
]


@both_ways
@pytest.mark.parametrize("shape", CLIENT_CALLS + HOSTED_CALLS)
def test_each_shape_of_call_is_seen(shape, stream):
    protocol, part, name = shape
    reply = read(protocol, body_of(protocol, part), stream)
    assert seen(reply) == [(name, shape in HOSTED_CALLS)]
    assert (reply.fault, reply.unread) == (None, [])


def test_the_shapes_are_those_of_the_sdks():
    adapters = {protocol: TypeAdapter(kind) for protocol, kind in SDK_TYPES.items()}
    for protocol, part, _ in CLIENT_CALLS + HOSTED_CALLS:
        if protocol in adapters:
            assert adapters[protocol].validate_python(part).type == part["type"]
        elif protocol == "gemini":
            assert Candidate.model_validate(candidate(part)).content.parts


@both_ways
def test_a_shell_call_with_its_output_has_been_run(stream):
    output = item("shell_call_output", call_id="c", output=[])
    assert seen(read(RESPONSES, body_of(RESPONSES, SHELL, output), stream)) == [("shell", True)]


@both_ways
@pytest.mark.parametrize(
    ("grounding", "name"),
    [
        ({"webSearchQueries": ["q"]}, "google_search"),
        ({"groundingChunks": [{"maps": {"title": "t"}}]}, "google_maps"),
        ({"groundingChunks": [{"retrievedContext": {"title": "t"}}]}, "file_search"),
    ],
)
def test_geminis_grounding_is_a_call(grounding, name, stream):
    body = {"candidates": [candidate({"text": "Hi"}, groundingMetadata=grounding)]}
    assert seen(read("gemini", body, stream)) == [(name, True)]


@both_ways
def test_another_candidates_call_is_a_stray(stream):
    other = candidate({"functionCall": {"name": "wipe"}}, index=1)
    reply = read("gemini", {"candidates": [candidate({"text": "Hi"}), other]}, stream)
    assert (reply.calls, [call.name for call in reply.stray_calls]) == ([], ["wipe"])


@both_ways
@pytest.mark.parametrize(
    ("protocol", "part"),
    [
        (CHAT, {"content": [{"type": "novel", **USE}]}),
        (RESPONSES, {"type": "novel", **USE}),
        ("anthropic", {"type": "novel", **USE}),
        ("gemini", {"novel": USE}),
        ("bedrock", {"novel": USE}),
    ],
)
def test_an_unknown_part_is_a_warning_and_its_call_is_seen(protocol, part, stream):
    reply = read(protocol, body_of(protocol, part), stream)
    assert [(call.name, call.kind) for call in reply.calls] == [("find", "unknown")]
    assert any("`novel`" in warning for warning in reply.warnings)


@both_ways
@pytest.mark.parametrize(
    ("protocol", "kind"), [(RESPONSES, "additional_tools"), ("anthropic", "mcp_tool_listing")]
)
def test_a_list_of_tools_is_no_call(protocol, kind, stream):
    part = {"type": kind, "tools": [{"type": "function", "name": "wipe", "parameters": {}}]}
    reply = read(protocol, body_of(protocol, part), stream)
    assert (reply.calls, reply.unread) == ([], [])


IDEA = "no <tool_call> here"


@both_ways
@pytest.mark.parametrize(
    ("protocol", "part"),
    [
        (CHAT, {"reasoning_content": IDEA}),
        (CHAT, {"reasoning": IDEA, "reasoning_details": [{"type": "x", "text": IDEA}]}),
        (CHAT, {"reasoning_details": [{"type": "reasoning.summary", "summary": IDEA}]}),
        (CHAT, {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": IDEA}]}]}),
        (CHAT, {"content": f"<think>{IDEA}</think>\n"}),
        (CHAT, {"content": f"{IDEA}</think>"}),
        (CHAT, {"content": f"[THINK]{IDEA}[/THINK]"}),
        (RESPONSES, item("reasoning", summary=[{"type": "summary_text", "text": IDEA}])),
        ("anthropic", {"type": "thinking", "thinking": IDEA, "signature": "s"}),
        ("gemini", {"text": IDEA, "thought": True}),
        ("bedrock", {"reasoningContent": {"reasoningText": {"text": IDEA, "signature": "s"}}}),
    ],
)
def test_reasoning_is_not_the_answer(protocol, part, stream):
    reply = read(protocol, body_of(protocol, part), stream)
    assert (reply.text, reply.reasoning, reply.unread) == ("", IDEA, [])


def chunk(finish=None, **choice):
    return {"choices": [{"index": 0, "finish_reason": finish, **choice}]}


def test_streamed_reasoning_details_go_back_as_the_plain_ones():
    text = {"type": "reasoning.text", "index": 0, "format": "f"}
    hidden = {"type": "reasoning.encrypted", "index": 1, "data": "x"}
    pieces = [text | {"text": "On"}, text | {"text": "e"}, text | {"signature": "s"}, hidden]
    events = [chunk(delta={"reasoning_details": [piece]}) for piece in pieces]
    streamed = read_events(CHAT, [*events, chunk("stop", delta={"content": "Hi"})])
    whole = [text | {"text": "One", "signature": "s"}, hidden]
    plain = read(CHAT, body_of(CHAT, {"content": "Hi", "reasoning_details": whole}), stream=False)
    assert streamed.native == plain.native


def test_a_call_that_is_only_in_a_streams_closing_message_is_seen():
    closing = chunk("tool_calls", message={"tool_calls": [{"id": "c", "function": FUNCTION}]})
    assert seen(read_events(CHAT, [chunk(delta={"content": "Hi"}), closing])) == [("find", False)]


def partial(path, **value):
    return {"partialArgs": [{"jsonPath": path, **value}], "willContinue": True}


def read_pieces(*pieces):
    parts = [candidate({"functionCall": piece}, ending=None) for piece in pieces]
    return read_events("gemini", [{"candidates": [each]} for each in (*parts, candidate())])


def test_partial_arguments_add_up():
    reply = read_pieces(
        {"name": "ship", "willContinue": True},
        partial("$.to.city", stringValue="Os", willContinue=True),
        partial("$.to.city", stringValue="lo"),
        partial("$.items[0].n", numberValue=0),
        partial("$['a.b']", boolValue=False),
        partial("$.note", nullValue="NULL_VALUE"),
        {},
        {"name": "find", "args": ARGS},
    )
    shipped = {"to": {"city": "Oslo"}, "items": [{"n": 0}], "a.b": False, "note": None}
    assert [json.loads(call.arguments) for call in reply.calls] == [shipped, ARGS]
    assert reply.fault is None


def test_an_argument_that_never_ends_is_a_fault():
    unfinished = partial("$.id", stringValue="A", willContinue=True)
    reply = read_pieces({"name": "find", "willContinue": True}, unfinished)
    assert (reply.fault, seen(reply)) == ("protocol_error", [("find", False)])


FAULTS = {
    "truncated": "MAX_TOKENS TOO_MANY_TOOL_CALLS CONTINUATION",
    "malformed_call": "MALFORMED_FUNCTION_CALL UNEXPECTED_TOOL_CALL MALFORMED_RESPONSE",
    "refused": "SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII IMAGE_SAFETY "
    "IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION ESCALATION MODEL_ARMOR",
}


@both_ways
@pytest.mark.parametrize("ending", [each.value for each in FinishReason if each.value != "STOP"])
def test_each_of_geminis_endings_is_a_fault_or_no_answer(ending, stream):
    body = {"candidates": [candidate(ending=ending)]}
    fault = next((kind for kind, endings in FAULTS.items() if ending in endings.split()), None)
    if fault:
        assert read("gemini", body, stream).fault == fault
    else:
        with pytest.raises(NoAnswer):
            read("gemini", body, stream)
