"""A case's runs are written as letters: P passed, F failed, E got no answer, M passed with
trials that disagreed, C passed from the cache. A small letter is an inconclusive run."""

import pytest

from gate.verdict.past_runs import PastRun, PastTarget
from gate.verdict.trends import ModelChange, Point, Trend, since_last_pass, trends_of


def target(name="bot", is_conclusive=True, **fields):
    return PastTarget(name, is_conclusive, **fields)


def run(*targets, command="run", verdict="pass"):
    return PastRun("", None, "", command, verdict, list(targets))


def trend(*targets):
    (only,) = trends_of([run(each) for each in targets])
    return only


def night(**letters):
    def having(wanted):
        return {name: name for name, letter in letters.items() if letter.upper() in wanted}

    return target(
        is_conclusive=all(letter.isupper() for letter in letters.values()),
        passed=having("PMC"),
        failed=having("F"),
        unanswered=having("E"),
        mixed=list(having("M")),
        replayed=list(having("C")),
        tested=having("FC"),
    )


def nights(**cases):
    columns = zip(*cases.values(), strict=True)
    return [night(**dict(zip(cases, letters, strict=True))) for letters in columns]


def failing(*targets):
    """Give each failing case, the run in which it broke, and the last that it passed."""
    return [
        (case.id, broke.number, case.last_passed and case.last_passed.number)
        for case, broke in trend(*targets).failing
    ]


def test_each_target_of_each_command_has_its_own_trend():
    a, b = target("a"), target("b")
    runs = [run(a, b), run(a, command="probe"), run(a), run()]
    assert trends_of(runs) == [
        Trend("run", "a", [Point(1, runs[0], a), Point(3, runs[2], a)], [], [], [], True),
        Trend("run", "b", [Point(1, runs[0], b)], [], [], [], False),
        Trend("probe", "a", [Point(2, runs[1], a)], [], [], [], True),
    ]


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("F", [("a", 1, None)]),
        ("PPFF", [("a", 3, 2)]),
        ("FPF", [("a", 3, 2)]),
        ("PFP", []),
        ("PE", []),
        ("PFE", [("a", 2, 1)]),
        ("Pf", [("a", 2, 1)]),
        ("PFp", [("a", 2, 1)]),
        ("PFC", [("a", 2, 1)]),
        ("PCF", [("a", 3, 2)]),
        ("FPCF", [("a", 4, 3)]),
    ],
)
def test_a_case_breaks_in_any_run_and_recovers_only_by_a_live_pass_in_a_whole_one(
    letters, expected
):
    assert failing(*nights(a=letters)) == expected


def test_a_cached_pass_ends_a_failure_if_something_else_was_tested():
    edited = night(a="C")
    edited.tested["a"] = "edited"
    assert failing(night(a="F"), edited) == []


def test_the_case_that_broke_last_comes_first():
    found = failing(*nights(a="FFF", b="PPF", c="PFF"))
    assert found == [("b", 3, 2), ("c", 2, 1), ("a", 1, None)]


def test_a_cached_pass_does_not_hide_the_cases_after_it():
    assert failing(*nights(a="FC", b="PF")) == [("b", 2, 1), ("a", 1, None)]


def test_a_case_is_gone_only_when_a_whole_run_lacks_it():
    assert failing(night(a="F"), night(b="P")) == []
    assert failing(night(a="F"), night(b="p")) == [("a", 1, None)]


@pytest.mark.parametrize(
    ("letters", "runs"),
    [
        ("PFP", [{2}]),
        ("PFPFP", [{2, 4}]),
        ("PEFEP", [{3}]),
        ("MPM", [{1, 3}]),
        ("PPP", []),
        ("PFFP", []),
        ("PPF", []),
        ("PEP", []),
        ("PfP", []),
        ("m", []),
    ],
)
def test_a_case_is_flaky_if_its_trials_disagree_or_it_fails_between_two_passes(letters, runs):
    assert [case.flaky_runs for case in trend(*nights(a=letters)).flaky] == runs


