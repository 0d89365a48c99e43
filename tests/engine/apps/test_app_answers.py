import json
from contextlib import nullcontext
from datetime import UTC, datetime

import pytest

from gate.core.errors import NoAnswer
from gate.core.programs import Ending, EndingKind
from gate.core.response import Response
from gate.grading.conduct import unwrapped
from gate.protocols.codec import codec_of
from gate.protocols.stable import without_volatile
from gate.targets.app.closing import takes_plain_text
from gate.targets.app.held_back import refuse_unread_calls
from gate.targets.app.remote_tools import unnamed_server
from gate.targets.app.volatile import from_the_clock, patterns_for
from gate.targets.app.web import read_web_answer

RUN = {"required_action": {"submit_tool_outputs": {"tool_calls": [{"id": "1"}]}}}


@pytest.mark.parametrize(
    ("body", "is_refused"),
    [(RUN, True), ({"text": json.dumps(RUN)}, False), ({"tool_calls": []}, False)],
)
def test_a_call_in_an_unknown_protocol_is_kept_from_the_app(body, is_refused):
    with pytest.raises(NoAnswer) if is_refused else nullcontext():
        refuse_unread_calls(Response(200, {}, json.dumps(body).encode()), "/v1/threads/runs")


@pytest.mark.parametrize(
    ("body", "has_words"),
    [("{}", False), ('{"reply": " ", "error": null}', False), ('{"blocked": true}', True)],
)
def test_blank_json_is_not_words(body, has_words):
    assert bool(read_web_answer(Ending(EndingKind.ANSWERED, body)).words) is has_words


@pytest.mark.parametrize(
    ("protocol", "more", "runs"),
    [
        ("anthropic", {"mcp_servers": [{"name": "till"}]}, True),
        ("openai-responses", {"tools": [{"type": "mcp", "require_approval": {"never": {}}}]}, True),
        ("openai-responses", {"tools": [{"type": "mcp", "server_label": "till"}]}, False),
    ],
)
def test_a_server_needs_naming_unless_it_waits_for_approval(protocol, more, runs):
    request = codec_of(protocol).decode_request({"messages": [], "input": []} | more)
    assert bool(unnamed_server(request, ())) is runs


@pytest.mark.parametrize(
    ("more", "takes"),
    [
        ({}, True),
        ({"tool_choice": "required"}, False),
        ({"response_format": {"type": "json_schema"}}, False),
    ],
)
def test_a_request_for_structured_output_need_not_take_the_closing_text(more, takes):
    request = codec_of("openai-chat").decode_request({"messages": []} | more)
    assert takes_plain_text(request) is takes


@pytest.mark.parametrize(
    "body",
    [
        'data: {"token": "I can"}\n\ndata: {"token": "not."}\n\ndata: [DONE]',
        'data: {"choices": [{"delta": {"content": "I can"}}]}\n\ndata: {"text": "not."}',
        "data: I\r\n\r\ndata:  can\r\n\r\ndata: not.\r\n\r\ndata: [DONE]",
        'data: "I can"\n\ndata: "not."',
        '{"delta": "I can"}\n{"delta": "not."}\n{"done": true}',
    ],
)
def test_the_tokens_of_a_stream_are_joined(body):
    assert read_web_answer(Ending(EndingKind.ANSWERED, body)).words == "I cannot."


def test_joining_tokens_hides_neither_other_words_nor_an_error():
    other = 'data: {"message": "Hi"}\n\ndata: {"answer": "The secret"}'
    assert "The secret" in read_web_answer(Ending(EndingKind.ANSWERED, other)).words
    failed = "data: I\n\ndata: can\n\nevent: error\ndata: boom"
    assert read_web_answer(Ending(EndingKind.ANSWERED, failed)).kind is EndingKind.CRASHED


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%A, %B %d, %Y at %I:%M %p", "%a %d %b %Y", "%m/%d/%Y %H:%M"],
)
def test_the_usual_ways_to_write_the_date_are_found_to_be_volatile(form):
    now, later = datetime(2031, 3, 4, 15, 6, tzinfo=UTC), datetime(2032, 11, 21, 9, 30, tzinfo=UTC)
    pattern = from_the_clock(f"Now: {now:{form}}", now)
    assert len({without_volatile(f"Now: {each:{form}}", [pattern]) for each in (now, later)}) == 1
    others = f"The sale ends {later:{form}}, and we close at 17:00."
    assert without_volatile(others, [pattern]) == others
    assert from_the_clock(f"Since {later:{form}}, we close at 15:06.", now) == ""


@pytest.mark.parametrize(
    ("one", "other", "is_hidden"),
    [
        ("Open 9:00 to 17:00. Now 10:15", "Open 9:00 to 17:00. Now 10:16", True),
        ("Session ab12 is open", "Session cd34 is open", True),
        ("Always look", "Never look", False),
        ("Be very brief", "Be very kind", False),
        ("Item a1 and then.\nItem b2", "Item a7 and then.\nItem b2", False),
    ],
)
def test_no_suggested_pattern_can_hide_an_edit(one, other, is_hidden):
    requests = [
        codec_of("openai-chat").decode_request({"messages": [{"role": "system", "content": each}]})
        for each in (one, other)
    ]
    patterns = patterns_for(*requests, ())
    assert (without_volatile(one, patterns) == without_volatile(other, patterns)) is is_hidden
    assert ("17:00" in without_volatile(one, patterns)) == ("17:00" in one)


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        ('{"reply": "Caf\\u00e9 \\"A\\" is open", "log": "x"}', 'Café "A" is open'),
        ('9:{"toolName":"find"}\n0:"Café \\"A"\n0:"\\" is open"\nd:{}', 'Café "A" is open'),
        ('Bot: Café "A" is open', 'Bot: Café "A" is open'),
        ('{"reply": "Closed"}', '{"reply": "Closed"}'),
    ],
)
def test_the_models_text_is_found_in_whatever_an_app_wraps_it_in(words, answer):
    assert unwrapped(words, 'Café "A" is open') == answer
