import pytest

from gate.schema.shapes import compile_schema
from gate.verdict.compatibility.schemas import schema_differences
from support import INTEGER, TEXT, obj

NULL, NUMBER, BOOLEAN = {"type": "null"}, {"type": "number"}, {"type": "boolean"}
CLOSED, OPEN = {"additionalProperties": False}, {"additionalProperties": True}
RETYPED = "was string, and is now integer"


def told(old, new):
    found = schema_differences(compile_schema(old), compile_schema(new))
    return [" ".join(filter(None, [f"{d.kind}:", d.path_text, d.summary])) for d in found]


def array(**rules):
    return {"type": "array", **rules}


def any_of(*alternatives):
    return {"anyOf": list(alternatives)}


def one_of(*alternatives):
    return {"oneOf": list(alternatives)}


def op(name, **properties):
    return obj(properties | {"op": {"const": name}}, ["op"])


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


@pytest.mark.parametrize(
    ("wide", "narrow", "lost", "gained"),
    [
        (NUMBER, INTEGER, "was number, and is now only integer", "was integer, and is now number"),
        (
            {},
            TEXT,
            "was of any type, and is now only string",
            "was string, and is now of any type",
        ),
        (
            any_of(NULL, TEXT, BOOLEAN),
            TEXT,
            "was boolean or string or null, and is now only string",
            "was string, and is now boolean or string or null",
        ),
        (
            obj({"a": TEXT}),
            obj({"a": False}),
            "a was string, and is now only impossible",
            "a was impossible, and is now string",
        ),
        ({"enum": [1, 2, 3]}, {"const": 2}, "no longer takes 1, 3", "now also takes 1, 3"),
        (
            TEXT,
            any_of({"const": "a"}, {"enum": ["a", "b"]}),
            'is now limited to "a", "b"',
            "is no longer limited to listed values",
        ),
        (
            BOOLEAN,
            {"const": True},
            "is now limited to true",
            "is no longer limited to listed values",
        ),
        (
            BOOLEAN,
            {"const": False},
            "is now limited to false",
            "is no longer limited to listed values",
        ),
        (
            one_of(op("add"), op("cut"), op("move")),
            one_of(op("add"), op("move")),
            'has lost the alternative whose `op` is "cut"',
            'has gained the alternative whose `op` is "cut"',
        ),
        (
            any_of(obj({"n": TEXT, "op": {"enum": [1, 2]}}, ["op"]), op("add")),
            op("add"),
            "has lost an alternative",
            "has gained an alternative",
        ),
        (obj({"a": TEXT}), obj({"a": TEXT}, ["a"]), "a is now required", "a is no longer required"),
        (obj({"a": TEXT, "b": TEXT}), obj({"a": TEXT}), "b was removed", "b was added"),
        (
            obj({"a": TEXT}),
            obj({"a": TEXT}, **CLOSED),
            "no longer takes keys that it does not list",
            "now takes keys that it does not list",
        ),
        (
            obj({"a": TEXT}, **OPEN),
            obj({"a": TEXT}),
            "no longer takes keys that it does not list",
            "now takes keys that it does not list",
        ),
        (
            obj({"a": TEXT}),
            obj({"a": TEXT}, unevaluatedProperties=False),
            "no longer takes keys that it does not list",
            "now takes keys that it does not list",
        ),
        (
            obj({}, additionalProperties={"enum": [1, 2]}),
            obj({}, additionalProperties={"const": 1}),
            "* no longer takes 2",
            "* now also takes 2",
        ),
        (
            array(items=obj({"a": {"enum": [1, 2]}})),
            array(items=obj({"a": {"const": 1}})),
            "[].a no longer takes 2",
            "[].a now also takes 2",
        ),
        (
            array(items=NUMBER),
            array(prefixItems=[NUMBER, INTEGER], items=NUMBER),
            "[1] was number, and is now only integer",
            "[1] was integer, and is now number",
        ),
        (
            TEXT,
            TEXT | {"maxLength": 3},
            "has its `maxLength` changed from none to 3",
            "has its `maxLength` changed from 3 to none",
        ),
    ],
)
def test_narrowing_is_breaking_and_its_reverse_is_additive(wide, narrow, lost, gained):
    assert told(wide, narrow) == [f"breaking: {lost}"]
    assert told(narrow, wide) == [f"additive: {gained}"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (NULL, {"const": None}),
        (BOOLEAN, {"enum": [True, False]}),
        (TEXT | {"enum": ["a", "bb"], "minLength": 2}, {"const": "bb"}),
        (obj({"a": TEXT}, ["a"], **CLOSED), obj({"a": TEXT}, ["a"], **CLOSED)),
        (one_of(op("add"), op("cut")), one_of(op("cut"), op("add"))),
        (TEXT | {"title": "A"}, {"allOf": [TEXT | {"title": "A"}, {"title": "A"}]}),
        (obj({"a": TEXT}, **CLOSED), obj({"a": TEXT}, **CLOSED, allOf=[obj({"b": TEXT})])),
        (obj({"a": TEXT}, **CLOSED, allOf=[obj({"b": TEXT})]), obj({"a": TEXT}, **CLOSED)),
    ],
)
def test_the_same_values_are_no_difference(old, new):
    assert told(old, new) == []


