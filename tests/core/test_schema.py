import copy

import pytest
from jsonschema import Draft202012Validator

from gate.core.errors import NoAnswer
from gate.schema import keywords
from gate.schema.flaws import ImpossibleField, schema_flaws
from gate.schema.samples import sample
from gate.schema.shapes import Unsatisfiable, compile_schema, contradictions
from gate.schema.syntax import BadSchema

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
EMPTY_RANGE = {"type": "integer", "minimum": 5, "maximum": 1}
TO_TEXT = {"$ref": "#/definitions/a", "definitions": {"a": TEXT}}


def draft(number):
    return {"$schema": f"http://json-schema.org/draft-0{number}/schema#"}


def fields(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def closed(*required, **properties):
    return {**fields(*required, **properties), "additionalProperties": False}


def flaws(value, schema):
    return [(flaw.kind, flaw.path) for flaw in schema_flaws(value, compile_schema(schema))]


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"multipleOf": 0.05}, 4.35, 4.351),
        ({"multipleOf": 3}, 3 * 10**30, 10**30),
        ({"maximum": 9, "exclusiveMaximum": True}, 8.9, 9),
        ({**draft(4), "minimum": 1, "exclusiveMinimum": False}, 1, 0),
        ({"items": [TEXT], "additionalItems": WHOLE}, ["a", 1], ["a", "b"]),
        ({"items": [TEXT, {"$ref": "#/items/0"}]}, ["a", "b", 1], ["a", 1]),
        ({"dependencies": {"a": ["b"]}}, {"a": 1, "b": 1}, {"a": 1}),
        ({"dependencies": {"a": {"required": ["b"]}}}, {"b": 1}, {"a": 1}),
        ({**draft(3), "properties": {"a": {"required": True}}}, {"a": 1}, {}),
        ({**draft(7), **TO_TEXT, "maxLength": 1}, "long", 1),
        ({**TO_TEXT, "maxLength": 1}, "a", "long"),
        ({**TO_TEXT, "nullable": True}, None, 1),
        ({"oneOf": [TEXT, WHOLE], "nullable": True}, None, True),
        ({"items": {"$ref": "#/x/a"}, "x": {"a": {**TEXT, "nullable": True}}}, [None], [1]),
        (
            {"patternProperties": {r"^\p{Lu}": TEXT}, "additionalProperties": False},
            {"É": "a"},
            {"é": "a"},
        ),
        ({"format": "email"}, "a+b@example.com", "Al <a@example.com>"),
        ({"format": "date-time"}, "2027-01-05T10:00:00Z", "2027-01-05T10:00:00Z\n"),
        ({"format": "duration"}, "PT1H0.5S", "P1Y2W"),
        ({"format": "regex"}, r"\p{L}{999999999}", "("),
    ],
)
def test_a_schema_means_what_its_draft_says(schema, good, bad):
    written = copy.deepcopy(schema)
    assert flaws(good, schema) == []
    assert flaws(bad, schema) != []
    assert schema == written


def test_keywords_are_checked_as_the_meta_schema_checks_them():
    meta = Draft202012Validator(Draft202012Validator.META_SCHEMA)
    keywords = (
        "type enum required properties anyOf not minLength minimum multipleOf pattern examples "
        "uniqueItems description additionalProperties dependentRequired dependencies prefixItems"
    )
    values = [
        None,
        True,
        -1,
        0,
        1.5,
        "string",
        [],
        ["a"],
        ["a", "a"],
        [{}],
        {},
        {"a": 1},
        {"a": []},
    ]
    for keyword in keywords.split():
        for value in values:
            schema = {"$defs": {"a": {keyword: value}}}
            if meta.is_valid(schema):
                compile_schema(schema)
                continue
            with pytest.raises(BadSchema) as raised:
                compile_schema(schema)
            assert raised.value.path[:3] == ("$defs", "a", keyword)


@pytest.mark.parametrize(
    "schema",
    [
        {"allOf": [closed("a", a=TEXT), closed("b", b=TEXT)]},
        closed("missing", a=TEXT),
        fields("a", a=fields("b", b=EMPTY_RANGE)),
        {"allOf": [TEXT, WHOLE]},
        {**TEXT, "enum": [1, 2]},
        {**TEXT, "minLength": 3, "maxLength": 2},
        {**WHOLE, "exclusiveMinimum": 1, "exclusiveMaximum": 2},
        {"type": "array", "minItems": 1, "items": {"enum": []}},
    ],
)
def test_a_schema_that_nothing_satisfies_is_refused(schema):
    with pytest.raises(Unsatisfiable):
        compile_schema(schema)


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"anyOf": [EMPTY_RANGE, TEXT]}, "a"),
        ({"minimum": 5, "maximum": 1}, "a"),
        ({**WHOLE, "enum": [1.0]}, 1),
        ({"type": "number", "exclusiveMinimum": 1, "exclusiveMaximum": 2}, 1.5),
        ({**fields(a=TEXT, b=TEXT), "anyOf": [closed(a=TEXT), closed(b=TEXT)]}, {"b": "x"}),
    ],
)
def test_one_way_through_is_enough(schema, value):
    assert flaws(value, schema) == []
    assert list(contradictions(compile_schema(schema))) == []


