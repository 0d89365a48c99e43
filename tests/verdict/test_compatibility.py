import copy
import os
import random

import pytest

from gate.core.errors import NoAnswer
from gate.core.flaws import schema_flaws
from gate.core.schema import BadSchema, compile_schema, subschemas
from gate.verdict.compatibility.schemas import schema_differences
from gate.verdict.compatibility.tools import tool_changes
from support import INTEGER, TEXT, obj


def changes(old, new):
    tools = ({"t": {"name": "t", "parameters": schema}} for schema in (old, new))
    return [(change.kind, change.path) for change in tool_changes(*tools)]


def tagged(*names):
    return {"oneOf": [obj({"op": {"const": name}, "n": INTEGER}, ["op"]) for name in names]}


@pytest.mark.parametrize(
    ("wide", "narrow", "path"),
    [
        ({"enum": list("abcdef")}, {"enum": ["a"]}, "x"),
        (TEXT, TEXT | {"enum": ["a"]}, "x"),
        ({"type": "number"}, INTEGER, "x"),
        ({"anyOf": [TEXT, {"type": "null"}]}, TEXT, "x"),
        (TEXT | {"nullable": True}, TEXT, "x"),
        (INTEGER | {"maximum": 100}, INTEGER | {"maximum": 10}, "x"),
        (INTEGER | {"minimum": 0}, INTEGER | {"exclusiveMinimum": 0}, "x"),
        (INTEGER | {"multipleOf": 2}, INTEGER | {"multipleOf": 4}, "x"),
        (TEXT, TEXT | {"pattern": "^a"}, "x"),
        (TEXT, TEXT | {"format": "date"}, "x"),
        (TEXT, TEXT | {"not": {"const": "a"}}, "x"),
        (obj({"a": TEXT}), obj({"a": TEXT}, ["a"]), "x.a"),
        (obj({"a": TEXT, "b": TEXT}), obj({"a": TEXT}), "x.b"),
        (obj({"a": TEXT}), obj({"a": TEXT}, additionalProperties=False), "x"),
        ({"items": obj({"a": {"enum": [1, 2]}})}, {"items": obj({"a": {"const": 1}})}, "x[].a"),
        (tagged("add", "cut", "move"), tagged("add", "move"), "x"),
    ],
)
def test_narrowing_is_breaking_and_its_reverse_is_additive(wide, narrow, path):
    assert changes(obj({"x": wide}), obj({"x": narrow})) == [("breaking", path)]
    assert changes(obj({"x": narrow}), obj({"x": wide})) == [("additive", path)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (TEXT | {"description": "One."}, TEXT | {"description": "Two."}),
        ({"type": ["string", "null"]}, {"anyOf": [{"type": "null"}, TEXT]}),
        ({"enum": ["a", "b"]}, TEXT | {"enum": ["b", "a"]}),
        (INTEGER | {"minimum": 1}, INTEGER | {"exclusiveMinimum": 0}),
        (TEXT, {"$ref": "#/$defs/text"}),
        (tagged("add", "cut"), tagged("cut", "add")),
    ],
)
def test_the_same_meaning_is_only_wording(old, new):
    before, now = (obj({"x": each}) | {"$defs": {"text": TEXT}} for each in (old, new))
    assert {kind for kind, _ in changes(before, now)} == {"wording"}


def test_a_change_is_found_through_a_recursive_ref():
    def tree(label):
        node = obj({"label": label, "kids": {"type": "array", "items": {"$ref": "#/$defs/node"}}})
        return obj({"root": {"$ref": "#/$defs/node"}}) | {"$defs": {"node": node}}

    assert changes(tree(TEXT), tree(INTEGER))[0] == ("breaking", "root.label")


def definition(name, description, *arguments, **more):
    schema = obj(dict.fromkeys(arguments, TEXT))
    return {name: {"name": name, "description": description, "parameters": schema, **more}}


def test_a_rename_is_told_from_a_removal():
    old = definition("get_issue", "Read one issue.", "id") | definition("star", "Star it.", "id")
    new = definition("issue_read", "Read one issue.", "id") | definition("fork", "Copy all.", "id")
    assert [change.summary for change in tool_changes(old, new)] == [
        "`get_issue` was renamed to `issue_read`",
        "`star` was removed",
        "`fork` was added",
    ]
    renamed = tool_changes(definition("t", "", "id"), definition("t", "", "order_id"))
    assert [change.summary for change in renamed] == ["`t.id` was renamed to `order_id`"]


