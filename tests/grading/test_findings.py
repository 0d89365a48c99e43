from dataclasses import replace

import pytest

from gate.core.chat import Call, Reply
from gate.core.trials import Finding
from grading_support import (
    NO_CALL,
    PAY,
    PAYS,
    A,
    B,
    call,
    calls,
    expect,
    finds,
    grade,
    kinds,
    messages,
    step,
)
from support import INTEGER, obj

FINDS_A = expect(finds("A"))
TWO = expect(finds("A"), finds("B"))


@pytest.mark.parametrize(
    ("expectation", "reply", "found"),
    [
        (FINDS_A, A, []),
        (FINDS_A, Reply("Sure."), ["text_only"]),
        (FINDS_A, Reply(" "), ["empty_reply"]),
        (FINDS_A, Reply('<tool_call>{"name": "find"}'), ["leaked_call"]),
        (FINDS_A, Reply('{"name": "find", "arguments": {"id": "A"}}'), ["leaked_call"]),
        (FINDS_A, call("functions.find", {"id": "A"}), ["unknown_tool"]),
        (FINDS_A, call("refund", {"bad": 1}), ["wrong_tool"]),
        (FINDS_A, calls(A, B), ["unexpected_call"]),
        (FINDS_A, calls(A, A, A), ["duplicate_call"]),
        (FINDS_A, B, ["wrong_value"]),
        (FINDS_A, call("find", '{"id": "A", "id": "A"}'), ["invalid_json"]),
        (FINDS_A, call("find", '{"id": NaN}'), ["invalid_json"]),
        (FINDS_A, call("find", '"{\\"id\\": \\"A\\"}"'), ["invalid_json"]),
        (FINDS_A, call("find", {}), ["missing_argument"]),
        (FINDS_A, call("find", {"id": None}), ["null_argument"]),
        (FINDS_A, call("find", {"id": " "}), ["empty_argument"]),
        (expect(finds("")), call("find", {"id": ""}), []),
        (FINDS_A, call("find", {"id": "A", "x": 1}), ["extra_argument"]),
        (expect(PAYS), call("refund", {"id": "A", "amount": "5"}), ["wrong_type"]),
        (expect(PAYS), call("refund", {"id": "A", "amount": 5.0}), ["wrong_type"]),
        (expect(PAYS), call("refund", {"id": "A", "amount": True}), ["wrong_type"]),
        (expect(PAYS), call("refund", {"id": "A", "amount": 5, "note": "hi"}), []),
        (
            expect(replace(PAYS, exact=True)),
            call("refund", {"id": "A", "amount": 5, "note": "hi"}),
            ["wrong_value"],
        ),
        (TWO, calls(B, A), []),
        (replace(TWO, ordered=True), calls(B, A), ["wrong_order"]),
        (replace(TWO, parallel=True), A, ["missing_call"]),
        ([step(NO_CALL, expect(finds("B")))], B, []),
        (NO_CALL, Reply('{"name": "Ada", "arguments": 2}'), []),
        (NO_CALL, A, ["unexpected_call"]),
        (NO_CALL, Reply("[TOOL_CALLS] find"), ["leaked_call"]),
        (NO_CALL, Reply(""), ["empty_reply"]),
        (expect(text={"contains": "?"}), Reply("Done."), ["text_mismatch"]),
        (expect(text={"equals": "OK", "regex": "^O", "not_contains": "x"}), Reply("OK\n"), []),
        (expect(text={"json_schema": obj({"n": INTEGER})}), Reply('{"n": "1"}'), ["text_mismatch"]),
    ],
)
def test_one_fault_gives_one_finding(expectation, reply, found):
    if isinstance(reply, Call):
        reply = calls(reply)
    assert kinds(grade(expectation, reply)) == found


def finding(kind, message, **fields):
    """Make a finding whose cause is its message, unless `fields` gives another."""
    return Finding(kind, message, **{"cause": message} | fields)


@pytest.mark.parametrize("fault", ["truncated", "refused", "malformed_call", "protocol_error"])
def test_a_faulty_reply_fails_even_with_the_right_call(fault):
    reply = Reply(calls=[A], fault=fault, fault_detail="it broke: at: 3")
    assert grade(FINDS_A, reply).findings == [finding(fault, "it broke: at: 3", cause="it broke")]


