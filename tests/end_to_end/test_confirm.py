import random

import pytest

from gate.testing import call, http_error, text
from support import lookups, right, sent, wrong_at_first, wrong_on

WRONG = call("find", {"id": "B"})


def test_noise_is_cleared_and_a_break_is_confirmed(project):
    project.setup(lookups(10), confirm="auto").baseline()
    assert sent(project)[1] == 30
    ran, requests = sent(project, script=wrong_at_first(3, 0, 1))
    assert (ran.code, ran.cases["c0"]["score"], ran.cases["c0"]["first_score"]) == (0, 1, 0)
    trials = [trial for case in ran.cases.values() for trial in case["trials"]]
    assert sum(trial["requests"] for trial in trials) == requests > 30
    assert all(len(case["trials"]) > 3 for case in ran.cases.values())
    ran, _ = sent(project, script=wrong_at_first(3, 0, 1, then=wrong_on(1)))
    assert (ran.code, ran.results["broken_rules"][0]["cases"]) == (1, ["c1"])
    assert (
        project.cli("report", "toolcall-gate-report").results["targets"] == ran.results["targets"]
    )


def test_confirming_excuses_no_outright_rule_and_an_outage_clears_nothing(project):
    project.setup(lookups(3, mandatory=True), confirm=4, max_errors=3).baseline()
    assert project.run(script=wrong_at_first(3, 0, turn=text("No"))).rules == ["mandatory_call"]
    script = wrong_at_first(3, 0, then=lambda _: http_error(500))
    assert project.run(script=script).rules == ["accuracy_drop"]


@pytest.mark.parametrize("confirm", [1, 2, "auto"])
def test_a_break_that_only_streams_have_is_never_cleared(project, confirm):
    project.setup(lookups(4), target={"stream": "both"}).baseline()
    ran = project.run("--confirm", confirm, script=lambda r: WRONG if r.stream else right(r))
    assert (ran.code, ran.target["metrics"]["accuracy"]) == (1, 0.5)


def test_a_way_of_streaming_that_never_answers_is_not_green(project):
    project.setup(lookups(2), target={"stream": "both"}).baseline()
    assert project.run(script=lambda r: http_error(400) if r.stream else right(r)).code == 3


def test_a_dry_run_gives_the_cost_of_a_deep_baseline(project):
    project.setup(lookups(4), confirm="auto")
    said = project.cli("baseline", "--dry-run").output
    assert "40 requests in all" in said and "flaky case gets up to 30 more" in said
    project.baseline("--cache", "c")
    assert len(project.model.requests) == 40
    assert (
        "0 requests, and 40 replayed" in project.cli("baseline", "--dry-run", "--cache", "c").output
    )


def test_a_confirmed_run_replays_offline_and_a_doubt_with_no_replies_is_inconclusive(project):
    project.setup(lookups(10), confirm="auto").baseline()
    project.run("--cache", "first", "--confirm", 0, script=wrong_at_first(1, 0))
    assert project.run("--cache", "first", "--offline").code == 3
    live = project.run("--cache", "first")
    offline = project.run("--cache", "first", "--offline")
    assert (live.code, offline.code, offline.cases["c0"]["scored_by"]) == (0, 0, "fresh")


def test_max_requests_ends_the_rounds_with_no_green(project):
    project.setup(lookups(10), confirm="auto").baseline()
    ran, requests = sent(project, "--max-requests", 35, script=wrong_at_first(1, 0))
    assert (ran.code, requests) == (3, 35)


def test_shards_catch_a_drop_that_is_spread_over_them(project):
    project.setup(lookups(12), confirm="auto").baseline()
    rng = random.Random(3)
    project.model.play(lambda r: right(r) if rng.random() < 0.85 else WRONG)
    for n in (1, 2, 3):
        project.run("--shard", f"{n}/3", "--out", f"s{n}", "--concurrency", 1)
    merged = project.cli("report", "s1", "s2", "s3")
    assert merged.rules == ["accuracy_drop"]
    assert {case["scored_by"] for case in merged.cases.values()} == {"fresh"}


def test_a_confirmed_case_weighs_no_more_in_any_metric(project):
    project.setup(lookups(4), wrong_on(0, turn=text("No")), confirm=10).baseline()
    compared = project.run().target["compared"]
    assert compared["before"] == compared["now"] and compared["now"]["tool_selection"] == 0.75


def test_max_drop_may_be_a_mapping_by_metric(project):
    drops = {"accuracy": "5%", "tool_selection": "5%"}
    project.setup(lookups(4), wrong_on(0), max_drop=drops).baseline()
    ran = project.run(script=wrong_on(0, turn=call("refund", {"id": "A", "amount": 1})))
    assert (ran.rules, ran.cases["c0"]["change"]) == (["tool_selection_drop"], "worsened")
    assert project.cli("report", "toolcall-gate-report").rules == ["tool_selection_drop"]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"confirm": "yes"}, "write auto, or a number"),
        ({"confirm": True}, "write auto, or a number"),
        ({"max_drop": {"tool_selecton": 0}}, "did you mean `tool_selection`"),
        ({"max_drop": {"accuracy": 5}}, "write 5%"),
    ],
)
def test_a_bad_rule_names_its_fix(project, config, words):
    ran = project.setup(**config).run()
    assert ran.code == 2 and words in ran.output


def test_confirm_is_suggested_only_when_the_red_rests_on_unstable_cases(project):
    project.setup(lookups(4)).baseline()
    assert "`confirm: auto`" in sent(project, script=wrong_at_first(1, 0))[0].comment
    assert (
        "`confirm: auto`"
        not in sent(project, script=wrong_at_first(1, 0, then=wrong_on(0, 1)))[0].comment
    )