def test_a_new_type_is_told_alone_unless_some_type_stays():
    assert told({"const": "a"}, {"const": 1}) == [f"breaking: {RETYPED}"]
    assert told({"enum": ["a", None]}, {"enum": [1, None]}) == [
        "breaking: was string or null, and is now integer or null",
        'breaking: no longer takes "a"',
        "additive: now also takes 1",
    ]


def test_each_type_is_compared_by_itself():
    old, new = any_of(INTEGER, TEXT), any_of({"const": 1}, TEXT | {"minLength": 2})
    assert told(old, new) == [
        "breaking: is now limited to 1",
        "breaking: has its `minLength` changed from none to 2",
    ]


def test_six_values_are_shown_and_the_rest_are_counted():
    def lost(count):
        return told({"enum": list(range(count + 1))}, {"const": 0})

    assert lost(6) == ["breaking: no longer takes 1, 2, 3, 4, 5, 6"]
    assert lost(7) == ["breaking: no longer takes 1, 2, 3, 4, 5, 6 and 1 more"]


def test_a_long_value_is_cut_at_forty_characters():
    fits, long = "ab " * 12 + "ab", "ab " * 13
    assert told({"enum": ["a", fits, long]}, {"const": "a"}) == [
        f'breaking: no longer takes "{fits}", "{fits}…'
    ]
    assert told(op("a"), any_of(op("a"), op(fits), op(long))) == [
        f'additive: has gained the alternative whose `op` is "{fits}"',
        f'additive: has gained the alternative whose `op` is "{fits}…',
    ]


def test_wording_names_its_keyword_and_shows_a_default():
    old, new = {"description": "One.", "default": 1}, {"description": "Two.", "examples": [1]}
    assert told(old, new) == [
        "wording: has its `description` changed",
        "wording: has its `examples` changed",
        "wording: has its default changed from 1 to none",
    ]
    assert told({"default": 1}, {"default": True}) == [
        "wording: has its default changed from 1 to true"
    ]


def test_breaking_differences_come_first_and_wording_last():
    old, new = obj({"a": TEXT}, title="Old"), obj({"a": INTEGER, "b": TEXT}, title="New")
    assert told(old, new) == [
        f"breaking: a {RETYPED}",
        "additive: b was added",
        "wording: has its `title` changed",
    ]


def test_only_the_first_two_hundred_differences_are_kept():
    found = told(obj({"a": TEXT}), obj({"a": INTEGER} | {f"k{n}": TEXT for n in range(200)}))
    assert (len(found), found[0]) == (200, f"breaking: a {RETYPED}")


def test_a_lone_alternative_is_compared_with_what_replaced_it():
    assert told(op("add"), op("put")) == [
        'breaking: op no longer takes "add"',
        'additive: op now also takes "put"',
    ]


