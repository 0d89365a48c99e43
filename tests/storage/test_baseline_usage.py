from dataclasses import replace

import pytest

from gate.core.baseline import Spending
from gate.core.chat import Usage
from gate.core.snapshot import Snapshot
from gate.storage.baseline.usage import CaseUsage, shared_tokens_of, typical, updated_usage
from verdict_support import case, recorded, target, trial

KEPT = CaseUsage(900, 1, 100, 400)  # 1000 input tokens, with the prompt below
NEAR, FAR = (1001, 101, 401), (5000, 100, 400)


def setup(**fields):
    """Build a setup whose prompt, with the `[]` of its tools, comes to 100 tokens."""
    return Snapshot(**({"system": {"system": ["x" * 398]}} | fields))


def spending(letter, input_tokens, output_tokens=100, latency_ms=400, **fields):
    usage = Usage(input_tokens, output_tokens)
    return trial(letter, usage=usage, latency_ms=latency_ms, **({"requests": 1} | fields))


def played(name, letters, spent, **fields):
    trials = [spending(letter, *spent) for letter in letters]
    return case(name, trials=trials, score=letters.count("P") / len(letters), **fields)


def as_usage(spent):
    return CaseUsage(spent[0] - 100, 1, *spent[1:])


def measured(*trials, prompt=None):
    return updated_usage(
        {}, None, target([case("a", trials=list(trials))], setup=prompt or setup())
    )


def after(old, *cases, kept=KEPT, **fields):
    """Return the usage after these cases ran against a baseline in which each had `kept`."""
    return updated_usage(
        dict.fromkeys(old.cases, kept), old, target(list(cases), setup=setup(**fields))
    )


def test_the_shared_tokens_are_added_back_for_each_step():
    assert CaseUsage(7, 3, 5, 9).spending(100) == Spending(307, 5, 9)


def test_input_tokens_do_not_fall_below_zero_when_the_tools_shrink():
    assert CaseUsage(-50, 1, 5, 9).spending(10) == Spending(0, 5, 9)


def test_the_estimate_is_a_token_for_four_characters_of_the_tools_and_the_prompt():
    tools = {"find": {"name": "find"}}  # 18 characters as a list
    assert shared_tokens_of(Snapshot(tools=tools)) == 4
    assert shared_tokens_of(Snapshot(tools=tools, system={"system": ["ab", "cd"]})) == 5
    assert shared_tokens_of(Snapshot(tools=tools, system={"system": ["ab", "cde"]})) == 6


def test_what_a_case_overrides_is_not_shared():
    own = Snapshot(tools={"find@a.yaml": {"name": "find"}}, system={"system@a.yaml": ["x" * 40]})
    assert shared_tokens_of(own) == 0


def test_typical_spending_is_mean_tokens_and_median_latency():
    cases = [Spending(10, 1, 100), Spending(10, 1, 200), Spending(42, 8, 9000)]
    assert typical(cases) == Spending(21, 3, 200)


def test_steps_are_the_median_of_requests_whether_sent_or_replayed():
    counts = [(1, 0), (1, 2), (9, 0)]
    trials = [spending("P", 1000, 20, 30, requests=sent, replayed=old) for sent, old in counts]
    assert measured(*trials) == {"a": CaseUsage(700, 3, 20, 30)}


@pytest.mark.parametrize(("letter", "fields"), [("E", {}), ("P", {"confirming": True})])
def test_only_answered_opening_trials_are_measured(letter, fields):
    other = spending(letter, 9000, requests=9, **fields)
    assert measured(spending("P", 1000), other) == {"a": KEPT}


@pytest.mark.parametrize(
    ("reported", "own", "steps"), [(0, 0, 0), (49, 49, 0), (50, -50, 1), (100, -100, 2)]
)
def test_steps_count_only_while_the_reported_tokens_cover_half_of_the_estimate(
    reported, own, steps
):
    assert measured(spending("P", reported, requests=3)) == {"a": CaseUsage(own, steps, 100, 400)}


def test_a_target_with_no_tools_and_no_prompt_owns_all_its_tokens():
    assert measured(spending("P", 1, requests=2), prompt=Snapshot())["a"] == CaseUsage(
        1, 2, 100, 400
    )


def test_a_case_with_no_scored_answer_or_no_opening_answer_is_not_measured():
    assert measured(trial("E"), spending("P", 1000, scored=False)) == {}
    confirmed = case("a", trials=[trial("E"), trial("P", confirming=True)], scored_by="fresh")
    assert updated_usage({}, None, target([confirmed])) == {}


def test_a_case_that_did_not_run_or_got_no_answer_keeps_its_figures():
    old = recorded(a="P", lost="P", left="P")
    for spent, now in ((NEAR, KEPT), (FAR, as_usage(FAR))):
        usage = after(old, played("a", "P", spent), case("lost", "E"))
        assert usage == {"a": now, "lost": KEPT, "left": KEPT}


def test_a_new_case_and_an_edited_one_are_measured_and_do_not_move_the_others():
    cases = [played("a", "P", NEAR), played("b", "P", FAR, digest="x"), played("new", "P", FAR)]
    usage = after(recorded(a="P", b="P"), *cases)
    assert usage == {"a": KEPT, "b": as_usage(FAR), "new": as_usage(FAR)}


@pytest.mark.parametrize(
    ("now", "is_refreshed"),
    [
        ({}, False),
        ({"served_models": ["m-1"]}, False),
        ({"served_models": []}, False),
        ({"served_models": ["m-1", "m-3"]}, True),
        ({"model": "n"}, True),
        ({"protocol": "q"}, True),
    ],
)
def test_another_model_refreshes_the_cases_that_ran(now, is_refreshed):
    before = {"protocol": "p", "model": "m", "served_models": ["m-1", "m-2"]}
    old = replace(recorded(a="P", left="P"), setup=setup(**before))
    usage = after(old, played("a", "P", NEAR), **(before | now))
    assert usage == {"a": as_usage(NEAR) if is_refreshed else KEPT, "left": KEPT}


@pytest.mark.parametrize("letter", "PF")
@pytest.mark.parametrize(
    ("larger", "is_refreshed"),
    [
        ((1170, 170, 1300), False),
        ((1171, 100, 400), True),
        ((1000, 171, 400), True),
        ((1000, 100, 1301), True),
    ],
)
def test_steady_cases_are_refreshed_by_a_large_move_either_way(letter, larger, is_refreshed):
    smaller = (1000, 100, 400)
    for before, now in ((smaller, larger), (larger, smaller)):
        usage = after(recorded(a=letter), played("a", letter, now), kept=as_usage(before))
        assert usage == {"a": as_usage(now if is_refreshed else before)}


@pytest.mark.parametrize(("before", "now"), [("PF", "PF"), ("PF", "PP"), ("PP", "PF"), ("PF", "F")])
def test_a_flaky_case_keeps_its_figures_however_far_they_move(before, now):
    assert after(recorded(a=before), played("a", now, FAR)) == {"a": KEPT}


def test_a_flaky_case_is_refreshed_along_with_the_steady_ones():
    usage = after(recorded(a="P", b="PF"), played("a", "P", FAR), played("b", "PF", NEAR))
    assert usage == {"a": as_usage(FAR), "b": as_usage(NEAR)}


@pytest.mark.parametrize(("before", "now"), ["PF", "FP"])
def test_a_case_that_broke_or_was_mended_is_refreshed_alone(before, now):
    usage = after(recorded(a="P", b=before), played("a", "P", NEAR), played("b", now, FAR))
    assert usage == {"a": KEPT, "b": as_usage(FAR)}
