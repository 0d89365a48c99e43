import json

import pytest

from gate.testing import call, http_error, text
from support import FIND, REFUND, finds, lookups, right, sent, tool, wrong_at_first, wrong_on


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


EDITS = {
    "tool:refund": {"tools": [FIND, REFUND | {"description": "BAD"}]},
    "tool:BAD": {"tools": [FIND, REFUND, tool("BAD", {})]},
    "system": {"system": "BAD"},
    "model": {"target": {"model": "BAD"}},
    "params": {"target": {"params": {"user": "BAD"}}},
}


def thrown_off(request):
    return call("find", {"id": "B"}) if "BAD" in request.text else right(request)


@pytest.mark.parametrize("piece", EDITS)
def test_blame_names_the_guilty_edit_among_others(project, piece):
    project.setup(lookups(5)).baseline()
    harmless = {
        "system": "New",
        "target": {"model": "n"},
        "tools": [FIND | {"description": "x"}, REFUND],
    }
    ran = project.setup(lookups(5), thrown_off, **harmless | EDITS[piece]).run("--blame")
    blame = ran.target["blame"]
    assert (ran.code, blame["cause"], blame["edits"]) == (1, "edit", [piece])
    assert "fixes 3 of 3" in ran.comment and 0 < blame["requests"] <= 60
    if piece == "tool:refund":
        assert "restoring the description of `refund`" in ran.comment and "BAD" in blame["diff"]


def test_blame_tells_drift_even_with_the_old_replies_in_the_cache(project):
    project.setup(lookups(3)).baseline("--cache", "c")
    # The first search finds an edit. Were its passing replies kept, the second would too.
    first = project.setup(lookups(3), thrown_off, system="BAD").run("--blame", "--cache", "c")
    assert first.target["blame"]["cause"] == "edit"
    ran = project.run("--blame", "--cache", "c", script=wrong_on(0, 1, 2))
    assert ran.target["blame"]["cause"] == "drift" and "the provider changed" in ran.comment


def test_blame_knows_an_edited_case_an_outage_and_its_budget(project):
    project.setup(lookups(3)).baseline()
    cases = [lookups(1)[0] | {"expect": finds("Z")}, *lookups(3)[1:]]
    assert project.setup(cases).run("--blame").target["blame"]["edits"] == ["case"]
    retired = lambda r: thrown_off(r) if "BAD" in r.text else http_error(404)  # noqa: E731
    ran = project.setup(lookups(3), retired, **EDITS["model"]).run("--blame")
    assert (ran.code, ran.target["blame"]["cause"]) == (1, "unknown")
    project.setup(lookups(3), thrown_off, blame_budget=4, **EDITS["system"])
    assert sent(project, "--blame")[1] == 9 + 4


def test_a_confirmed_case_weighs_no_more_in_any_metric(project):
    project.setup(lookups(4), wrong_on(0, turn=text("No")), confirm=10).baseline()
    compared = project.run().target["compared"]
    assert compared["before"] == compared["now"] and compared["now"]["tool_selection"] == 0.75
