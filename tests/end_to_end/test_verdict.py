import json

import pytest

from gate.testing import call, http_error, text
from support import FIND, REFUND, TEXT, finds, lookups, right, tool, wrong_on

BASELINE = "toolcall-baseline.json"


def test_a_case_runs_twice_at_zero_and_once_warmer_with_no_forcing(project):
    ran = project.setup().run()
    assert sorted(r.temperature for r in project.model.requests) == [0, 0, 0.3]
    assert {r.body["tool_choice"] for r in project.model.requests} == {"auto"}
    assert ran.code == 0 and "There is no baseline" in ran.comment


@pytest.mark.parametrize(("broken", "code"), [((0,), 0), ((0, 1), 1)])
def test_a_drop_equal_to_the_limit_passes(project, broken, code):
    ran = project.setup(lookups(20)).baseline().run(script=wrong_on(*broken))
    assert ran.code == code
    assert "`c0`" in ran.comment.partition("<details>")[0]


def test_a_fix_does_not_hide_a_break(project):
    project.setup(lookups(4), wrong_on(0)).baseline()
    ran = project.run(script=wrong_on(1))
    assert ran.code == 0 and "1 case newly fails" in ran.comment.splitlines()[0]
    assert [case["change"] for case in ran.cases.values()][:2] == ["improved", "regressed"]
    assert project.setup(lookups(4), wrong_on(1), max_regressions=0).run().rules == [
        "max_regressions"
    ]


@pytest.mark.parametrize(
    ("key", "turn", "rule"),
    [
        ({"mandatory": True}, text("No."), "mandatory_call"),
        ({"critical": True}, call("find", {"id": "B"}), "critical_case"),
        ({"forbid": "ref*"}, call("refund", {}), "forbidden_call"),
    ],
)
def test_outright_rules_hold_in_the_warm_trial_and_no_baseline_excuses_them(
    project, key, turn, rule
):
    project.setup(lookups(1, **key), lambda r: turn if r.temperature else right(r))
    assert "will still fail" in project.cli("baseline").output
    ran = project.run()
    assert (ran.code, ran.rules) == (1, [rule])
    assert ran.cases["c0"]["stability"] == "temperature_sensitive"


def test_an_unstable_case_scores_its_mean(project):
    good = call("find", {"id": "A-0"})
    project.setup(script=[good, text("No."), good], max_unstable=0, min_accuracy="51%")
    ran = project.run("--concurrency", 1)
    assert (ran.cases["c0"]["score"], ran.cases["c0"]["stability"]) == (0.5, "unstable")
    assert ran.rules == ["min_accuracy", "max_unstable"]


def test_the_wording_of_free_text_is_no_instability(project):
    turns = [call("refund", {"id": "A", "amount": 1, "note": note}) for note in "xyz"]
    ran = project.setup([{"id": "c", "prompt": "", "expect": {"tool": "refund"}}], turns).run()
    assert ran.cases["c"]["stability"] == "stable"


def test_a_newly_required_argument_breaks_the_gate(project):
    project.setup().baseline()
    stricter = tool("find", {"id": TEXT, "shop": TEXT}, ["id", "shop"])
    ran = project.setup(script=lambda r: call("find", {"id": "A-0", "shop": "x"}), tools=[stricter])
    assert ran.run().rules == ["schema_change"]


def test_missing_answers_are_inconclusive_and_a_broken_rule_outranks_them(project):
    project.setup(lookups(4)).baseline()
    outage = wrong_on(3, turn=http_error(503))
    ran = project.run(script=outage)
    assert (ran.code, ran.rules, ran.cases["c3"]["status"]) == (3, [], "error")
    assert project.run(script=lambda r: text("No") if r.prompt == "A-0" else outage(r)).code == 1
    assert project.setup(lookups(4), outage, max_errors=1).run().code == 0


def test_a_baseline_is_steady_holds_no_reply_and_survives_an_outage(project):
    project.setup(lookups(3), wrong_on(1, turn=text("MY WORDS"))).baseline()
    first = (project.folder / BASELINE).read_text()
    project.baseline()
    assert project.cli("baseline", script=wrong_on(2, turn=http_error(500))).code == 3
    assert (project.folder / BASELINE).read_text() == first
    assert "MY WORDS" not in first and json.loads(first)["version"] == 2


