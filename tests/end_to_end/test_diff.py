import pytest

from app_support import edit, shop
from support import FIND, INTEGER, REFUND, TEXT, lookups, tool, wrong_on

NARROWER = tool("refund", {"id": TEXT, "amount": INTEGER | {"maximum": 5}}, ["id", "amount"])


def found(ran):
    return [(each["tool"], each["kind"], each["path"]) for each in ran.target["tool_changes"]]


def test_two_files_need_no_config(project):
    project.write("old.json", [FIND, REFUND])
    project.write("new.yaml", [FIND | {"description": "Look."}, NARROWER, tool("ping", {})])
    ran = project.cli("diff", "old.json", "new.yaml")
    assert (ran.code, ran.rules) == (1, ["breaking_change"])
    assert found(ran) == [
        ("refund", "breaking", "note"),
        ("refund", "breaking", "amount"),
        ("ping", "additive", ""),
        ("find", "wording", ""),
    ]
    assert project.cli("diff", "old.json", "old.json").code == 0


@pytest.mark.parametrize(
    "files", [["old.json"], ["old.json", "gone.json"], ["old.json", "no.json"]]
)
def test_a_missing_or_empty_file_is_no_green(project, files):
    project.write("old.json", [FIND])
    project.write("no.json", [])
    assert project.cli("diff", *files).code == 2


def test_the_baseline_is_compared_with_no_key_and_no_request(project):
    assert project.setup().cli("diff").code == 2
    project.baseline()
    project.setup(target={"api_key_env": "LLM_UNSET"}, tools=[FIND, NARROWER])
    project.model.requests.clear()
    ran = project.cli("diff")
    assert (ran.code, len(found(ran)), project.model.requests) == (1, 2, [])


@pytest.mark.parametrize(("setting", "code"), [({}, 0), ({"breaking_changes": "fail"}, 1)])
def test_a_run_warns_or_fails(project, setting, code):
    project.setup().baseline()
    ran = project.setup(tools=[FIND, NARROWER], **setting).run()
    assert (ran.code, len(found(ran))) == (code, 2)


def test_a_tool_that_a_dataset_defines_is_compared(project):
    project.setup(lookups(1, tools=[FIND, REFUND])).baseline()
    assert project.setup(lookups(1, tools=[FIND, NARROWER])).cli("diff").code == 1


def test_a_datasets_tool_that_cannot_be_compared_is_no_green(project):
    refunds = {"id": "r", "prompt": "Refund", "expect": {"tool": "refund"}}
    project.setup([refunds | {"tools": [REFUND]}], tools=[FIND]).baseline()
    ran = project.setup([refunds | {"tools": [FIND]}], tools=[FIND]).cli("diff")
    assert ran.code == 3 and "only they define `refund`" in ran.target["inconclusive"]


def test_a_rename_is_found_though_the_cases_no_longer_load(project):
    project.setup(lookups(5)).baseline()
    ran = project.setup(lookups(5), tools=[FIND | {"name": "lookup"}, REFUND]).cli("diff")
    assert (ran.code, ran.target["tool_changes"][0]["renamed_to"]) == (1, "lookup")
    assert ran.target["tool_tokens"]["grown"].get("lookup", 0) < 2
    [problem] = project.run(script=lambda request: "Hi.").results["notices"]
    assert problem["message"].startswith("5 cases")
    assert problem["message"].endswith("`find`, which was renamed to `lookup`")


def test_an_apps_tools_are_compared(project):
    shop(project).baseline()
    assert project.cli("diff").code == 0
    edit(project, "[FIND, WIPE, TRANSFER]", "[WIPE, TRANSFER]")
    assert found(project.cli("diff")) == [("find", "breaking", "")]


@pytest.mark.parametrize("command", ["run", "diff"])
def test_growth_of_the_tool_list_is_a_rule(project, command):
    project.setup(max_token_growth="10%").baseline()
    project.setup(tools=[FIND | {"description": "find it"}, REFUND], max_token_growth="10%")
    assert project.cli(command).code == 0
    project.setup(tools=[FIND | {"description": "word " * 20}, REFUND], max_token_growth="10%")
    ran = project.cli(command)
    assert (ran.rules, list(ran.target["tool_tokens"]["grown"])) == (["max_token_growth"], ["find"])


def test_a_changed_tool_whose_cases_fail_is_not_called_untested(project):
    project.setup().baseline()
    reworded = [each | {"description": "New."} for each in (FIND, REFUND)]
    ran = project.setup(script=wrong_on(0), tools=reworded).run()
    assert "no passing case calls `refund`." in ran.comment