def test_an_impossible_optional_field_is_never_the_models_fault():
    schema = fields(rows={"items": fields(n=EMPTY_RANGE)}, name=TEXT, banned=False)
    assert [path for path, _ in contradictions(compile_schema(schema))] == [("rows", 0, "n")]
    with pytest.raises(ImpossibleField, match=r"rows\[0\].n"):
        flaws({"rows": [{"n": 3}]}, schema)
    assert flaws({"name": 1, "banned": 1}, schema) == [
        ("invalid_value", ("banned",)),
        ("wrong_type", ("name",)),
    ]


def test_a_field_of_a_branch_not_taken_is_unevaluated():
    schema = {
        **fields(a=TEXT),
        "if": {"required": ["a"]},
        "then": fields(b=TEXT),
        "unevaluatedProperties": False,
    }
    assert flaws({"b": "x"}, schema) == [("extra_argument", ("b",))]


def tree(depth, leaf):
    for _ in range(depth):
        leaf = {"kind": "c", "inner": leaf}
    return leaf


@pytest.mark.parametrize("keyword", ["anyOf", "oneOf"])
def test_a_recursive_schema_is_checked_once_a_level(keyword, monkeypatch):
    checked = []
    monkeypatch.setattr(keywords, "ecma_search", lambda *args: checked.append(args) or True)
    nodes = [
        fields("kind", kind={"const": kind, "pattern": "."}, inner={"$ref": "#"}, n=WHOLE)
        for kind in "abc"
    ]
    counts = []
    for depth in (20, 40):
        checked.clear()
        found = flaws(tree(depth, {"kind": "a", "n": "1"}), {keyword: nodes})
        assert found == [("wrong_type", ("inner",) * depth + ("n",))]
        counts.append(len(checked))
    assert 0 < counts[1] < 2.2 * counts[0]


def test_a_loop_that_never_ends_is_no_answer():
    with pytest.raises(NoAnswer, match="too deeply"):
        flaws(1, {"not": {"$ref": "#"}})


@pytest.mark.parametrize(
    "schema",
    [
        {**TEXT, "pattern": r"^(?<code>\p{Lu}{2})\d{3}$"},
        {"type": "number", "multipleOf": 0.07, "minimum": 0.15, "maximum": 0.22},
        fields(n=EMPTY_RANGE, name=TEXT),
    ],
)
def test_a_sample_fits(schema):
    assert flaws(sample(compile_schema(schema), optional=True), schema) == []


@pytest.mark.parametrize(
    "condition",
    [
        {"if": False, "else": {"if": True, "then": fields(b=TEXT)}},
        {"if": True, "then": {"$ref": "#/$defs/b"}, "$defs": {"b": fields(b=TEXT)}},
        {"if": True, "then": {"required": ["b"]}},
        {"dependentRequired": {"a": ["b"]}},
        {"dependencies": {"a": {"oneOf": [fields("b", b=TEXT), fields("c", c=TEXT)]}}},
        {"if": False, "then": {"allOf": [{"$ref": "#"}, fields(b=TEXT)]}},
    ],
)
def test_a_field_that_a_condition_brings_in_is_declared(condition):
    value = {"a": "x", "b": "x", "z": "x"}
    assert flaws(value, fields(a=TEXT) | condition) == [("extra_argument", ("z",))]


def test_a_long_list_of_alternatives_is_read_to_its_end(monkeypatch):
    monkeypatch.setattr("gate.schema.shapes._MOST_FORMS", 4)
    schema = {"oneOf": [fields(f"f{n}", **{f"f{n}": TEXT}) for n in range(6)]}
    assert flaws({"f5": "x"}, schema) == []


def test_unique_items_are_compared_as_json_and_in_linear_time():
    schema = {"uniqueItems": True}
    assert not flaws([1, True, [1], [True], [], {}, {"a": 0}, {"a": False}], schema)
    assert flaws([[1], [True], [1.0]], schema)
    assert flaws([{"a": 1, "b": 2}, {"b": 2, "a": 1}], schema)
    assert not flaws([{"n": n} for n in range(5000)], schema)
