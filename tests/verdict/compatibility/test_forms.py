import pytest

from gate.schema.shapes import compile_schema
from gate.schema.syntax import ALL_TYPES
from gate.verdict.compatibility.forms import (
    are_disjoint,
    have_same_rules,
    is_closed,
    listed_values,
    refuses_key,
    types_of,
)
from support import INTEGER, TEXT, obj


def form(schema):
    # As an optional argument, it may be one that nothing fits.
    return compile_schema(obj({"x": schema})).forms[0].child("x").forms[0]


def tagged(tag, required=("op",), **more):
    return obj({"op": tag}, required, **more)


@pytest.mark.parametrize(
    ("schema", "values"),
    [
        (TEXT, None),
        ({"enum": ["a", 1]}, ["a", 1]),
        ({"const": None}, [None]),
        (TEXT | {"enum": ["a", 1]}, ["a"]),
        ({"enum": ["a", "b"], "const": "b"}, ["b"]),
        ({"enum": [1, 2, 3], "allOf": [{"enum": [2, 3, 4]}, {"enum": [1, 3]}]}, [3]),
        (INTEGER | {"enum": [2.0, 2.5]}, [2]),
    ],
)
def test_the_listed_values_are_those_that_every_list_and_the_type_allow(schema, values):
    assert listed_values(form(schema)) == values


@pytest.mark.parametrize(
    ("schema", "types"),
    [
        ({}, ALL_TYPES),
        ({"allOf": [True]}, ALL_TYPES),
        (TEXT | {"not": {"const": "a"}}, {"string"}),
        ({"enum": ["a", None]}, {"string", "null"}),
        ({"const": 2.5}, {"number"}),
        ({"not": {}}, set()),
        ({"allOf": [TEXT, False]}, set()),
    ],
)
def test_the_types_are_those_of_the_values_that_can_fit(schema, types):
    assert types_of(form(schema)) == types


def test_only_a_closed_object_refuses_a_key_that_it_does_not_name():
    closed = form(obj({"a": TEXT}, additionalProperties=False, patternProperties={"^x": TEXT}))
    assert [refuses_key(closed, key) for key in ("a", "xy", "b")] == [False, False, True]
    assert not refuses_key(form(obj({"a": TEXT})), "b")
    assert not refuses_key(form(obj({"a": TEXT}, additionalProperties=True)), "b")


@pytest.mark.parametrize("keyword", ["additionalProperties", "unevaluatedProperties"])
def test_an_object_is_closed_only_by_false(keyword):
    closed = [is_closed(form(obj({}) | {keyword: rule})) for rule in (False, True, TEXT)]
    assert closed == [True, False, False]


A, B = {"const": "a"}, {"const": "b"}


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        (TEXT, INTEGER, True),
        (TEXT, TEXT, False),
        (INTEGER, {"type": "number"}, False),
        (A, B, True),
        (A, TEXT, False),
        ({"enum": ["a", "b"]}, {"enum": ["b", "c"]}, False),
        (tagged(A), tagged(B), True),
        (tagged(A), tagged(A), False),
        (tagged(TEXT), tagged(INTEGER), True),
        (tagged(A), tagged(B, required=[]), True),
        (tagged(A, required=[]), tagged(B, required=[]), False),
        (tagged(A, type=["object", "null"]), tagged(B), True),
        (tagged(A, type=["object", "null"]), tagged(B, type=["object", "null"]), False),
        (tagged({"anyOf": [INTEGER, A]}), tagged({"anyOf": [{"type": "null"}, A]}), False),
        (tagged(A), obj({"n": TEXT}, additionalProperties=False), True),
        (tagged(A), obj({"op": TEXT}, additionalProperties=False), False),
        (tagged(A), obj({"n": TEXT}), False),
    ],
)
def test_alternatives_are_disjoint_only_if_no_value_can_fit_both(one, other, expected):
    assert are_disjoint(form(one), form(other)) is expected
    assert are_disjoint(form(other), form(one)) is expected


def test_a_tag_with_too_many_alternatives_to_list_tells_nothing_apart():
    many = {"allOf": [{"anyOf": [A, A]}] * 8}
    assert not are_disjoint(form(tagged(many)), form(tagged(B)))


def linked(target, name="n"):
    return obj({"a": {"$ref": f"#/$defs/{name}"}}) | {"$defs": {name: target}}


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        (TEXT, TEXT | {"description": "Any.", "$defs": {"unused": INTEGER}}, True),
        (obj({"a": TEXT}), obj({"a": TEXT | {"title": "A"}}), True),
        (TEXT, INTEGER, False),
        ({"const": 1}, {"const": True}, False),
        (obj({"a": TEXT}), obj({"b": TEXT}), False),
        (obj({"title": TEXT}), obj({"title": INTEGER}), False),
        (
            obj({"a": TEXT, "b": obj({"c": TEXT})}),
            obj({"a": INTEGER, "b": obj({"c": TEXT})}),
            False,
        ),
        ({"items": True}, {"items": False}, False),
        (linked(TEXT), linked(TEXT, "other"), True),
        (linked(TEXT), linked(INTEGER), False),
        (linked({"items": {"$ref": "#"}}), linked({"items": {"$ref": "#"}}, "other"), True),
    ],
)
def test_rules_are_compared_through_refs_and_without_their_wording(one, other, expected):
    assert have_same_rules(*(compile_schema(each).parts[0] for each in (one, other))) is expected


def test_a_shared_schema_is_compared_with_each_of_its_counterparts():
    shared = {"allOf": [TEXT, TEXT, TEXT]}
    assert not have_same_rules(shared, {"allOf": [INTEGER, TEXT, TEXT]})
    assert not have_same_rules({"allOf": [INTEGER, TEXT, TEXT]}, shared)
