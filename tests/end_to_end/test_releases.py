"""Releases of a set of tools, from the comment's advice to a green."""

import json
import re
import shlex

import pytest

from gate.testing import call, http_error
from support import FIND, INTEGER, REFUND, TEXT, lookups, obj, right, tool


def pointing(name, key, words="The element to use"):
    return tool(name, {key: TEXT | {"description": words}}, [key])


def fills_what_is_required(request):
    (offered,) = (
        each for each in request.body["tools"] if each["function"]["name"] == request.prompt
    )
    return call(request.prompt, dict.fromkeys(offered["function"]["parameters"]["required"], "e1"))


def browser(project, key, words="The element to use", kept="ref", **config):
    names = ("click", "hover", "type")
    tools = [*(pointing(name, key, words) for name in names), pointing("shoot", kept)]
    cases = [
        {"id": name, "prompt": name, "expect": {"tool": name, "arguments": {"ref": "e1"}}}
        for name in (*names, "shoot")
    ]
    return project.setup(cases, fills_what_is_required, tools=tools, **config)


def follow(project, comment):
    for command in re.findall(r"`toolcall-gate ((?:rename|baseline|accept)[^`]*)`", comment):
        flags = ["--yes"] if command.startswith("accept") else []
        assert project.cli(*shlex.split(command), *flags).code == 0, command


@pytest.mark.parametrize("command", ["diff", "run"])
def test_one_rename_in_many_tools_is_told_once_and_mended_by_one_command(project, command):
    browser(project, "ref").baseline()
    ran = browser(project, "target", "The element to use, or a selector").cli(command)
    assert ran.code == 1
    assert "**1 breaking change**" in ran.comment
    assert "In 3 tools, `ref` was renamed to `target`" in ran.comment
    follow(project, ran.comment.partition("<details>")[0])
    assert (project.cli("diff").code, project.run().code) == (0, 0)


def test_a_case_that_no_longer_fits_fails_whatever_the_delta_and_the_others_run(project):
    browser(project, "ref", max_drop="100%").baseline()
    ran = browser(project, "ref", kept="area", max_drop="100%").run()
    assert (ran.code, ran.rules) == (1, ["outdated_case"])
    assert [name for name, case in ran.cases.items() if case["status"] != "pass"] == ["shoot"]


def test_a_case_that_never_fitted_is_still_a_mistake(project):
    assert browser(project, "target").run().code == 2
    project.setup(lookups(1)).baseline()
    assert browser(project, "target").run().code == 2


def test_the_tools_are_recorded_and_signed_off_with_no_model(project):
    keyless = {"api_key_env": "LLM_UNSET"}
    assert project.setup(target=keyless).cli("baseline", "--tools-only").code == 0
    assert project.cli("diff").code == 0
    ran = project.setup(target=keyless, tools=[FIND]).cli("diff")
    assert ran.code == 1
    follow(project, ran.comment)
    assert (project.cli("diff").code, project.model.requests) == (0, [])


def test_recording_the_tools_keeps_the_cases_and_the_prompt(project):
    project.setup(lookups(3), system="Old.").baseline()
    project.setup(lookups(3), system="New.", tools=[FIND | {"description": "Seek."}, REFUND])
    assert project.cli("baseline", "--tools-only").code == 0
    ran = project.run(script=lambda request: "No.")
    assert [change["piece"] for change in ran.target["changes"]] == ["system"]
    assert {case["change"] for case in ran.cases.values()} == {"regressed"}


def changes(project, old, new):
    project.write("old.json", old)
    project.write("new.json", new)
    found = project.cli("diff", "old.json", "new.json").target["tool_changes"]
    return [(each["kind"], each["summary"]) for each in found]


COUNT = obj({"count": INTEGER, "state": {"enum": ["a", "b"]}}, ["count"])


@pytest.mark.parametrize(
    ("now", "kinds"),
    [
        (obj({"units": INTEGER, "state": {"enum": ["a", "b"]}}, ["units"]), ["breaking"]),
        (COUNT | {"required": []}, ["breaking"]),
        (obj({"count": TEXT, "state": {"enum": ["a", "b"]}}, ["count"]), ["breaking"]),
        (obj({"count": INTEGER, "state": {"enum": ["a", "b", "c"]}}, ["count"]), ["breaking"]),
        (None, ["breaking"]),
        (COUNT | {"not": {"required": ["x"]}}, ["breaking"]),
        (obj({"count": INTEGER, "state": {"enum": ["a"]}}, ["count"]), ["additive"]),
        (obj(COUNT["properties"] | {"more": TEXT}, ["count", "more"]), ["additive"]),
        (obj(COUNT["properties"] | {"more": TEXT}, ["count"]), ["additive"]),
        (COUNT, []),
    ],
)
def test_a_result_breaks_its_readers_when_it_promises_less(project, now, kinds):
    found = changes(project, [FIND | {"outputSchema": COUNT}], [FIND | {"outputSchema": now}])
    assert [kind for kind, _ in found] == kinds


def test_an_output_schema_that_the_baseline_lacks_is_no_edit_and_diff_says_so(project):
    project.setup().baseline().setup(tools=[FIND | {"outputSchema": COUNT}, REFUND])
    assert project.run().target["changes"] == []
    assert "outputSchema" not in json.dumps(project.model.requests[-1].body)
    ran = project.cli("diff")
    assert ran.code == 0 and "output schema that was not on record" in ran.comment


def test_what_a_provider_refuses_is_breaking_unless_the_tools_had_it_already(project):
    bare, long = tool("list", {"ids": {"type": "array"}}), tool("n" * 65, {})
    found = [
        text for kind, text in changes(project, [FIND], [FIND, bare, long]) if kind == "breaking"
    ]
    assert "an array with no `items`" in found[0] and "a name that is too long" in found[1]
    assert changes(project, [tool("a.b", {})], [tool("a.b", {}), FIND | {"name": "c.d"}]) == [
        ("additive", "`c.d` was added")
    ]


def test_a_new_required_argument_is_said_to_have_a_default(project):
    flag = {"type": "boolean", "default": False}
    ((_, summary),) = changes(project, [tool("a", {})], [tool("a", {"all": flag}, ["all"])])
    assert summary == "`a.all` was added, and is required, though it has the default false"


@pytest.mark.parametrize(("description", "code"), [("Seek.", 1), (FIND["description"], 3)])
def test_a_refused_request_is_red_only_if_a_tool_has_changed(project, description, code):
    project.setup(lookups(8), right).baseline()
    refusal = http_error(400, {"error": {"message": "Invalid schema for function 'find'"}})
    project.setup(
        lookups(8), lambda _: refusal, tools=[FIND | {"description": description}, REFUND]
    )
    ran = project.run()
    assert ran.code == code
    assert ("the provider refuses a tool that has changed" in ran.comment) == (code == 1)


def test_tools_with_no_cases_are_compared_too(project):
    config = {"targets": {"bot": {"base_url": project.model.url, "model": "m"}}}
    project.write("toolcall-gate.yaml", config | {"tools": [FIND, REFUND]})
    assert project.cli("baseline", "--tools-only").code == 0
    project.write("toolcall-gate.yaml", config | {"tools": [FIND]})
    assert project.cli("diff").code == 1
    assert project.cli("baseline", "--tools-only").code == project.cli("diff").code == 0


def test_a_result_whose_format_is_replaced_breaks_its_readers(project):
    old, new = (
        [FIND | {"outputSchema": obj({"at": TEXT | {"format": f}})}] for f in ("date", "time")
    )
    assert [kind for kind, _ in changes(project, old, new)] == ["breaking"]
