import pytest

from gate.testing import call, calls, http_error, text
from support import FIND, INTEGER, TEXT, finds, obj, tool

REFUND = {"tool": "refund", "arguments": {"id": "A", "amount": 5}}
TWO = {"calls": [finds("A"), finds("B")]}
NO_CALL = {"no_call": True}
A, B = call("find", {"id": "A"}), call("find", {"id": "B"})


def ended(reason, **message):
    return http_error(200, {"choices": [{"message": message, "finish_reason": reason}]})


@pytest.mark.parametrize(
    ("expect", "turn", "kinds"),
    [
        (finds("A"), A, []),
        (finds("A"), text("Sure."), ["text_only"]),
        (finds("A"), text(" "), ["empty_reply"]),
        (finds("A"), text('<tool_call>{"name": "find"}'), ["leaked_call"]),
        (finds("A"), text('{"name": "find", "arguments": {"id": "A"}}'), ["leaked_call"]),
        (finds("A"), ended("length", content="Let me"), ["truncated"]),
        (finds("A"), ended("stop", refusal="No."), ["refused"]),
        (finds("A"), http_error(400, {"error": {"code": "tool_use_failed"}}), ["malformed_call"]),
        (finds("A"), ended("stop", tool_calls="find"), ["protocol_error"]),
        (finds("A"), call("functions.find", {"id": "A"}), ["unknown_tool"]),
        (finds("A"), call("refund", {"bad": 1}), ["wrong_tool"]),
        (finds("A"), calls(A, B), ["unexpected_call"]),
        (finds("A"), calls(A, A, A), ["duplicate_call"]),
        (finds("A"), B, ["wrong_value"]),
        (finds("A"), call("find", '{"id": "A", "id": "A"}'), ["invalid_json"]),
        (finds("A"), call("find", '{"id": NaN}'), ["invalid_json"]),
        (finds("A"), call("find", '"{\\"id\\": \\"A\\"}"'), ["invalid_json"]),
        (finds("A"), call("find", {}), ["missing_argument"]),
        (finds("A"), call("find", {"id": None}), ["null_argument"]),
        (finds("A"), call("find", {"id": " "}), ["empty_argument"]),
        (finds(""), call("find", {"id": ""}), []),
        (finds("A"), call("find", {"id": "A", "x": 1}), ["extra_argument"]),
        (REFUND, call("refund", {"id": "A", "amount": "5"}), ["wrong_type"]),
        (REFUND, call("refund", {"id": "A", "amount": 5.0}), ["wrong_type"]),
        (REFUND, call("refund", {"id": "A", "amount": True}), ["wrong_type"]),
        (REFUND, call("refund", {"id": "A", "amount": 5, "note": "hi"}), []),
        (
            REFUND | {"exact": True},
            call("refund", {"id": "A", "amount": 5, "note": "hi"}),
            ["wrong_value"],
        ),
        (TWO, calls(B, A), []),
        (TWO | {"ordered": True}, calls(B, A), ["wrong_order"]),
        (TWO | {"parallel": True}, A, ["missing_call"]),
        ({"any_of": [NO_CALL, finds("B")]}, B, []),
        (NO_CALL, text('{"name": "Ada", "arguments": 2}'), []),
        (NO_CALL, A, ["unexpected_call"]),
        (NO_CALL, text("[TOOL_CALLS] find"), ["leaked_call"]),
        (NO_CALL, text(""), ["empty_reply"]),
        ({"text": {"contains": "?"}}, text("Done."), ["text_mismatch"]),
        ({"text": {"equals": "OK", "regex": "^O", "not_contains": "x"}}, text("OK\n"), []),
        ({"text": {"json_schema": obj({"n": INTEGER})}}, text('{"n": "1"}'), ["text_mismatch"]),
    ],
)
def test_one_fault_gives_one_finding(project, expect, turn, kinds):
    assert project.once({"expect": expect}, turn).kinds == kinds


NUMBER, LIST = {"type": "number"}, {"type": "array"}


