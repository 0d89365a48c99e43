"""The validator: jsonschema, with our own version of the keywords that it gets wrong or slow.

It runs patterns with `re`, divides in binary floats, and takes exponential time on recursion.
"""

import math
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry

from gate.core.chat import Json, JsonObject
from gate.core.errors import NoAnswer
from gate.core.jsontext import is_number, type_name
from gate.core.patterns import ecma_search
from gate.schema.formats import FORMATS
from gate.schema.reading import REFERENCES, Link, links

Errors = Iterator[ValidationError]
# By the ids of a schema and a value. The value is kept so that no other can take its id.
_Outcomes = dict[tuple[int, int], tuple[Json, list[ValidationError]]]
_outcomes: ContextVar[_Outcomes | None] = ContextVar("outcomes", default=None)


class BrokenLink(ValidationError):
    """A value does not fit the target of a `$ref`. The paths of `causes` start at that value."""

    def __init__(self, causes: list[ValidationError]) -> None:
        super().__init__("it does not fit the schema referred to")
        self.causes = causes
        self.count = error_count(causes)
        self.wrong_tags = wrong_tag_count(causes)


def error_count(errors: Iterable[ValidationError]) -> int:
    """Count errors, with those behind a `$ref`."""
    return sum(error.count if isinstance(error, BrokenLink) else 1 for error in errors)


def wrong_tag_count(errors: Iterable[ValidationError]) -> int:
    """Count each failed `const`: it is a tag which says that another alternative was meant."""
    count = 0
    for error in errors:
        if isinstance(error, BrokenLink):
            count += error.wrong_tags
        elif error.validator == "const":
            count += 1
    return count


@contextmanager
def one_check() -> Iterator[None]:
    """Within this block, a value is checked only once against a schema, or a `$ref`'s target."""
    if _outcomes.get() is not None:
        yield
        return
    token = _outcomes.set({})
    try:
        yield
    except RecursionError:
        message = "the value and its schema are nested too deeply to check"
        raise NoAnswer(f"{message}: flatten the schema, or look for a loop of `$ref`") from None
    finally:
        _outcomes.reset(token)


def find_errors(schema: Json, value: Json) -> list[ValidationError]:
    """Check a value against a schema that `read_schema` has read."""
    with one_check():
        return _checked_once(schema, value)


def _checked_once(schema: Json, value: Json) -> list[ValidationError]:
    outcomes = _outcomes.get()
    assert outcomes is not None
    key = (id(schema), id(value))
    if key not in outcomes:
        outcomes[key] = (value, list(_VALIDATOR.descend(value, schema)))
    return outcomes[key][1]


def _fits(schema: Json, value: Json) -> bool:
    return next(_VALIDATOR.descend(value, schema), None) is None


def _reference(_: Any, link: Link, value: Json, __: JsonObject) -> Errors:
    if causes := _checked_once(link.target, value):
        yield BrokenLink(causes)


def _multiple_of(_: Any, step: float, value: Json, __: JsonObject) -> Errors:
    if not is_number(value):
        return
    is_infinite = math.inf in (abs(value), step)
    if is_infinite or Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError("it is not a multiple")


def _unique_items(_: Any, is_on: bool, value: Json, __: JsonObject) -> Errors:
    if is_on and isinstance(value, list) and len(set(map(_hashable, value))) < len(value):
        yield ValidationError("an item is repeated")


def _hashable(value: Json) -> Hashable:
    """Give a key that two values share if they are equal as JSON, where true is not 1."""
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, list):
        return ("array", *map(_hashable, value))
    return isinstance(value, bool), value


def _pattern(_: Any, pattern: str, value: Json, __: JsonObject) -> Errors:
    if isinstance(value, str) and not ecma_search(pattern, value):
        yield ValidationError("it does not match")


def _pattern_properties(validator: Any, schemas: JsonObject, value: Json, _: JsonObject) -> Errors:
    if isinstance(value, dict):
        for pattern, schema in schemas.items():
            for key in value:
                if ecma_search(pattern, key):
                    yield from validator.descend(value[key], schema, path=key)


def names_property(schema: JsonObject, key: str) -> bool:
    """Say whether a schema's own `properties` or `patternProperties` cover a key."""
    if key in schema.get("properties", ()):
        return True
    return any(ecma_search(pattern, key) for pattern in schema.get("patternProperties", ()))


def _leftover(validator: Any, rule: Json, value: Json, key: str | int) -> Errors:
    if rule is False:
        yield ValidationError("it is not allowed", path=[key], instance=value[key])
    else:
        yield from validator.descend(value[key], rule, path=key)


def _additional_properties(validator: Any, rule: Json, value: Json, schema: JsonObject) -> Errors:
    if isinstance(value, dict):
        for key in value:
            if not names_property(schema, key):
                yield from _leftover(validator, rule, value, key)


def _unevaluated_properties(validator: Any, rule: Json, value: Json, schema: JsonObject) -> Errors:
    if not isinstance(value, dict):
        return
    parts = _in_force(schema, value)
    if _cover_the_rest(parts, "additionalProperties", "unevaluatedProperties"):
        return
    for key in value:
        if not any(names_property(part, key) for part in parts):
            yield from _leftover(validator, rule, value, key)


def _unevaluated_items(validator: Any, rule: Json, value: Json, schema: JsonObject) -> Errors:
    if not isinstance(value, list):
        return
    parts = _in_force(schema, value)
    if _cover_the_rest(parts, "items", "unevaluatedItems"):
        return
    fixed = max(len(part.get("prefixItems", ())) for part in parts)
    for index in range(fixed, len(value)):
        if not any(_fits(part["contains"], value[index]) for part in parts if "contains" in part):
            yield from _leftover(validator, rule, value, index)


def _cover_the_rest(parts: list[JsonObject], additional: str, unevaluated: str) -> bool:
    has_additional = any(additional in part for part in parts)
    return has_additional or any(unevaluated in part for part in parts[1:])


def _in_force(schema: JsonObject, value: Json) -> list[JsonObject]:
    """Return `schema`, then each schema that applies to the same value through it."""
    found: dict[int, JsonObject] = {}
    waiting: list[Json] = [schema]
    while waiting:
        part = waiting.pop()
        if not isinstance(part, dict) or id(part) in found:
            continue
        found[id(part)] = part
        waiting += [link.target for link in links(part)]
        waiting += part.get("allOf", ())
        options = [*part.get("anyOf", ()), *part.get("oneOf", ())]
        waiting += [option for option in options if _fits(option, value)]
        if "if" in part and _fits(part["if"], value):
            waiting += [part["if"], part.get("then")]
        elif "if" in part:
            waiting.append(part.get("else"))
        if isinstance(value, dict):
            waiting += [s for key, s in part.get("dependentSchemas", {}).items() if key in value]
    return list(found.values())


class _StrictTypes:
    """JSON's types, except that `3.0` is no integer: a tool that counts with it would crash."""

    def is_type(self, value: Json, name: str) -> bool:
        return is_number(value) if name == "number" else type_name(value) == name


_KEYWORDS = {
    **dict.fromkeys(REFERENCES, _reference),
    "additionalProperties": _additional_properties,
    "multipleOf": _multiple_of,
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "unevaluatedItems": _unevaluated_items,
    "unevaluatedProperties": _unevaluated_properties,
    "uniqueItems": _unique_items,
}
_VALIDATOR: Any = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator, _KEYWORDS, type_checker=_StrictTypes()
)({}, registry=Registry(), format_checker=FORMATS)
