import copy
import os
import random

from gate.core.errors import NoAnswer
from gate.schema.flaws import schema_flaws
from gate.schema.shapes import compile_schema
from gate.schema.syntax import BadSchema, subschemas
from gate.verdict.compatibility.schemas import schema_differences
from support import obj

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
