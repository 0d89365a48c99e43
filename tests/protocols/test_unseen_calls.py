"""Calls in the wrong place, and streams that add up badly: `forbid` must still see each call."""

import json

import pytest

from gate.core.chat import Message, Request
from gate.core.response import Response
from gate.protocols.bedrock.frames import frame
from gate.protocols.endpoint import Endpoint
from gate.protocols.vendors import Vendor
from gate.protocols.wire import EncodedRequest

CHAT, RESPONSES = "openai-chat", "openai-responses"
FIND = {"id": "a", "function": {"name": "find", "arguments": "{}"}}
WIPE = {"id": "b", "function": {"name": "wipe", "arguments": "{}"}}
USE = {"type": "tool_use", "id": "b", "name": "wipe", "input": {}}
TEXT = {"type": "text", "text": "Hi"}
SAID = {"type": "message", "role": "assistant", "content": "Hi"}


def read(protocol, sent):
    """Read a body, or a list of events."""
    stream = isinstance(sent, list)
    if not stream:
        content = json.dumps(sent).encode()
    elif protocol == "bedrock":
        content = b"".join(sent)
    else:
        content = "".join(f"data: {json.dumps(event)}\n\n" for event in sent).encode()
    request = Request("", (Message("user", "p"),), stream=stream)
    encoded = EncodedRequest(Endpoint(protocol, Vendor(), "http://127.0.0.1", "m"), request)
    return encoded.read(Response(200, {}, content))


def choice(**fields):
    return {"choices": [{"finish_reason": "stop", **fields}]}


def deltas(*entries):
    return [choice(delta={"tool_calls": [{"index": 0, **entry}]}) for entry in entries]


def output(*items):
    return {"status": "completed", "output": list(items)}


def completed(*items):
    return {"type": "response.completed", "response": output(*items)}


def candidate(*parts, **more):
    return {"candidates": [{"content": {"parts": list(parts)}, "finishReason": "STOP", **more}]}


def start(block):
    return {"type": "content_block_start", "index": 0, "content_block": block}


STOP = [{"type": "message_delta", "delta": {"stop_reason": "end_turn"}}, {"type": "message_stop"}]
APPROVAL = {"type": "mcp_approval_request", "id": "b", **WIPE["function"]}


@pytest.mark.parametrize(
    ("protocol", "sent"),
    [
        (CHAT, choice(message={"tool_calls": [FIND]}, tool_calls=[WIPE])),
        (CHAT, choice(message={"content": "Hi"}, function_call=WIPE["function"])),
        (CHAT, choice(message={"content": "Hi"}, delta={"tool_calls": [WIPE]})),
        (CHAT, choice(message={"content": "Hi"}) | {"content": [USE]}),
        (CHAT, [*deltas(FIND), choice(message={"tool_calls": [FIND, WIPE]})]),
        (CHAT, [choice(delta=TEXT), choice(message={"function_call": WIPE["function"]})]),
        (CHAT, deltas(FIND, WIPE | {"id": "a"})),
        (CHAT, deltas({"function": {"name": "find", "arguments": {}}}, WIPE)),
        (CHAT, [*deltas(WIPE), choice(delta={"content": 5})]),
        (RESPONSES, output(SAID | {"tool_calls": [WIPE]})),
        (RESPONSES, output({"type": "function_call", "role": "assistant", **WIPE["function"]})),
        (RESPONSES, [{"type": "response.output_item.done", "item": APPROVAL}, completed(SAID)]),
        ("anthropic", {"content": [TEXT], "stop_reason": "end_turn", "tool_calls": [WIPE]}),
        ("anthropic", [start(TEXT), {"type": "novel", "block": USE}, *STOP]),
        ("anthropic", [start(TEXT), start(USE), *STOP]),
        ("gemini", candidate({"text": "Hi", "tool_calls": [WIPE]})),
        ("gemini", candidate({"functionCall": USE}) | {"promptFeedback": {"blockReason": "X"}}),
        ("bedrock", {"output": {"message": {"content": [{"text": "Hi"}], "toolUse": USE}}}),
    ],
)
def test_a_call_out_of_its_place_is_seen(protocol, sent):
    reply = read(protocol, sent)
    assert [call.name for call in reply.calls + reply.stray_calls].count("wipe") == 1


