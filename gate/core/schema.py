"""A tool's JSON Schema, and what it says about one place in the arguments."""

import json
import re
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from itertools import islice, product
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from gate.core.chat import Json, JsonObject
from gate.core.jsontext import JsonPath, type_name

ALL_TYPES = frozenset(("string", "integer", "number", "boolean", "array", "object", "null"))
_MOST_FORMS = 256
_ONE_SCHEMA = ("items", "additionalProperties", "not", "if", "then", "else", "contains")
_SCHEMA_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems", "items")
_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_DURATION = re.compile(r"P(?=.)(\d+Y)?(\d+M)?(\d+W)?(\d+D)?(T(?=.)(\d+H)?(\d+M)?([\d.]+S)?)?")

_FORMATS = FormatChecker()
_FORMATS.checkers = dict(Draft202012Validator.FORMAT_CHECKER.checkers)


@_FORMATS.checks("duration")
def _is_duration(value: object) -> bool:
    return not isinstance(value, str) or bool(_DURATION.fullmatch(value))


class BadSchema(ValueError):
    def __init__(self, message: str, path: JsonPath = ()) -> None:
        super().__init__(message)
        self.path = path


def compile_schema(raw: Json) -> "Shape":
    """Check `raw` and return its root. Each distinct schema is compiled once."""
    return _compile(json.dumps(raw))


def subschemas(schema: Json, path: JsonPath = ()) -> Iterator[tuple[JsonPath, JsonObject]]:
    """Yield `schema` and every schema written inside it. References are not followed."""
    if not isinstance(schema, dict):
        return
    yield path, schema
    for keyword, value in list(schema.items()):
        if keyword in _SCHEMA_MAPS and isinstance(value, dict):
            for name, child in value.items():
                yield from subschemas(child, (*path, keyword, name))
        elif keyword in _SCHEMA_LISTS and isinstance(value, list):
            for index, child in enumerate(value):
                yield from subschemas(child, (*path, keyword, index))
        elif keyword in _ONE_SCHEMA:
            yield from subschemas(value, (*path, keyword))


@lru_cache(maxsize=8192)
def _compile(text: str) -> "Shape":
    raw = json.loads(text)
    draft = validators.validator_for(raw, default=Draft202012Validator)
    checker = draft(draft.META_SCHEMA, format_checker=_FORMATS)
    if error := best_match(checker.iter_errors(raw)):
        raise BadSchema(error.message[:300], tuple(error.absolute_path))
    for _, part in subschemas(raw):
        part.pop("$schema", None)  # it would switch the validator back to the lenient one
    document = _Document(raw, _strict(draft))
    for path, part in subschemas(raw):
        try:
            document.expand(part, ())
        except BadSchema as bad:
            raise BadSchema(str(bad), path) from None
    return Shape(document, [raw])


@cache
def _strict(draft: Any) -> Any:
    types = draft.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int)
    return validators.extend(draft, type_checker=types)  # type: ignore[no-untyped-call]


class _Document:
    def __init__(self, raw: Json, validator: Any) -> None:
        # An empty registry has no way to fetch, so a remote `$ref` fails here.
        registry: Registry[Any] = Registry()
        self._validator = validator(raw, registry=registry, format_checker=_FORMATS)
        self._resolver = registry.resolver_with_root(DRAFT202012.create_resource(raw))

    def errors(self, schema: Json, value: Json) -> Iterator[ValidationError]:
        yield from self._validator.evolve(schema=schema).iter_errors(value)

    def expand(self, schema: Json, trail: tuple[str, ...]) -> list[list[Json]]:
        """The alternatives that `schema` offers, each a list of schemas that all apply."""
        if not isinstance(schema, dict):
            return [[schema]]
        choices = [[[schema]]]
        ref = schema.get("$ref")
        if isinstance(ref, str):
            if ref in trail:
                raise BadSchema(f"the $ref {ref} leads only to itself")
            try:
                target = self._resolver.lookup(ref).contents
            except (Unresolvable, ValueError, TypeError):
                raise BadSchema(f"the $ref {ref} is not in this schema; none is fetched") from None
            choices.append(self.expand(target, (*trail, ref)))
        choices += [self.expand(part, trail) for part in schema.get("allOf", ())]
        for keyword in ("anyOf", "oneOf"):
            if keyword in schema:
                choices.append([f for part in schema[keyword] for f in self.expand(part, trail)])
        return _combinations(choices)


