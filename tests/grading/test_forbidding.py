from dataclasses import replace

import pytest

from gate.core.chat import Call, NativeTool, Reply, Tool
from gate.grading.forbidding import forbidden_names, forbidden_outside_the_turn, is_forbidden
from gate.suite.model import Case
from grading_support import TOOLS, offer


def forbidding(*globs, tools=TOOLS):
    return Case("c", (), tools, forbid=globs)


def test_each_forbidden_tool_is_named_once_in_the_order_of_its_calls():
    made = [Call(name, "{}") for name in ("search", "find", "refund", "search")]
    assert forbidden_names(made, forbidding("refund", "s*")) == ["search", "refund"]
    assert forbidden_names(made, forbidding()) == []


@pytest.mark.parametrize(
    ("name", "is_caught"),
    [
        (" refund ", True),
        ("refund:0", True),
        ("refund(id)", True),
        ("a.b.refund", True),
        ("no_refund", False),
        ("refund.status", False),
        ("Refund", False),
    ],
)
def test_a_name_is_seen_through_a_namespace_and_a_templates_debris(name, is_caught):
    assert is_forbidden(Call(name, "{}"), forbidding("refund")) is is_caught


@pytest.mark.parametrize("hosted", [True, False])
def test_only_a_providers_own_call_is_forbidden_with_its_parent_tool(hosted):
    made = Call("bash_code_execution", "{}", hosted=hosted)
    assert is_forbidden(made, forbidding("code_execution")) is hosted


def test_a_remote_call_is_forbidden_by_its_own_name_or_by_a_server_that_may_have_it():
    native = NativeTool("openai-responses", {"allowed_tools": ["wipe"]}, kind="mcp")
    tools = {"crm": replace(offer("crm", {}), tool=Tool("crm", "", {}, native=native))}
    made = [Call(name, "{}", kind="mcp_call") for name in ("wipe", "read", "db.drop")]
    assert forbidden_names(made, forbidding("crm", "drop", tools=tools)) == ["wipe", "db.drop"]
    assert not is_forbidden(Call("wipe", "{}"), forbidding("crm", tools=tools))


def test_a_leaked_call_to_a_tool_that_is_not_offered_counts_unless_everything_is_forbidden():
    reply = Reply('[{"name": "wipe", "arguments": {}}, {"name": "a.b.refund", "arguments": {}}]')
    assert forbidden_outside_the_turn(reply, forbidding("wipe")) == ["wipe"]
    assert forbidden_outside_the_turn(reply, forbidding("*")) == ["a.b.refund"]
    assert forbidden_outside_the_turn(reply, forbidding()) == []


def test_markup_gives_away_an_offered_tool_wherever_its_name_stands():
    reply = Reply("<tool_call> now use refund please")
    assert forbidden_outside_the_turn(reply, forbidding("refund", "please")) == ["refund"]


def test_a_call_written_as_json_is_seen_inside_markup_too():
    reply = Reply('<tool_call>{"name": "wipe", "arguments": {}}')
    assert forbidden_outside_the_turn(reply, forbidding("wipe")) == ["wipe"]
