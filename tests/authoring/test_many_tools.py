import pytest

from gate.authoring.lint.look_alikes import similar_descriptions, similar_names
from support import FIND, TEXT, tool

FOOTER = "\nErrors:\n400: Bad input\n401: Sign in first\n404: No such thing\n500: Our fault\n" * 3
TAIL = " through the public interface of the warehouse, as the account that is signed in right now"


def test_many_warnings_fit_one_screen_and_all_lists_each(project):
    extra = [tool(f"t{n}", {"a": TEXT}) | {"description": ""} for n in range(150)]
    project.setup(tools=[FIND, *extra])
    ran = project.cli("validate")
    assert ran.code == 0 and len(ran.output.splitlines()) <= 24
    assert "150 tools have no case that expects a call: `t0`, `t1`, `t2` and 147 more" in ran.output
    assert "150 tools have no description" in ran.output
    assert "no case is mandatory" in ran.output and "--all" in ran.output
    everything = project.cli("validate", "--all").output
    assert everything.count("no case expects a call to") == 150 and "--all" not in everything


@pytest.mark.parametrize(
    ("descriptions", "pairs"),
    [
        (["Pack a crate" + FOOTER, "Pay a driver" + FOOTER], []),
        ([FOOTER + "Pack a crate", FOOTER + "Pay a driver"], []),
        (["Pack" + TAIL, "Pay" + TAIL, "Ship" + TAIL], []),
        (["Star a repository of the user", "Unstar a repository of the user"], []),
        (["Enables" + TAIL, "Disables" + TAIL], []),
        (["Adds" + TAIL, "Removes" + TAIL], []),
        (["", ""], []),
        (["Pack a crate" + FOOTER, "Packs a crate" + FOOTER], [(0, 1)]),
        (["Pack" + TAIL] * 3, [(0, 1), (0, 2), (1, 2)]),
        (["List the open orders of a user", "List the open order of a user"], [(0, 1)]),
    ],
)
def test_descriptions_are_compared_without_boilerplate_and_opposites(descriptions, pairs):
    assert list(similar_descriptions(descriptions)) == pairs


@pytest.mark.parametrize(
    ("names", "pairs"),
    [
        (["star_repository", "unstar_repository"], []),
        (["getUserSettings", "setUserSettings"], []),
        ([f"acme_warehouse_api_{verb}" for verb in ("pay", "pack", "ship")], []),
        (["list_issue", "list_issues"], [(0, 1)]),
        (["get_user", "getUser"], [(0, 1)]),
    ],
)
def test_names_are_compared_without_a_shared_prefix_and_opposites(names, pairs):
    assert list(similar_names(names)) == pairs
