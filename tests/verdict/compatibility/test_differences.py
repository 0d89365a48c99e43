from gate.verdict.compatibility.differences import (
    Difference,
    additive,
    breaking,
    count_breaking,
    wording,
)


def test_each_kind_keeps_its_summary():
    assert breaking("a") == Difference("breaking", "a")
    assert additive("b") == Difference("additive", "b")
    assert wording("c") == Difference("wording", "c")


def test_a_path_reads_from_the_outside_in_with_no_dot_before_an_item():
    inner = breaking("was removed").under("state").under("[]").under("filters")
    assert inner.path_text == "filters[].state"
    assert breaking("was removed").path_text == ""


def test_only_breaking_differences_are_counted():
    assert count_breaking([breaking("a"), additive("b"), wording("c"), breaking("d")]) == 2
    assert count_breaking([]) == 0
