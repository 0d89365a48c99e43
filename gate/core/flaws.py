"""Where a value departs from its schema: one fault a place."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from jsonschema import ValidationError

from gate.core import jsontext
from gate.core.chat import Json
from gate.core.errors import did_you_mean
from gate.core.jsontext import JsonPath, describe, is_blank, show, type_name
from gate.core.schema import Shape


@dataclass(frozen=True, slots=True)
class Flaw:
    kind: str
    path: JsonPath
    expected: str
    actual: str
    hint: str = ""
    family: str = ""  # `actual` without its particulars, so that like faults group together

    def __str__(self) -> str:
        text = f"expected {self.expected}, got {self.actual}"
        text = f"{jsontext.path_text(self.path)}: {text}" if self.path else text
        return f"{text} ({self.hint})" if self.hint else text


_BOUNDS = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "exclusiveMinimum": "more than {}",
    "exclusiveMaximum": "less than {}",
    "multipleOf": "a multiple of {}",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
    "minItems": "at least {} items",
    "maxItems": "at most {} items",
    "pattern": "text that matches {}",
    "format": "the format {}",
    "enum": "one of {}",
    "const": "{}",
    "uniqueItems": "no repeated item",
    "oneOf": "a value that fits exactly one of the schema's alternatives",
}


def schema_flaws(value: Json, shape: Shape) -> list[Flaw]:
    """The schema's own rules, and ours: no undeclared field, no null or blank required one."""
    flaws: dict[JsonPath, Flaw] = {}
    ours = list(_house_rules(value, shape, ()))
    theirs = sorted(_from_errors(shape.errors(value)), key=lambda f: f.kind != "wrong_type")
    for flaw in ours + theirs:
        flaws.setdefault(flaw.path, flaw)
    return sorted(flaws.values(), key=lambda flaw: jsontext.path_text(flaw.path))


def standard_flaws(value: Json, shape: Shape) -> list[Flaw]:
    """The schema's own rules alone."""
    return list(_from_errors(shape.errors(value)))


def _house_rules(value: Json, shape: Shape, path: JsonPath) -> Iterator[Flaw]:
    if isinstance(value, list):
        form = shape.form_for(value)
        for index, item in enumerate(value):
            yield from _house_rules(item, form.child(index), (*path, index))
    elif isinstance(value, dict) and "object" in (form := shape.form_for(value)).types:
        for key, item in value.items():
            here = (*path, key)
            if not form.permits(key):
                yield _extra(here, item, form.declared)
            elif key in form.required and item is None and not form.child(key).nullable:
                yield Flaw("null_argument", here, "a value", "null")
            elif key in form.required and is_blank(item):
                yield Flaw("empty_argument", here, "a value", f"blank {show(item)}", "", "a blank")
            else:
                yield from _house_rules(item, form.child(key), here)


def _extra(path: JsonPath, value: Json, declared: Iterable[str]) -> Flaw:
    near = did_you_mean(str(path[-1]), declared)
    hint = near if near.startswith("did") else ""
    return Flaw("extra_argument", path, "no such argument", show(value), hint, "one")


def _from_errors(errors: Iterable[ValidationError]) -> Iterator[Flaw]:
    for error in errors:
        path = tuple(error.absolute_path)
        value: Json = error.instance
        rule: Json = error.validator_value
        schema: Json = error.schema
        if error.validator in ("anyOf", "oneOf") and error.context:
            yield from _nearest_alternative(error)
        elif error.validator == "type":
            yield _wrong_type(path, [rule] if isinstance(rule, str) else rule, value)
        elif error.validator == "required":
            for name in rule:
                if name not in value:
                    yield Flaw("missing_argument", (*path, name), "a value", "nothing")
        elif error.validator == "additionalProperties":
            declared, patterns = schema.get("properties", {}), schema.get("patternProperties", {})
            for key in value:
                if key not in declared and not any(re.search(p, key) for p in patterns):
                    yield _extra((*path, key), value[key], declared)
        elif error.validator == "unevaluatedProperties" and rule is False:
            continue  # the house rules name each such field
        elif error.validator == "enum" and rule and _kind(value) not in map(_kind, rule):
            yield _wrong_type(path, [type_name(member) for member in rule], value)
        else:
            wording = _BOUNDS.get(str(error.validator), f"a value that fits `{error.validator}`")
            expected = wording.format(show(rule))
            yield Flaw("invalid_value", path, expected, show(value), "", "something else")


def _nearest_alternative(error: ValidationError) -> list[Flaw]:
    path = tuple(error.absolute_path)
    branches: dict[object, list[ValidationError]] = defaultdict(list)
    for cause in error.context or ():
        branches[cause.relative_schema_path[0] if cause.relative_schema_path else 0].append(cause)
    types, plausible = [], []
    for causes in branches.values():
        flaws = list(_from_errors(causes))
        if mistyped := [f for f in flaws if f.kind == "wrong_type" and f.path == path]:
            types += mistyped[0].expected.split(" or ")
        else:
            # A failed `const` is a tag which says that this is not the alternative meant.
            plausible.append((sum(c.validator == "const" for c in causes), len(flaws), flaws))
    if not plausible:
        return [_wrong_type(path, types, error.instance)]
    return min(plausible, key=lambda entry: entry[:2])[2]


def _wrong_type(path: JsonPath, types: list[str], value: Json) -> Flaw:
    hint = ""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            if type_name(jsontext.loads(value)) in types:
                hint = "stringified: the JSON was sent inside a string"
        except ValueError:
            pass
    expected = " or ".join(dict.fromkeys(types))
    return Flaw("wrong_type", path, expected, describe(value), hint, type_name(value))


def _kind(value: Json) -> str:
    return "number" if jsontext.is_number(value) else type_name(value)
