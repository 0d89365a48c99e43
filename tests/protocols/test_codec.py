"""Every codec reads what it writes, and gives back what it read."""

import json
import os
import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.core.chat import Call, Message, Reply, Request, Tool, Usage
from gate.core.errors import NoAnswer
from gate.protocols.codec import codec_for_path, codec_of
from gate.protocols.reading import OffProtocol
from gate.protocols.vendors import PROTOCOLS, Vendor
from wire_samples import REPLIES, REQUESTS, mutated

every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)
WORDS = st.text(st.sampled_from('aя🎉\u2028"\\\n {}'), min_size=1, max_size=9).map("w{}".format)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)
OBJECTS = st.dictionaries(WORDS, VALUES, max_size=2)
NAMES = st.sampled_from(["find", "refund"])


@st.composite
def calls(draw, prefix):
    return tuple(
        Call(draw(NAMES), json.dumps(arguments, ensure_ascii=False), f"{prefix}-{n}")
        for n, arguments in enumerate(draw(st.lists(OBJECTS, max_size=3)))
    )


@st.composite
def requests(draw):
    messages = []
    for turn in range(draw(st.integers(0, 2))):
        made = draw(calls(f"t{turn}"))
        messages += [Message("user", draw(WORDS)), Message("assistant", draw(WORDS), made)]
        for call in draw(st.permutations(made)):
            messages.append(Message("tool", draw(WORDS), answers=call))
    tools = tuple(
        Tool(name, draw(WORDS), {"type": "object", "properties": draw(OBJECTS), "x-own": 1})
        for name in ("find", "refund")
    )
    return Request(
        system=draw(st.just("") | WORDS),
        messages=(*messages, Message("user", draw(WORDS))),
        tools=tools,
        tool_choice=draw(st.sampled_from(["auto", "required", "refund"])),
        temperature=draw(st.sampled_from([None, 0, 0.3])),
        stream=draw(st.booleans()),
        model="m",
        max_tokens=77,
    )


def path_of(codec, request):
    return codec.path("http://127.0.0.1", request.model, request.stream)


@every_protocol
@settings(max_examples=25)
@given(requests())
def test_a_request_survives_writing_and_reading(protocol, request_):
    codec = codec_of(protocol)
    body = json.loads(json.dumps(codec.encode_request(request_, Vendor())))
    assert codec_for_path(path_of(codec, request_)) is codec
    read = codec.decode_request(body, path_of(codec, request_))
    assert replace(read, tools=tuple(replace(t, strict=None) for t in read.tools)) == request_


@every_protocol
@settings(max_examples=25)
@given(st.just("") | WORDS, calls("c"), st.booleans())
def test_a_reply_survives_writing_and_reading(protocol, text, made, stream):
    codec, read = codec_of(protocol), Reply()
    asked = codec.decode_request(REQUESTS[protocol])
    reply = Reply(text, list(made), usage=Usage(90, 9, 60), model="m")
    if stream:
        body = codec.fold(codec.events(codec.encode_stream(reply, asked)), read)
    else:
        body = json.loads(json.dumps(codec.encode_reply(reply)))
    codec.decode_reply(body, asked, read)
    assert (read.text, read.usage, read.fault, read.warnings) == (text, reply.usage, None, [])
    assert [(c.name, c.arguments) for c in read.calls] == [(c.name, c.arguments) for c in made]


@every_protocol
def test_a_real_request_is_understood_and_written_from_its_parts_with_no_loss(protocol):
    codec = codec_of(protocol)
    read = codec.decode_request(REQUESTS[protocol])
    assert (read.system, read.tool_choice, read.tools[0].name) == ("Be brief.", "required", "find")
    asking, calling, result = read.messages[:3]
    assert (asking.text, len(asking.unread)) == ("Where is it?", 1)
    assert (result.text, result.answers.arguments) == ("Here.", '{"id": "A"}')
    assert result.answers in calling.calls
    from_parts = codec.write_request(replace(read, native=None), Vendor())
    again = codec.decode_request(from_parts)
    assert (again.messages, again.tools[0].native) == (read.messages, read.tools[0].native)
    assert "SIG" in json.dumps(from_parts) and again.tools[1:] == read.tools[1:]