def test_a_read_that_becomes_a_write_is_breaking():
    reads, writes = definition("t", "", annotations={"readOnlyHint": True}), definition("t", "")
    assert [change.kind for change in tool_changes(reads, writes)] == ["breaking"]
    assert [change.kind for change in tool_changes(writes, reads)] == ["wording"]


ATOMS = [None, True, False, 0, 1, 2, 4, -1, 1.5, "a", "b", "ab", "2026-01-01"]
TYPES = ["string", "integer", "number", "boolean", "null", "array", "object"]
KEYS = "abc"


def random_value(rng, depth=2):
    roll = rng.random()
    if not depth or roll < 0.5:
        return rng.choice(ATOMS)
    if roll < 0.7:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(3))]
    return {key: random_value(rng, depth - 1) for key in rng.sample(KEYS, rng.randrange(3))}


def random_rule(rng, depth):
    def inner():
        return random_schema(rng, depth - 1)

    flat = [
        lambda: {"type": rng.choice(TYPES)},
        lambda: {"type": rng.sample(TYPES, 2)},
        lambda: {"enum": rng.sample(ATOMS, 3)},
        lambda: {"const": rng.choice(ATOMS)},
        lambda: {rng.choice(["minimum", "maximum", "exclusiveMinimum"]): rng.choice([0, 1, 1.5])},
        lambda: {rng.choice(["minLength", "maxItems", "minProperties"]): rng.randrange(3)},
        lambda: {"multipleOf": rng.choice([0.5, 1, 2])},
        lambda: rng.choice([{"pattern": "a"}, {"format": "date"}, {"uniqueItems": True}]),
        lambda: {"required": rng.sample(KEYS, 1)},
        lambda: {rng.choice(["additionalProperties", "unevaluatedProperties", "items"]): False},
        lambda: {"dependentRequired": {"a": [rng.choice("bc")]}},
        lambda: {"items": {"$ref": "#/properties/x"}},
    ]
    deep = [
        lambda: {"properties": {key: inner() for key in rng.sample(KEYS, 2)}},
        lambda: obj({key: inner() for key in rng.sample(KEYS, rng.randrange(3))}),
        lambda: {rng.choice(["anyOf", "oneOf", "allOf", "prefixItems"]): [inner(), inner()]},
        lambda: {rng.choice(["items", "additionalProperties", "not", "contains"]): inner()},
        lambda: {"if": inner(), "then": inner()},
        lambda: {"patternProperties": {"^[ab]": inner()}},
    ]
    return rng.choice(flat + 2 * deep if depth > 0 else flat)()


def random_schema(rng, depth):
    return {k: v for _ in range(rng.randrange(3)) for k, v in random_rule(rng, depth).items()}


def edited(schema, rng):
    schema = copy.deepcopy(schema)
    part = rng.choice([part for _, part in subschemas(schema)])
    if part and rng.random() < 0.6:
        del part[rng.choice(list(part))]
    if rng.random() < 0.6:
        part |= random_rule(rng, 1)
    return schema


def test_whatever_fitted_and_no_longer_does_is_called_breaking():
    rng, cleared, broken = random.Random(1), 0, 0
    values = [{"x": random_value(rng)} for _ in range(60)]
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 600))):
        written = random_schema(rng, 2)
        rewritten = edited(written, rng)
        try:
            old, new = (compile_schema(obj({"x": each})) for each in (written, rewritten))
            lost = [v for v in values if not new.accepts(v) and not schema_flaws(v, old)]
        except (BadSchema, NoAnswer):
            continue
        kinds = {difference.kind for difference in schema_differences(old, new)}
        assert "breaking" in kinds or not lost, (written, rewritten, lost[0])
        broken += len(lost[:1])
        cleared += 0 if "breaking" in kinds else 1
    assert min(cleared, broken) > 100


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_new_grammar_is_breaking_and_a_dropped_one_is_not(is_nested):
    def custom(**keys):
        native = {"kind": "custom", "keys": {"custom": keys} if is_nested else keys}
        return {"t": {"name": "t", "native": native}}

    wide, narrow = (custom(format={"type": "grammar", "definition": d}) for d in ("a|b", "a"))
    pairs = [(wide, narrow), (custom(), wide), (wide, custom())]
    assert [tool_changes(*pair)[0].kind for pair in pairs] == ["breaking", "breaking", "wording"]
