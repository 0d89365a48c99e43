"""A tool's JSON Schema, and what it says about one place in the arguments."""

import json
import math
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import chain, islice, product
from typing import TYPE_CHECKING, Any

from jsonschema import ValidationError

from gate.core.chat import Json, JsonObject
from gate.core.errors import NoAnswer
from gate.core.jsontext import JsonPath, is_number, show, type_name
from gate.core.patterns import ecma_search
from gate.schema.keywords import error_count, find_errors, names_property, one_check
from gate.schema.reading import Link, links, read_schema
from gate.schema.syntax import ALL_TYPES, BadSchema, subschemas

__all__ = [
    "ALL_TYPES",
    "BadSchema",
    "Form",
    "Shape",
    "Unsatisfiable",
    "compile_schema",
    "subschemas",
]

_MOST_FORMS = 256


class Unsatisfiable(BadSchema):
    """A schema is well written, but no value fits it."""


def compile_schema(raw: Json) -> "Shape":
    """Check `raw` and return its root. Each distinct schema is compiled once."""
    return _compile(json.dumps(raw))


@lru_cache(maxsize=8192)
def _compile(text: str) -> "Shape":
    raw = json.loads(text)
    document = _Document()
    for path, part in read_schema(raw):
        try:
            document.expand(part)
        except BadSchema as bad:
            raise BadSchema(str(bad), path) from None
        except RecursionError:
            raise BadSchema("its chain of `$ref` is too long", path) from None
    root = document.shape([raw])
    try:
        reason = contradiction(root)
    except NoAnswer as error:
        raise BadSchema(str(error)) from None
    if reason:
        raise Unsatisfiable(f"nothing can satisfy it: {reason}")
    return root


class _Document:
    """What has been worked out about one schema, kept so that recursion repeats no work."""

    def __init__(self) -> None:
        self._expanded: dict[int, list[list[Json]]] = {}
        self._shapes: dict[tuple[bool, tuple[int, ...]], Shape] = {}

    def shape(self, parts: list[Json], either: bool = False) -> "Shape":
        """Return the shape to which all of `parts` apply, or with `either`, any one of them."""
        parts = _distinct(parts)
        key = (either, tuple(map(id, parts)))
        if key not in self._shapes:
            applying = [{"anyOf": parts}] if either and len(parts) > 1 else parts
            self._shapes[key] = Shape(self, applying)
        return self._shapes[key]

    def expand(self, schema: Json, trail: tuple[int, ...] = ()) -> list[list[Json]]:
        """The alternatives that `schema` offers, each a list of schemas that all apply."""
        if not isinstance(schema, dict):
            return [[schema]]
        choices = [[[schema]]]
        choices += [self._follow(link, trail) for link in links(schema)]
        choices += [self.expand(part, trail) for part in schema.get("allOf", ())]
        for keyword in ("anyOf", "oneOf"):
            if keyword in schema:
                choices.append([f for part in schema[keyword] for f in self.expand(part, trail)])
        return choices[0] if len(choices) == 1 else _combinations(choices)

    def _follow(self, link: Link, trail: tuple[int, ...]) -> list[list[Json]]:
        key = id(link.target)
        if key in trail:
            raise BadSchema(f"the $ref {link} leads only to itself")
        if key not in self._expanded:
            self._expanded[key] = self.expand(link.target, (*trail, key))
        return self._expanded[key]


def _combinations(choices: list[list[list[Json]]]) -> list[list[Json]]:
    picks = islice(product(*choices), max([_MOST_FORMS, *map(len, choices)]))
    return [_distinct(part for parts in pick for part in parts) for pick in picks]


def _distinct(parts: Iterable[Json]) -> list[Json]:
    return list({id(part): part for part in parts}.values())


