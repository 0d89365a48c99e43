"""Faults that real servers have had, and what the gate must conclude from each."""

import gzip
import socket
import threading
import tracemalloc

import pytest

from gate.protocols.bedrock.frames import frame
from gate.system.loopback import Handler, LoopbackServer
from gate.testing import call, http_error
from support import FIND, finds, obj, right, tool
from wire_replies import delta, sse, tc

ARGS = '{"id":"A"}'
DONE = "data: [DONE]"


def chat(arguments=ARGS, name="find", ids="a", finish="tool_calls", **more):
    made = [{"id": i.strip(), "function": {"name": name, "arguments": arguments}} for i in ids]
    return http_error(
        200, {"choices": [{"message": {"tool_calls": made}, "finish_reason": finish}], **more}
    )


def typed(kind, **fields):
    return {"type": kind, **fields}


WHOLE, END = tc(ARGS, "find", id="a"), (delta("tool_calls"), DONE)
USE = typed("content_block_start", index=0, content_block=typed("tool_use", id="a", name="find"))
INPUT = typed("content_block_delta", index=0, delta={"partial_json": ARGS})
STOP = typed("message_delta", delta={"stop_reason": "tool_use"})
ITEM = typed("function_call", id="i", call_id="a", name="find", arguments=ARGS)
ADDED = typed("response.output_item.added", output_index=0, item=ITEM)
COMPLETED = typed("response.completed", response={"output": [ITEM]})
FRAMES = frame("contentBlockDelta", contentBlockIndex=0, delta={"text": "x"})
OTHER = {"index": 1, "delta": {"tool_calls": [{"index": 0, "function": {"arguments": "x"}}]}}