@pytest.mark.parametrize(
    ("protocol", "sent"),
    [
        (CHAT, choice(message={"tool_calls": [FIND]}, tool_calls=[FIND])),
        (CHAT, [*deltas(FIND), choice(message={"tool_calls": [FIND]})]),
        (
            CHAT,
            deltas({"id": "a", "function": {"name": "fi"}}, FIND | {"function": {"name": "nd"}}),
        ),
        ("anthropic", {"content": [USE | {"name": "find", "input": {"tool_calls": [WIPE]}}]}),
        ("gemini", candidate({"functionCall": {"name": "find", "args": {"content": [USE]}}})),
    ],
)
def test_a_copy_of_a_call_or_its_arguments_are_no_further_call(protocol, sent):
    reply = read(protocol, sent)
    assert ([call.name for call in reply.calls], reply.stray_calls) == (["find"], [])


def test_streamed_calls_with_objects_for_arguments_and_no_ids_stay_apart():
    entries = [{"function": {"name": "find", "arguments": {"id": each}}} for each in "AB"]
    reply = read(CHAT, deltas(*entries))
    assert [json.loads(call.arguments)["id"] for call in reply.calls] == ["A", "B"]


def block_delta(**delta):
    return frame("contentBlockDelta", contentBlockIndex=0, delta=delta)


END = frame("messageStop", stopReason="end_turn")
ARGUMENTS = {"type": "input_json_delta", "partial_json": "{}"}


@pytest.mark.parametrize(
    ("protocol", "events"),
    [
        ("anthropic", [start(TEXT), {"type": "content_block_delta", "delta": ARGUMENTS}, *STOP]),
        (
            RESPONSES,
            [{"type": "response.function_call_arguments.delta", "delta": "{}"}, completed(SAID)],
        ),
        ("bedrock", [block_delta(text="Hi"), block_delta(toolUse={"input": ""}), END]),
    ],
)
def test_arguments_that_belong_to_no_call_are_a_fault(protocol, events):
    assert read(protocol, events).fault == "protocol_error"


def test_text_that_shares_its_part_is_kept():
    assert read("gemini", candidate({"text": "Hi", "functionCall": {"name": "f"}})).text == "Hi"
    events = [block_delta(reasoningContent={"text": "Hm"}), block_delta(text="Hi"), END]
    reply = read("bedrock", events)
    assert (reply.reasoning, reply.text) == ("Hm", "Hi")


@pytest.mark.parametrize(
    "sent",
    [
        candidate(grounding_metadata={"web_search_queries": ["q"]}),
        candidate(groundingMetadata={"imageSearchQueries": ["q"]}),
        candidate(groundingMetadata={"groundingChunks": [{"web": {"title": "t"}}]}),
        [
            candidate(groundingMetadata={"webSearchQueries": ["q"]}),
            candidate(groundingMetadata={"webSearchQueries": [], "groundingSupports": [{}]}),
        ],
    ],
)
def test_googles_search_is_seen_however_it_is_told(sent):
    assert [call.name for call in read("gemini", sent).calls] == ["google_search"]


@pytest.mark.parametrize(
    "thought",
    [
        "<seed:think>Hm</seed:think>",
        "◁think▷Hm◁/think▷",
        "<|channel>thought\nHm<channel|>",
        "<|START_THINKING|>Hm<|END_THINKING|>",
        "<think>H</think><think>m</think>",
    ],
)
def test_each_templates_reasoning_is_not_the_answer(thought):
    reply = read(CHAT, choice(message={"content": f"{thought}\nHi"}))
    assert (reply.reasoning, reply.text) == ("Hm", "Hi")


@pytest.mark.parametrize(
    "text",
    [
        "It ends with `</think>`, as you see.",
        "Use this:\n```xml\n<reasoning>\nwhy\n</reasoning>\n```\nDone.",
        "Use this:\n```\n<think>\n```\n<tool_call>wipe</tool_call>",
    ],
)
def test_a_tag_that_the_answer_quotes_as_code_hides_nothing(text):
    assert read(CHAT, choice(message={"content": text})).text == text