class Shape:
    """The schemas that apply at one place."""

    def __init__(self, document: _Document, parts: list[Json]) -> None:
        self._document, self.parts = document, parts

    def errors(self, value: Json) -> Iterator[ValidationError]:
        for part in self.parts:
            yield from find_errors(part, value)

    def accepts(self, value: Json) -> bool:
        with one_check():
            return next(self.errors(value), None) is None

    @cached_property
    def forms(self) -> list["Form"]:
        """The alternatives, one for each way through `anyOf` and `oneOf`."""
        choices = [self._document.expand(part) for part in self.parts]
        return [Form(self._document, parts) for parts in _combinations(choices)]

    @property
    def has_all_forms(self) -> bool:
        """Whether `forms` is whole. It is cut off when the alternatives are very many."""
        return len(self.forms) < _MOST_FORMS

    def form_for(self, value: Json) -> "Form":
        """Return the alternatives that `value` fits, or else the one that it comes nearest to."""
        if len(self.forms) == 1:
            return self.forms[0]
        typed = [form for form in self.forms if type_name(value) in form.types] or self.forms
        if len(typed) == 1:
            return typed[0]
        with one_check():
            fitting = [form for form in typed if form.accepts(value)]
            if not fitting:
                return min(typed, key=lambda form: error_count(form.errors(value)))
        if len(fitting) == 1:
            return fitting[0]
        parts = _distinct(part for form in fitting for part in form.parts)
        return Form(self._document, parts, merged=True)

    def keyword(self, name: str) -> list[Json]:
        """Return every value that the schemas here give for a keyword."""
        return [p[name] for form in self.forms for p in form.objects if name in p]

    @cached_property
    def nullable(self) -> bool:
        return self.accepts(None)


class Form(Shape):
    """A shape whose alternatives have been chosen."""

    def __init__(self, document: _Document, parts: list[Json], merged: bool = False) -> None:
        super().__init__(document, parts)
        self.objects = [part for part in parts if isinstance(part, dict)]
        self._merged = merged

    @cached_property
    def forms(self) -> list["Form"]:
        return [self]

    @cached_property
    def types(self) -> frozenset[str]:
        allowed = ALL_TYPES
        for written in self.keyword("type"):
            named = {written} if isinstance(written, str) else set(written)
            if "number" in named:
                named.add("integer")
            allowed &= named
        return allowed

    @cached_property
    def required(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.keyword("required") for name in names))

    @cached_property
    def declared(self) -> list[str]:
        groups: list[JsonObject] = []
        needed: list[str] = []
        for part in self._with_conditional_parts():
            groups.append(part.get("properties", {}))
            needed += part.get("required", ())
            needed += chain.from_iterable(part.get("dependentRequired", {}).values())
        return list(dict.fromkeys(chain(*groups, needed)))

    def _with_conditional_parts(self) -> list[JsonObject]:
        """Give these schemas, and all that a condition in them may bring in, however deep."""
        found = list(self.objects)
        seen = set(map(id, found))
        for part in found:  # it grows as we go
            branches = [part.get("then"), part.get("else")]
            for branch in filter(None, (*branches, *part.get("dependentSchemas", {}).values())):
                for each in chain.from_iterable(self._document.expand(branch)):
                    if isinstance(each, dict) and id(each) not in seen:
                        seen.add(id(each))
                        found.append(each)
        return found

    @cached_property
    def is_open(self) -> bool:
        extras = self.keyword("additionalProperties") + self.keyword("unevaluatedProperties")
        if any(extra is False for extra in extras):
            return False
        return bool(extras or self.keyword("patternProperties") or not self.keyword("properties"))

    def permits(self, key: str) -> bool:
        patterns = (p for group in self.keyword("patternProperties") for p in group)
        return key in self.declared or self.is_open or any(ecma_search(p, key) for p in patterns)

    def child(self, key: str | int) -> Shape:
        """The shape of a property, or of a list's item."""
        find = _item_schemas if isinstance(key, int) else _property_schemas
        parts = [schema for part in self.objects for schema in find(part, key)]
        return self._document.shape(parts, either=self._merged)


def _property_schemas(schema: JsonObject, key: Any) -> list[Json]:
    found = [s for p, s in schema.get("patternProperties", {}).items() if ecma_search(p, key)]
    if key in schema.get("properties", {}):
        found.append(schema["properties"][key])
    extra = schema.get("additionalProperties")
    if not found and isinstance(extra, dict):
        return [extra]
    return found


def _item_schemas(schema: JsonObject, index: Any) -> list[Json]:
    items = schema.get("items")
    fixed = schema.get("prefixItems", [])
    if index < len(fixed):
        return [fixed[index]]
    return [items] if isinstance(items, dict) else []


if TYPE_CHECKING:
    pass

_SIZES = {
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
    "object": ("minProperties", "maxProperties"),
}
_DEEPEST = 30  # required fields inside required fields


def contradiction(shape: "Shape") -> str | None:
    """Say why no value fits `shape`, if that is so."""
    return _Search().in_shape(shape)