def test_an_alternative_is_held_against_one_that_it_can_share_values_with():
    old = any_of(op("add", a=TEXT, b=TEXT), op("cut", a=TEXT, b=TEXT))
    new = any_of(op("add", a=INTEGER, b=INTEGER), op("cut", a=TEXT, b=TEXT))
    assert told(old, new) == [f"breaking: a {RETYPED}", f"breaking: b {RETYPED}"]


def test_an_alternative_that_breaks_nothing_is_nearer_than_one_with_fewer_differences():
    old = TEXT | {"minLength": 2, "maxLength": 5}
    assert told(old, any_of(old | {"maxLength": 4}, TEXT)) == [
        "additive: has its `minLength` changed from 2 to none",
        "additive: has its `maxLength` changed from 5 to none",
        "additive: has gained an alternative",
    ]
    assert told(old, any_of(TEXT, old)) == ["additive: has gained an alternative"]


OVERLAP = "breaking: has changed `oneOf` alternatives that overlap, so a call may fit two"


def test_an_edit_to_alternatives_that_overlap_is_breaking_only_under_one_of():
    short = TEXT | {"maxLength": 3}
    assert told(TEXT, one_of(TEXT, short)) == [OVERLAP, "additive: has gained an alternative"]
    assert told(TEXT, any_of(TEXT, short)) == ["additive: has gained an alternative"]
    assert told(one_of(TEXT, short), one_of(TEXT, short)) == []
    assert told(TEXT, one_of(TEXT, False)) == []


def test_a_required_argument_is_breaking_to_add():
    found = told(obj({"a": TEXT}), obj({"a": TEXT, "b": TEXT}, ["b"]))
    assert found == ["breaking: b was added, and is required"]


LIMITS_A_FREE_KEY = "breaking: b was added, and limits a key that was free"


@pytest.mark.parametrize(
    ("extras", "added", "expected"),
    [
        (True, TEXT, LIMITS_A_FREE_KEY),
        (NUMBER, INTEGER, LIMITS_A_FREE_KEY),
        (TEXT, TEXT, "additive: b was added"),
        (False, TEXT, "additive: b was added"),
    ],
)
def test_an_optional_argument_is_breaking_only_if_it_limits_a_free_key(extras, added, expected):
    old = obj({"a": TEXT}, additionalProperties=extras)
    assert told(old, old | {"properties": {"a": TEXT, "b": added}}) == [expected]


def test_a_key_was_free_if_an_overlapping_alternative_took_it():
    def adding_b(sibling):
        return told(any_of(op("add"), sibling), any_of(op("add", b=TEXT), sibling))

    assert adding_b(obj({"b": INTEGER}, ["b"])) == [LIMITS_A_FREE_KEY]
    assert adding_b(op("cut", b=INTEGER)) == ["additive: b was added"]
    assert adding_b(NULL) == ["additive: b was added"]


def test_a_key_that_a_closed_alternative_refused_was_not_free():
    sibling = obj({"b": INTEGER, "z": TEXT}, ["op"]) | {"minProperties": 3}
    old, new = (any_of(each | CLOSED, sibling) for each in (op("add"), op("add", b=TEXT)))
    assert told(old, new) == ["additive: b was added"]


def test_requiring_a_key_that_is_refused_is_breaking():
    old = obj({"a": TEXT}, **CLOSED)
    new = old | {"required": ["b"]}
    assert told(obj({"x": old}), obj({"x": new})) == ["breaking: x.b is now required"]
    assert told(obj({"x": new}), obj({"x": new})) == []


def test_the_unlisted_keys_of_an_alternative_are_compared():
    old, new = obj({"a": TEXT}), obj({"a": TEXT}, additionalProperties=TEXT)
    assert told(old, new) == ["additive: now takes keys that it does not list"]
    assert told(any_of(old, NULL), any_of(new, NULL)) == [
        "breaking: * was of any type, and is now only string"
    ]


