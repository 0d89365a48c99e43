"""Where a value departs from its schema: one fault a place."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from jsonschema import ValidationError

from gate.core import jsontext
from gate.core.chat import Json
from gate.core.errors import NoAnswer, nearest
from gate.core.jsontext import JsonPath, describe, is_blank, show, type_name
from gate.core.kinds import FindingKind
from gate.schema.keywords import BrokenLink, one_check, wrong_tag_count
from gate.schema.shapes import Shape, contradiction_at


@dataclass(frozen=True, slots=True)
class Flaw:
    """One place where a value is not what was expected."""

    kind: FindingKind
    path: JsonPath
    expected: str
    actual: str
    hint: str = ""
    family: str = ""  # `actual` without its particulars, so that like faults group together
    expected_types: tuple[str, ...] = ()  # the JSON types that would fit, if the type is wrong

    def __str__(self) -> str:
        text = f"expected {self.expected}, got {self.actual}"
        text = f"{jsontext.path_text(self.path)}: {text}" if self.path else text
        return f"{text} ({self.hint})" if self.hint else text


class ImpossibleField(NoAnswer):
    """A value was sent for a field that nothing can satisfy, which is the schema's fault."""


# The flaws behind each `$ref`, by the id of their errors. The errors are kept with them.
_Worded = dict[int, tuple[list[ValidationError], list[Flaw]]]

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
    """Check a value against its schema and the house rules, giving at most one flaw a place."""
    flaws: dict[JsonPath, Flaw] = {}
    with one_check():
        ours = list(_house_rules(value, shape, ()))
        theirs = sorted(
            standard_flaws(value, shape), key=lambda f: f.kind != FindingKind.WRONG_TYPE
        )
        for flaw in ours + theirs:
            flaws.setdefault(flaw.path, flaw)
        _refuse_impossible_fields(value, shape, list(flaws))
    return sorted(flaws.values(), key=lambda flaw: jsontext.path_text(flaw.path))


def standard_flaws(value: Json, shape: Shape) -> list[Flaw]:
    """Check a value against its schema, without the house rules."""
    with one_check():
        return _relative_flaws(shape.errors(value), {})


def _refuse_impossible_fields(root: Json, root_shape: Shape, flawed: list[JsonPath]) -> None:
    """Raise `ImpossibleField` if a flaw lies in a field for which no value would have done."""
    places = {path[:length] for path in flawed for length in range(1, len(path) + 1)}
    waiting: list[tuple[JsonPath, Json, Shape]] = [((), root, root_shape)]
    while places and waiting:
        path, value, shape = waiting.pop()
        if not isinstance(value, dict | list):
            continue
        form = shape.form_for(value)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            here = (*path, key)
            if here not in places:
                continue
            if reason := contradiction_at(shape, key):
                message = f"nothing can satisfy the schema of `{jsontext.path_text(here)}`"
                raise ImpossibleField(f"{message} ({reason}): mend the tool's schema")
            waiting.append((here, item, form.child(key)))


def _house_rules(value: Json, shape: Shape, path: JsonPath) -> Iterator[Flaw]:
    """Find undeclared fields, and required fields that are null or blank."""
    if isinstance(value, list):
        form = shape.form_for(value)
        for index, item in enumerate(value):
            yield from _house_rules(item, form.child(index), (*path, index))
    elif isinstance(value, dict):
        form = shape.form_for(value)
        if "object" not in form.types:
            return
        for key, item in value.items():
            here = (*path, key)
            if not form.permits(key):
                yield _extra(here, item, form.declared)
            elif key in form.required and item is None and not form.child(key).nullable:
                yield Flaw(FindingKind.NULL_ARGUMENT, here, "a value", "null")
            elif key in form.required and is_blank(item):
                yield Flaw(
                    FindingKind.EMPTY_ARGUMENT,
                    here,
                    "a value",
                    f"blank {show(item)}",
                    "",
                    "a blank",
                )
            else:
                yield from _house_rules(item, form.child(key), here)