def differences(old, new, place=""):
    if isinstance(old, dict) and isinstance(new, dict):
        keys = sorted({*old, *new})
        return [d for k in keys for d in differences(old.get(k), new.get(k), f"{place}.{k}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) <= len(new):
        found = [d for pair in zip(old, new, strict=False) for d in differences(*pair, place)]
        return found + [f"{place}+"] * (len(new) - len(old))
    return [] if old == new else [place]


@every_protocol
def test_an_edit_to_a_decoded_request_changes_nothing_else(protocol):
    codec, body = codec_of(protocol), REQUESTS[protocol]
    read = codec.decode_request(body)

    def changed(**fields):
        edited = codec.encode_request(replace(read, **fields), Vendor())
        assert codec.decode_request(edited) == replace(read, **fields)
        return [place.rpartition(".")[2] for place in differences(body, edited)]

    assert changed() == []
    assert changed(temperature=0.3) == ["temperature"]
    assert len(changed(system="Be long.")) == 1
    assert changed(tools=(replace(read.tools[0], description="New."), *read.tools[1:])) == [
        "description"
    ]
    more = (Message("assistant", "Found."), Message("user", "Thanks."))
    added = changed(messages=read.messages + more)
    assert len(added) == 2 and all(place.endswith("+") for place in added)
    assert changed(messages=more[::-1] + read.messages)


@every_protocol
def test_a_stream_adds_up_to_the_plain_reply_with_all_that_we_do_not_know(protocol):
    codec, plain, streamed = codec_of(protocol), Reply(), Reply()
    asked = codec.decode_request(REQUESTS[protocol])
    codec.decode_reply(REPLIES[protocol], asked, plain)
    assert codec.encode_reply(plain) == REPLIES[protocol]
    body = codec.fold(codec.events(codec.encode_stream(plain, asked)), streamed)
    codec.decode_reply(body, asked, streamed)
    assert (streamed, streamed.native, body["x_own"]) == (plain, plain.native, 1)
    assert (plain.text, plain.reasoning, plain.warnings) == ("Looking it up.", "Let me see.", [])
    assert [(call.hosted, call.arguments) for call in plain.calls if call.name == "find"] == [
        (False, '{"id": "A"}')
    ]
    assert [call.hosted for call in plain.calls].count(True) == 1


@every_protocol
def test_fuzzed_bodies_crash_no_decoder(protocol):
    codec, rng, refused = codec_of(protocol), random.Random(2), 0
    asked, whole = codec.decode_request(REQUESTS[protocol]), Reply()
    codec.decode_reply(REPLIES[protocol], asked, whole)
    events = list(codec.events(codec.encode_stream(whole, asked)))

    def read_request():
        read = codec.decode_request(mutated(REQUESTS[protocol], rng))
        codec.encode_request(replace(read, temperature=0.1, system="New"), Vendor())

    def read_reply():
        codec.decode_reply(mutated(REPLIES[protocol], rng, top=False), asked, Reply())

    def read_stream():
        changed = [mutated(e, rng, top=False) if rng.random() < 0.3 else e for e in events]
        codec.decode_reply(codec.fold(changed, Reply()), asked, Reply())

    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 200))):
        for read in (read_request, read_reply, read_stream):
            try:
                read()
            except (OffProtocol, NoAnswer):
                refused += 1
    assert refused


CUSTOM, SERVER = {"type": "custom", "name": "sql"}, {"type": "mcp", "server_label": "crm"}


@pytest.mark.parametrize(
    ("protocol", "entry"),
    [
        ("openai-chat", {"type": "custom", "custom": {"name": "sql"}}),
        *(("openai-responses", each) for each in (CUSTOM, SERVER, {"type": "file_search"})),
    ],
)
def test_a_forced_tool_is_named_by_its_own_kind(protocol, entry):
    codec = codec_of(protocol)
    (tool,) = codec.read_tools([entry])
    body = codec.encode_request(Request("", (), (tool,), tool.name), Vendor())
    assert body["tool_choice"] == entry
