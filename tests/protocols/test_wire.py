"""Recorded replies, and seeded properties of the parsers that we wrote."""

import json
import os
import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.core.chat import Call, Envelope, Message, Request
from gate.core.errors import NoAnswer
from gate.core.response import Response
from gate.protocols.bedrock.frames import frame
from gate.protocols.codec import codec_of
from gate.protocols.endpoint import Endpoint
from gate.protocols.vendors import PROTOCOLS, Vendor
from gate.protocols.wire import EncodedRequest, headers_for
from gate.system.loopback import Handler, LoopbackServer
from gate.system.network import Connection
from gate.testing import Received, Turn
from gate.testing.translation import as_reply
from support import ROOT
from wire_samples import mutated

CAPTURES = sorted((ROOT / "tests/protocols/captures").glob("*.response.*"))
TURN = Turn("Hi there", (Call("find", '{"id": "A"}', "a"), Call("find", '{"id": "B"}', "b")))


def encoded(protocol, stream, limit=None):
    endpoint = Endpoint(protocol, Vendor(), "http://127.0.0.1", "m", max_tokens=limit)
    return EncodedRequest(endpoint, Request("", (Message("user", "p"),), stream=stream))


def read(protocol, stream, content, limit=None):
    return encoded(protocol, stream, limit).read(Response(200, {}, content))


def served(protocol, stream, turn):
    sent = encoded(protocol, stream)
    codec, reply = codec_of(protocol), as_reply(turn, Received(sent.body))
    if stream:
        return codec.encode_stream(reply, codec.decode_request(sent.body))
    return json.dumps(codec.encode_reply(reply)).encode()


@pytest.mark.parametrize("path", CAPTURES, ids=lambda path: path.name.split(".")[0])
def test_a_real_servers_replies(path):
    name = path.name
    protocol = {"mes": "anthropic", "res": "openai-responses"}.get(name[:3], "openai-chat")
    reply = read(protocol, "stream" in name, path.read_bytes(), 22 if "truncated" in name else 128)
    if "truncated" in name or "greeting" in name:
        assert reply.fault == "truncated"
    elif "stock" in name or "tool_result" in name:
        assert reply.text and not reply.calls
    else:
        two = "two_tools" in name or ("parallel" in name and protocol != "openai-chat")
        assert (reply.fault, len(reply.calls)) == (None, 1 + two)
        assert all(isinstance(json.loads(call.arguments), dict) for call in reply.calls)
        assert bool(reply.warnings) == name.startswith(("responses_s", "responses_p"))


@pytest.fixture(scope="module")
def chunking():
    class Chunks(Handler):
        def do_POST(self):
            self.read_body()
            self.connection.sendall(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n")
            for piece in (*self.server.pieces, b""):
                self.connection.sendall(b"%x\r\n%s\r\n" % (len(piece), piece))

    server = LoopbackServer(Chunks)
    yield server
    server.stop()


WORDS = st.text(st.sampled_from('aя🎉\u2028\x85"\\\n {}'), max_size=12)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@settings(max_examples=30)
@given(WORDS, st.lists(WORDS, max_size=3), st.sampled_from([b"\n", b"\r", b"\r\n"]), st.randoms())
def test_a_stream_split_at_any_bytes_gives_the_plain_reply(
    chunking, protocol, said, values, end, rng
):
    made = (
        Call("t", json.dumps({"v": v}, ensure_ascii=False), f"c{n}") for n, v in enumerate(values)
    )
    turn = Turn(said, tuple(made))
    content = served(protocol, True, turn)
    if protocol != "bedrock":
        lines = [
            b"data: "
            + json.dumps(json.loads(line[6:]), ensure_ascii=False, indent=0)
            .encode()
            .replace(b"\n", b"\ndata:")
            if line.startswith(b"data: {")
            else line or b": comment\n"
            for line in content.split(b"\n")
        ]
        content = b"\xef\xbb\xbf" + b"\n".join(lines).replace(b"\n", end)
    cuts = sorted({0, len(content), *(rng.randrange(len(content)) for _ in range(40))})
    chunking.pieces = [content[a:b] for a, b in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007
    sent, url = encoded(protocol, True), f"http://127.0.0.1:{chunking.server_port}/"
    connection = Connection(url)
    headers = headers_for(sent.endpoint, Envelope())
    streamed = sent.read(connection.request("POST", url, headers, b"{}", 30))
    connection.close()
    plain = read(protocol, False, served(protocol, False, turn))
    assert streamed == plain
    assert (plain.text, len(plain.calls), plain.fault) == (said, len(values), None)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_stream_cut_anywhere_never_loses_a_call_in_silence(protocol):
    content = served(protocol, True, TURN)
    for size in range(0, len(content), 3):
        with suppress(NoAnswer):
            reply = read(protocol, True, content[:size])
            assert (len(reply.calls), reply.fault) == (2, None)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_fuzzed_replies_crash_nothing(protocol):
    rng, outcomes = random.Random(1), set()
    plain, stream = json.loads(served(protocol, False, TURN)), served(protocol, True, TURN)
    events = list(codec_of(protocol).events(stream))
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 300))):
        changed = [mutated(e, rng) if rng.random() < 0.3 else e for e in events]
        framed = b"".join(
            frame(str(e.get("type")), **{k: v for k, v in e.items() if k != "type"})
            if protocol == "bedrock" and isinstance(e, dict)
            else f"data: {json.dumps(e)}\n\n".encode()
            for e in changed
        )
        at = rng.randrange(len(stream))
        noisy = stream[:at] + rng.randbytes(rng.randrange(4)) + stream[at + rng.randrange(9) :]
        for content in (json.dumps(mutated(plain, rng)).encode(), framed, noisy):
            try:
                reply = read(protocol, True, content, 5)
                assert all(isinstance(c.name + c.arguments + c.id, str) for c in reply.calls)
                outcomes.add(reply.fault)
            except NoAnswer:
                outcomes.add("no answer")
    assert {"protocol_error", "no answer"} <= outcomes