def test_the_flakiest_case_comes_first():
    assert [case.id for case in trend(*nights(a="PM", b="MM", c="MP")).flaky] == ["b", "a", "c"]


def pasts(*targets):
    return {case.id: (case.earlier_ids, broke.number) for case, broke in trend(*targets).failing}


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (target(failed={"b": "q"}), {"b": (["a"], 1)}),
        (target(failed={"b": "other"}), {"b": ([], 2)}),
        (target(failed={"b": "other"}, renamed_from={"b": "a"}), {"b": (["a"], 1)}),
        (target(failed={"b": "q"}, renamed_from={"b": "unknown"}), {"b": (["a"], 1)}),
        (target(failed={"b": "q"}, is_conclusive=False), {"b": (["a"], 1)}),
        (target(failed={"a": "q", "b": "q"}), {"a": ([], 1), "b": ([], 2)}),
        (target(failed={"b": "q"}, not_selected=["a"]), {"a": ([], 1), "b": ([], 2)}),
        (target(failed={"b": "q", "c": "q"}), {"b": (["a"], 1), "c": ([], 2)}),
    ],
)
def test_a_renamed_case_keeps_its_past(later, expected):
    assert pasts(target(failed={"a": "q"}), later) == expected


def test_cases_with_no_digest_are_not_taken_for_each_other():
    assert pasts(target(failed={"a": ""}), target(failed={"b": ""})) == {"b": ([], 2)}


def test_a_case_with_a_past_of_its_own_takes_no_other():
    first = target(failed={"a": "q"}, passed={"b": "q"})
    assert pasts(first, target(failed={"b": "q"})) == {"b": ([], 2)}


def test_a_case_that_gets_its_first_name_back_lists_only_the_others():
    assert pasts(*(target(failed={name: "q"}) for name in "abca")) == {"a": (["b", "c"], 1)}


def served(models, is_conclusive=True):
    return target(served_models=list(models), is_conclusive=is_conclusive)


@pytest.mark.parametrize(
    ("targets", "expected"),
    [
        ([served("a"), served("a"), served("b"), served("a")], [(3, "a"), (4, "b")]),
        ([served("ab"), served("ba")], []),
        ([served("ab"), served("a")], [(2, "ab")]),
        ([served("a"), served(""), served("b")], [(3, "a")]),
        ([served("ab"), served("a", False), served("ab")], []),
        ([served("a"), served("b", False), served("b")], [(2, "a")]),
    ],
)
def test_a_change_of_model_is_told_in_the_run_that_first_shows_it(targets, expected):
    found = trend(*targets)
    changes = [ModelChange(found.points[number - 1], list(was)) for number, was in expected]
    assert found.model_changes == changes


A, B, PART = target("a"), target("b"), target("a", not_selected=["x"])
RED, GREEN = run(A, verdict="fail"), run(A)
BOTH_RED, OUTAGE = run(A, B, verdict="fail"), run(A, verdict="inconclusive")


@pytest.mark.parametrize(
    ("runs", "streak"),
    [
        ([], []),
        ([RED, GREEN], []),
        ([RED, GREEN, OUTAGE, RED], [OUTAGE, RED]),
        ([RED, run(A, command="probe"), run(PART), RED], [RED, RED]),
        ([run(A, command="probe", verdict="fail"), run(PART, verdict="fail"), RED], [RED]),
        ([BOTH_RED, GREEN, BOTH_RED], [BOTH_RED, BOTH_RED]),
        ([BOTH_RED, GREEN, RED], [RED]),
        ([RED, GREEN, BOTH_RED], [BOTH_RED]),
    ],
)
def test_only_an_unfiltered_pass_of_the_same_command_and_targets_ends_a_streak(runs, streak):
    assert since_last_pass(runs, "run") == streak
