import pytest

from gate.schema.shapes import compile_schema
from gate.verdict.compatibility.limits import limit_differences
from support import INTEGER, TEXT


def told(kind, old, new):
    before, now = (compile_schema({"type": kind} | each).forms[0] for each in (old, new))
    return [(each.kind, each.summary) for each in limit_differences(before, now, kind)]


@pytest.mark.parametrize(
    ("kind", "wide", "narrow", "name", "was", "is_now"),
    [
        ("number", {}, {"minimum": 0}, "minimum", "none", "0"),
        ("number", {}, {"maximum": 9}, "maximum", "none", "9"),
        ("number", {"minimum": 0.25}, {"minimum": 0.5}, "minimum", "0.25", "0.5"),
        ("number", {"minimum": 1}, {"exclusiveMinimum": 1}, "minimum", "1", "1 (exclusive)"),
        ("number", {"maximum": 9}, {"exclusiveMaximum": 9}, "maximum", "9", "9 (exclusive)"),
        ("number", {"exclusiveMinimum": 0}, {"minimum": 1}, "minimum", "0 (exclusive)", "1"),
        ("number", {"maximum": 9}, {"maximum": 5, "exclusiveMaximum": 7}, "maximum", "9", "5"),
        ("integer", {}, {"minimum": -3}, "minimum", "none", "-3"),
        ("integer", {"maximum": 10}, {"maximum": 9}, "maximum", "10", "9"),
        ("integer", {"minimum": 1}, {"exclusiveMinimum": 1}, "minimum", "1", "1 (exclusive)"),
        ("string", {}, {"minLength": 1}, "minLength", "none", "1"),
        ("string", {"maxLength": 9}, {"maxLength": 8}, "maxLength", "9", "8"),
        ("array", {"minItems": 1}, {"minItems": 2}, "minItems", "1", "2"),
        ("array", {}, {"maxItems": 3}, "maxItems", "none", "3"),
        ("array", {"items": True}, {"items": False}, "maxItems", "none", "0"),
        ("array", {"maxItems": 2}, {"prefixItems": [{}], "items": False}, "maxItems", "2", "1"),
        ("object", {}, {"minProperties": 1}, "minProperties", "none", "1"),
        ("object", {}, {"maxProperties": 2}, "maxProperties", "none", "2"),
    ],
)
def test_a_tighter_bound_is_breaking_and_a_looser_one_is_additive(
    kind, wide, narrow, name, was, is_now
):
    changed = f"has its `{name}` changed"
    assert told(kind, wide, narrow) == [("breaking", f"{changed} from {was} to {is_now}")]
    assert told(kind, narrow, wide) == [("additive", f"{changed} from {is_now} to {was}")]


@pytest.mark.parametrize(
    ("kind", "one", "other"),
    [
        ("integer", {"minimum": 1}, {"exclusiveMinimum": 0}),
        ("integer", {"maximum": 9}, {"exclusiveMaximum": 10}),
        ("integer", {"minimum": 1}, {"minimum": 0.5}),
        ("integer", {}, {"multipleOf": 1}),
        ("integer", {}, {"multipleOf": 0.1}),
        ("string", {}, {"minLength": 0}),
        ("string", {"items": False}, {}),
        ("string", {}, {"minimum": 1, "uniqueItems": True, "contains": TEXT}),
        ("number", {}, {"pattern": "a", "maxLength": 1}),
        ("array", {}, {"uniqueItems": False}),
        ("array", {"uniqueItems": True}, {"uniqueItems": True}),
        ("array", {"maxItems": 1}, {"maxItems": 1, "prefixItems": [{}, {}], "items": False}),
        ("string", {"pattern": "a"}, {"pattern": "a"}),
        ("string", {"not": {"const": "a"}}, {"not": {"const": "a", "title": "A"}}),
        ("string", {}, {"then": {"minLength": 1}}),
    ],
)
def test_limits_that_let_the_same_values_through_do_not_differ(kind, one, other):
    assert told(kind, one, other) == told(kind, other, one) == []


@pytest.mark.parametrize(
    ("kind", "wide", "narrow", "rule"),
    [
        ("number", {}, {"multipleOf": 1}, "be a multiple of 1"),
        ("number", {"multipleOf": 0.1}, {"multipleOf": 0.3}, "be a multiple of 0.3"),
        ("integer", {}, {"multipleOf": 2}, "be a multiple of 2"),
        ("integer", {"multipleOf": 2}, {"multipleOf": 4}, "be a multiple of 4"),
        ("string", {}, {"pattern": "^a"}, 'have the pattern "^a"'),
        ("string", {}, {"format": "date"}, 'have the format "date"'),
    ],
)
def test_a_new_rule_is_breaking_and_a_dropped_one_is_additive(kind, wide, narrow, rule):
    assert told(kind, wide, narrow) == [("breaking", f"must now {rule}")]
    assert told(kind, narrow, wide) == [("additive", f"need no longer {rule}")]


def test_an_edited_pattern_is_breaking_even_if_it_takes_more():
    found = told("string", {"pattern": "^a"}, {"pattern": "a"})
    assert found == [("breaking", 'must now have the pattern "a"')]


def test_unique_items_refuse_repeats():
    unique = {"uniqueItems": True}
    assert told("array", {}, unique) == [("breaking", "no longer takes repeated items")]
    assert told("array", unique, {}) == [("additive", "now takes repeated items")]


SHORT, LONG = {"maxLength": 1}, {"maxLength": 9}


@pytest.mark.parametrize(
    ("kind", "name", "rule", "edit"),
    [
        ("string", "not", SHORT, {"not": LONG}),
        ("string", "if", SHORT, {"then": {"pattern": "a"}}),
        ("string", "if", SHORT, {"else": LONG}),
        ("array", "contains", TEXT, {"contains": INTEGER}),
        ("array", "contains", TEXT, {"minContains": 2}),
        ("object", "propertyNames", SHORT, {"propertyNames": LONG}),
        ("object", "dependentRequired", {"a": ["b"]}, {"dependentRequired": {"a": ["c"]}}),
        ("object", "dependentSchemas", {"a": {}}, {"dependentSchemas": {"b": {}}}),
    ],
)
def test_a_new_or_edited_condition_is_breaking_and_a_lost_one_is_additive(kind, name, rule, edit):
    broken = [("breaking", f"has a new or changed `{name}`, which may refuse valid calls")]
    assert told(kind, {}, {name: rule}) == broken
    assert told(kind, {name: rule}, {name: rule} | edit) == broken
    assert told(kind, {name: rule}, {}) == [("additive", f"has lost a condition under `{name}`")]
