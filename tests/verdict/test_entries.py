from dataclasses import replace

import pytest

from gate.core.baseline import BaselineCase, Spending
from gate.core.kinds import FindingKind
from gate.core.limits import Rules
from gate.verdict.baseline.entries import entries_for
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
        ((7, 7), (9, 9), True),
        ((8, 8), (9, 9), False),
        ((8, 8), (36, 40), False),
        ((8, 8), (35, 40), True),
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
        ((9, 39), (30, 39), True),
        ((8, 8), (22, 39), False),
        ((7, 7), (22, 39), True),
    ],
)
def test_a_routine_recording_follows_only_a_change_beyond_doubt(before, now, is_recorded):
    old = entries(cases(letters(*before)))
    new = entries(cases(letters(*now)), old, is_routine=True)
    assert counts(new["a"]) == (now if is_recorded else before)


def test_an_unanswered_case_gets_no_entry_and_an_answered_one_has_its_spending():
    made = entries([case("a", "EE"), case("b", trials=[trial("P", latency_ms=7)])])
    assert made == {"b": BaselineCase(1, 1, wrong_tools=[], spending=Spending(latency_ms=7))}


def test_a_worse_way_of_failing_in_half_of_the_trials_is_recorded():
    now = case("a", trials=[trial("F", FindingKind.WRONG_TOOL), trial("F")])
    assert entries([now], entries(cases("FF")))["a"].kinds == ["wrong_tool", "wrong_value"]


@pytest.mark.parametrize(
    ("passes", "kind", "is_recorded"),
    [
        (0, FindingKind.WRONG_TOOL, True),
        (1, FindingKind.WRONG_TOOL, False),
        (0, FindingKind.WRONG_VALUE, False),
    ],
)
def test_a_routine_recording_takes_a_new_failure_only_if_no_trial_passes(passes, kind, is_recorded):
    old = entries(cases(letters(2, 9)))
    now = case("a", trials=[trial("P")] * passes + [trial("F", kind)] * (9 - passes))
    assert (entries([now], old, is_routine=True) != old) is is_recorded


def test_an_entry_that_keeps_its_counts_gains_what_an_older_format_lacked():
    old = BaselineCase(1, 3, [FindingKind.WRONG_VALUE])
    now = case("a", "PF", asked="what", checks=["a check"])
    gained = {"wrong_tools": [], "failed_step": 1, "spending": Spending()}
    assert entries([now], {"a": old})["a"] == replace(
        old, asked="what", checks=now.checks, **gained
    )


@pytest.mark.parametrize(
    "old",
    [
        BaselineCase(1, 3, [FindingKind.WRONG_TOOL], wrong_tools=["list"], failed_step=2),
        BaselineCase(3, 3, wrong_tools=[]),
    ],
)
def test_an_entry_that_keeps_its_counts_keeps_how_it_failed_and_what_it_spent(old):
    old = {"a": replace(old, spending=Spending(1, 2, 3))}
    assert entries(cases("PPF"), old) == old


@pytest.mark.parametrize(
    ("before", "now", "is_recorded"),
    [
        ((1, 3), (1, 2), False),
        ((2, 3), (1, 2), False),
        ((2, 3), (1, 3), True),
        ((3, 3), (1, 2), True),
        ((0, 3), (1, 2), True),
    ],
)
def test_accepting_a_red_spares_only_a_flaky_entry_that_would_lose_trials(before, now, is_recorded):
    old = entries(cases(letters(*before), *["PP"] * 4))
    new = entries(cases(letters(*now), *["PF"] * 4), old, Rules())
    assert [counts(new[name]) for name in "ab"] == [now if is_recorded else before, (1, 2)]


def test_a_flaky_entry_that_did_not_fall_is_spared_when_another_has_to_go():
    old = entries(cases(letters(30, 39), letters(19, 39)))
    new = entries(cases("PF", "PF"), old, Rules())
    assert [counts(entry) for entry in new.values()] == [(1, 2), (19, 39)]


def test_a_rule_that_no_baseline_excuses_replaces_no_entry():
    old = entries(cases("PP"))
    assert entries(cases("PF"), old, Rules(max_drop=1, min_accuracy=1)) == old


def test_choosing_entries_leaves_the_results_as_they_were():
    ran = decided(cases("PF")).targets[0]
    entries_for(ran, entries(cases("PP")), Rules(), is_routine=False)
    assert ran == decided(cases("PF")).targets[0]
