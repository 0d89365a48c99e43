import pytest

from gate.suite.config import config_from_data
from gate.suite.load import build_suite
from gate.verdict.loosening import Shift, shift
from support import FIND, REFUND, finds


def checks(case):
    case = dict(case)
    config = {
        "targets": {"bot": {"base_url": "http://127.0.0.1:1", "model": "m"}},
        "tools": [FIND, REFUND],
        "tool_settings": case.pop("tool_settings", {}),
        "cases": [{"prompt": "p", **case}],
    }
    return build_suite(config_from_data(config), live=False).targets[0].cases[0].checks


def refund(**arguments):
    return {"expect": {"tool": "refund", "arguments": arguments}}


ONE = refund(amount=5)
BOTH = {"expect": {"calls": [finds("A"), ONE["expect"]]}}
STEP = {"expect": finds("A")}


@pytest.mark.parametrize(
    ("strict", "loose"),
    [
        (ONE, refund()),
        (ONE, refund(amount={"$any": True})),
        (ONE, refund(amount={"$one_of": [5, 6]})),
        (refund(note="a"), refund(note={"$optional": "a"})),
        (refund(amount={"$range": [1, 5]}), refund(amount={"$range": [1, None]})),
        (ONE, {"expect": {"any_of": [STEP["expect"], ONE["expect"]]}}),
        (ONE, ONE | {"allow": "find"}),
        (ONE, ONE | {"tool_settings": {"refund": {"coerce": "amount"}}}),
        (ONE, ONE | {"tool_settings": {"refund": {"allow_extra": "*"}}}),
        (ONE | {"mandatory": True}, ONE),
        (ONE | {"critical": True}, ONE),
        (ONE | {"forbid": "find"}, ONE),
        (ONE | {"forbid": "f*"}, ONE | {"forbid": "find"}),
        (ONE | {"forbid": "f*"}, ONE | {"forbid": "fi*"}),
        (ONE | {"forbid": "fin*"}, ONE | {"forbid": "fin?"}),
        (ONE | {"allow": "find"}, ONE | {"allow": "*"}),
        (ONE | {"exact": True}, ONE),
        (ONE | {"exact": True}, refund(amount=5, note={"$optional": "a"}) | {"exact": True}),
        (BOTH | {"ordered": True}, BOTH),
        (BOTH | {"parallel": True}, BOTH),
        ({"steps": [STEP | {"result": "found"}, ONE]}, STEP),
        ({"expect": {"text": {"contains": ["a", "b"]}}}, {"expect": {"text": {"contains": "b"}}}),
    ],
)
def test_a_loosening_is_seen_and_its_reverse_is_not(strict, loose):
    assert shift(checks(strict), checks(loose)) is Shift.LOOSENED
    is_exact_on_both = strict.get("exact") and loose.get("exact")
    assert is_exact_on_both or shift(checks(loose), checks(strict)) is Shift.HELD


@pytest.mark.parametrize(
    "other",
    [
        refund(amount=6),
        STEP,
        BOTH,
        ONE | {"tool_choice": "refund"},
        refund(amount={"$approx": 5, "$within": 9}),
    ],
)
def test_an_edit_that_cannot_be_ordered_is_a_change(other):
    assert shift(checks(ONE), checks(other)) is Shift.CHANGED


def test_a_dropped_call_or_an_argument_that_may_be_left_out_is_a_loosening():
    given, maybe = refund(note={"$any": True}), refund(note={"$not": "a"})
    assert shift(checks(given), checks(maybe)) is Shift.LOOSENED
    assert shift(checks(BOTH), checks(ONE)) is Shift.LOOSENED


def test_the_order_of_alternatives_means_nothing():
    ways = [STEP["expect"], ONE["expect"]]
    before, now = ({"expect": {"any_of": each}} for each in (ways, ways[::-1]))
    assert shift(checks(before), checks(now)) is Shift.HELD
