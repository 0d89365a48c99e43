"""Ways to spoil a valid call, each checked to break the schema in just the way that it claims."""

import copy
from collections.abc import Iterator

from gate.core.chat import Json, JsonObject
from gate.core.errors import NoAnswer
from gate.core.jsontext import JsonPath, dumps, is_number
from gate.core.kinds import FindingKind
from gate.schema.flaws import schema_flaws
from gate.schema.matchers.comparing import ABSENT
from gate.schema.shapes import Shape

_DEEPEST = 3


def spoilings(
    arguments: JsonObject, shape: Shape
) -> Iterator[tuple[FindingKind, JsonPath, JsonObject]]:
    """Give each fault that the schema allows for, its place, and arguments that have it."""
    for path, value, own, is_required in _fields(arguments, shape, ()):
        gaps: dict[FindingKind, list[Json]] = {
            FindingKind.MISSING_ARGUMENT: [ABSENT],
            FindingKind.NULL_ARGUMENT: [None],
            FindingKind.EMPTY_ARGUMENT: [""],
        }
        candidates = gaps if is_required else {}
        candidates |= {
            FindingKind.WRONG_TYPE: _mistyped(value, own),
            FindingKind.INVALID_VALUE: _invalid(value, own),
        }
        for kind, values in candidates.items():
            for spoilt in (changed(arguments, path, each) for each in values):
                if _has_only(kind, path, spoilt, shape):
                    yield kind, path, spoilt
                    break


def _has_only(kind: FindingKind, path: JsonPath, arguments: JsonObject, shape: Shape) -> bool:
    try:
        return [(flaw.kind, flaw.path) for flaw in schema_flaws(arguments, shape)] == [(kind, path)]
    except NoAnswer:  # the schema cannot judge this value, so it proves nothing
        return False


def changed(arguments: JsonObject, path: JsonPath, value: Json) -> JsonObject:
    result = copy.deepcopy(arguments)
    holder: Json = result
    for key in path[:-1]:
        holder = holder[key]
    if value is ABSENT:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    return result


def _fields(
    value: JsonObject, shape: Shape, path: JsonPath
) -> Iterator[tuple[JsonPath, Json, Shape, bool]]:
    form = shape.form_for(value)
    for key, item in value.items():
        yield (*path, key), item, form.child(key), key in form.required
        if isinstance(item, dict) and len(path) + 1 < _DEEPEST:
            yield from _fields(item, form.child(key), (*path, key))


def _mistyped(value: Json, shape: Shape) -> list[Json]:
    if isinstance(value, dict):
        return [[value], dumps(value)]
    values: list[Json] = [True] if shape.keyword("enum") else []
    if isinstance(value, str):
        return [*values, 5000, True, [value]]
    return [*values, dumps(value), [value], {"value": value}]


def _invalid(value: Json, shape: Shape) -> list[Json]:
    if is_number(value):
        lows = shape.keyword("minimum") + shape.keyword("exclusiveMinimum")
        highs = shape.keyword("maximum") + shape.keyword("exclusiveMaximum")
        return [
            *(int(low) - 1 for low in lows),
            *(int(high) + 1 for high in highs),
            value + 1,
            -987,
        ]
    if isinstance(value, str):
        longest = ["x" * (most + 1) for most in shape.keyword("maxLength") if most < 100_000]
        return ["not one of these!", *longest, "x"]
    if isinstance(value, list):
        return [
            [],
            value * 2,
            *(value * (most + 1) for most in shape.keyword("maxItems") if most < 1000),
        ]
    return []
