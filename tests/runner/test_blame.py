import pytest

from gate.testing import call, http_error
from support import FIND, REFUND, finds, lookups, right, sent, tool, wrong_on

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