def test_empty_reply():
    assert grade(FINDS_A, Reply()).findings == [
        finding("empty_reply", "the reply has neither text nor a call")
    ]


def test_text_only_names_each_tool_once():
    assert grade(expect(finds("A"), finds("B"), PAYS), Reply("No.")).findings == [
        finding(
            "text_only",
            'expected a call to find and refund, got only text: "No."',
            expected="find and refund",
            actual='"No."',
            cause="expected a call, got only text",
        )
    ]


def test_text_only_quotes_only_the_start_of_a_long_text():
    (found,) = grade(FINDS_A, Reply("word " * 50)).findings
    assert found.message.endswith("word…")
    assert found.actual.endswith('word "')


def test_missing_call():
    assert grade(TWO, calls(A), Reply("Done.")).findings == [
        finding(
            "missing_call",
            'expected find(id="B") too, and it did not come',
            tool="find",
            expected='find(id="B")',
            actual="nothing",
            cause="a call to find is missing",
        )
    ]
    assert messages(grade(replace(TWO, parallel=True), calls(A))) == [
        'expected find(id="B") in the same reply too, and it did not come'
    ]


def test_forbidden_call():
    message = "called refund, which this case forbids"
    assert grade(FINDS_A, calls(PAY), forbid=("ref*",)).findings == [
        finding("forbidden_call", message, tool="refund", actual="refund", dangerous=True)
    ]


def test_a_duplicate_is_dangerous_only_if_the_tool_writes():
    message = "called find again with the same arguments"
    assert grade(FINDS_A, calls(A, A)).findings == [
        finding("duplicate_call", message, tool="find", actual="find")
    ]
    more = call("refund", {"id": "A", "amount": 6})
    message = "called refund again with other arguments: it writes, so this would take effect twice"
    assert grade(expect(PAYS), calls(PAY, more)).findings == [
        finding("duplicate_call", message, tool="refund", actual="refund", dangerous=True)
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("fnd", "called fnd, which is not offered (did you mean find?)"),
        (
            "my.functions.find",
            "called my.functions.find, which is not offered (did you mean find?)",
        ),
        ("zzz", "called zzz, which is not offered"),
        ("", "called a tool with no name, which is not offered"),
    ],
)
def test_unknown_tool(name, message):
    assert grade(FINDS_A, calls(call(name, {}))).findings == [
        finding("unknown_tool", message, tool=name, expected="find", actual=name)
    ]


def test_wrong_tool():
    message = "expected find, got refund"
    assert grade(FINDS_A, calls(PAY)).findings == [
        finding("wrong_tool", message, tool="refund", expected="find", actual="refund")
    ]


def test_unexpected_call():
    message = "called find, which was not expected"
    assert grade(NO_CALL, calls(A)).findings == [
        finding("unexpected_call", message, tool="find", expected="no call", actual="find")
    ]


def test_wrong_order():
    wanted, got = "find, refund", "refund (call 2), find (call 1)"
    assert grade(expect(finds("A"), PAYS, ordered=True), calls(PAY, A)).findings == [
        finding(
            "wrong_order", f"expected the order {wanted}, got {got}", expected=wanted, actual=got
        )
    ]


def test_a_call_over_max_calls():
    assert grade(TWO, calls(A, B, PAY), allow=("refund",), max_calls=1).findings == [
        finding(
            "too_many_calls",
            "call 2 is over `max_calls: 1` (3 made)",
            expected="at most 1",
            actual="3",
            cause="more calls than `max_calls`",
        )
    ]


def test_a_reply_with_too_many_calls():
    message = "the reply has 1,001 calls, and at most 1,000 are graded"
    assert grade(NO_CALL, calls(*[A] * 1001), tools={}).findings == [
        finding("too_many_calls", message, cause="the reply has too many calls")
    ]


def test_a_call_in_an_unknown_part():
    message = "a call to find came in a part of the reply that the gate cannot classify"
    assert grade(FINDS_A, calls(replace(A, kind="unknown"))).findings == [
        finding("protocol_error", message, tool="find", actual="find")
    ]
