import json
import sys
from dataclasses import replace

import pytest

from gate.core.chat import Call, Reply
from gate.core.errors import InvalidInput, NoAnswer
from gate.grading.conversation import Conversation
from gate.suite.cases.expectations import unmeetable
from gate.suite.config.reading import config_from_data
from gate.suite.load import build_suite
from gate.testing import call, text
from gate.verdict.baseline.loosening import Shift, shift
from tests.support import FIND, REFUND, tool

MODEL = {"base_url": "http://127.0.0.1:1/v1", "model": "m"}
TOOLS = [FIND, REFUND, tool("find_user", {"name": {"type": "string"}})]
LATE = tool("late", {})
A, B, USER = ("find", {"id": "A"}), ("find", {"id": "B"}), ("find_user", {})
PAY = ("refund", {"id": "A", "amount": 1})
MAYBE_FIND = {"tool": "find", "arguments": {"id": "A"}, "optional": True}
FINDS, REFUNDS = {"expect": {"tool": "find"}}, {"tool": "refund"}
GLOB, FORBIDS = {"expect": {"tool": "find*"}}, {"forbid": "refund"}
OPTIONAL = {"expect": {"calls": [MAYBE_FIND, REFUNDS]}}
THEN_TEXT = {"steps": [OPTIONAL, {"expect": {"no_call": True}}]}
SELECTION = {"grade": "selection", "expect": {"tool": "find", "arguments": {"id": "A"}}}
JUDGED = {"expect": {"judge": "Looks before it pays"}}
GROWING = {"steps": [FINDS, {"tools": [LATE], "expect": {"tool": "late"}}]}


def built(case, target=MODEL):
    cases = [{"id": "c", "prompt": "p", **case}]
    config = {"targets": {"t": target}, "tools": TOOLS, "cases": cases, "judge": MODEL}
    return build_suite(config_from_data(config), live=False).targets[0].cases[0]


def calls_of(made):
    return [Call(name, json.dumps(args), f"id{n}") for n, (name, args) in enumerate(made)]


def looks_first(rubric, text):
    return None if json.loads(text)["tool_calls"][0]["tool"] == "find" else "it did not look"


def kinds(case, turns):
    conversation = Conversation(built(case), looks_first)
    for turn in turns:
        assert not conversation.done
        conversation.take(Reply(turn) if isinstance(turn, str) else Reply(calls=calls_of(turn)))
    assert conversation.done
    return [finding.kind for finding in conversation.findings]


def listing(*calls, **more):
    return {"expect": {"calls": list(calls), **more}}


def with_id(value):
    return {"expect": {"tool": "find", "arguments": {"id": value}}}


GRADED = [
    (GLOB, [[USER]], []),
    (GLOB, [[PAY]], ["wrong_tool"]),
    (GLOB, [[("find_all", {})]], ["unknown_tool"]),
    (GLOB, [[("find", {})]], ["missing_argument"]),
    (GLOB, [[A, USER]], ["unexpected_call"]),
    (GLOB | {"forbid": "*_user"}, [[USER]], ["forbidden_call"]),
    (listing({"tool": "find*"}, {"tool": "find"}), [[A], [USER]], []),
    (listing({"tool": "find*"}, {"tool": "find"}, ordered=True), [[A], [B]], []),
    (listing(REFUNDS, {"tool": "*", "optional": True}), [[PAY, PAY]], ["duplicate_call"]),
    (OPTIONAL, [[PAY]], []),
    (OPTIONAL, [[A], [PAY]], []),
    (OPTIONAL, [[A], "Done"], ["missing_call"]),
    (OPTIONAL, [[B, PAY]], ["wrong_value"]),
    (OPTIONAL, [[A], [A]], ["duplicate_call"]),
    (OPTIONAL | {"ordered": True}, [[PAY, A]], ["wrong_order"]),
    (listing(MAYBE_FIND, {"tool": "find"}), [[A]], []),
    (listing(MAYBE_FIND, REFUNDS, {"tool": "find"}, ordered=True), [[A], [PAY], [A]], []),
    (THEN_TEXT, [[PAY], [A], "Done"], []),
    (THEN_TEXT | {"ordered": True}, [[PAY], [A]], ["unexpected_call"]),
    (FINDS | {"allow": "find_user", "max_calls": 2}, [[USER], [A]], []),
    (FINDS | {"allow": "find_user", "max_calls": 2}, [[USER], [USER], [A]], ["too_many_calls"]),
    (FORBIDS, [[A], [USER], "No"], []),
    (FORBIDS, [[A], [USER], [PAY]], ["forbidden_call"]),
    (FORBIDS, [""], ["empty_reply"]),
    (FORBIDS, [[("pay_back", {})]], ["unknown_tool"]),
    (FORBIDS, [[A]] * 30, ["unexpected_call"]),
    (SELECTION, [[B]], []),
    (SELECTION, [[("find", {"x": 1})]], []),
    (SELECTION, [[("find", [])]], ["invalid_json"]),
    (SELECTION | {"allow": "find"}, [[("find", {})]], ["missing_argument"]),
    (SELECTION, [[USER]], ["wrong_tool"]),
    (JUDGED, [[A], [PAY], "Done"], []),
    (JUDGED, [[PAY], "I looked"], ["calls_mismatch"]),
    (JUDGED, ["I looked"], ["text_only"]),
    ({"expect": OPTIONAL["expect"] | JUDGED["expect"]}, [[PAY]], ["calls_mismatch"]),
    (GROWING, [[A], [("late", {})]], []),
    (GROWING, [[("late", {})]], ["unknown_tool"]),
]


