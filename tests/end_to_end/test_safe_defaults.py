"""With no setting at all, a broken model is red, a slip is refused and a secret stays out."""

import json

import pytest

from app_support import noted, shop
from gate.testing import assert_calls, call
from support import FIND, TEXT, finds, lookups, tool, wrong_on

KEY = "sk_live_" + "a1B2" * 6
LOGIN = tool("login", {"user": TEXT, "password": TEXT})


def test_a_failing_new_case_is_red_until_it_is_recorded(project):
    project.setup(lookups(3)).baseline()
    ran = project.setup(lookups(4), wrong_on(3)).run()
    assert ran.rules == ["accuracy_drop"] and "100% → 75%" in ran.comment
    assert "known failure" in ran.comment
    assert project.baseline().run().code == 0


def test_confirm_is_on_and_a_clean_run_sends_three_trials(project):
    project.setup(lookups(4)).baseline()
    config = project.folder / "toolcall-gate.yaml"
    config.write_text(config.read_text().replace("confirm: 0\n", ""))
    project.model.requests.clear()
    assert (project.run().results["rules"]["confirm"], len(project.model.requests)) == ("auto", 12)
    assert len(project.run(script=wrong_on(0)).cases["c0"]["trials"]) > 3


@pytest.mark.parametrize(
    ("cases", "config", "words"),
    [
        ("- prompt: Where is #A-7\n  expect: {tool: find}", {}, "from the `#` on"),
        (None, {"system": "prompts/a.md"}, "write `system_file`"),
        (lookups(1, forbid="delete_*"), {}, "guards nothing"),
        (lookups(1, mandatory=True, expect={"no_call": True}), {}, "could never fail"),
    ],
)
def test_what_can_only_be_a_mistake_is_refused(project, cases, config, words):
    ran = project.setup(cases, **config).run()
    assert (ran.code, project.model.requests) == (2, []) and words in ran.output


def test_a_file_of_cases_that_would_lie_unread_is_refused(project):
    project.setup(dataset="toolcall-cases/*.y*ml").write("toolcall-cases/a.yaml", lookups(1))
    project.write("toolcall-cases/tools.json", json.dumps([FIND]))
    assert project.run().code == 0
    project.write("toolcall-cases/pm.csv", "prompt,expected_tool\nHi,find\n")
    assert "pm.csv would not be run" in project.run().output


def test_a_filtered_recording_keeps_the_stored_setup(project):
    project.setup(lookups(2), system="Old.").baseline()
    project.setup(lookups(2), system="New.").cli("baseline", "--case", "c0")
    assert [change["piece"] for change in project.run().target["changes"]] == ["system"]


@pytest.mark.parametrize(("sent", "code"), [(1_700_000_000.0000002, 0), (1_700_000_600, 1)])
def test_approx_forgives_only_rounding(project, sent, code):
    cases = [{"prompt": "p", "expect": {"tool": "at", "arguments": {"t": {"$approx": 1.7e9}}}}]
    project.setup(cases, lambda _: call("at", {"t": sent}), tools=[tool("at", {"t": {}})])
    assert project.run().code == code


def test_a_forced_tool_that_nobody_named_does_not_run(project):
    forced = {"tools": [{"type": "function", "function": FIND}], "model": "m"}
    forced["tool_choice"] = {"type": "function", "function": {"name": "find"}}
    more = f"note('ran', post('/chat/completions', {forced} | dict(messages=messages)))"
    shop(project, lookups(1), more=more)
    ran = project.run()
    assert (ran.code, noted(project, "ran")) == (2, []) and "to `run_tools`" in ran.output


def test_secrets_reach_no_report_and_no_cache(project):
    cases = [{"id": "c", "prompt": "Log in", "expect": finds("A")}]
    turn = call("login", {"user": KEY, "password": "hunter2-x"})
    ran = project.setup(cases, lambda _: turn, tools=[FIND, LOGIN]).run("--cache", "c")
    cached = "".join(path.read_text() for path in (project.folder / "c").iterdir())
    assert ran.code == 1 and "login" in ran.comment
    assert not [each for each in (KEY, "hunter2") if each in ran.everything + cached]


def test_the_cache_keeps_what_the_case_itself_holds(project):
    cases = [{"prompt": "Find ada@example.org", "expect": finds("ada@example.org")}]
    project.setup(cases, lambda _: call("find", {"id": "ada@example.org"})).run("--cache", "c")
    assert project.run("--cache", "c", "--offline").code == 0


def test_a_token_in_an_address_stays_out_of_the_baseline(project):
    project.setup(system="See https://mcp.example.com/sse?token=Zx81Qw7Lp0Mn").baseline()
    assert "Zx81" not in (project.folder / "toolcall-baseline.json").read_text()
    assert project.run().target["changes"] == []


def test_assert_calls_shows_no_secret():
    made = [{"name": "login", "arguments": {"password": "hunter2-x"}}]
    with pytest.raises(AssertionError) as raised:
        assert_calls(made, {"tool": "find"})
    assert "login" in str(raised.value) and "hunter2" not in str(raised.value)
