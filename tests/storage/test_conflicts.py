from dataclasses import replace

import pytest

from gate.core.baseline import Baseline, Spending
from gate.core.snapshot import Snapshot
from gate.storage.baseline.conflicts import sides_of, undisputed
from gate.storage.baseline.file import StoredBaseline
from gate.storage.baseline.usage import CaseUsage
from verdict_support import recorded

OURS, THEIRS = CaseUsage(1, 1, 1, 1), CaseUsage(2, 2, 2, 2)


def side(usage=None, **targets):
    """Build one side of a merge, in which every case has the given usage."""
    by_target = {name: dict.fromkeys(target.cases, usage) for name, target in targets.items()}
    return StoredBaseline(Baseline(2, targets), by_target if usage else {})


@pytest.mark.parametrize("ancestor", ["", "||||||| base\nold\n", "|||||||\nold\n"])
def test_each_side_gets_its_own_lines_of_every_conflict(ancestor):
    first = f"<<<<<<< HEAD\na\nb\n{ancestor}=======\nc\n>>>>>>> branch\n"
    last = f"<<<<<<< HEAD\n{ancestor}=======\nd\n>>>>>>> branch"
    assert sides_of(f"top\n{first}middle\n{last}") == ("top\na\nb\nmiddle\n", "top\nc\nmiddle\nd\n")


def test_marks_within_a_line_are_no_conflict():
    text = '"<<<<<<< a",\n"=======",\n">>>>>>> b"\n'
    assert sides_of(text) == (text, text)


def test_a_case_is_kept_if_the_sides_agree_or_only_one_has_it():
    ours = side(OURS, bot=recorded(z="P", same="PF", mine="P", a="PP"))
    theirs = side(THEIRS, bot=recorded(z="F", same="PF", yours="F", a="PPP"))
    joined, disputed = undisputed(ours, theirs)
    assert disputed == {"bot": ["a", "z"]}
    assert joined.baseline == Baseline(2, {"bot": recorded(same="PF", mine="P", yours="F")})
    assert joined.usage == {"bot": {"same": OURS, "mine": OURS, "yours": THEIRS}}


def test_what_a_case_spends_is_no_dispute():
    ours, theirs = recorded(a="P"), recorded(a="P")
    ours.cases["a"].spending, theirs.cases["a"].spending = Spending(1), Spending(2)
    joined, disputed = undisputed(side(bot=ours), side(bot=theirs))
    assert (joined.baseline.targets, disputed) == ({"bot": ours}, {"bot": []})


def test_a_target_that_only_one_side_has_is_kept_whole():
    mine, yours = recorded(a="P"), recorded(a="F")
    joined, disputed = undisputed(side(OURS, mine=mine), side(THEIRS, yours=yours))
    assert (joined.baseline.targets, disputed) == ({"mine": mine, "yours": yours}, {})
    assert joined.usage == {"mine": {"a": OURS}, "yours": {"a": THEIRS}}


def test_a_target_keeps_our_setup():
    ours, theirs = (
        replace(recorded(a="P"), setup=Snapshot(model=name)) for name in ("ours", "other")
    )
    joined, _ = undisputed(side(bot=ours), side(bot=theirs))
    assert joined.baseline.targets["bot"].setup.model == "ours"


def test_usage_comes_from_the_side_that_has_any():
    bare, measured = side(bot=recorded(a="P")), side(THEIRS, bot=recorded(a="P"))
    for sides in ((bare, measured), (measured, bare)):
        assert undisputed(*sides)[0].usage == {"bot": {"a": THEIRS}}
