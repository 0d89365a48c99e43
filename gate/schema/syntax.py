"""Where a schema holds other schemas, and what each keyword may hold.

Checking against the meta-schema says the same, but takes milliseconds for each tool.
"""

from collections.abc import Callable, Iterator

from gate.core.chat import Json, JsonObject
from gate.core.jsontext import JsonPath, is_number, show
from gate.core.patterns import ecma_syntax_error

ALL_TYPES = frozenset(("string", "integer", "number", "boolean", "array", "object", "null"))
_ONE_SCHEMA = (
    *("items", "additionalItems", "unevaluatedItems", "contains", "not", "if", "then", "else"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames", "contentSchema"),
)
_SCHEMA_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems", "items")
_SCHEMA_MAPS = (
    *("properties", "patternProperties", "$defs", "definitions"),
    *("dependentSchemas", "dependencies"),
)


class BadSchema(ValueError):
    """A schema cannot be used. `path` leads to the place in it that is at fault."""

    def __init__(self, message: str, path: JsonPath = ()) -> None:
        super().__init__(message)
        self.path = path


def children(schema: JsonObject) -> Iterator[tuple[JsonPath, Json]]:
    """Yield whatever stands directly inside `schema` at a place for a schema."""
    for keyword, value in list(schema.items()):
        if keyword in _SCHEMA_MAPS and isinstance(value, dict):
            for name, child in value.items():
                yield (keyword, name), child
        elif keyword in _SCHEMA_LISTS and isinstance(value, list):
            for index, child in enumerate(value):
                yield (keyword, index), child
        elif keyword in _ONE_SCHEMA:
            yield (keyword,), value


def subschemas(schema: Json, path: JsonPath = ()) -> Iterator[tuple[JsonPath, JsonObject]]:
    """Yield `schema` and every schema written inside it. References are not followed."""
    if isinstance(schema, dict):
        yield path, schema
        for steps, child in children(schema):
            yield from subschemas(child, (*path, *steps))


def _is_names(value: Json) -> bool:
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        return False
    return len(set(value)) == len(value)


def _is_types(value: Json) -> bool:
    names = [value] if isinstance(value, str) else value
    return _is_names(names) and bool(names) and ALL_TYPES.issuperset(names)


def _is_count(value: Json) -> bool:
    return is_number(value) and value >= 0 and value % 1 == 0


_STRINGS = (
    *("$id", "$schema", "$ref", "$dynamicRef", "$recursiveRef", "$anchor", "$dynamicAnchor"),
    *("$comment", "title", "description", "format", "pattern"),
)
_COUNTS = (
    *("minLength", "maxLength", "minItems", "maxItems"),
    *("minContains", "maxContains", "minProperties", "maxProperties"),
)
_RULES: tuple[tuple[tuple[str, ...], Callable[[Json], bool], str], ...] = (
    (("type",), _is_types, f"one or more of {', '.join(sorted(ALL_TYPES))}"),
    (_STRINGS, lambda value: isinstance(value, str), "a string"),
    (_COUNTS, _is_count, "a whole number of 0 or more"),
    (("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), is_number, "a number"),
    (("multipleOf",), lambda value: is_number(value) and value > 0, "a number above 0"),
    (("uniqueItems",), lambda value: isinstance(value, bool), "true or false"),
    (("enum", "examples"), lambda value: isinstance(value, list), "a list"),
    (("required",), _is_names, "a list of distinct names"),
    (_SCHEMA_MAPS, lambda value: isinstance(value, dict), "a mapping of names to schemas"),
    (
        ("anyOf", "oneOf", "allOf", "prefixItems"),
        lambda value: isinstance(value, list) and bool(value),
        "a list of one or more schemas",
    ),
    (
        ("dependentRequired",),
        lambda value: isinstance(value, dict) and all(map(_is_names, value.values())),
        "a mapping of names to lists of names",
    ),
)
_TAKES = {keyword: (test, wanted) for keywords, test, wanted in _RULES for keyword in keywords}


def check_keywords(schema: JsonObject, path: JsonPath) -> None:
    """Raise `BadSchema` if one of this schema's own keywords holds the wrong kind of value."""
    for keyword, value in schema.items():
        if keyword in _TAKES:
            test, wanted = _TAKES[keyword]
            if not test(value):
                message = f"`{keyword}` must be {wanted}, not {show(value)}"
                raise BadSchema(message, (*path, keyword))
    for steps, child in children(schema):
        lists_names = steps[0] == "dependencies" and _is_names(child)
        if not isinstance(child, dict | bool) and not lists_names:
            message = f"`{steps[-1]}` must be a schema, not {show(child)}"
            raise BadSchema(message, (*path, *steps))
    if "pattern" in schema:
        _check_pattern(schema["pattern"], (*path, "pattern"))
    for pattern in schema.get("patternProperties", ()):
        _check_pattern(pattern, (*path, "patternProperties", pattern))


def _check_pattern(pattern: str, path: JsonPath) -> None:
    if error := ecma_syntax_error(pattern):
        raise BadSchema(f"the pattern {show(pattern)} is not a regular expression: {error}", path)
