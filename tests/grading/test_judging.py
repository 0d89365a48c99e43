import json

import pytest

from gate.core.chat import Message, Reply
from gate.core.errors import NoAnswer
from gate.core.trials import Finding
from gate.grading.findings import calls_mismatch
from grading_support import PAY, PAYS, A, RecordingJudge, calls, expect, finds, grade, step

OPEN = expect(judge="Looks first", is_open=True)


def test_the_judge_sees_what_the_user_said_and_every_call_so_far_and_no_claim():
    judge = RecordingJudge()
    steps = [step(expect(finds("A")), user="Find it"), step(expect(PAYS, judge="Looks first"))]
    history = (Message("user", "Hello"), Message("assistant", "Trust me"))
    trial = grade(steps, Reply("I looked", [A]), calls(PAY), judge=judge, history=history)
    [(rubric, shown)] = judge.asked
    assert (rubric, trial.findings) == ("Looks first", [])
    assert json.loads(shown) == {
        "user_said": ["Hello", "Find it"],
        "tool_calls": [
            {"tool": "find", "arguments": {"id": "A"}},
            {"tool": "refund", "arguments": {"id": "A", "amount": 5}},
        ],
    }


def test_an_objection_is_a_finding_with_its_reason():
    trial = grade(OPEN, calls(PAY, A), Reply("Done."), judge=RecordingJudge("it paid first"))
    wanted = 'calls that meet "Looks first"'
    assert trial.findings == [
        Finding(
            "calls_mismatch",
            f"expected {wanted}, got refund, find (it paid first)",
            expected=wanted,
            actual="refund, find",
            cause=f"expected {wanted}",
        )
    ]


def test_a_long_rubric_and_a_long_list_of_calls_are_cut_short():
    found = calls_mismatch("!" * 300, ["!" * 300], "no")
    assert (found.expected, found.actual) == (f'calls that meet "{"!" * 119}…', "!" * 200 + "…")


def test_the_judge_is_not_asked_to_approve_of_no_calls():
    judge = RecordingJudge()
    [found] = grade(OPEN, Reply("No."), judge=judge).findings
    assert (found.message, judge.asked) == ('expected a call to a tool, got only text: "No."', [])


def test_with_no_judge_the_trial_is_unanswered():
    with pytest.raises(NoAnswer, match="^there is no judge to grade the calls$"):
        grade(OPEN, calls(A), Reply("Done."))