def test_recording_some_cases_keeps_the_others(project):
    project.setup(lookups(3)).baseline().baseline("--case", "c1", script=wrong_on(0, 1))
    cases = json.loads((project.folder / BASELINE).read_text())["targets"]["bot"]["cases"]
    assert [case["passes"] for case in cases.values()] == [2, 0, 2]


def test_a_finished_run_can_be_recorded(project):
    project.setup(lookups(3), wrong_on(1)).run()
    project.baseline("--from", "toolcall-gate-report/results.json", script=[])
    assert project.run(script=wrong_on(1)).cases["c1"]["change"] == "unchanged"


def test_comparing_nothing_is_never_green(project):
    assert project.setup(baseline="absent.json").run().code == 2
    project.setup().baseline()
    assert project.setup([lookups(2)[1]], wrong_on(1)).run().rules == ["accuracy_drop"]
    other = {"other": {"base_url": project.model.url, "model": "m"}}
    assert project.setup(script=wrong_on(0), targets=other).run().rules == ["accuracy_drop"]


def test_what_changed_is_named(project):
    project.setup(lookups(3), system="Be brief.").baseline()
    cases = [lookups(3)[0] | {"tags": "x", "expect": finds({"$any": True})}, *lookups(4)[2:]]
    tools = [FIND | {"description": "New."}, REFUND]
    ran = project.setup(cases, target={"model": "n"}, system="Be long.", tools=tools).run()
    for words in ("`m` → `n`", "system prompt", "description of `find`", "+Be long."):
        assert words in ran.comment
    assert "new `c3`; edited `c0`" in ran.comment and "removed `c1`" in ran.comment


def test_safe_to_merge_is_said_only_of_a_whole_and_clean_run(project):
    assert "Safe to merge" in project.setup(lookups(2)).baseline().run().comment
    cold_only = lambda r: http_error(503) if r.temperature else right(r)  # noqa: E731
    partial = [project.run("--case", "c0"), project.run(script=cold_only)]
    for second in ([], [lookups(2)[1] | {"skip": "later"}]):
        partial.append(project.setup(lookups(1) + second).run())
    assert all(ran.code == 0 and "before you merge" in ran.comment for ran in partial)


def test_recording_a_worse_baseline_says_so(project):
    project.setup(lookups(2)).baseline()
    assert "lowers the baseline of `c1`" in project.cli("baseline", script=wrong_on(1)).output


def test_recording_a_part_never_accepts_or_drops_the_rest(project):
    project.setup(lookups(3)).baseline().run(script=wrong_on(0, 1))
    project.baseline("--from", "toolcall-gate-report/results.json", "--case", "c0")
    project.baseline("--dataset", project.write("part.yaml", lookups(3)[2:]))
    assert [case["change"] for case in project.run().cases.values()] == [
        "unchanged",
        "regressed",
        "unchanged",
    ]
    assert "drops `c2`" in project.setup(lookups(2)).cli("baseline").output


@pytest.mark.parametrize("key", ["test", "pass", "sent"])
def test_a_placeholder_key_spoils_no_name(project, monkeypatch, key):
    monkeypatch.setenv("LLM_KEY", key)
    cases = [case | {"id": f"{key}-{case['id']}"} for case in lookups(2)]
    project.setup(cases, target={"api_key_env": "LLM_KEY"}).baseline()
    assert (project.run().code, project.run(script=wrong_on(0)).code) == (0, 1)


def test_masking_a_field_does_not_change_a_stored_runs_verdict(project):
    project.setup(mask={"fields": ["id"]}).baseline()
    stricter = tool("find", {"id": TEXT, "shop": TEXT}, ["id", "shop"])
    script = lambda r: call("find", {"id": "A-0", "shop": "x"})  # noqa: E731
    project.setup(script=script, tools=[stricter], mask={"fields": ["id"]}).run()
    assert project.cli("report", "toolcall-gate-report").rules == ["schema_change"]