ID = TEXT | {"description": "The order."}


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        ({"b": ID}, ["breaking: a was renamed to `b`"]),
        ({"b": ID | {"title": "B"}}, ["breaking: a was renamed to `b`"]),
        ({"b": TEXT, "c": ID}, ["breaking: a was renamed to `c`", "additive: b was added"]),
        ({"b": ID | INTEGER}, ["breaking: a was removed", "additive: b was added"]),
        (
            {"b": ID, "c": ID},
            ["breaking: a was removed", "additive: b was added", "additive: c was added"],
        ),
    ],
)
def test_an_argument_is_renamed_if_just_one_has_its_rules_and_description(added, expected):
    assert told(obj({"a": ID}), obj(added)) == expected


def test_any_edit_to_pattern_properties_is_breaking():
    old, new = (obj({}, patternProperties={"^x": each}) for each in (INTEGER, NUMBER))
    assert told(old, new) == [
        "breaking: has changed `patternProperties`, which may refuse valid calls"
    ]
    assert told(old, old) == []


@pytest.mark.parametrize(
    ("schema", "is_breaking"),
    [
        (obj({}, unevaluatedProperties=TEXT), True),
        (obj({}, unevaluatedProperties=False), False),
        (obj({}, unevaluatedProperties=True), False),
        (array(unevaluatedItems=TEXT), True),
        (array(unevaluatedItems=False), True),
        (array(unevaluatedItems=True), False),
    ],
)
def test_any_edit_beside_an_unevaluated_rule_is_breaking(schema, is_breaking):
    broken = "breaking: has changed beside an `unevaluated` rule, which may refuse it"
    assert told(schema | {"allOf": [{}]}, schema) == ([broken] if is_breaking else [])
    assert told(schema, schema) == []


def test_too_many_alternatives_are_breaking_unless_they_stay_as_they_were():
    many = {"allOf": [any_of(TEXT, INTEGER)] * 8}
    broken = ["breaking: has too many alternatives to compare, and may refuse valid calls"]
    assert told(many, TEXT) == told(TEXT, many) == broken
    assert told(many, many) == []


def test_cycles_that_meet_again_too_late_are_breaking():
    def ring(size):
        links = {str(n): array(items=ref((n + 1) % size)) for n in range(size)}
        return ref(0) | {"$defs": links}

    assert told(ring(2), ring(3)) == []
    assert told(ring(31), ring(37)) == [
        "breaking: is nested too deeply to compare, and may refuse valid calls"
    ]


def test_a_change_inside_a_cycle_is_found_from_each_way_into_it():
    def family(label):
        parent = obj({"child": ref("child"), "label": label})
        child = obj({"parent": ref("parent")})
        root = obj({"child": ref("child"), "parent": ref("parent")})
        return root | {"$defs": {"parent": parent, "child": child}}

    paths = ["child.parent.label", "parent.child.parent.label", "parent.label"]
    assert told(family(TEXT), family(INTEGER)) == [f"breaking: {path} {RETYPED}" for path in paths]


def test_rules_that_may_not_change_are_followed_through_their_refs():
    def told_of(schema):
        return told(*(schema | {"$defs": {"a": each}} for each in (INTEGER, NUMBER)))

    overlapping = obj({"x": one_of(ref("a"), {"minimum": 0})})
    assert OVERLAP.replace(": ", ": x ") in told_of(overlapping)
    assert told_of(obj({}, patternProperties={"^x": ref("a")})) == [
        "breaking: has changed `patternProperties`, which may refuse valid calls"
    ]


def test_items_that_lose_their_schema_may_be_anything():
    assert told(array(items=TEXT), array()) == ["additive: [] was string, and is now of any type"]


def test_a_key_that_fitted_a_pattern_keeps_its_rules_when_it_is_listed():
    old = obj({}, patternProperties={"^b": TEXT}, **CLOSED)
    assert told(old, old | {"properties": {"b": TEXT}}) == ["additive: b was added"]
    assert told(old, old | {"properties": {"b": {"maxLength": 1}}}) == [LIMITS_A_FREE_KEY]