def _combinations(choices: list[list[list[Json]]]) -> list[list[Json]]:
    picks = islice(product(*choices), _MOST_FORMS)
    return [[part for parts in pick for part in parts] for pick in picks]


class Shape:
    """The schemas that apply at one place."""

    def __init__(self, document: _Document, parts: list[Json]) -> None:
        self._document, self._parts = document, parts

    def errors(self, value: Json) -> Iterator[ValidationError]:
        for part in self._parts:
            yield from self._document.errors(part, value)

    def accepts(self, value: Json) -> bool:
        return next(self.errors(value), None) is None

    @cached_property
    def forms(self) -> list["Form"]:
        """The alternatives, one for each way through `anyOf` and `oneOf`."""
        choices = [self._document.expand(part, ()) for part in self._parts]
        return [Form(self._document, parts) for parts in _combinations(choices)]

    def form_for(self, value: Json) -> "Form":
        """Return the alternatives that `value` fits, or else the one that it comes nearest to."""
        if len(self.forms) == 1:
            return self.forms[0]
        typed = [form for form in self.forms if type_name(value) in form.types] or self.forms
        if len(typed) == 1:
            return typed[0]
        if fitting := [form for form in typed if form.accepts(value)]:
            return Form(
                self._document, [part for form in fitting for part in form._parts], merged=True
            )
        return min(typed, key=lambda form: sum(1 for _ in form.errors(value)))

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
        self._children: dict[str | int, Shape] = {}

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
        conditional = self.keyword("then") + self.keyword("else")
        conditional += [s for group in self.keyword("dependentSchemas") for s in group.values()]
        groups = self.keyword("properties")
        groups += [s.get("properties", {}) for s in conditional if isinstance(s, dict)]
        return list(dict.fromkeys([name for group in groups for name in group] + self.required))

    @cached_property
    def is_open(self) -> bool:
        extras = self.keyword("additionalProperties") + self.keyword("unevaluatedProperties")
        if any(extra is False for extra in extras):
            return False
        return bool(extras or self.keyword("patternProperties") or not self.keyword("properties"))

    def permits(self, key: str) -> bool:
        patterns = (p for group in self.keyword("patternProperties") for p in group)
        return key in self.declared or self.is_open or any(re.search(p, key) for p in patterns)

    def child(self, key: str | int) -> Shape:
        """The shape of a property, or of a list's item."""
        if key not in self._children:
            find = _item_schemas if isinstance(key, int) else _property_schemas
            parts = [schema for part in self.objects for schema in find(part, key)]
            either = [{"anyOf": parts}] if self._merged and len(parts) > 1 else parts
            if len(self._children) > 256:  # a model's own keys must not fill the memory
                return Shape(self._document, either)
            self._children[key] = Shape(self._document, either)
        return self._children[key]


def _property_schemas(schema: JsonObject, key: Any) -> list[Json]:
    found = [s for p, s in schema.get("patternProperties", {}).items() if re.search(p, key)]
    if key in schema.get("properties", {}):
        found.append(schema["properties"][key])
    extra = schema.get("additionalProperties")
    if not found and isinstance(extra, dict):
        return [extra]
    return found


def _item_schemas(schema: JsonObject, index: Any) -> list[Json]:
    items = schema.get("items")
    fixed = items if isinstance(items, list) else schema.get("prefixItems", [])
    if index < len(fixed):
        return [fixed[index]]
    return [items] if isinstance(items, dict) else []