@pytest.mark.parametrize(("case", "turns", "expected"), GRADED)
def test_a_model_is_graded(case, turns, expected):
    assert kinds(case, turns) == expected


@pytest.mark.parametrize(("case", "turns", "expected"), GRADED)
def test_an_agent_that_runs_its_tools_passes_and_fails_alike(case, turns, expected):
    made = [each for turn in turns if not isinstance(turn, str) for each in turn]
    said = turns[-1] if isinstance(turns[-1], str) else "Done"
    conversation = Conversation(built(case), looks_first)
    conversation.take(Reply(said, calls_of(made), results={}))
    assert conversation.done
    has_stopped_looping = len(made) == 30
    assert bool(conversation.findings) == (bool(expected) and not has_stopped_looping)


def test_calls_that_nobody_judged_do_not_pass():
    conversation = Conversation(built({"expect": {"tool": "find", "judge": "Good"}}))
    with pytest.raises(NoAnswer):
        conversation.take(Reply(calls=calls_of([A])))


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"expect": {"tool": "get_*"}}, "matches no tool"),
        ({"expect": {"tool": "ref*"}, "forbid": "refund"}, "also forbids"),
        ({"expect": {"tool": "find*", "arguments": {"page": 1}}}, "cannot pass"),
        (listing(MAYBE_FIND), "only optional calls"),
        (FINDS | {"max_calls": 0}, "`max_calls` is 0"),
        ({"forbid": "delete_*"}, "cannot fail"),
        (FORBIDS | {"tool_choice": "none"}, "cannot fail"),
        ({"expect": {"no_call": True, "judge": "Good"}}, "expects none"),
        ({"steps": [{"expect": {"tool": "late"}}, GROWING["steps"][1]]}, "not offered"),
        ({"steps": [FINDS, FINDS | {"tools": [tool("find", {})]}]}, "defines `find` anew"),
    ],
)
def test_a_senseless_case_is_refused(case, message):
    with pytest.raises(InvalidInput, match=message):
        built(case)


def test_an_apps_tools_are_checked_once_they_are_known():
    tools = built(FINDS).tools

    def problems(case):
        case = replace(built(case, MODEL | {"app": {"command": [sys.executable]}}), tools=tools)
        return " ".join(problem.message for problem in unmeetable(case, tools, may_grow=False))

    assert problems(GLOB) == problems(FORBIDS) == ""
    assert "matches no tool" in problems({"expect": {"tool": "get_*"}})
    assert "cannot fail" in problems({"forbid": "delete_*"})


@pytest.mark.parametrize(
    ("strict", "loose", "back"),
    [
        (FINDS, GLOB, Shift.CHANGED),
        (FINDS, listing(MAYBE_FIND, {"tool": "find"}), Shift.HELD),
        ({"expect": REFUNDS}, OPTIONAL, Shift.HELD),
        (listing(MAYBE_FIND | {"optional": False}, REFUNDS), OPTIONAL, Shift.HELD),
        (FINDS | {"max_calls": 1}, FINDS | {"max_calls": 2}, Shift.HELD),
        (FINDS | {"max_calls": 1}, FINDS, Shift.HELD),
        (FINDS, FINDS | {"grade": "selection"}, Shift.HELD),
        (FORBIDS | {"expect": {"no_call": True}}, FORBIDS, Shift.HELD),
        (FORBIDS | JUDGED, FORBIDS, Shift.HELD),
        (with_id({"$date": "2027-01-04 10:00"}), with_id({"$date": "4 Jan 2027"}), Shift.CHANGED),
    ],
)
def test_letting_more_through_is_an_edit_and_a_loosening(strict, loose, back):
    before, now = built(strict), built(loose)
    assert before.digest != now.digest
    assert shift(before.checks, now.checks) is Shift.LOOSENED
    assert shift(now.checks, before.checks) is back


def test_null_in_place_of_any_value_is_not_held():
    maybe = {"tools": [tool("find", {"id": {"type": ["string", "null"]}})]}
    before, now = (built(maybe | with_id(v)) for v in ({"$any": True}, {"$literal": None}))
    assert shift(before.checks, now.checks) is Shift.CHANGED


def test_rewording_a_steps_tool_is_no_edit_to_the_case():
    step = GROWING["steps"][1] | {"tools": [LATE | {"description": "Other"}]}
    before, now = built(GROWING), built({"steps": [FINDS, step]})
    assert (before.digest, before.checks) == (now.digest, now.checks)


def test_a_steps_tools_reach_the_model_from_that_step_on(project):
    steps = [FINDS, {"tools": ["refund"], "expect": REFUNDS}]
    ran = project.once({"tools": ["find"], "steps": steps}, call(*A), call(*PAY))
    assert ran.trial["status"] == "pass"
    assert [len(request.tools) for request in project.model.requests] == [1, 2]


def test_a_late_forbidden_call_turns_the_gate_red(project):
    ran = project.once(FORBIDS, call(*A), call(*PAY), text("Done"))
    assert (ran.code, ran.rules) == (1, ["forbidden_call", "accuracy_drop"])


def test_a_files_forbid_does_not_excuse_a_forgotten_expect(project):
    ran = project.setup({"forbid": "refund", "cases": [{"prompt": "p"}]}).cli("validate")
    assert ran.code == 2
    assert "a `forbid` of its own" in ran.output
