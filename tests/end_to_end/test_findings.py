import pytest

from gate.testing import call, calls, http_error, text
from support import finds

REFUND = {"tool": "refund", "arguments": {"id": "A", "amount": 5}}
A, B = call("find", {"id": "A"}), call("find", {"id": "B"})


def ended(reason, **message):
    return http_error(200, {"choices": [{"message": message, "finish_reason": reason}]})


@pytest.mark.parametrize(
    ("expect", "turn", "kinds"),
    [
        (finds("A"), ended("length", content="Let me"), ["truncated"]),
        (finds("A"), ended("stop", refusal="No."), ["refused"]),
        (finds("A"), http_error(400, {"error": {"code": "tool_use_failed"}}), ["malformed_call"]),
        (finds("A"), ended("stop", tool_calls="find"), ["protocol_error"]),
        ({"calls": [finds("A"), finds("B")]} | {"ordered": True}, calls(B, A), ["wrong_order"]),
        ({"calls": [finds("A"), finds("B")]} | {"parallel": True}, A, ["missing_call"]),
        ({"any_of": [{"no_call": True}, finds("B")]}, B, []),
        ({"no_call": True}, A, ["unexpected_call"]),
        ({"text": {"contains": "?"}}, text("Done."), ["text_mismatch"]),
        (
            REFUND | {"exact": True},
            call("refund", {"id": "A", "amount": 5, "note": "hi"}),
            ["wrong_value"],
        ),
    ],
)
def test_one_fault_gives_one_finding(project, expect, turn, kinds):
    assert project.once({"expect": expect}, turn).kinds == kinds


def test_tool_settings_allow_a_numeric_string_and_an_extra_field(project):
    raw = '{"id": "A",  "amount": "5", "why": "x"}'
    settings = {"refund": {"coerce": ["amount"], "allow_extra": ["why"]}}
    ran = project.once({"expect": REFUND}, call("refund", raw), tool_settings=settings)
    assert ran.kinds == []
    assert ran.trial["calls"][0]["arguments"] == raw


def test_the_four_metrics(project):
    turns = {"a": A, "b": text("No."), "c": call("refund", {"id": "A"}), "d": B}
    cases = [{"prompt": p, "expect": REFUND if p == "c" else finds("A")} for p in turns]
    assert project.setup(cases, lambda r: turns[r.prompt]).run().target["metrics"] == {
        "accuracy": 1 / 4,
        "tool_selection": 3 / 4,
        "argument_fidelity": 2 / 3,
        "completeness": 3 / 4,
    }
