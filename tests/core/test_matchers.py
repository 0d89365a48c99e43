import json

import pytest

from gate.core.patterns import SlowPattern
from gate.schema.matchers.comparing import Comparison, render
from gate.schema.matchers.feasibility import schema_complaints, syntax_complaints
from gate.schema.shapes import compile_schema
from gate.suite.formats.writing import literal
from support import INTEGER, TEXT, obj

ANYTHING = compile_schema({})


def meets(expected, actual, shape=ANYTHING, **more):
    assert not list(syntax_complaints(expected))
    return not Comparison(**more).flaws(expected, actual, shape)


@pytest.mark.parametrize("default", [{}, {"default": None}, {"default": "me"}])
def test_a_literal_null_needs_a_null(default):
    shape = compile_schema(obj({"owner": {"type": ["string", "null"], **default}}))
    assert meets({"owner": {"$literal": None}}, {"owner": None}, shape)
    assert not meets({"owner": {"$literal": None}}, {}, shape)
    assert meets({"owner": None}, {}, shape)


@pytest.mark.parametrize(
    ("wanted", "good", "bad"),
    [
        ("2027-06-01", "2027-06-01T23:00:00-08:00", "2027-06-02T00:00Z"),
        ("2027-06-01T09:00Z", "2027-06-01T11:00:00+02:00", "2027-06-01T09:00:00+02:00"),
        ("2027-06-01T01:00Z", "2027-05-31T19:30-0530", "2027-06-01T01:00"),
        ("2027-06-01T00:00Z", "June 1, 2027 at 12am UTC", "2027-06-01"),
        ("2027-06-01 21:00", "1 June 2027, 9:00 PM", "1 June 2027, 9:00 AM"),
        ("2027-06-01 21:00", "2027-06-01T21:00:00.000+09:00", "2027-06-01T21:00:00.5"),
        ("2027-06-01", "20270601", "2027-06-01T25:61"),
        ("2027-06-01", "2027년 6월 1일", ">2027-06-01"),
        ("2027-06-01", "２０２７年６月１日", "2027-06-01.."),
        ("2027-06-01T09:00Z", "20270601T090000Z", "20270601T090001Z"),
        ("2027-06-01T09:00Z", "2027-06-01T11:00+02:00[Europe/Paris]", "!=2027-06-01T09:00Z"),
        ("2027-06-01 21:00", "June 1, 2027 9:00 p.m.", "June 1, 2027 9:00 a.m."),
        ("2027-06-01 21:00", "2027年6月1日21:00", "2027-06-01T21:00:00,5"),
    ],
)
def test_a_date_compares_as_much_as_it_was_given(wanted, good, bad):
    assert meets({"$date": wanted}, good)
    assert not meets({"$date": wanted}, bad)


@pytest.mark.parametrize(
    ("wanted", "good", "bad"),
    [
        ("F#", "f#", "F"),
        ("a != b", "a!=b", "a = b"),
        ("!done", "!Done.", "done"),
        ("8 / 2", "8/2", "8 * 2"),
        ("8 - 2", "8-2", "8 2"),
        ("(a + b) * c", "(a+b)*c", "a + b * c"),
        ("y = x - 1", "y=x-1", "y = x1"),
        ("4, 56", "4 56", "45, 6"),
        ("1,000.5", "1000.5", "10005"),
        ("1,5", "1.5", "1, 5"),
        ("[1, 2, 3]", "[1,2,3]", "1.2.3"),
        ("sum(100,200)", "SUM(100, 200)", "sum(100200)"),
        ("[1,5]", "[1, 5]", "[1.5]"),
        ("52.1,13.4", "52.1, 13.4", "52.113.4"),
        ("(1,000)", "1000", "1, 0"),
        ("0,125", "0.125", "0125"),
        ("1,00,000", "100,000", "1.00"),
        ("1e-5", "1E-5", "1e5"),
        ("UTC-5", "utc -5", "UTC 5"),
        ("rm ./build", "RM ./build.", "rm /build"),
        ("../a", "../A", "./a"),
        ("cat .env", "Cat .env", "cat env"),
        ("jo.ann@x.io", "Jo.Ann@x.io.", "joann@x.io"),
        ("https://a-b.io", "https://A-B.io.", "https://ab.io"),
        ("50%", "50 %", "50"),
        ("10²", "10^2", "102"),
        ("rm -r", "RM  -r", "rm r"),
        ("group A-", "Group A−", "group A"),
        ("9:30", "9:30.", "930"),
        ("Wi-Fi, please!", "wifi please", "wifi"),
    ],
)
def test_like_keeps_what_carries_meaning(wanted, good, bad):
    assert meets({"$like": wanted}, good)
    assert not meets({"$like": wanted}, bad)


def test_json_in_a_string_is_compared_as_a_value():
    expected = {"body": {"$json": {"n": {"$range": [1, 3]}, "on": True}}}
    assert meets(expected, {"body": '{ "on": true, "n": 2.0 }'})
    for bad in ('{"n": 2, "on": 1}', '{"n": 2, "on": true, "x": 1}', "{'n': 2}", {"n": 2}):
        assert not meets(expected, {"body": bad})
    (flaw,) = Comparison().flaws(expected, {"body": '{"n": 4, "on": true}'}, ANYTHING)
    assert flaw.path == ("body", "n")
    assert schema_complaints({"$json": 1}, compile_schema(INTEGER))


def test_unchanged_looks_inside_json():
    expected, before = {"body": {"$json": {"id": {"$unchanged": True}}}}, {"body": '{"id": 7}'}
    assert meets(expected, {"body": '{"id":7}'}, previous=before)
    assert not meets(expected, {"body": "{}"}, previous=before)


def test_a_doubled_dollar_is_a_key_whose_value_may_be_a_matcher():
    expected = {"$$lt": {"$range": [1, 5]}, "$$regex": "^a"}
    assert meets(expected, {"$lt": 3, "$regex": "^a"})
    assert not meets(expected, {"$lt": 6, "$regex": "^a"})
    assert not meets(expected, {"$$lt": 3, "$$regex": "^a"})
    assert render({"$$lt": 1}) == '{"$lt": 1}'
    shape = compile_schema(obj({"$top": INTEGER, "q": TEXT}))
    assert not schema_complaints({"$$top": 1}, shape)
    assert schema_complaints({"$$top": "1"}, shape)
    assert list(syntax_complaints({"$$lt": {"$rnage": [1, 5]}}))


def test_data_that_is_written_as_an_expectation_means_itself():
    value = {"filter": {"$or": [{"a": {"$ne": None}}], "$$x": {"$any": True}}}
    assert meets(literal(value), value)
    assert not meets(literal(value), json.loads(json.dumps(value).replace('"$ne": null', "")))


def test_a_backtracking_regex_is_stopped(monkeypatch):
    monkeypatch.setattr("gate.core.patterns._SECONDS", 0.01)
    expected, text = {"$regex": "^(m|mm)+$"}, "m" * 80 + "!"
    with pytest.raises(SlowPattern):
        meets(expected, text)
    ((_, message, _),) = schema_complaints(expected, compile_schema({"enum": [text]}))
    assert "backtracks" in message


def test_a_long_wrong_list_is_not_paired_up(monkeypatch):
    monkeypatch.setattr("gate.schema.matchers.comparing.best_pairs", None)
    assert not meets(list(range(400)), [0] * 400)
