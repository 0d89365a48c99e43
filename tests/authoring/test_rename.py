import json
import subprocess
import sys

import pytest
import yaml

from gate.testing import call
from tests.app_support import REFUNDS, edit, hands_off, noted, shop
from tests.support import FIND, REFUND, TEXT, finds, lookups, obj, tool

CASES = """\
# Every way to name a tool.
forbid: [refund]
cases:
  - {id: plain, prompt: A-1, expect: {tool: OLD, arguments: {ARG: A-1}}}  # find it
  - id: steps
    tools: ['OLD']
    tool_choice: {type: function, function: {name: "OLD"}}
    steps:
      - user: A-2
        expect:
          any_of:
            - calls: [{tool: OLD, arguments: {$one_of: [{ARG: A-2}, {ARG: a-2}]}}]
            - {no_call: true}
  - prompt: A-3
    allow: OLD
    history:
      - {role: user, content: find it}
      - role: assistant
        tool_calls:
          - {id: a, function: {name: OLD, arguments: '{"ARG":  "A-0"}'}}
          - {id: b, name: OLD, arguments: {ARG: A-0}}
      - {role: tool, tool_call_id: a, name: OLD, content: none}
      - {role: tool, tool_call_id: b, content: none}
    expect: {tool: OLD, arguments: {ARG: A-3}}
  - {id: failing, prompt: A-4, forbid: [], expect: {tool: refund, arguments: {id: A-4}}}
  - {id: guard, prompt: Hello, forbid: [OLD]}
"""
SHEET = 'prompt,expected_tool,expected_args\r\nA-5,OLD,"{""ARG"": ""A-5""}"\r\n'
LINES = '{"prompt":"A-6","expect":{"tool":"OLD","arguments":{"ARG":"A-6"}}}\n'
WHOLE = '[\r\n\t{"prompt": "A-7", "expect": {"tool":"OLD", "arguments": {"ARG" : "A-7"}}}]'
# A server on the MCP SDK takes a second to start, and a rename starts it several times.
QUICK_SERVER = """\
import json, sys
hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
hello["serverInfo"] = {"name": "quick", "version": "1"}
results = {"initialize": hello, "tools/list": {"tools": json.load(open("served.json"))}}
for request in map(json.loads, sys.stdin):
    reply = {"error": {"code": -32601, "message": "no such method"}}
    if request["method"] in results:
        reply = {"result": results[request["method"]]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""
FILES = {"cases.yaml": CASES, "sheet.csv": SHEET, "lines.jsonl": LINES, "whole.json": WHOLE}


def spelled(text, name, argument):
    return text.replace("OLD", name).replace("ARG", argument)


def answering(name, argument, value=None):
    def script(request):
        if request.prompt == "Hello":
            return "Hi"
        return call(name, {argument: value or request.prompt})

    return script


def define(project, name, argument):
    project.write(
        "tools.json", [tool("find", {argument: TEXT}, [argument]) | {"name": name}, REFUND]
    )
    project.model.play(answering(name, argument))


def every_spelling(project, name="find"):
    settings = {name: {"coerce": ["id"], "example": {"id": "A"}}}
    project.setup(
        tools="tools.json", dataset=list(FILES), tool_settings=settings, breaking_changes="fail"
    )
    for file, text in FILES.items():
        project.write(file, spelled(text, name, "id"))
    define(project, name, "id")
    return project.baseline()


def contents(project):
    return {path.name: path.read_bytes() for path in project.folder.iterdir() if path.is_file()}


def recorded(project):
    target = json.loads(next(project.folder.rglob("*baseline*.json")).read_text())["targets"]["bot"]
    keys = ("passes", "digest", "asked", "checks", "wrong_tools", "warnings")
    return {name: [entry[key] for key in keys] for name, entry in target["cases"].items()}


@pytest.mark.parametrize("is_source_first", [True, False])
@pytest.mark.parametrize(
    ("words", "name", "argument"),
    [(("find", "lookup"), "lookup", "id"), (("find.id", "find.order"), "find", "order")],
)
def test_a_rename_leaves_no_trace_and_hides_no_break(
    project, words, name, argument, is_source_first
):
    every_spelling(project)
    if is_source_first:
        define(project, name, argument)
    ran = project.cli("rename", *words)
    assert ran.code == 0, ran.output
    assert ("still to do" in ran.output) != is_source_first
    assert "left alone" not in ran.output
    for file, text in FILES.items():
        assert contents(project)[file] == spelled(text, name, argument).encode()

    define(project, name, argument)
    ran = project.run()
    assert ran.code == 0, ran.output
    assert not any(case["edited"] or case["renamed_from"] for case in ran.cases.values())
    assert ran.target["changes"] == ran.target["tool_changes"] == []
    assert project.run(script=answering(name, argument, "B")).code == 1

    assert "No file was changed" in project.cli("rename", *words).output
    carried_over = recorded(project)
    next(project.folder.rglob("*baseline*.json")).unlink()
    define(project, name, argument)
    assert recorded(project.baseline()) == carried_over


def test_a_dry_run_shows_the_diff_and_writes_nothing(project):
    before = contents(every_spelling(project)), recorded(project)
    assert "+    allow: lookup" in project.cli("rename", "find", "lookup", "--dry-run").output
    assert (contents(project), recorded(project)) == before


def test_an_earlier_loosening_and_an_edit_to_the_tool_still_show(project):
    project.setup(lookups(2)).baseline()
    cases = lookups(2)
    del cases[0]["expect"]["arguments"]
    wider = tool("find", {"id": TEXT, "more": TEXT}, ["id"]) | {"name": "lookup"}
    project.setup(cases, tools=[wider, REFUND])
    before = recorded(project)
    assert project.cli("rename", "find", "lookup").code == 0
    assert recorded(project)["c0"][1] == before["c0"][1]
    ran = project.run(script=lambda request: call("lookup", {"id": request.prompt}))
    assert [change["summary"] for change in ran.target["changes"]] == ["the schema of `lookup`"]
    assert [name for name, case in ran.cases.items() if case["edited"]] == ["c0"]
    assert "loosens" in ran.comment


def test_a_nested_argument_of_a_tool_with_dots(project):
    def write(key):
        lines = {"type": "array", "items": {"$ref": "#/$defs/line"}}
        shop = tool("shop.order", {"lines": lines, "sku": TEXT})
        shop["parameters"]["$defs"] = {"line": obj({key: TEXT}, [key])}
        arguments = {"sku": "top", "lines": {"$unordered": [{key: "a"}]}}
        case = {"id": "c", "prompt": "p", "expect": {"tool": "shop.order", "arguments": arguments}}
        settings = {"shop.order": {"coerce": [f"lines[].{key}", "sku"]}}
        turn = call("shop.order", {"sku": "top", "lines": [{key: "a"}]})
        project.setup([case], lambda _: turn, tools=[shop], tool_settings=settings)

    write("sku")
    project.baseline()
    assert project.cli("rename", "shop.order.lines[].sku", "code").code == 0
    renamed = contents(project)
    assert b"- lines[].code\n    - sku" in renamed["toolcall-gate.yaml"]
    write("code")
    assert renamed["cases.yaml"] == contents(project)["cases.yaml"]
    ran = project.run()
    assert (ran.code, ran.target["changes"]) == (0, [])


def test_globs_and_aliases_are_reported_and_left_alone(project):
    text = (
        "- {id: a, prompt: A-1, expect: &e {tool: find}}\n"
        "- {id: b, prompt: A-2, expect: *e}\n"
        "- {id: c, prompt: A-3, allow: ['fi*', 'look*'], expect: {tool: refund}}\n"
    )
    project.setup(text).baseline()
    output = project.cli("rename", "find", "lookup").output
    assert contents(project)["cases.yaml"] == text.encode()
    assert output.count("left alone") == 4
    for reason in ("anchor &e", "alias *e", "`fi*` matched `find`", "`look*` did not match"):
        assert reason in output

    carried_over = recorded(project)["b"]
    next(project.folder.rglob("*baseline*.json")).unlink()
    by_hand = text.replace("find", "lookup")
    project.setup(
        by_hand, lambda _: call("lookup", {"id": "A"}), tools=[FIND | {"name": "lookup"}, REFUND]
    )
    assert recorded(project.baseline())["b"] == carried_over


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("ref*", "repay"),
        ("[ref*]", "[repay]"),
        ("'*nd'", '["*nd", repay]'),
        ("['*nd']", "['*nd', repay]"),
        ("['*nd', refund]", "['*nd', repay]"),
        ("[re*]", "[re*]"),
    ],
)
def test_what_was_forbidden_stays_forbidden(project, before, after):
    text = "- {id: c, prompt: Hello, forbid: %s}\n"
    project.setup(text % before, lambda _: "Hi", temperatures=[0]).baseline()
    project.setup(text % before, tools=[FIND, REFUND | {"name": "repay"}], temperatures=[0])
    ran = project.cli("rename", "refund", "repay")
    assert ran.code == 0 and "warning" not in ran.output, ran.output
    assert yaml.safe_load(contents(project)["cases.yaml"]) == yaml.safe_load(text % after)
    assert has_no_trace(project.run(script=lambda _: "Hi"))
    assert project.run(script=lambda _: call("repay", {"id": "A", "amount": 1})).code == 1


def test_a_guard_that_cannot_be_carried_along_stops_the_rename(project):
    text = "- {id: a, prompt: a, forbid: &risky ['*nd']}\n- {id: b, prompt: b, forbid: *risky}\n"
    before = contents(project.setup(text))
    ran = project.cli("rename", "refund", "repay")
    assert (ran.code, contents(project)) == (2, before)
    assert "cases.yaml:1" in ran.output and "add `repay` by hand" in ran.output
    project.setup(text.replace("'*nd'", "'*nd', repay"))
    assert project.cli("rename", "refund", "repay").code == 0


@pytest.mark.parametrize("fields", [["id"], "id", ["note", "find.ID"]])
def test_a_masked_argument_stays_masked(project, fields):
    cases = [{"id": "c", "prompt": "p", "expect": finds({"$any": True})}]
    project.setup(cases, tools="tools.json", mask={"fields": fields})
    define(project, "find", "order")
    assert project.cli("rename", "find.id", "order").code == 0
    ran = project.run(script=answering("find", "order", "Rosebery"))
    assert ran.code == 0 and "Rosebery" not in ran.everything


def killed(function, number, *arguments):
    """Run the command, and end it with no clean-up at that call of an `os` function."""
    source = f"""
