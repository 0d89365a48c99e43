"""Find the places in a schema that no value can satisfy.

Only what is certain is reported. A contradiction that takes more reasoning goes unnoticed.
"""

import math
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gate.core.chat import Json
from gate.core.jsontext import JsonPath, is_number, show
from gate.core.schema_keywords import find_errors, names_property

if TYPE_CHECKING:
    from gate.core.schema import Form, Shape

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