def _extra(path: JsonPath, value: Json, declared: Iterable[str]) -> Flaw:
    suggestion = nearest(str(path[-1]), declared)
    hint = "" if suggestion is None else f"did you mean `{suggestion}`?"
    return Flaw(FindingKind.EXTRA_ARGUMENT, path, "no such argument", show(value), hint, "one")


def _relative_flaws(errors: Iterable[ValidationError], worded: _Worded) -> list[Flaw]:
    """Word errors as distinct flaws, whose paths start at the value that was checked."""
    return list(dict.fromkeys(_from_errors(errors, worded)))


def _under(path: JsonPath, flaws: list[Flaw]) -> list[Flaw]:
    return [replace(flaw, path=(*path, *flaw.path)) for flaw in flaws] if path else flaws


def _from_errors(errors: Iterable[ValidationError], worded: _Worded) -> Iterator[Flaw]:
    for error in errors:
        path = tuple(error.relative_path)
        value: Json = error.instance
        rule: Json = error.validator_value
        schema: Json = error.schema
        if isinstance(error, BrokenLink):
            if id(error.causes) not in worded:
                worded[id(error.causes)] = (error.causes, _relative_flaws(error.causes, worded))
            yield from _under(path, worded[id(error.causes)][1])
        elif error.validator in ("anyOf", "oneOf") and error.context:
            yield from _under(path, _nearest_alternative(error, worded))
        elif error.validator == "type":
            yield _wrong_type(path, [rule] if isinstance(rule, str) else rule, value)
        elif error.validator == "required":
            for name in rule:
                if name not in value:
                    yield Flaw(FindingKind.MISSING_ARGUMENT, (*path, name), "a value", "nothing")
        elif error.validator in ("additionalProperties", "unevaluatedProperties"):
            yield _extra(path, value, schema.get("properties", {}))
        elif error.validator == "not" and rule == {}:
            yield Flaw(FindingKind.INVALID_VALUE, path, "nothing", show(value), "", "a value")
        elif (
            error.validator == "enum" and rule and _broad_type(value) not in map(_broad_type, rule)
        ):
            yield _wrong_type(path, [type_name(member) for member in rule], value)
        else:
            wording = _BOUNDS.get(str(error.validator), f"a value that fits `{error.validator}`")
            expected = wording.format(show(rule))
            yield Flaw(FindingKind.INVALID_VALUE, path, expected, show(value), "", "something else")


def _nearest_alternative(error: ValidationError, worded: _Worded) -> list[Flaw]:
    """Return the flaws of the `anyOf` or `oneOf` branch that the value comes nearest to."""
    branches: dict[object, list[ValidationError]] = defaultdict(list)
    for cause in error.context or ():
        branches[cause.relative_schema_path[0] if cause.relative_schema_path else 0].append(cause)
    types: list[str] = []
    plausible = []
    for causes in branches.values():
        flaws = _relative_flaws(causes, worded)
        mistyped = [f for f in flaws if f.kind == FindingKind.WRONG_TYPE and not f.path]
        if mistyped:
            types += mistyped[0].expected_types
        else:
            plausible.append((wrong_tag_count(causes), len(flaws), flaws))
    if not plausible:
        return [_wrong_type((), types, error.instance)]
    return min(plausible, key=lambda entry: entry[:2])[2]


def _wrong_type(path: JsonPath, types: list[str], value: Json) -> Flaw:
    hint = ""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            if type_name(jsontext.loads(value)) in types:
                hint = "stringified: the JSON was sent inside a string"
        except ValueError:
            pass
    distinct = tuple(dict.fromkeys(types))
    expected = " or ".join(distinct)
    return Flaw(
        FindingKind.WRONG_TYPE, path, expected, describe(value), hint, type_name(value), distinct
    )


def _broad_type(value: Json) -> str:
    return "number" if jsontext.is_number(value) else type_name(value)
