import json

from gate.testing import http_error, text
from support import lookups, right, sent, wrong_at_first, wrong_on


def test_noise_is_cleared_and_a_break_is_confirmed(project):
    project.setup(lookups(10), confirm=4).baseline()
    assert sent(project)[1] == 30
    ran, requests = sent(project, script=wrong_at_first(3, 0, 1))
    assert (ran.code, requests, ran.cases["c0"]["score"]) == (0, 38, 1)
    assert [t["scored"] for t in ran.cases["c0"]["trials"]] == [False] * 3 + [True] * 4
    ran, _ = sent(project, script=wrong_at_first(3, 0, 1, then=wrong_on(1)))
    assert ran.code == 1 and "95% interval" in ran.comment
    assert "Confirmed, by fresh trials: `c1` passed 0 of 4" in ran.comment
    assert "Noise, by fresh trials: `c0` passed 4 of 4" in ran.comment


def test_confirming_excuses_no_outright_rule_and_an_outage_clears_nothing(project):
    project.setup(lookups(3, mandatory=True), confirm=4, max_errors=3).baseline()
    assert project.run(script=wrong_at_first(3, 0, turn=text("No"))).rules == ["mandatory_call"]
    script = wrong_at_first(3, 0, then=lambda _: http_error(500))
    assert project.run(script=script).rules == ["accuracy_drop"]
    lucky = [right]
    script = wrong_at_first(3, 0, then=lambda r: lucky.pop()(r) if lucky else http_error(500))
    assert project.run(script=script).rules == ["accuracy_drop"]


def test_a_baseline_confirms_what_did_not_pass_every_trial(project):
    project.setup(lookups(2), wrong_at_first(4, 0), confirm=10).baseline("--concurrency", 1)
    cases = json.loads((project.folder / "toolcall-baseline.json").read_text())["targets"]["bot"][
        "cases"
    ]
    assert [(case["passes"], case["trials"]) for case in cases.values()] == [(9, 10), (2, 2)]


def test_confirm_is_suggested_only_when_the_red_rests_on_unstable_cases(project):
    project.setup(lookups(4)).baseline()
    assert "`confirm: 10`" in sent(project, script=wrong_at_first(1, 0))[0].comment
    assert (
        "`confirm: 10`"
        not in sent(project, script=wrong_at_first(1, 0, then=wrong_on(0, 1)))[0].comment
    )


def test_a_confirmed_case_weighs_no_more_in_any_metric(project):
    project.setup(lookups(4), wrong_on(0, turn=text("No")), confirm=10).baseline()
    compared = project.run().target["compared"]
    assert compared["before"] == compared["now"] and compared["now"]["tool_selection"] == 0.75