@pytest.mark.parametrize(
    ("schema", "expected", "good", "bad"),
    [
        (NUMBER, 5, 5.0, 5.1),
        ({}, 1, 1, True),
        (TEXT, {"$one_of": ["a", "b"]}, "b", "c"),
        (TEXT, {"$not": "a"}, "b", "a"),
        (TEXT, {"$regex": "b+c"}, "abbcd", "ac"),
        (TEXT, {"$contains": "b"}, "abc", "B"),
        (LIST, {"$contains": 2}, [1, 2], [1, "2"]),
        (TEXT, {"$like": "Café, No. 5"}, "cafe\u0301 no 5", "cafe no 5"),
        (TEXT, {"$like": "-1.5"}, " -1.5 ", "15"),
        (NUMBER, {"$approx": 9.5, "$within": 0.1}, 9.6, 9.61),
        (NUMBER, {"$range": [1, 5]}, 5, 5.01),
        (LIST, {"$unordered": [{"$range": [1, 2]}, 1]}, [1, 2], [2, 2]),
        (LIST, [1, 2], [1, 2], [2, 1]),
        (TEXT, {"$date": "2027-01-05"}, "Jan 5th, 2027", "05/01/2027"),
        (TEXT | {"format": "date"}, {"$date": "2027-01-05"}, "2027-01-05", "Jan 5, 2027"),
        ({"type": "object"}, {"$literal": {"$lt": 1}}, {"$lt": 1}, {"$lt": 2}),
        ({"type": "object"}, {"a": 1}, {"a": 1}, {"a": 1, "b": 2}),
        (obj({"a": INTEGER, "b": INTEGER}), {"a": 1}, {"a": 1, "b": 2}, {"a": 1, "c": 2}),
        (TEXT, {"$any": True}, "x", ...),
        ({"type": ["string", "null"]}, {"$absent": True}, None, "x"),
        (TEXT, {"$optional": "a"}, ..., "b"),
        (TEXT | {"default": "a"}, "a", ..., "b"),
        ({"anyOf": [INTEGER, {"enum": ["x"]}]}, {"$any": True}, "x", "y"),
    ],
)
def test_matchers(project, schema, expected, good, bad):
    case = {"expect": {"tool": "t", "arguments": {"v": expected}}}
    for value, findings in ((good, 0), (bad, 1)):
        turn = call("t", {} if value is ... else {"v": value})
        assert len(project.once(case, turn, tools=[tool("t", {"v": schema})]).kinds) == findings


def test_a_finding_names_its_path_through_a_ref(project):
    ship = tool(
        "ship", {"to": {"$ref": "#/$defs/place"}}, **{"$defs": {"place": obj({"zip": TEXT})}}
    )
    ran = project.once({"expect": {"tool": "ship"}}, call("ship", {"to": {"zip": 2}}), tools=[ship])
    (finding,) = ran.trial["findings"]
    assert (finding["path"], finding["step"]) == ("to.zip", 1)
    assert finding["message"] == "to.zip: expected string, got integer 2"


def test_tool_settings_allow_a_numeric_string_and_an_extra_field(project):
    raw = '{"id": "A",  "amount": "5", "why": "x"}'
    settings = {"refund": {"coerce": ["amount"], "allow_extra": ["why"]}}
    ran = project.once({"expect": REFUND}, call("refund", raw), tool_settings=settings)
    assert ran.kinds == []
    assert ran.trial["calls"][0]["arguments"] == raw


def test_calls_are_paired_by_best_match_and_not_first_fit(project):
    expect = {"calls": [finds({"$one_of": ["A", "B"]}), finds("A")]}
    assert project.once({"expect": expect}, calls(A, B), tools=[FIND]).kinds == []


def test_the_four_metrics(project):
    turns = {"a": A, "b": text("No."), "c": call("refund", {"id": "A"}), "d": B}
    cases = [{"prompt": p, "expect": REFUND if p == "c" else finds("A")} for p in turns]
    assert project.setup(cases, lambda r: turns[r.prompt]).run().target["metrics"] == {
        "accuracy": 1 / 4,
        "tool_selection": 3 / 4,
        "argument_fidelity": 2 / 3,
        "completeness": 3 / 4,
    }
