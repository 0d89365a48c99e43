import pytest

from gate.core.trials import Finding, Tally
from gate.grading.calls import CheckedCall
from gate.suite.model import ExpectedCall
from grading_support import PAYS, REFUND_SCHEMA, TOOLS, RecordingJudge, array, call, finds, offer
from support import INTEGER, TEXT, obj

FIND, REFUND = TOOLS["find"], TOOLS["refund"]
PLACE = obj({"zip": TEXT, "city": TEXT}, ["zip"])
SHIP = offer("ship", obj({"to": PLACE, "counts": array(INTEGER)}, ["to"]))


def checked(offered, arguments, previous=None):
    return CheckedCall(call(offered.tool.name, arguments), offered, previous)


def flaws(offered, arguments, expected, previous=None):
    found = checked(offered, arguments, previous).flaws_against(expected, None)
    return [(flaw.kind, *flaw.path) for flaw in found]


def only_finding(offered, arguments, wanted=None):
    made = checked(offered, arguments)
    (flaw,) = made.flaws_against(ExpectedCall(made.name, wanted), None)
    return made.finding(flaw)


NUMBER, LIST = {"type": "number"}, {"type": "array"}


@pytest.mark.parametrize(
    ("schema", "expected", "good", "bad"),
    [
        (NUMBER, 5, 5.0, 5.1),
        ({}, 1, 1, True),
        (TEXT, {"$one_of": ["a", "b"]}, "b", "c"),
        (TEXT, {"$not": "a"}, "b", "a"),
        (TEXT, {"$regex": "b+c"}, "abbcd", "ac"),
        (TEXT, {"$contains": "b"}, "abc", "B"),
        (LIST, {"$contains": 2}, [1, 2], [1, "2"]),
        (TEXT, {"$like": "Café, No. 5"}, "cafe\u0301 no 5", "cafe no 5"),
        (TEXT, {"$like": "-1.5"}, " -1.5 ", "15"),
        (NUMBER, {"$approx": 9.5, "$within": 0.1}, 9.6, 9.61),
        (NUMBER, {"$range": [1, 5]}, 5, 5.01),
        (LIST, {"$unordered": [{"$range": [1, 2]}, 1]}, [1, 2], [2, 2]),
        (LIST, [1, 2], [1, 2], [2, 1]),
        (TEXT, {"$date": "2027-01-05"}, "Jan 5th, 2027", "05/01/2027"),
        (TEXT | {"format": "date"}, {"$date": "2027-01-05"}, "2027-01-05", "Jan 5, 2027"),
        ({"type": "object"}, {"$literal": {"$lt": 1}}, {"$lt": 1}, {"$lt": 2}),
        ({"type": "object"}, {"a": 1}, {"a": 1}, {"a": 1, "b": 2}),
        (obj({"a": INTEGER, "b": INTEGER}), {"a": 1}, {"a": 1, "b": 2}, {"a": 1, "c": 2}),
        (TEXT, {"$any": True}, "x", ...),
        ({"type": ["string", "null"]}, {"$absent": True}, None, "x"),
        (TEXT, {"$optional": "a"}, ..., "b"),
        (TEXT | {"default": "a"}, "a", ..., "b"),
        ({"anyOf": [INTEGER, {"enum": ["x"]}]}, {"$any": True}, "x", "y"),
    ],
)
def test_matchers(schema, expected, good, bad):
    offered = offer("t", obj({"v": schema}))
    for value, count in ((good, 0), (bad, 1)):
        arguments = {} if value is ... else {"v": value}
        assert len(flaws(offered, arguments, ExpectedCall("t", {"v": expected}))) == count


def test_a_finding_names_its_path_through_a_ref():
    schema = obj({"to": {"$ref": "#/$defs/place"}}, **{"$defs": {"place": obj({"zip": TEXT})}})
    assert only_finding(offer("ship", schema), {"to": {"zip": 2}}) == Finding(
        kind="wrong_type",
        message="to.zip: expected string, got integer 2",
        step=1,
        path="to.zip",
        tool="ship",
        expected="string",
        actual="integer 2",
        cause="to.zip: expected string, got integer",
    )


