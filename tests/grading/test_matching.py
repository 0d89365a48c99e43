from itertools import permutations

import pytest

from gate.core.chat import Reply
from gate.suite.model import ExpectedCall
from grading_support import (
    NO_CALL,
    PAY,
    PAYS,
    SEARCH,
    A,
    B,
    RecordingJudge,
    call,
    calls,
    converse,
    expect,
    finds,
    grade,
    kinds,
    messages,
    offer,
    step,
    toolbox,
)
from support import INTEGER, obj

FINDS_A = expect(finds("A"))


@pytest.mark.parametrize("made", [(A, B), (B, A)])
def test_calls_are_paired_by_best_match_and_not_first_fit(made):
    expectation = expect(finds({"$one_of": ["A", "B"]}), finds("A"))
    assert kinds(grade(expectation, calls(*made))) == []


def test_the_order_of_the_calls_does_not_break_a_tie():
    wrong = [call("find", {"id": letter}) for letter in "XYZ"]
    expectation = expect(finds("A"), finds("B"), finds("C"))
    seen = {frozenset(messages(grade(expectation, calls(*made)))) for made in permutations(wrong)}
    assert len(seen) == 1


def test_ordered_calls_that_fit_either_place_keep_their_order():
    expectation = expect(*[ExpectedCall("find")] * 3, ordered=True)
    for made in permutations([A, B, call("find", {"id": "C"})]):
        assert kinds(grade(expectation, calls(*made))) == []


def flawed_paths(wanted, made):
    """Grade calls to a tool with the fields a, b and c, each call written as three digits."""

    def arguments(digits):
        return {name: int(digit) for name, digit in zip("abc", digits, strict=True) if digit != "?"}

    tools = toolbox(offer("t", obj(dict.fromkeys("abc", INTEGER))))
    expectation = expect(*[ExpectedCall("t", arguments(each)) for each in wanted], ordered=True)
    reply = calls(*[call("t", arguments(each)) for each in made])
    return [finding.path for finding in grade(expectation, reply, tools=tools).findings]


def test_a_flawed_call_is_paired_with_the_nearest_expected_one():
    assert flawed_paths(["111", "222"], ["223", "113"]) == ["c", "c"]


def test_a_flawless_pair_is_kept_even_if_splitting_it_would_give_fewer_flaws():
    assert flawed_paths(["1??", "112"], ["111", "222"]) == ["a", "b"]
    assert flawed_paths(["1??", "112"], ["111", "221"]) == ["a", "b", "c"]


def test_order_is_reported_only_when_nothing_else_is_wrong():
    assert kinds(grade(expect(finds("A"), PAYS, ordered=True), calls(PAY, B))) == ["wrong_value"]


def test_an_ordered_call_that_comes_too_soon_fails_at_once():
    assert kinds(grade(expect(finds("A"), PAYS, ordered=True), calls(PAY))) == ["wrong_order"]


def test_a_repeat_of_a_right_call_is_a_duplicate_and_not_a_wrong_value():
    expectation = expect(finds("A"), finds("B"), PAYS)
    assert kinds(grade(expectation, calls(A, A, PAY))) == ["duplicate_call"]
    assert kinds(grade(expectation, calls(A, A, call("refund", {"id": "B", "amount": 5})))) == [
        "duplicate_call",
        "wrong_value",
    ]


def test_a_repeat_from_an_earlier_step_is_a_duplicate():
    steps = [step(FINDS_A), step(NO_CALL)]
    assert kinds(grade(steps, calls(A), calls(A))) == ["duplicate_call"]


def test_a_repeat_of_an_unexpected_call_is_a_duplicate():
    assert kinds(grade(NO_CALL, calls(A, A))) == ["unexpected_call", "duplicate_call"]


def test_a_forbidden_or_unknown_tool_is_never_called_a_duplicate():
    assert kinds(grade(NO_CALL, calls(PAY, PAY), forbid=("refund",))) == ["forbidden_call"]
    assert kinds(grade(NO_CALL, calls(call("zzz", {}), call("zzz", {})))) == ["unknown_tool"]


def test_each_wrong_tool_stands_in_for_one_missing_call():
    expectation = expect(finds("A"), PAYS, parallel=True)
    assert messages(grade(expectation, calls(SEARCH, call("search", {})))) == [
        "expected find, got search",
        "expected refund, got search",
    ]


def test_forbid_wins_over_allow_and_over_an_expectation():
    both = {"allow": ("*",), "forbid": ("refund",)}
    assert kinds(grade(FINDS_A, calls(A, PAY), **both)) == ["forbidden_call"]
    assert kinds(grade(expect(PAYS), calls(PAY), **both)) == ["forbidden_call"]


def test_an_allowed_call_must_still_be_offered_and_fit_its_schema():
    assert kinds(grade(FINDS_A, calls(SEARCH), calls(A), allow=("search",))) == []
    assert kinds(grade(FINDS_A, calls(call("search", {"query": 1})), allow=("*",))) == [
        "wrong_type"
    ]
    assert kinds(grade(FINDS_A, calls(call("zzz", {})), allow=("*",))) == ["unknown_tool"]


def test_an_allowed_call_with_other_arguments_is_wrong_only_once_the_model_stops():
    assert not converse(FINDS_A, calls(B), allow=("find",)).done
    assert kinds(grade(FINDS_A, calls(B), calls(A), allow=("find",))) == []
    assert kinds(grade(FINDS_A, calls(B), Reply("Done."), allow=("find",))) == ["wrong_value"]


def test_the_judge_decides_which_call_is_the_partner():
    judge = RecordingJudge("too short")
    trial = grade(expect(finds({"$judge": "long"})), calls(A), judge=judge)
    assert kinds(trial) == ["wrong_value"]
    assert judge.asked == [("long", "A")]


def test_a_detour_does_not_keep_a_later_call_from_its_partner():
    expectation = expect(finds("A"), finds("B"), ordered=True)
    reply = calls(call("find", {"id": "C"}), B)
    assert kinds(grade(expectation, reply, allow=("find",))) == ["wrong_order"]
