"""Read a call's arguments, and make the copies of them that grading compares."""

import re

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.jsontext import JsonPath, describe
from gate.core.schema import Shape
from gate.suite.expectations import names_field
from gate.suite.spec import ToolSettings

_NUMERIC = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?")
# A string under one of these schema keywords is not free text.
_FIXES_WORDING = ("enum", "const", "format", "pattern")


def read_arguments(text: str) -> JsonObject:
    """Parse `text` as one JSON object, or raise a `ValueError` that says what it is instead."""
    value = jsontext.loads(text)
    if isinstance(value, dict):
        return value
    if isinstance(value, str) and value.lstrip().startswith("{"):
        raise ValueError("the JSON was encoded twice")
    raise ValueError(f"it is {describe(value)}")


def apply_settings(value: Json, shape: Shape, settings: ToolSettings, path: JsonPath = ()) -> Json:
    """Copy `value`, with the fields in `coerce` as numbers and those in `allow_extra` left out."""
    if isinstance(value, str):
        may_coerce = _NUMERIC.fullmatch(value) and names_field(settings.coerce, path)
        if may_coerce and not shape.accepts(value):
            return jsontext.loads(value)
    if not isinstance(value, dict | list):
        return value
    form = shape.form_for(value)
    if isinstance(value, list):
        return [
            apply_settings(item, form.child(index), settings, (*path, index))
            for index, item in enumerate(value)
        ]
    return {
        key: apply_settings(item, form.child(key), settings, (*path, key))
        for key, item in value.items()
        if form.permits(key) or not names_field(settings.allow_extra, (*path, key))
    }


def with_whole_numbers(value: Json) -> Json:
    """Copy `value` with 5.0 written as 5, since JSON has one kind of number."""
    if isinstance(value, dict):
        return {key: with_whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_whole_numbers(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def without_free_text(
    value: Json, shape: Shape, flawed: list[JsonPath], path: JsonPath = ()
) -> Json:
    """Copy `value` with its free text blanked, except at or under the `flawed` paths."""
    if isinstance(value, str):
        has_flaw = any(path[: len(place)] == place for place in flawed)
        is_fixed = any(shape.keyword(keyword) for keyword in _FIXES_WORDING)
        return value if has_flaw or is_fixed else ""
    if not isinstance(value, dict | list):
        return with_whole_numbers(value)
    form = shape.form_for(value)
    if isinstance(value, list):
        return [
            without_free_text(item, form.child(index), flawed, (*path, index))
            for index, item in enumerate(value)
        ]
    return {
        key: without_free_text(item, form.child(key), flawed, (*path, key))
        for key, item in value.items()
    }