def contradiction_at(shape: "Shape", key: str | int) -> str | None:
    """Say why a field or item that `shape` offers can have no value, if that is so."""
    reasons = []
    for form in shape.forms:
        if isinstance(key, str) and key not in form.declared and not form.is_open:
            continue
        if _is_ruled_out(form.child(key)):
            return None  # the author means that it must not be sent
        if isinstance(key, str) and key in form.declared:
            reason = _Search().in_field(form, key)
        else:
            reason = contradiction(form.child(key))
        if reason is None:
            return None
        reasons.append(reason)
    return reasons[0] if reasons else None


def contradictions(root: "Shape") -> Iterator[tuple[JsonPath, str]]:
    """Yield each place in the arguments that is offered but can have no value, and why."""
    seen = {root}
    waiting: deque[tuple[JsonPath, Shape]] = deque([((), root)])
    while waiting:
        path, shape = waiting.popleft()
        for key in dict.fromkeys(key for form in shape.forms for key in _keys(form)):
            if reason := contradiction_at(shape, key):
                yield (*path, key), reason
                continue
            for child in (form.child(key) for form in shape.forms):
                if child not in seen:
                    seen.add(child)
                    waiting.append(((*path, key), child))


def _keys(form: "Form") -> list[str | int]:
    fixed = max(map(len, form.keyword("prefixItems")), default=0)
    keys: list[str | int] = [*form.declared, *range(fixed)]
    if form.keyword("items"):
        keys.append(fixed)
    return keys


def _is_ruled_out(shape: "Shape") -> bool:
    return all(map(_forbids_everything, shape.forms))


def _forbids_everything(form: "Form") -> bool:
    return False in form.parts or any(rule in ({}, True) for rule in form.keyword("not"))


class _Search:
    """One search for a contradiction, which looks at each shape once."""

    def __init__(self) -> None:
        self._reasons: dict[Shape, str | None] = {}
        self._depth = 0

    def in_shape(self, shape: "Shape") -> str | None:
        if shape not in self._reasons and self._depth < _DEEPEST and shape.has_all_forms:
            self._reasons[shape] = None  # while it is being looked at
            self._depth += 1
            reasons = [self._in_form(form) for form in shape.forms]
            self._depth -= 1
            if all(reasons):
                self._reasons[shape] = reasons[0]
        return self._reasons.get(shape)

    def in_field(self, form: "Form", key: str) -> str | None:
        for part in form.objects:
            if part.get("additionalProperties") is False and not names_property(part, key):
                return "an `additionalProperties: false` leaves it out"
        return self.in_shape(form.child(key))

    def _in_form(self, form: "Form") -> str | None:
        if _forbids_everything(form):
            return "every value is forbidden"
        if not form.types:
            return "its types exclude each other"
        for members in [*form.keyword("enum"), *([value] for value in form.keyword("const"))]:
            if not any(_may_fit(form, member) for member in members):
                return f"none of its values {show(members)} fits it"
        reasons = [self._in_type(form, name) for name in sorted(form.types)]
        return reasons[0] if all(reasons) else None

    def _in_type(self, form: "Form", name: str) -> str | None:
        if name in ("integer", "number"):
            return _in_bounds(form, name)
        if name not in _SIZES:
            return None
        low, high = _SIZES[name]
        least = max(form.keyword(low), default=0)
        if least > min(form.keyword(high), default=math.inf):
            return f"`{low}` is above `{high}`"
        if name == "array" and least and (reason := self.in_shape(form.child(0))):
            return f"it needs an item, but {reason}"
        if name == "object":
            for key in form.required:
                if reason := self.in_field(form, key):
                    return f"`{key}` is required, but {reason}"
        return None


def _may_fit(form: "Form", member: Json) -> bool:
    spellings = [member]
    if is_number(member) and member % 1 == 0:
        spellings.append(int(member))  # `enum: [1.0]` takes the integer 1
    return any(not any(find_errors(part, each) for part in form.parts) for each in spellings)


def _in_bounds(form: "Form", name: str) -> str | None:
    above, below = form.keyword("exclusiveMinimum"), form.keyword("exclusiveMaximum")
    low = max([-math.inf, *form.keyword("minimum"), *above])
    high = min([math.inf, *form.keyword("maximum"), *below])
    if low == -math.inf or high == math.inf:
        return None
    if low > high:
        is_empty = True
    elif name == "integer":
        first = math.floor(low) + 1 if low in above else math.ceil(low)
        is_empty = first > high or first in below
    else:
        is_empty = low == high and (low in above or high in below)
    return f"no {name} lies within its bounds" if is_empty else None
