from dataclasses import replace

import pytest

from gate.grading.calls import CheckedCall
from gate.grading.partners import Pairing
from gate.suite.model import ExpectedCall
from grading_support import PAY, PAYS, SEARCH, TOOLS, A, B, call, expect, finds

ANY_FIND, ANY_TOOL = ExpectedCall("find"), ExpectedCall("*", is_glob=True)
MAYBE_A = finds("A", optional=True)


def places(expectation, *made, allow=(), final=False):
    """Give, for each call, the index of the expected call that it stands for."""
    checked = [CheckedCall(each, TOOLS.get(each.name)) for each in made]
    found = Pairing(expectation, None, lambda each: each.name in allow, final).places(checked)
    return [found.get(each) for each in checked]


def test_an_ordered_reading_passes_over_detours_and_optional_calls():
    expectation = expect(MAYBE_A, PAYS, finds("A"), ordered=True)
    assert places(expectation, SEARCH, PAY, SEARCH, A, allow=["search"]) == [None, 1, None, 2]
    assert places(expectation, A, PAY, A) == [0, 1, 2]


def test_an_allowed_call_that_comes_too_early_for_its_place_is_a_detour():
    expectation = expect(PAYS, finds("A"), finds("B", optional=True), ordered=True)
    assert places(expectation, A, PAY, A, allow=["find"]) == [None, 0, 1]


def test_the_ordered_reading_that_gets_furthest_is_taken():
    expectation = expect(MAYBE_A, ANY_FIND, ordered=True)
    assert places(expectation, A) == [1]
    assert places(expectation, A, B) == [0, 1]


def test_calls_with_no_ordered_reading_are_still_paired():
    assert places(expect(MAYBE_A, PAYS, ordered=True), PAY, A) == [1, 0]


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        (finds("A"), MAYBE_A),
        (ANY_FIND, ANY_TOOL),
        (ANY_TOOL, MAYBE_A),
        (MAYBE_A, replace(ANY_TOOL, optional=True)),
        (replace(ANY_TOOL, optional=True), finds("B")),
        (finds("B"), finds("B", optional=True)),
        (finds("B"), ExpectedCall("ref*", is_glob=True)),
    ],
)
def test_a_partner_is_flawless_if_it_can_be_then_required_then_named_in_full(better, worse):
    assert places(expect(better, worse), A) == [0]
    assert places(expect(worse, better), A) == [1]


def test_a_glob_takes_no_call_to_another_tool():
    assert places(expect(ExpectedCall("ref*", is_glob=True)), A) == [None]


def test_a_glob_takes_no_search_for_tools():
    search = replace(call("tool_search", {}), hosted=True)
    assert places(expect(ANY_TOOL), search) == [None]
    assert places(expect(ExpectedCall("tool_search")), search) == [0]


@pytest.mark.parametrize(
    ("expected", "final", "place"),
    [(finds("A"), False, None), (finds("A"), True, 0), (MAYBE_A, True, None)],
)
def test_an_allowed_call_is_a_wrong_one_only_once_a_required_call_cannot_come(
    expected, final, place
):
    assert places(expect(expected), B, allow=["find"], final=final) == [place]


def test_wrong_calls_that_are_equally_wrong_keep_the_places_at_which_they_came():
    wrong = [call("find", {"id": name}) for name in "ZYX"]
    assert places(expect(finds("A"), finds("B"), finds("C"), ordered=True), *wrong) == [0, 1, 2]