def test_invalid_json_is_a_finding_about_all_the_arguments():
    assert only_finding(FIND, "[1]", {"id": "A"}) == Finding(
        kind="invalid_json",
        message='arguments: expected one JSON object, got "[1]" (it is array [1])',
        tool="find",
        expected="one JSON object",
        actual='"[1]" (it is array [1])',
        cause="arguments: expected one JSON object, got something else",
    )


def test_a_cause_leaves_out_the_index_and_the_value():
    finding = only_finding(SHIP, {"to": {"zip": "1"}, "counts": [1, 3]}, {"counts": [1, 2]})
    assert (finding.path, finding.cause) == ("counts[1]", "ship: the wrong value for counts[]")
    assert only_finding(FIND, {}).cause == "id: expected a value, got nothing"


@pytest.mark.parametrize(
    ("settings", "found"),
    [
        ({}, [("wrong_type", "amount"), ("extra_argument", "why")]),
        ({"coerce": ["amount"]}, [("extra_argument", "why")]),
        ({"allow_extra": ["why"]}, [("wrong_type", "amount")]),
        ({"coerce": ["amount"], "allow_extra": ["why"]}, []),
        (
            {"coerce": ["id"], "allow_extra": ["how"]},
            [("wrong_type", "amount"), ("extra_argument", "why")],
        ),
    ],
)
def test_tool_settings_excuse_only_the_fields_that_they_list(settings, found):
    offered = offer("refund", REFUND_SCHEMA, **settings)
    assert flaws(offered, {"id": "A", "amount": "5", "why": "x"}, PAYS) == found


def test_a_case_can_expect_a_value_in_an_allowed_extra_field():
    offered = offer("find", FIND.tool.parameters, allow_extra=["why"])
    expected = ExpectedCall("find", {"why": "x"})
    assert flaws(offered, {"id": "A", "why": "x"}, expected) == []
    assert flaws(offered, {"id": "A", "why": "y"}, expected) == [("wrong_value", "why")]


def test_with_no_expected_arguments_only_exact_objects_to_any():
    search = TOOLS["search"]
    assert flaws(search, {"query": "x"}, ExpectedCall("search")) == []
    exact = ExpectedCall("search", exact=True)
    assert flaws(search, {"query": "x"}, exact) == [("wrong_value", "query")]
    assert flaws(offer("open", {"type": "object"}), {"x": 1}, ExpectedCall("open")) == []


def test_a_schema_flaw_hides_only_the_wrong_values_in_the_same_place():
    expected = ExpectedCall("ship", {"to": {"zip": "1", "city": "Oslo"}})
    assert flaws(SHIP, {"to": {"zip": 1, "city": "Rome"}}, expected) == [
        ("wrong_type", "to", "zip"),
        ("wrong_value", "to", "city"),
    ]
    whole = ExpectedCall("ship", {"to": {"$literal": {"zip": "1"}}})
    assert flaws(SHIP, {"to": {"zip": 1}}, whole) == [("wrong_type", "to", "zip")]


@pytest.mark.parametrize(
    ("wanted", "accepted"),
    [
        ({"to": {"zip": ""}}, True),
        ({"to": {"zip": {"$one_of": ["", "1"]}}}, True),
        ({"to": {"$literal": {"zip": ""}}}, True),
        ({"$literal": {"to": {"zip": ""}}}, True),
        ({"to": {"zip": " "}}, False),
        ({"to": {"zip": {"$one_of": ["1"]}}}, False),
        ({"to": {"zip": {"$any": True}}}, False),
        ({"to": {"zip": {"$not": "1"}}}, False),
        ({"to": {}}, False),
    ],
)
def test_a_blank_passes_only_where_the_case_asks_for_it(wanted, accepted):
    found = flaws(SHIP, {"to": {"zip": ""}}, ExpectedCall("ship", wanted))
    assert found == ([] if accepted else [("empty_argument", "to", "zip")])


