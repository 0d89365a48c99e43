import pytest

from gate.core.results import Metrics, Setup
from verdict_support import case, cases, decided, decided_run, recorded, target, trial


@pytest.mark.parametrize(
    ("before", "now", "change", "baseline_score"),
    [
        ("PP", "PF", "regressed", 1),
        ("FF", "PF", "improved", 0),
        ("PF", "PPFF", "unchanged", 0.5),
        ("PP", "EE", "unchanged", 1),
    ],
)
def test_a_case_is_compared_by_its_score(before, now, change, baseline_score):
    compared = case("a", now)
    decided([compared], recorded(a=before))
    assert (compared.change, compared.baseline_score) == (change, baseline_score)


def test_a_case_that_the_baseline_lacks_is_new_whatever_it_was_before():
    new = case("b", trials=[trial("P", warnings=["y", "x"])], baseline_score=1, edited=True)
    bot = decided([new], recorded(a="PP")).targets[0]
    assert (new.change, new.baseline_score, new.edited) == ("new", None, False)
    assert new.new_warnings == ["x", "y"]
    assert bot.compared is None


@pytest.mark.parametrize(("digest", "edited"), [("now", False), ("earlier", True), ("", False)])
def test_a_case_is_edited_if_the_baseline_has_another_digest(digest, edited):
    baseline, compared = recorded(a="P"), case("a", "P", digest="now")
    baseline.cases["a"].digest = digest
    decided([compared], baseline)
    assert compared.edited is edited


def test_a_warning_that_the_baseline_has_is_not_new():
    baseline, warned = recorded(a="P"), case("a", trials=[trial("P", warnings=["old", "new"])])
    baseline.cases["a"].warnings = ["old"]
    decided([warned], baseline)
    assert warned.new_warnings == ["new"]


def test_a_skipped_or_filtered_case_is_not_removed():
    baseline = recorded(z="P", a="P", b="P", c="P", y="P")
    bot = target([case("a", "P"), case("b", skip="later")], baseline, not_selected=["c"])
    decided_run(bot)
    assert bot.removed == ["y", "z"]


def test_an_unanswered_case_keeps_its_old_score_and_others_are_left_out():
    its_cases = [*cases("FF", "EE", "FF"), case("d", skip="later")]
    compared = decided(its_cases, recorded(a="PP", b="PF", d="PP")).targets[0].compared
    assert (compared.cases, compared.drop) == (2, 0.5)
    assert (compared.before, compared.now) == (Metrics(0.75, 0), Metrics(0.25, 0))
    assert compared.interval == pytest.approx([-1, 0.193], abs=0.001)


def test_the_setup_is_compared_only_with_a_baseline():
    streamed = target(cases("P"), recorded(a="P"), setup=Setup(streams=[True]))
    alone = target(cases("P"), setup=Setup(streams=[True]))
    decided_run(streamed, alone)
    assert [change.summary for change in streamed.changes] == ["the `stream` setting"]
    assert alone.changes == []
