"""Read a call's arguments, and make the copies of them that grading compares."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.jsontext import JsonPath, describe
from gate.schema.keywords import error_count
from gate.schema.shapes import Form, Shape
from gate.suite.cases.expectations import names_field
from gate.suite.config.spec import ToolSettings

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


def apply_settings(value: Json, shape: Shape, settings: ToolSettings) -> Json:
    """Copy `value`, with the fields in `coerce` as numbers and those in `allow_extra` left out."""
    leniency = _Leniency(settings)
    return leniency.copy(value, shape, (), leniency.best_form)


@dataclass(frozen=True, slots=True)
class _Leniency:
    settings: ToolSettings

    def copy(
        self,
        value: Json,
        shape: Shape,
        path: JsonPath,
        choose: Callable[[Json, Shape, JsonPath], Form],
    ) -> Json:
        if self._may_coerce(value, path) and not shape.accepts(value):
            return jsontext.loads(value)
        if not isinstance(value, dict | list):
            return value
        form = shape.forms[0] if len(shape.forms) == 1 else choose(value, shape, path)
        if isinstance(value, list):
            return [
                self.copy(item, form.child(index), (*path, index), choose)
                for index, item in enumerate(value)
            ]
        return {
            key: self.copy(item, form.child(key), (*path, key), choose)
            for key, item in value.items()
            if form.permits(key) or not names_field(self.settings.allow_extra, (*path, key))
        }

    def best_form(self, value: Json, shape: Shape, path: JsonPath) -> Form:
        """Choose among `anyOf` by how each alternative fits once the settings are applied."""
        if shape.accepts(value):
            return self._fitting_form(value, shape, path)
        typed = [form for form in shape.forms if jsontext.type_name(value) in form.types]
        # Deeper alternatives are only guessed here, since trying them all takes exponential time.
        tries = [(form, self.copy(value, form, path, self._likely_form)) for form in typed]
        if not tries:
            return shape.form_for(value)
        _, nearest = min(tries, key=lambda each: error_count(each[0].errors(each[1])))
        return shape.form_for(nearest)

    def _likely_form(self, value: Json, shape: Shape, path: JsonPath) -> Form:
        if shape.accepts(value):
            return self._fitting_form(value, shape, path)
        return shape.form_for(self._all_coerced(value, path))

    def _fitting_form(self, value: Json, shape: Shape, path: JsonPath) -> Form:
        """A value may fit an alternative only because that one does not declare its fields."""
        form = shape.form_for(value)
        if not isinstance(value, dict):
            return form
        undeclared = {key: item for key, item in value.items() if not form.permits(key)}
        if not undeclared:
            return form
        return shape.form_for(value | self._all_coerced(undeclared, path))

    def _all_coerced(self, value: Json, path: JsonPath) -> Json:
        if isinstance(value, dict):
            return {key: self._all_coerced(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self._all_coerced(item, path) for item in value]
        return jsontext.loads(value) if self._may_coerce(value, path) else value

    def _may_coerce(self, value: Json, path: JsonPath) -> bool:
        is_numeric = isinstance(value, str) and _NUMERIC.fullmatch(value) is not None
        return is_numeric and names_field(self.settings.coerce, path)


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
        # A flaw lies inside a string if `$json` found it.
        has_flaw = any(path[: len(place)] == place[: len(path)] for place in flawed)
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
