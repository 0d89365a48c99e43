"""Calls that a provider ran, that hide from `forbid`, or that come in great numbers."""

from dataclasses import replace

import pytest

from gate.core.chat import Call, NativeTool, Reply, Tool
from gate.core.kinds import FindingKind
from gate.grading.calls import CheckedCall
from gate.grading.conversation import MAX_CALLS
from gate.suite.cases.checks import checks_of
from gate.suite.cases.expectations import RemoteCall
from gate.suite.model import Case, ExpectedCall
from gate.verdict.baseline.loosening import Shift, shift
from grading_support import (
    NO_CALL,
    TOOLS,
    A,
    call,
    calls,
    converse,
    expect,
    finds,
    grade,
    kinds,
    offer,
    step,
    toolbox,
)
from support import INTEGER, TEXT, obj

WEB = Call("web_search", '{"type": "search", "query": "tides"}', "w", "web_search_call", True)
SEARCHES = ExpectedCall("web_search", {"query": "tides"})
REMOTE = Call("wipe", "{}", "m", "mcp_call", True)


def with_native(name, native):
    tool = Tool(name, "", {}, native=native)
    return TOOLS | {name: replace(offer(name, {}), tool=tool)}


def test_a_hosted_call_is_expected_allowed_or_a_finding():
    reply = Reply("High at noon.", [WEB])
    assert kinds(grade(expect(SEARCHES, text={"contains": "noon"}), reply)) == []
    assert kinds(grade(expect(ExpectedCall("web_search", {"query": "x"})), reply)) == [
        "wrong_value"
    ]
    assert kinds(grade(NO_CALL, reply, allow=("web_*",))) == []
    assert kinds(grade(NO_CALL, reply)) == ["unexpected_call"]
    assert kinds(grade(NO_CALL, reply, allow=("*",), forbid=("web_*",))) == ["forbidden_call"]
    assert kinds(grade(expect(finds("A")), reply, allow=("web_*",))) == ["text_only"]


def test_one_reply_with_a_hosted_call_can_meet_two_steps():
    steps = [step(expect(SEARCHES), user="p"), step(expect(text={"contains": "noon"}))]
    assert kinds(grade(steps, Reply("At noon.", [WEB]))) == []
    failed = grade(steps, Reply("At six.", [WEB]))
    assert [(found.kind, found.step) for found in failed.findings] == [("text_mismatch", 2)]


def test_only_the_clients_calls_get_a_result_and_the_turn_stays_whole():
    steps = [step(expect(SEARCHES), user="p"), step(expect(finds("A"))), step(NO_CALL)]
    _, turn, result = converse(steps, calls(WEB, A)).messages
    assert (turn.calls, result.answers) == ((WEB, A), A)


def test_a_providers_tool_search_is_on_the_way_unless_forbidden():
    reply = calls(replace(WEB, name="tool_search_tool_bm25"), A)
    assert kinds(grade(expect(finds("A")), reply)) == []
    assert "forbidden_call" in kinds(grade(expect(finds("A")), reply, forbid=("tool_search*",)))


def test_a_remote_tool_is_expected_by_its_name_and_forbidden_by_its_servers_too():
    tools, reply = with_native("crm", NativeTool("anthropic", kind="mcp_toolset")), calls(REMOTE)
    assert kinds(grade(expect(RemoteCall("crm", remote_tool="wipe")), reply, tools=tools)) == []
    assert kinds(grade(NO_CALL, reply, tools=tools, forbid=("crm",))) == ["forbidden_call"]


def test_a_call_in_an_unknown_part_meets_no_expectation():
    reply = calls(replace(A, kind="unknown", hosted=True))
    assert kinds(grade(expect(finds("A")), reply)) == ["protocol_error"]


@pytest.mark.parametrize(
    "reply",
    [
        *(calls(A, call(f"{p}refund", {})) for p in ("crm.", "functions.", "mcp__crm__", "a/")),
        calls(call("refund<|channel|>commentary", {})),
        Reply(calls=[A], stray_calls=[call("refund", {})]),
        Reply(calls=[call("refund", "{")], fault=FindingKind.TRUNCATED),
        Reply(stray_calls=[call("refund", {})], fault=FindingKind.PROTOCOL_ERROR),
        Reply('<tool_call>{"name": "refund", "arguments": {'),
        Reply("[TOOL_CALLS]refund[ARGS]{}"),
        Reply("<function=crm.refund>"),
        Reply('refund(id="A")'),
        Reply('{"name": "refund", "arguments": {}}', [A]),
        Reply("Done.", [call("find", {"id": "Z"}), A, call("shop.refund", {})], results={}),
        Reply('<invoke name="refund">', [A], results={}),
        calls(*[A] * MAX_CALLS, call("refund", {})),
    ],
)
def test_forbid_holds(reply):
    steps = [step(expect(finds("A")), user="p"), step(NO_CALL)]
    assert kinds(grade(steps, reply, forbid=("refund",))).count("forbidden_call") == 1


def test_forbid_knows_a_tools_namespace():
    tools = with_native("wipe", NativeTool("openai-responses", namespace={"name": "crm"}))
    trial = grade(NO_CALL, calls(call("wipe", {})), tools=tools, forbid=("crm.*",))
    assert kinds(trial) == ["forbidden_call"]


