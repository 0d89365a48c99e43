import pytest

from gate.suite.cases.checks import Subject
from gate.suite.config.reading import config_from_data
from gate.suite.load import build_suite
from gate.verdict.baseline.loosening import Shift, has_lost, requires_otherwise, shift
from support import FIND, REFUND, finds
from verdict_support import written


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


HELD, CHANGED, LOOSENED = Shift
CALL = "1.1 call:find#1 set"


def argument(path, demand):
    return f"1.1 argument:find#1/{path} {demand}"


@pytest.mark.parametrize(
    ("was", "now", "expected"),
    [
        ("is:a", "optional:is:", CHANGED),  # it must now be left out
        ("is:a,b", "is:b,a", HELD),
        ("is:a,b", "is:b,c", CHANGED),
        ("is:a", "range:1,9", LOOSENED),
        ("is:a,b", "range:1,9", CHANGED),
        ("range:1,9", "is:a", CHANGED),
        ("optional:is:", "optional:range:1,9", CHANGED),
        ("range:1,9", "range:2,9", HELD),
        ("range:1,9", "range:1,8", HELD),
        ("range:,9", "range:-5,9", HELD),
        ("range:1,9", "range:0,9", LOOSENED),
        ("range:1,9", "range:,9", LOOSENED),
        ("range:1,9", "range:0,8", CHANGED),
        ("range:1,9", "range:2,10", CHANGED),
        ("range:1,9", "range:one,9", CHANGED),
    ],
)
def test_two_demands_on_one_argument_are_ordered_by_what_they_let_through(was, now, expected):
    assert shift([CALL, argument("x", was)], [CALL, argument("x", now)]) is expected


def test_a_literal_null_is_not_among_what_any_accepts():
    def expecting(value):
        return written("a", arguments={"id": value}).checks

    null = expecting({"$literal": None})
    assert shift(expecting({"$any": True}), null) is CHANGED
    assert shift(expecting({"$one_of": [1, {"$literal": None}]}), null) is HELD


@pytest.mark.parametrize(("parent", "expected"), [("any", HELD), ("is:object", LOOSENED)])
def test_under_exact_a_new_optional_key_is_looser_unless_its_parent_was_free(parent, expected):
    exact = [CALL, "1.1 exact:find#1 set"]
    now = [*exact, argument("to", "is:object"), argument("to/zip", "optional:is:a")]
    assert shift([*exact, argument("to", parent)], now) is expected


def test_an_optional_call_loosens_when_it_is_added_and_not_when_it_is_dropped():
    optional = ["1.1 call:list#1 set", "1.1 optional_call:list#1 set"]
    both = [CALL, *optional, "1.1 argument:list#1/to/zip is:a"]
    assert shift([CALL], both) is LOOSENED
    assert shift(both, [CALL]) is HELD


@pytest.mark.parametrize(
    ("was", "now", "expected"),
    [("find#2", "f*d#1", LOOSENED), ("find#1", "list*#1", CHANGED), ("find#1", "find#2", CHANGED)],
)
def test_a_call_is_looser_if_it_becomes_a_glob_that_covers_it(was, now, expected):
    assert shift([f"1.1 call:{was} set"], [f"1.1 call:{now} set"]) is expected


@pytest.mark.parametrize(
    ("was", "now", "expected"),
    [
        ("find", "fin?", HELD),
        ("getX", "get[XY]", HELD),
        ("fin?", "f*", HELD),
        ("f[ai]nd", "*", HELD),
        ("f[ai]nd", "f*i*", LOOSENED),
        ("fin*", "fin[!x]", LOOSENED),
    ],
)
def test_a_forbid_holds_only_if_the_new_glob_is_sure_to_cover_the_old(was, now, expected):
    assert shift([f"case forbid:{was} set"], [f"case forbid:{now} set"]) is expected


@pytest.mark.parametrize("subject", ["forbid", "allow"])
def test_covered_globs_hide_no_other_loosening(subject):
    names, star = [f"case {subject}:t{n} set" for n in range(40)], [f"case {subject}:* set"]
    before, now = (names, star) if subject == "forbid" else (star, names)
    assert shift(before, now) is HELD
    assert shift([*before, "case critical set"], now) is LOOSENED


def test_what_a_later_step_is_given_is_a_change_and_losing_the_step_a_loosening():
    step = [CALL, "2.1 no_call set"]
    given = [*step, "2 given:user a"]
    assert shift(given, given) is HELD
    assert shift(given, [*step, "2 given:user b"]) is CHANGED
    assert shift(step, [CALL]) is LOOSENED


def test_an_alternative_is_looser_only_if_it_accepts_something_new():
    assert shift([CALL], [CALL, "1.2 call:find#1 set"]) is HELD
    assert shift([CALL], [CALL, "1.2 call:list#1 set"]) is LOOSENED


def test_a_label_is_no_requirement_but_its_loss_can_be_asked_about():
    tagged = [CALL, "case tag a"]
    assert not requires_otherwise(tagged, [CALL])
    assert requires_otherwise([CALL], [CALL, "case critical set"])
    assert has_lost(Subject.TAG, tagged, [CALL, "case tag b"])
    assert not has_lost(Subject.TAG, [CALL], tagged)
    assert not has_lost(Subject.CAPABILITY, tagged, [CALL])
