"""A tool goes out as it was written, and what a protocol cannot carry is named."""

import copy
import json

import pytest

from gate.testing import call
from support import FIND, TEXT, lookups, obj, right

SCHEMA = FIND["parameters"]
ANTHROPIC_FIND = {"name": "find", "description": "find", "input_schema": SCHEMA}
RESPONSES_FIND = {"type": "function", "strict": False, **FIND}
SEARCH = {"type": "web_search_20250305", "name": "web_search", "max_uses": 2}
CACHED = {"cache_control": {"type": "ephemeral"}}
NATIVE = {
    "anthropic": [
        ANTHROPIC_FIND | {"input_examples": [{"id": "A"}], "unheard_of": 1} | CACHED,
        SEARCH,
        {"type": "text_editor_20250728", "name": "edit"},
    ],
    "openai-responses": [
        {"type": "namespace", "name": "crm", "tools": [RESPONSES_FIND | {"defer_loading": True}]},
        {"type": "mcp", "server_label": "wiki", "server_url": "https://wiki.example"},
        {"type": "custom", "name": "sql", "format": {"type": "text"}},
        {"type": "tool_search"},
        {"type": "unheard_of", "depth": 2},
    ],
    "openai-chat": [
        {"type": "function", "function": FIND | {"unheard_of": 1}} | CACHED,
        {"type": "custom", "custom": {"name": "sql"}},
    ],
    "gemini": [
        {
            "functionDeclarations": [
                {
                    "name": "find",
                    "description": "d",
                    "parametersJsonSchema": SCHEMA,
                    "behavior": "B",
                }
            ]
        },
        {"googleSearch": {}},
        {"unheardOf": {"depth": 2}},
    ],
    "bedrock": [
        {"toolSpec": {"name": "find", "inputSchema": {"json": SCHEMA}, "unheardOf": 1}},
        {"cachePoint": {"type": "default"}},
        {"systemTool": {"name": "nova_grounding"}},
    ],
}


def set_up(project, protocol, tools, cases=None, **config):
    project.write("tools.json", tools)
    target = {"protocol": protocol}
    return project.setup(cases, target=target, tools="tools.json", temperatures=[0], **config)


def tools_sent(project):
    body = project.model.requests[-1].body
    return body.get("tools") or body["toolConfig"]["tools"]


@pytest.mark.parametrize("protocol", NATIVE)
def test_tools_go_out_as_written_and_survive_a_baseline(project, protocol):
    set_up(project, protocol, NATIVE[protocol]).baseline()
    assert tools_sent(project) == NATIVE[protocol]
    ran = project.run()
    assert (ran.code, ran.target["changes"]) == (0, [])
    assert "cannot carry" not in ran.output


@pytest.mark.parametrize(
    ("protocol", "holder"),
    [
        ("anthropic", lambda entry: entry),
        ("openai-responses", lambda entry: entry),
        ("openai-chat", lambda entry: entry["function"]),
        ("gemini", lambda entry: entry["functionDeclarations"][0]),
        ("bedrock", lambda entry: entry["toolSpec"]),
    ],
)
def test_a_bare_tools_keys_go_to_any_target_but_those_of_mcp_to_none(project, protocol, holder):
    mcp = {"title": "Find", "annotations": {"readOnlyHint": True}, "outputSchema": obj({})}
    ran = set_up(project, protocol, [FIND | mcp | {"defer_loading": True}]).run()
    function = holder(tools_sent(project)[0])
    assert function["defer_loading"] is True and not function.keys() & mcp.keys()
    assert "cannot carry" not in ran.output


@pytest.mark.parametrize("command", ["validate", "run"])
def test_losses_are_named_once_for_each_key(project, command):
    many = [ANTHROPIC_FIND | {"name": f"t{n}", "defer_loading": True} for n in range(30)]
    ran = set_up(project, "openai-chat", [*NATIVE["anthropic"], *many]).cli(command)
    said = [line for line in ran.output.splitlines() if "which cannot carry" in line]
    assert ran.code == 0 and len(said) == 5
    for words in ("`input_examples` of `find`", "and 25 more", "`edit` (text_editor_20250728)"):
        assert any(words in line for line in said)


@pytest.mark.parametrize(
    "case", [{"expect": {"tool": "web_search"}}, {"tool_choice": "web_search"}]
)
def test_a_case_that_needs_a_lost_tool_is_an_error(project, case):
    ran = set_up(project, "gemini", [FIND, SEARCH], lookups(1, **case)).run()
    assert ran.code == 2 and "`web_search`, so these cases cannot pass: `c0`" in ran.output
    assert not project.model.requests