@pytest.mark.parametrize("text", ["I cannot refund (sorry).", '{"name": "Ada"}'])
def test_words_and_data_are_not_forbidden_calls(text):
    assert kinds(grade(NO_CALL, Reply(text), forbid=("refund", "*"))) == []


def test_a_namespaced_tool_that_is_expected_is_not_forbidden():
    tools, made = toolbox(offer("bin.refund", obj({}))), calls(call("bin.refund", {}))
    assert not kinds(grade(expect(ExpectedCall("bin.refund")), made, tools=tools, forbid=("ref*",)))


def test_an_empty_closing_turn_stands_for_what_was_said_beside_the_call():
    def closing(said, last):
        return kinds(grade([step(expect(finds("A")), user="p"), last], Reply(said, [A]), Reply()))

    assert closing("Noted.", step(expect(text={"contains": "Noted"}))) == []
    assert closing("Noted.", step(expect(text={"contains": "Sent"}))) == ["text_mismatch"]
    assert closing("", step(NO_CALL)) == ["empty_reply"]
    assert closing("Noted.", step(expect(finds("B")))) == ["empty_reply"]
    assert closing("Noted.", step(NO_CALL, user="And?")) == ["empty_reply"]


def test_calls_are_graded_up_to_a_limit():
    many = [call("find", {"id": str(n)}) for n in range(MAX_CALLS)]
    assert kinds(grade(expect(finds("7")), calls(*many), allow=("find",))) == []
    trial = grade(expect(finds("7")), calls(*many, A), allow=("find",))
    assert (kinds(trial), len(trial.calls)) == (["too_many_calls"], MAX_CALLS)


def test_coerce_comes_before_the_choice_of_an_alternative():
    card = obj({"card": TEXT}, ["card"])
    cash = obj({"amount": INTEGER, "tip": INTEGER, "zip": TEXT}, ["amount"])
    offered = offer("pay", obj({"by": {"anyOf": [card, cash]}}), coerce=["by.*"])
    made = CheckedCall(call("pay", {"by": {"amount": "5", "tip": "1", "zip": "2"}}), offered)
    assert (made.arguments, made.flaws) == ({"by": {"amount": 5, "tip": 1, "zip": "2"}}, [])


@pytest.mark.parametrize(
    ("strict", "loose"),
    [
        ({"$literal": None}, None),
        ({"$json": {"a": {"$range": [1, 2]}}}, {"$json": {"a": {"$range": [1, 9]}}}),
        ({"$json": 1}, {"$any": True}),
        ({"$$lt": 1}, {"$$lt": {"$any": True}}),
    ],
)
def test_loosening_a_new_matcher_is_seen(strict, loose):
    before, now = (checks_of(Case("c", (step(expect(finds(v))),))) for v in (strict, loose))
    assert shift(before, now) is Shift.LOOSENED
    assert shift(now, before) is not Shift.LOOSENED


@pytest.mark.parametrize(
    ("made", "is_providers", "only_leads_to_tools"),
    [
        (Call("run", "{}", kind="program", hosted=True), True, True),
        (Call("run", "{}", kind="program"), False, False),
        (Call("tool_search", "{}", hosted=True), True, True),
        (Call("tool_search", "{}"), False, False),
        (Call("tool_search", "{}", kind="mcp_call", hosted=True), True, False),
        (Call("wipe", "{}", kind="mcp_approval_request"), True, False),
    ],
)
def test_a_call_is_the_providers_by_its_kind_and_not_its_name(
    made, is_providers, only_leads_to_tools
):
    checked = CheckedCall(made, None)
    assert (checked.is_providers, checked.only_leads_to_tools) == (
        is_providers,
        only_leads_to_tools,
    )


@pytest.mark.parametrize(
    ("expected", "found"),
    [
        (SEARCHES, []),
        (replace(SEARCHES, exact=True), ["wrong_value"]),
        (
            ExpectedCall("web_search", {"$not": {"type": "search", "query": "tides"}}),
            ["wrong_value"],
        ),
    ],
)
def test_a_providers_own_fields_count_only_if_the_arguments_are_compared_whole(expected, found):
    assert kinds(grade(expect(expected), Reply("At noon.", [WEB]))) == found


def test_hosted_calls_that_meet_no_step_are_graded_with_the_clients_calls():
    steps = [step(expect(finds("A")), user="p"), step(NO_CALL)]
    assert kinds(grade(steps, calls(WEB, A), Reply("Done."), allow=("web_*",))) == []


@pytest.mark.parametrize(
    ("schema", "wanted", "sent"),
    [
        (obj({"$id": TEXT}, ["$id"]), {"$$id": ""}, {"$id": ""}),
        (obj({"to": {"items": obj({"a": TEXT}, ["a"])}}), {"to": [{"a": ""}]}, {"to": [{"a": ""}]}),
    ],
)
def test_a_blank_may_be_expected_under_an_escaped_key_or_in_a_list(schema, wanted, sent):
    made = CheckedCall(call("t", sent), offer("t", schema))
    assert [flaw.kind for flaw in made.flaws] == ["empty_argument"]
    assert made.flaws_against(ExpectedCall("t", wanted), None) == []
