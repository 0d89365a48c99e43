from dataclasses import replace

import pytest

from gate.core.baseline import BaselineCase, BaselineTarget
from gate.core.judgement import Judgement
from gate.suite.cases.checks import SKIPPED
from gate.verdict.baseline.renames import (
    follow_renames,
    for_recording,
    for_suite,
    old_ids,
    old_target_names,
    rekeyed,
)
from verdict_support import (
    as_run,
    baseline_of,
    entries_of,
    entry_of,
    recorded,
    suite_of,
    suite_target,
    target,
    written,
)

A, B, C = written("a"), written("b"), written("c")
X, Y = written("x", "a"), written("y", "b")  # A and B, renamed


def run_of(*its_cases, **fields):
    return Judgement(targets=[target([as_run(each) for each in its_cases], **fields)])


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ([A, B], {}),
        ([X, B, C], {"x": "a"}),
        ([written("x", "a", {"id": 2})], {"x": "a"}),
        ([written("a", "another prompt")], {}),
        ([written("b", "a"), written("a", "b")], {"b": "a", "a": "b"}),
        ([written("a", "a stand-in"), X], {"x": "a"}),
        ([X, A], {}),
        ([X, written("a", arguments={"id": 2})], {}),
        ([X, written("copy", "a")], {"x": "a"}),
    ],
)
def test_a_case_is_known_by_what_it_asks(now, expected):
    assert old_ids(entries_of(A, B), now) == expected


def test_cases_that_ask_the_same_are_told_apart_by_what_they_expect():
    before = entries_of(written("a", "p", {"id": 1}), written("b", "p", {"id": 2}))
    now = [written("y", "p", {"id": 2}), written("x", "p", {"id": 1})]
    assert old_ids(before, now) == {"x": "a", "y": "b"}
    assert old_ids(before, [replace(each, digest="new") for each in now]) == {"x": "a", "y": "b"}


def test_a_baseline_of_format_1_knows_a_case_by_its_digest():
    before = BaselineTarget({"a": BaselineCase(2, 2, digest=A.digest), "b": BaselineCase(2, 2)})
    assert old_ids(before, [X, Y]) == {"x": "a"}
    assert old_ids(before, [X, A]) == {}
    assert old_ids(before, [X, replace(written("a", "a stand-in"), asked="")]) == {"x": "a"}


def test_entries_move_to_their_new_ids_and_stay_sorted():
    before = replace(recorded(a="P", b="F", c="PF"), sampling="ignored")
    assert rekeyed(before, {}) == before
    moved = rekeyed(before, {"z": "a", "a": "b"})
    assert moved == replace(recorded(a="F", c="PF", z="P"), sampling="ignored")
    assert list(moved.cases) == ["a", "c", "z"]


def test_taking_the_id_of_a_removed_case_does_not_hide_its_entry():
    moved = rekeyed(recorded(a="P", b="F"), {"b": "a"})
    assert moved == recorded(**{"b": "P", "b (the earlier one)": "F"})


def test_a_suite_renames_the_entries_of_its_own_targets():
    before = baseline_of(bot=entries_of(A, B), idle=entries_of(A))
    suite = suite_of(suite_target(X, name="new"), suite_target(X, B))
    assert for_suite(before, suite) == baseline_of(bot=entries_of(X, B), idle=entries_of(A))
    assert before.targets["bot"] == entries_of(A, B)


def test_a_run_learns_what_its_cases_were_called():
    results = run_of(X, B)
    results.targets.extend(run_of(X, name="new").targets)
    results = follow_renames(baseline_of(bot=entries_of(A, B)), results)
    assert [each.baseline for each in results.targets] == [entries_of(X, B), None]
    were = [[case.renamed_from for case in each.cases] for each in results.targets]
    assert were == [["a", ""], [""]]


def test_a_copy_does_not_take_the_entry_of_a_case_that_did_not_run():
    before = baseline_of(bot=entries_of(A))
    assert follow_renames(before, run_of(X, not_selected=["new", "a"])).targets[
        0
    ].baseline == entries_of(A)


def test_a_renamed_case_that_did_not_run_is_known_by_the_entry_that_the_run_found():
    results = run_of(X, not_selected=["y"], baseline=entries_of(X, Y))
    followed = follow_renames(baseline_of(bot=entries_of(A, B)), results)
    assert followed.targets[0].baseline == entries_of(X, Y)


def test_a_first_recording_has_nothing_to_prepare():
    assert for_recording(None, run_of(A), suite_of(suite_target(A))) is None


@pytest.mark.parametrize(("is_partial", "expected"), [(False, [X, Y]), (True, [B, X])])
def test_recording_follows_a_case_that_did_not_run_only_in_a_whole_suite(is_partial, expected):
    suite = suite_of(suite_target(X, Y), is_partial=is_partial)
    prepared = for_recording(baseline_of(bot=entries_of(A, B)), run_of(X), suite)
    assert prepared == baseline_of(bot=entries_of(*expected))


def test_recording_accepts_a_skip_and_keeps_the_counts():
    now = [written("a", skip="later"), B, written("new", skip="later")]
    results = Judgement(targets=[target([], name="other"), *run_of(*now).targets])
    prepared = for_recording(baseline_of(bot=entries_of(A, B)), results, suite_of())
    skipped = entry_of(A, checks=sorted([*A.checks, SKIPPED]))
    expected = replace(entries_of(), cases={"a": skipped, "b": entry_of(B)})
    assert prepared == baseline_of(bot=expected)


def test_a_new_target_replaces_only_one_that_is_gone():
    before = baseline_of(bot=entries_of(A), idle=entries_of(A))
    bot, idle, new = (suite_target(A, name=name) for name in ("bot", "idle", "new"))
    assert old_target_names(before, suite_of(bot, new, idle=[idle])) == {}
    assert old_target_names(before, suite_of(bot)) == {}
    assert old_target_names(before, suite_of(bot, new)) == {"new": "idle"}


@pytest.mark.parametrize(("like", "unlike"), [("p", "q"), ("q", "p")])
def test_a_renamed_target_is_known_by_its_model_and_then_by_its_cases(like, unlike):
    suite = suite_of(suite_target(X, Y, name="new"))
    by_model = baseline_of(**{like: entries_of(), unlike: entries_of(A, B, model="n")})
    by_cases = baseline_of(**{like: entries_of(A, B), unlike: entries_of(X, C)})
    assert old_target_names(by_model, suite) == old_target_names(by_cases, suite) == {"new": like}


def test_a_vanished_target_goes_to_one_new_target():
    suite = suite_of(suite_target(A, name="like"), suite_target(B, name="unlike"))
    assert old_target_names(baseline_of(old=entries_of(A)), suite) == {"like": "old"}