import itertools, os
from gate.cli import main
real, count = os.{function}, itertools.count(1)
os.{function} = lambda *given: os._exit(9) if next(count) == {number} else real(*given)
main()
"""
    done = subprocess.run([sys.executable, "-c", source, *arguments], capture_output=True)
    assert done.returncode == 9, done.stderr


@pytest.mark.parametrize(("function", "number"), [("fsync", 4), ("replace", 3), ("replace", 6)])
def test_a_killed_rename_is_mended_by_running_it_again(project, function, number):
    define(every_spelling(project), "lookup", "id")
    before = contents(project)
    assert project.cli("rename", "find", "lookup").code == 0
    wanted = contents(project)
    for name, content in before.items():
        project.write(name, content)
    killed(function, number, "rename", "find", "lookup")
    assert contents(project) not in (before, wanted)
    assert project.cli("rename", "find", "lookup").code == 0
    assert contents(project) == wanted


def test_mending_a_killed_rename_keeps_what_was_edited_since(project):
    define(every_spelling(project), "lookup", "id")
    killed("replace", 6, "rename", "find", "lookup")
    edited = spelled(CASES, "lookup", "id") + "# mine\n"
    project.write("cases.yaml", edited)
    assert project.cli("rename", "find", "lookup").code == 0
    assert contents(project)["cases.yaml"] == edited.encode()


def test_arguments_under_a_wide_glob_are_reported(project):
    cases = [{"id": "a", "prompt": "p", "expect": finds("A") | {"tool": "*"}}]
    project.setup(cases)
    assert "`*` matches other tools too" in project.cli("rename", "find.id", "order").output
    assert b"order" not in contents(project)["cases.yaml"]


def test_an_apps_run_tools_are_renamed_even_if_it_does_not_start(project):
    target = {"app": {"command": ["python", "app.py", "{{prompt}}"]}, "run_tools": ["find"]}
    project.write("app.py", "raise SystemExit(1)")
    ran = project.setup(target=target, tools=None).cli("rename", "find", "lookup")
    assert "showed no tool, so it may still have `find`" in ran.output
    assert b"find" not in contents(project)["toolcall-gate.yaml"] + contents(project)["cases.yaml"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("fnd", "lookup", "there is no tool `fnd`"),
        ("find", "refund", "both `find` and `refund`"),
        ("refund.id", "amount", "both `refund.id` and `refund.amount`"),
        ("find.di", "order", "nothing here has the name `find.di`"),
        ("find.id", "refund.order", "renamed, but not moved"),
        ("find", "find", "are the same"),
        ("find", "look*", "is not a name"),
    ],
)
def test_a_rename_that_makes_no_sense_changes_nothing(project, old, new, message):
    before = contents(project.setup())
    ran = project.cli("rename", old, new)
    assert (ran.code, contents(project)) == (2, before)
    assert message in ran.output


def test_a_broken_dataset_or_a_mistyped_new_name_stops_the_rename(project):
    project.setup().baseline().setup(tools=[FIND | {"name": "lookup"}, REFUND])
    assert "toolcall-gate rename find lookup" in project.run().output
    assert "did you mean `lookup`" in project.cli("rename", "find", "lokup").output
    project.setup(dataset=["cases.yaml", "bad.yaml"]).write("bad.yaml", "- {prompt")
    before = contents(project)
    assert project.cli("rename", "find", "lookup").code == 2
    assert contents(project) == before


def has_no_trace(ran):
    assert ran.code == 0, ran.output
    edited = [name for name, case in ran.cases.items() if case["edited"] or case["renamed_from"]]
    return edited == ran.target["changes"] == ran.target["tool_changes"] == []


@pytest.mark.parametrize(
    ("words", "source", "name", "argument"),
    [
        (("find", "lookup"), ('tool("find"', 'tool("lookup"'), "lookup", "id"),
        (("find.id", "order"), ('order.", id=', 'order.", order='), "find", "order"),
    ],
)
def test_an_app_is_warned_of_only_while_it_has_the_old_name(project, words, source, name, argument):
    shop(project, lookups(1), temperatures=[0]).baseline().model.requests.clear()
    assert "still to do: the app" in project.cli("rename", *words, "--dry-run").output
    edit(project, *source)
    assert "starts with neither" in project.cli("rename", words[0], "typo", "--dry-run").output
    ran = project.cli("rename", *words)
    assert ran.code == 0 and "warning" not in ran.output, ran.output
    assert project.model.requests == noted(project, "ran") == []
    assert has_no_trace(project.run(script=answering(name, argument)))
    assert project.run(script=answering(name, argument, "B")).code == 1


def test_a_hand_off_is_renamed_with_what_the_baseline_keeps_behind_it(project):
    target = {"run_tools": ["transfer_to_billing"]}
    shop(project, [REFUNDS], hands_off, target=target, temperatures=[0]).baseline()
    edit(project, "transfer_to_billing", "to_billing")
    assert "warning" not in project.cli("rename", "transfer_to_billing", "to_billing").output
    project.model.play(lambda r: hands_off(r) if "refund" in r.tools else call("to_billing"))
    assert has_no_trace(project.run())
    edit(project, "You handle refunds.", "You refund.")
    assert [each["piece"] for each in project.run().target["changes"]] == ["system@to_billing"]


def test_an_mcp_servers_tool_is_renamed_in_its_baseline(project):
    served = {"inputSchema": FIND["parameters"], "annotations": {"readOnlyHint": True}}
    project.write("served.json", [served | {"name": "find"}])
    project.write("server.py", QUICK_SERVER)
    server = {"mcp": [sys.executable, "-S", "server.py"]}
    project.setup(tools=server, temperatures=[0]).baseline()
    assert "still to do: this MCP server" in project.cli("rename", "find", "lookup").output
    project.write("served.json", [served | {"name": "lookup"}])
    assert has_no_trace(project.run(script=answering("lookup", "id")))


def test_an_argument_is_renamed_wherever_its_schema_names_it(project):
    def with_note_as(name):
        needs = {"dependentRequired": {name: ["id"], "id": [name]}}
        needs["dependentSchemas"] = {name: {"required": [name]}}
        return [tool("find", {"id": TEXT, name: TEXT}, **needs)]

    cases = [{"id": "c", "prompt": "p", "expect": {"tool": "find"}}]
    project.setup(cases, tools=with_note_as("note")).baseline()
    assert (
        project.setup(cases, tools=with_note_as("why")).cli("rename", "find.note", "why").code == 0
    )
    assert "No tool changed" in project.cli("diff").output
