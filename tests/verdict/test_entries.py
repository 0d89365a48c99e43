import pytest

from gate.core.kinds import FindingKind
from gate.core.results import Rules
from gate.verdict.entries import entries_for
from verdict_support import case, cases, decided, trial

LENIENT = Rules(max_drop=1)


def entries(its_cases, old=None, rules=LENIENT, is_routine=False):
    return entries_for(decided(its_cases).targets[0], old or {}, rules, is_routine=is_routine)


def letters(passes, trials):
    return "P" * passes + "F" * (trials - passes)


def counts(entry):
    return entry.passes, entry.trials


@pytest.mark.parametrize(
    ("before", "now", "is_recorded"),
    [
        ((2, 2), (0, 2), True),
        ((0, 2), (2, 2), True),
        ((2, 2), (1, 2), False),
        ((1, 2), (2, 2), False),
        ((1, 2), (0, 2), False),
        ((2, 2), (9, 9), True),
        ((9, 9), (2, 2), False),
        ((9, 9), (0, 2), True),
        ((9, 9), (37, 39), False),
        ((9, 9), (30, 39), True),
        ((33, 39), (9, 9), False),
        ((15, 39), (9, 9), True),
        ((25, 39), (20, 39), False),
        ((30, 39), (15, 39), True),
    ],
)
def test_counts_are_replaced_only_for_more_than_chance(before, now, is_recorded):
    old = entries(cases(letters(*before)))
    assert counts(entries(cases(letters(*now)), old)["a"]) == (now if is_recorded else before)


def test_an_edited_case_is_always_recorded():
    old = entries([case("a", "PP", digest="1")])
    assert counts(entries([case("a", "PF", digest="2")], old)["a"]) == (1, 2)


def test_a_new_way_of_failing_is_recorded_if_it_is_consistent():
    old = entries(cases("FF"))
    other = trial("F", FindingKind.TEXT_MISMATCH)
    assert entries([case("a", trials=[other, trial("F")])], old) == old
    assert entries([case("a", trials=[other, other])], old)["a"].kinds == ["text_mismatch"]


def test_a_case_that_now_fails_whenever_it_is_streamed_is_recorded():
    trials = [trial("P"), trial("P"), trial("F", stream=True), trial("F", stream=True)]
    assert counts(entries([case("a", trials=trials)], entries(cases("PPPP")))["a"]) == (2, 4)


def test_a_red_run_becomes_green_and_a_flaky_case_keeps_its_depth_if_it_can():
    old = entries(cases("PP", "PP", letters(20, 39)))
    new = entries(cases("PF", "PF", "PF"), old, Rules())
    assert [counts(entry) for entry in new.values()] == [(1, 2), (1, 2), (20, 39)]
    new = entries(cases("PP", "PP", "FF"), old, Rules())
    assert [counts(entry) for entry in new.values()] == [(2, 2), (2, 2), (0, 2)]


def test_a_warning_stays_until_no_case_has_it():
    def warned(name):
        return case(name, trials=[trial("P", warnings=["odd"])])

    old = entries([warned("a"), case("b", "P")])
    moved = entries([case("a", "P"), warned("b")], old)
    assert [entry.warnings for entry in moved.values()] == [["odd"], ["odd"]]
    assert [entry.warnings for entry in entries(cases("P", "P"), moved).values()] == [[], []]


@pytest.mark.parametrize(
    ("before", "now", "is_recorded"),
    [
        ((9, 9), (22, 39), False),
        ((30, 39), (19, 39), False),
        ((30, 39), (9, 39), True),
        ((9, 9), (0, 9), True),
    ],
)
def test_a_routine_recording_follows_only_a_change_beyond_doubt(before, now, is_recorded):
    old = entries(cases(letters(*before)))
    new = entries(cases(letters(*now)), old, is_routine=True)
    assert counts(new["a"]) == (now if is_recorded else before)