FAULTS = {
    "no index": (sse(tc('{"id":', "find", None, id="a"), tc('"A"}', None, None), *END), "warn"),
    "id changes": (sse(tc("", "find", id="a"), tc(ARGS, id="b"), *END), "warn"),
    "name repeats": (sse(tc('{"id"', "find", id="a"), tc(':"A"}', "find", id="a"), *END), "warn"),
    "name in pieces": (sse(tc("", "fi", id="a"), tc(ARGS, "nd"), *END), "pass"),
    "resends": (sse(tc('{"id"', "find", id="a"), tc(ARGS), *END), "warn"),
    "valid fragment": (sse(tc('{"id":"', "find", id="a"), tc("{}"), tc('"}'), *END), "wrong_value"),
    "lost fragment": (sse(tc('{"id"', "find", id="a"), tc('"A"}'), *END), "invalid_json"),
    "shared id": (chat(ids="aa"), "protocol_error"),
    "empty id": (chat(ids=" "), "warn"),
    "filter chunks": (
        sse({"choices": []}, WHOLE, END[0], {"choices": [{"index": 0}]}, DONE),
        "pass",
    ),
    "comments": (sse(": waiting", WHOLE, ": waiting", *END), "pass"),
    "second choice": (sse(WHOLE, {"choices": [OTHER]}, *END), "unknown_tool"),
    "ends with stop": (sse(WHOLE, delta("stop"), DONE), "warn"),
    "no done": (sse(WHOLE, END[0]), "warn"),
    "no finish reason": (sse(WHOLE, DONE), "warn"),
    "neither": (sse(WHOLE), "retry"),
    "only done": (sse({"choices": []}, DONE), "retry"),
    "a proxy's last words": (sse(WHOLE, "data: upstream connect error"), "retry"),
    "network error": (chat(ids="", finish="network_error"), "retry"),
    "anthropic: only stop": (sse(typed("message_stop")), "retry"),
    "event not json": (sse(WHOLE, "data: {oops", *END), "protocol_error"),
    "cut but called whole": (chat('{"id":"', usage={"completion_tokens": 50}), "truncated"),
    "promised call": (chat(ids=""), "empty_reply"),
    "object arguments": (chat({"id": "A"}), "warn"),
    "empty arguments": (chat(""), "missing_argument"),
    "garbled": (sse(tc("[ARGS]{", '"}', id=""), *END), "unknown_tool"),
    "nine times": (chat(ids="abcdefghi"), "duplicate_call"),
    "groq in stream": (sse({"error": {"code": "tool_use_failed"}}), "malformed_call"),
    "ollama": (http_error(500, {"error": "error parsing tool call: x"}), "malformed_call"),
    "llama.cpp": (
        http_error(500, {"error": {"message": "Failed to parse input"}}),
        "malformed_call",
    ),
    "leak": (
        sse(delta(content="<tool_"), delta(content="call>"), delta("stop"), DONE),
        "leaked_call",
    ),
    "error in 200": (http_error(200, {"error": {"code": 502}}), "retry"),
    "bad key in 200": (http_error(200, {"error": {"code": 401}}), "give up"),
    "daily quota": (http_error(429, {"error": {"details": [{"quotaId": "PerDay"}]}}), "give up"),
    "lost signature": (http_error(400, [{"error": {"status": "INVALID_ARGUMENT"}}]), "give up"),
    "reasoning_effort": (
        http_error(400, {"error": {"param": "reasoning_effort", "message": "tools"}}),
        "give up",
    ),
    "anthropic: overload": (
        sse(USE, 'event: error\ndata: {"error":{"type":"overloaded_error"}}'),
        "retry",
    ),
    "anthropic: no stop": (sse(USE, INPUT, STOP), "warn"),
    "anthropic: cut": (sse(USE, INPUT), "retry"),
    "anthropic: stray delta": (sse(INPUT, STOP), "protocol_error"),
    "anthropic: no input": (sse(USE, STOP, typed("message_stop")), "missing_argument"),
    "anthropic: repeated key": (
        http_error(
            200, '{"content":[{"type":"tool_use","name":"find","input":{"id":"B","id":"A"}}]}'
        ),
        "invalid_json",
    ),
    "openai-responses: cut": (sse(ADDED), "retry"),
    "openai-responses: failed": (
        sse(typed("response.failed", response={"error": {"code": "x"}})),
        "retry",
    ),
    "openai-responses: lost fragment": (
        sse(
            ADDED,
            typed("response.function_call_arguments.delta", item_id="i", delta="{"),
            COMPLETED,
        ),
        "protocol_error",
    ),
    "openai-responses: incomplete": (
        http_error(
            200, {"output": [], "status": "incomplete", "incomplete_details": {"reason": "x"}}
        ),
        "truncated",
    ),
    "gemini: malformed": (
        sse({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}),
        "malformed_call",
    ),
    "gemini: blocked": (sse({"promptFeedback": {"blockReason": "SAFETY"}}), "refused"),
    "gemini: cut": (sse({"candidates": [{"content": {"parts": [{"text": "x"}]}}]}), "retry"),
    "gemini: unframed error": (sse({"candidates": []}, '{\n"error": {"code": 403}\n}'), "give up"),
    "bedrock: checksum": (
        http_error(200, FRAMES.replace(b'"x"', b'"y"'), {"content-type": "stream"}),
        "retry",
    ),
    "bedrock: throttled": (
        http_error(
            200, FRAMES + frame("throttlingException", "exception"), {"content-type": "stream"}
        ),
        "retry",
    ),
    "bedrock: malformed": (
        http_error(200, {"output": {}, "stopReason": "malformed_tool_use"}),
        "malformed_call",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_gets_its_conclusion(project, monkeypatch, name):
    monkeypatch.setattr("gate.targets.client.random.uniform", lambda *_: 0)
    turn, conclusion = FAULTS[name]
    target = {"protocol": name.rpartition(":")[0] or "openai-chat", "retries": 1, "max_tokens": 50}
    target["stream"] = bool(turn.headers)
    trial = project.once(
        {"expect": finds("A")}, turn, call("find", {"id": "A"}), target=target
    ).trial
    found = " ".join(finding["kind"] for finding in trial["findings"])
    usual = "give up" if trial["status"] == "error" else "warn" if trial["warnings"] else "pass"
    assert ("retry" if trial["requests"] == 2 else found or usual) == conclusion


@pytest.mark.parametrize("index", [0, None])
def test_parallel_calls_without_their_own_index_stay_two(project, index):
    turn = sse(tc(ARGS, "find", index, id="a"), tc('{"id":"B"}', "find", index, id="b"), *END)
    ran = project.once(
        {"expect": {"calls": [finds("A"), finds("B")]}}, turn, target={"stream": True}
    )
    assert ran.kinds == [] and len(ran.trial["warnings"]) == 1


def test_a_stringified_object_gets_a_hint(project):
    ran = project.once(
        {"expect": {"tool": "t"}}, call("t", {"r": "{}"}), tools=[tool("t", {"r": obj({})})]
    )
    assert "stringified" in ran.trial["findings"][0]["message"]


def test_only_a_warning_that_the_baseline_lacks_is_shown(project):
    odd = lambda r: chat({"id": r.prompt})  # noqa: E731
    assert "New protocol warning" in project.setup(tools=[FIND]).baseline().run(script=odd).comment
    assert "protocol warning" not in project.baseline().run().comment


@pytest.mark.parametrize(
    "opening", [b"HTTP/1.1 200 OK\r\nx: ", b"HTTP/1.1 200 OK\r\ncontent-length: 999999\r\n\r\n"]
)
def test_the_deadline_covers_trickling_headers_and_bodies(project, opening):
    over = threading.Event()

    class Trickle(Handler):
        def do_POST(self):
            self.connection.sendall(opening)
            while not over.wait(0.02):
                self.connection.sendall(b" ")

    server = LoopbackServer(Trickle)
    target = {"base_url": f"http://127.0.0.1:{server.server_port}", "timeout": 0.3}
    ran = project.once({"expect": finds("A")}, target=target)
    over.set()
    server.stop()
    assert ran.code == 3 and "no whole answer came in 0.3 s" in ran.output


def test_the_deadline_covers_a_slow_lookup(project, monkeypatch):
    over = threading.Event()
    target = {"base_url": project.model.url.replace("127.0.0.1", "localhost"), "timeout": 0.2}
    monkeypatch.setattr(socket, "getaddrinfo", lambda *a, **k: over.wait() and [])
    ran = project.setup(script=right, target=target).run()
    over.set()
    assert ran.code == 3 and "no connection in 0.2 s" in ran.output


def test_an_over_compressed_reply_is_cut_off_under_a_memory_cap(project):
    bomb = http_error(200, gzip.compress(bytes(200 * 2**20), 1), {"content-encoding": "gzip"})
    tracemalloc.start()
    ran = project.once({"expect": finds("A")}, bomb)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ran.code == 3 and "larger than 16 MB" in ran.output and peak < 80 * 2**20
