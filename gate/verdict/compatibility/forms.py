"""What can be said for certain of a schema's alternatives, without trying values on them."""

from gate.core.chat import Json
from gate.core.jsontext import dumps, type_name
from gate.schema.keywords import names_property
from gate.schema.reading import REFERENCES
from gate.schema.shapes import Form, Shape
from gate.schema.syntax import children

WORDING = ("description", "title", "examples", "default", "deprecated", "$comment")
_NO_RULE = (*WORDING, "$defs", "definitions")


def listed_values(form: Form) -> list[Json] | None:
    """Give every value that may fit, if `enum` or `const` lists them."""
    lists = [*form.keyword("enum"), *([value] for value in form.keyword("const"))]
    if not lists:
        return None
    values = [variant for value in lists[0] for variant in _spellings(value)]
    typed = [value for value in values if type_name(value) in form.types]
    return [value for value in typed if all(value in each for each in lists[1:])]


def _spellings(value: Json) -> list[Json]:
    if isinstance(value, float) and value.is_integer():
        return [int(value), value]
    return [value]


def types_of(form: Form) -> frozenset[str]:
    if any(part is False for part in form.parts) or {} in form.keyword("not"):
        return frozenset()
    values = listed_values(form)
    return form.types if values is None else frozenset(map(type_name, values))


def refuses_key(form: Form, key: str) -> bool:
    closed = (part for part in form.objects if part.get("additionalProperties") is False)
    return any(not names_property(part, key) for part in closed)


def is_closed(form: Form) -> bool:
    rules = form.keyword("additionalProperties") + form.keyword("unevaluatedProperties")
    return any(rule is False for rule in rules)


def are_disjoint(one: Form, other: Form) -> bool:
    """Say whether no value can fit both: by type, by listed values, or by a required tag."""
    if _share_no_value(one, other):
        return True
    if types_of(one) & types_of(other) != {"object"}:
        return False
    if any(refuses_key(one, key) for key in other.required):
        return True
    if any(refuses_key(other, key) for key in one.required):
        return True
    tags = {*one.required, *other.required}
    return any(_share_no_value(one.child(tag), other.child(tag)) for tag in tags)


def _share_no_value(one: Shape, other: Shape) -> bool:
    for first in one.forms:
        for second in other.forms:
            if not types_of(first) & types_of(second):
                continue
            values, others = listed_values(first), listed_values(second)
            if values is None or others is None or any(value in others for value in values):
                return False
    return one.has_all_forms and other.has_all_forms


def have_same_rules(one: Json, other: Json) -> bool:
    """Compare two schemas as they are written, through `$ref`, and leaving out their wording."""
    waiting, seen = [(one, other)], set()
    while waiting:
        first, second = waiting.pop()
        if (id(first), id(second)) in seen:
            continue
        seen.add((id(first), id(second)))
        (own, inner), (other_own, other_inner) = _taken_apart(first), _taken_apart(second)
        if own != other_own or inner.keys() != other_inner.keys():
            return False
        waiting += [(inner[place], other_inner[place]) for place in inner]
    return True


def _taken_apart(schema: Json) -> tuple[Json, dict[tuple[str | int, ...], Json]]:
    """Give a schema's own rules as text, and the schemas that it holds or refers to."""
    if not isinstance(schema, dict):
        return schema, {}
    inner = {tuple(place): child for place, child in children(schema) if place[0] not in _NO_RULE}
    inner |= {(keyword,): schema[keyword].target for keyword in REFERENCES if keyword in schema}
    left_out = {*_NO_RULE, *(place[0] for place in inner)}
    return {key: dumps(value) for key, value in schema.items() if key not in left_out}, inner
