"""Make up a value that fits a schema."""

import math
import random
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial

from gate.core import ecma
from gate.core.chat import Json
from gate.core.errors import NoAnswer
from gate.core.flaws import schema_flaws
from gate.core.jsontext import is_blank
from gate.core.matchers import ABSENT
from gate.core.meanings import FORMATS, likely_numbers, likely_texts
from gate.core.schema import Form, Shape

_DEEPEST = 6


def sample(shape: Shape, name: str = "value", *, optional: bool = False, depth: int = 0) -> Json:
    """Return a value that fits `shape`, or `ABSENT` if none is found.

    With `optional`, objects near the top get their optional fields too.
    """
    if depth >= _DEEPEST:
        return ABSENT
    for form in shape.forms:
        for value in _candidates(form, name, optional, depth):
            if value is not None and not is_blank(value) and surely_fits(value, shape):
                return value
    return ABSENT


def surely_fits(value: Json, shape: Shape) -> bool:
    """Say whether a made-up value can be checked against `shape`, and has no flaw."""
    try:
        return not schema_flaws(value, shape)
    except NoAnswer:  # a slow pattern or an impossible field: another candidate may do
        return False


def _candidates(form: Form, name: str, optional: bool, depth: int) -> Iterator[Json]:
    yield from form.keyword("const")
    for values in (*form.keyword("examples"), *form.keyword("enum")):
        if isinstance(values, list):
            yield from values
    types = form.types
    if "object" in types and (form.declared or len(types) < 3):
        key_sets = [form.required, form.declared]
        if optional:
            key_sets.insert(0, form.declared)
        for keys in key_sets:
            deeper = partial(sample, optional=optional and depth < 1, depth=depth + 1)
            values = {key: deeper(form.child(key), key) for key in keys}
            yield {key: value for key, value in values.items() if value is not ABSENT}
    if "string" in types:
        yield from _texts(form, name)
    if types & {"integer", "number"}:
        yield from likely_numbers(name)
        yield from _numbers(form)
    if "boolean" in types:
        yield True
    if "array" in types:
        size = min(max([1, *form.keyword("minItems")]), 50)
        items = []
        for index in range(size):
            item_name = name if index == 0 else f"{name}{index}"
            items.append(sample(form.child(index), item_name, depth=depth + 1))
        yield [item for item in items if item is not ABSENT]
    yield from form.keyword("default")


def _texts(form: Form, name: str) -> Iterator[str]:
    yield from (FORMATS[each] for each in form.keyword("format") if each in FORMATS)
    yield from likely_texts(name, " ".join(map(str, form.keyword("description"))))
    shortest = min(max([0, *form.keyword("minLength")]), 10_000)
    text = f"{name.replace('_', '-')}-1".ljust(shortest, "x")
    yield text[: min([len(text), *form.keyword("maxLength")])]
    for pattern in form.keyword("pattern"):
        from rstr.xeger import Xeger

        maker = Xeger(random.Random(0))
        with suppress(Exception):  # it does not know all of Python's syntax
            yield from sorted((maker.xeger(ecma.for_sampling(pattern)) for _ in range(50)), key=len)


def _numbers(form: Form) -> Iterator[float]:
    lows = form.keyword("minimum") + form.keyword("exclusiveMinimum")
    highs = form.keyword("maximum") + form.keyword("exclusiveMaximum")
    yield from (5, *(math.floor(low) + 1 for low in lows), *(math.ceil(high) - 1 for high in highs))
    yield from (*lows, *highs, *((low + high) / 2 for low in lows for high in highs))
    for step in (Fraction(str(step)) for step in form.keyword("multipleOf")):
        for low in lows or [0]:
            multiple = step * (Fraction(str(low)) // step + 1)
            yield int(multiple) if multiple.denominator == 1 else float(multiple)
