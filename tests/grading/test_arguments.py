import json

import pytest

from gate.grading.arguments import (
    apply_settings,
    read_arguments,
    with_whole_numbers,
    without_free_text,
)
from gate.schema.flaws import schema_flaws
from gate.schema.shapes import compile_schema
from gate.suite.config.spec import ToolSettings
from grading_support import array
from support import INTEGER, TEXT, obj

LINE = obj({"count": INTEGER, "price": {"type": "number"}, "code": TEXT})
ORDER = compile_schema(obj({"count": INTEGER, "code": TEXT, "lines": array(LINE)}))


def applied(value, **settings):
    return apply_settings(value, ORDER, ToolSettings(**settings))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('"{}"', "the JSON was encoded twice"),
        ('" {}"', "the JSON was encoded twice"),
        ('"A"', 'it is string "A"'),
        ("[1]", "it is array [1]"),
    ],
)
def test_arguments_that_are_not_an_object_say_what_they_are(text, reason):
    with pytest.raises(ValueError, match="it is|twice") as raised:
        read_arguments(text)
    assert str(raised.value) == reason


def test_coerce_applies_only_to_the_fields_that_it_lists():
    sent = {"count": "1", "lines": [{"count": "2", "price": "-2.5"}]}
    assert applied(sent, coerce=["count"]) == sent | {"count": 1}
    assert applied(sent, coerce=["lines[].price"]) == sent | {
        "lines": [{"count": "2", "price": -2.5}]
    }
    assert applied(sent, allow_extra=["count"]) == sent


@pytest.mark.parametrize("text", ["five", "05", "5 ", "1e3", "true", ""])
def test_coerce_leaves_a_string_that_is_not_a_plain_number(text):
    assert applied({"count": text}, coerce=["count"]) == {"count": text}


def test_coerce_leaves_a_string_where_the_schema_wants_one():
    sent = {"code": "1", "lines": [{"code": "2"}]}
    assert applied(sent, coerce=["*"]) == sent


def test_allow_extra_applies_only_to_the_undeclared_fields_that_it_lists():
    sent = {"code": "x", "why": 1, "how": 2, "lines": [{"why": 3}]}
    assert applied(sent, allow_extra=["why", "code"]) == {
        "code": "x",
        "how": 2,
        "lines": [{"why": 3}],
    }
    assert applied(sent, allow_extra=["lines[].why"]) == sent | {"lines": [{}]}
    assert applied(sent, coerce=["why"]) == sent


def test_whole_numbers_lose_their_point_at_any_depth():
    value = with_whole_numbers({"a": [5.0, 5.5, True, "5.0"]})
    assert json.dumps(value) == '{"a": [5, 5.5, true, "5.0"]}'


@pytest.mark.parametrize(
    "fixed", [{"enum": ["x"]}, {"const": "x"}, {"format": "date"}, {"pattern": "x"}]
)
def test_text_that_the_schema_constrains_is_not_free(fixed):
    shape = compile_schema(obj({"free": TEXT, "fixed": array(TEXT | fixed)}))
    value = {"free": "x", "fixed": ["x"]}
    assert without_free_text(value, shape, []) == {"free": "", "fixed": ["x"]}


def test_text_at_or_under_a_flaw_is_kept():
    value = {"code": "a", "count": 5.0, "lines": [{"code": "b"}, {"code": "c"}]}
    kept = without_free_text(value, ORDER, [("lines", 1)])
    assert json.dumps(kept) == '{"code": "", "count": 5, "lines": [{"code": ""}, {"code": "c"}]}'


def test_the_alternative_that_a_value_takes_decides_how_its_fields_are_read():
    by_name = obj({"name": TEXT, "code": TEXT}, ["name"], additionalProperties=False)
    by_number = obj({"number": INTEGER, "code": {"enum": [1, "x"]}}, ["number"])
    shape = compile_schema({"anyOf": [by_name, by_number]})
    settings = ToolSettings(coerce=["code"])
    assert apply_settings({"name": "a", "code": "1"}, shape, settings)["code"] == "1"
    assert apply_settings({"number": 1, "code": "1"}, shape, settings)["code"] == 1
    assert without_free_text({"name": "a", "code": "x"}, shape, [])["code"] == ""
    assert without_free_text({"number": 1, "code": "x"}, shape, [])["code"] == "x"


def either(*alternatives):
    return {"anyOf": list(alternatives)}


def test_a_value_that_fits_one_alternative_as_it_is_is_left_alone():
    shape = compile_schema(either(obj({"n": INTEGER}), obj({"n": TEXT})))
    assert apply_settings({"n": "1"}, shape, ToolSettings(coerce=["n"])) == {"n": "1"}


def test_a_value_of_a_type_that_no_alternative_has_is_copied():
    shape = compile_schema(either(TEXT, INTEGER))
    assert apply_settings({"n": ["x"]}, shape, ToolSettings(coerce=["n"])) == {"n": ["x"]}


@pytest.mark.parametrize(
    ("sent", "read"), [({"ns": ["1"]}, {"ns": [1]}), ({"code": "1"}, {"code": "1"})]
)
def test_coerce_reaches_alternatives_within_alternatives(sent, read):
    fields = [("code", INTEGER), ("code", TEXT), ("ns", array(INTEGER))]
    inner = either(*(obj({name: schema}, [name]) for name, schema in fields))
    by_card = obj({"card": TEXT}, ["card"])
    shape = compile_schema(either(by_card, obj({"tip": INTEGER, "parts": array(inner)})))
    settings = ToolSettings(coerce=["tip", "parts[].ns", "parts[].code"])
    coerced = apply_settings({"tip": "2", "parts": [sent]}, shape, settings)
    assert coerced == {"tip": 2, "parts": [read]}


@pytest.mark.parametrize(("sent", "read"), [("5", 5), ("five", "five")])
def test_an_alternative_that_does_not_declare_a_field_does_not_keep_it_from_coerce(sent, read):
    by = either(obj({"card": TEXT, "zip": TEXT}), obj({"amount": INTEGER, "zip": TEXT}))
    shape = compile_schema(obj({"by": by}))
    settings = ToolSettings(coerce=["by.*"])
    coerced = apply_settings({"by": {"amount": sent, "zip": "1"}}, shape, settings)
    assert coerced == {"by": {"amount": read, "zip": "1"}}
    assert bool(schema_flaws(coerced, shape)) is (read != 5)


def test_a_list_that_fits_an_alternative_is_left_alone():
    shape = compile_schema(either(array(INTEGER), array(TEXT)))
    assert apply_settings(["1"], shape, ToolSettings(coerce=["*"])) == ["1"]