@pytest.mark.parametrize(
    ("tools", "words"),
    [
        ([{"type": "namespace", "name": n, "tools": [FIND]} for n in "ab"], "namespace (`a`, `b`)"),
        ([FIND, {"type": "namespace", "name": "a", "tools": []}], "namespace is not complete"),
        ([{"type": "namespace", "name": "a", "tools": [SEARCH]}], "cannot stand in a namespace"),
        ([{"cachePoint": {}}, FIND], "follows no tool"),
        ([FIND, {"type": "mcp", "server_label": 7}], "`server_label` should be"),
        ([FIND, {"lookup": {"description": "d"}}], "expected a tool with a name"),
        ([{"type": "tool", "name": "find", "schema": obj({"id": TEXT})}], "`schema` of the tool"),
    ],
)
def test_an_entry_that_cannot_be_sent_is_a_located_error(project, tools, words):
    ran = set_up(project, "openai-responses", tools).cli("validate")
    assert ran.code == 2 and words in ran.output and "tools.json:" in ran.output


def test_an_edit_to_a_native_key_is_named_and_blamed(project):
    def with_example(example):
        return [ANTHROPIC_FIND | {"input_examples": [{"id": example}]}, SEARCH]

    def misled(request):
        return call("find", {"id": "B"}) if "wrong" in json.dumps(request.body) else right(request)

    set_up(project, "anthropic", with_example("good"), lookups(3)).baseline()
    project.write("tools.json", with_example("wrong"))
    ran = project.run("--blame", script=misled)
    (change,) = ran.target["changes"]
    assert change["summary"] == "the `input_examples` of `find`" and '"wrong"' in change["diff"]
    assert "restoring the `input_examples` of `find` fixes 3 of 3" in ran.target["blame"]["summary"]
    assert any(r.body["tools"][0] == with_example("good")[0] for r in project.model.requests)


def test_blame_puts_a_namespace_back_whole(project):
    def namespace(description):
        members = [RESPONSES_FIND, RESPONSES_FIND | {"name": "other"}]
        return [{"type": "namespace", "name": "crm", "description": description, "tools": members}]

    def misled(request):
        return "No." if "Never" in json.dumps(request.body) else right(request)

    set_up(project, "openai-responses", namespace("Orders."), lookups(3)).baseline()
    project.write("tools.json", namespace("Never use."))
    ran = project.run("--blame", script=misled)
    assert "restoring the `namespace` of `find` fixes" in ran.target["blame"]["summary"]
    assert {len(request.body["tools"]) for request in project.model.requests} == {1}


def test_a_first_native_key_is_a_change(project):
    set_up(project, "anthropic", [ANTHROPIC_FIND]).baseline()
    project.write("tools.json", [ANTHROPIC_FIND | {"defer_loading": True}])
    assert [each["summary"] for each in project.run().target["changes"]] == [
        "the `defer_loading` of `find`"
    ]


def test_a_released_baseline_sees_only_real_edits(project):
    namespace = {"type": "namespace", "name": "crm", "tools": [RESPONSES_FIND | {"name": "get"}]}
    written = [*NATIVE["anthropic"], namespace]
    # What the first release made of that file.
    as_read = [FIND, {"name": "web_search"}, {"name": "edit"}, {"name": "crm"}]
    target = set_up(project, "anthropic", as_read).run().target
    recorded = {"cases": {"c0": {"passes": 1, "trials": 1}}, "setup": target["setup"]}
    project.write("toolcall-baseline.json", {"version": 1, "targets": {"bot": recorded}})
    project.write("tools.json", written)
    assert project.run().target["changes"] == []
    edited = copy.deepcopy(written)
    edited[0]["description"] = "Look up"
    project.write("tools.json", edited)
    (change,) = project.run().target["changes"]
    assert change["summary"] == "the description of `find`"


@pytest.mark.parametrize("reasoning", ["hm", ""])
def test_reasoning_in_a_history_is_sent_or_named(project, reasoning):
    said = {"role": "assistant", "content": "Hello.", "reasoning_content": reasoning}
    cases = lookups(1, history=[{"role": "user", "content": "Hi"}, said])
    set_up(project, "openai-chat", [FIND], cases).run()
    assert project.model.requests[0].body["messages"][1] == said
    output = set_up(project, "anthropic", [FIND], cases).cli("validate").output
    assert ("cannot carry `reasoning_content`" in output) == bool(reasoning)


def test_a_lost_tool_keeps_a_run_from_being_safe_to_merge(project):
    assert "Safe to merge" in set_up(project, "anthropic", [FIND, SEARCH]).baseline().run().comment
    comment = set_up(project, "gemini", [FIND, SEARCH]).baseline().run().comment
    assert "Safe to merge" not in comment and "cannot carry them: `web_search`" in comment