def test_expecting_an_invalid_value_does_not_make_it_valid():
    assert flaws(FIND, {"id": 1}, finds({"$one_of": [1]})) == [("wrong_type", "id")]


def test_unchanged_compares_with_the_previous_call():
    same, previous = finds({"$unchanged": True}), checked(FIND, {"id": "A"})
    assert flaws(FIND, {"id": "A"}, same, previous) == []
    assert flaws(FIND, {"id": "B"}, same, previous) == [("wrong_value", "id")]
    assert flaws(FIND, {"id": "A"}, same) == [("wrong_value", "id")]


def test_the_judge_is_asked_once_for_each_expected_call():
    made, judge = checked(FIND, {"id": "A"}), RecordingJudge("no")
    short, polite = finds({"$judge": "short"}), finds({"$judge": "polite"})
    for expected in (short, polite, short):
        assert [flaw.hint for flaw in made.flaws_against(expected, judge)] == ["no"]
    assert judge.asked == [("short", "A"), ("polite", "A")]


@pytest.mark.parametrize(
    ("offered", "arguments", "fitting", "required", "filled"),
    [
        (REFUND, {"id": "B", "amount": 9}, 1, 2, 2),
        (REFUND, {"id": "A", "amount": "5"}, 0, 2, 2),
        (REFUND, {"id": "A"}, 0, 2, 1),
        (REFUND, {"id": "", "amount": None}, 0, 2, 0),
        (REFUND, "{", 0, 2, 0),
        (SHIP, {"to": {}}, 0, 1, 1),
    ],
)
def test_the_tally_counts_schema_flaws_and_required_fields(
    offered, arguments, fitting, required, filled
):
    made = checked(offered, arguments)
    found = made.flaws_against(ExpectedCall(made.name, {"id": "A"}), None)
    assert made.tally(found) == Tally(calls=1, fitting=fitting, required=required, filled=filled)


def test_a_call_to_an_unknown_tool_is_not_tallied():
    assert CheckedCall(call("nope", {}), None).tally([]) == Tally()


def test_identity_ignores_only_how_the_json_is_written():
    def identity(text):
        return checked(REFUND, text).identity

    assert identity('{"id": "A", "amount": 5}') == identity('{"amount":5.0,"id":"A"}')
    assert len({identity(text) for text in ('{"id": "A"}', '{"id": "B"}', "{", "[")}) == 4
    assert identity("{}") != checked(FIND, "{}").identity


def test_a_signature_ignores_free_text_unless_it_is_wrong():
    def signature(**changes):
        made = checked(REFUND, {"id": "A", "amount": 5, "note": "x"} | changes)
        return made.signature(made.flaws_against(ExpectedCall("refund", {"id": "A"}), None))

    assert signature(note="y") == signature()
    assert len({signature(), signature(amount=6), signature(id="B"), signature(id="C")}) == 4


def test_the_signature_of_an_unreadable_or_unknown_call_is_its_name():
    assert checked(FIND, "{").signature([]) == "find"
    assert CheckedCall(call("nope", {"a": 1}), None).signature([]) == "nope"


def test_the_tally_counts_the_required_fields_of_the_alternative_taken():
    either = offer("t", {"anyOf": [FIND.tool.parameters, obj({"a": TEXT, "b": TEXT}, ["a", "b"])]})
    assert checked(either, {"id": "A"}).tally([]).required == 1
    assert checked(either, {"a": "x", "b": "y"}).tally([]).required == 2


def test_the_judge_is_not_asked_about_unreadable_arguments():
    judge = RecordingJudge()
    (flaw,) = checked(FIND, "{").flaws_against(ExpectedCall("find", {"$judge": "short"}), judge)
    assert (flaw.kind, judge.asked) == ("invalid_json", [])
