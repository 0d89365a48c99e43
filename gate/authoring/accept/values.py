"""Work out the smallest edits after which expected arguments match those of a call."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gate.core.chat import Json, JsonObject
from gate.core.jsontext import JsonPath, as_text, path_text
from gate.privacy.masking import Masker
from gate.schema.matchers.comparing import ABSENT, Comparison, data_key, operator, written_key
from gate.schema.shapes import Shape
from gate.suite.editing.edits import DeleteValue, Edit, SetValue
from gate.suite.formats.writing import literal
from gate.suite.model import Case
from gate.suite.variables import escape_slots, fill, slots_in

_TAG = re.compile(r"\[(?:key|[a-z_]+:[0-9a-f]{4,})\]")


class Refused(Exception):
    """A case cannot be accepted, for the reason in the message."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(reason)
        self.advice = advice


def writable(value: Json, path: JsonPath, case: Case, masker: Masker) -> Json:
    """Give a model's value as a case must spell it, or refuse one that belongs in no file."""
    in_place = value
    for part in reversed(path[1:]):
        in_place = {part: in_place} if isinstance(part, str) else [in_place]
    texts = case.own_texts
    has_new_tag = any(tag not in "".join(texts) for tag in _TAG.findall(as_text(value)))
    if has_new_tag or masker.reveals(in_place, texts):
        raise Refused(
            f"`{path_text(path)}` holds a key, a masked value or a mask's tag that the case "
            "does not hold, which is never written; write a matcher such as `{$any: true}` for it"
        )
    return escape_slots(literal(value))


@dataclass(frozen=True, slots=True)
class ArgumentEditor:
    place: JsonPath  # of the call's `arguments` in the file
    comparison: Comparison
    case: Case
    masker: Masker

    def edits(
        self, written: Json, actual: Json, shape: Shape, path: JsonPath = ()
    ) -> Iterator[Edit]:
        """Yield the edits for the value at `path`. Whatever still holds is left as it is."""
        if not self.comparison.flaws(fill(written, self.case.variables), actual, shape, path):
            return
        matcher = operator(written)
        if actual is ABSENT:
            yield SetValue(self._in_file(path), {"$absent": True})
        elif isinstance(written, dict) and not matcher and isinstance(actual, dict):
            yield from self.object_edits(written, actual, shape, path)
        elif _are_lists_of_one_length(written, actual):
            form = shape.form_for(actual)
            for index, item in enumerate(written):
                yield from self.edits(item, actual[index], form.child(index), (*path, index))
        elif matcher == "$optional":
            yield SetValue((*self._in_file(path), matcher), self._spelled(actual, path))
        else:
            value = self._with_slots(self._spelled(actual, path), written, actual)
            yield SetValue(self._in_file(path), value)

    def object_edits(
        self,
        written: JsonObject,
        actual: JsonObject,
        shape: Shape,
        path: JsonPath = (),
        *,
        is_new_tool: bool = False,
    ) -> Iterator[Edit]:
        form = shape.form_for(actual)
        expected = {data_key(key): value for key, value in written.items()}
        gone = [key for key in expected if key not in actual and key not in form.declared]
        for key, value in expected.items():
            if key in gone:
                yield DeleteValue(self._in_file((*path, key)))
            else:
                yield from self.edits(value, actual.get(key, ABSENT), form.child(key), (*path, key))
        for key, value in actual.items():
            if key in expected:
                continue
            # An argument that took the place of another must not go unchecked.
            is_wanted = is_new_tool or bool(gone)
            if is_wanted or self.comparison.flaws({}, {key: value}, shape, path):
                writable(key, ("arguments",), self.case, self.masker)
                yield SetValue(self._in_file((*path, key)), self._spelled(value, (*path, key)))

    def _spelled(self, value: Json, path: JsonPath) -> Json:
        return writable(value, ("arguments", *path), self.case, self.masker)

    def _in_file(self, path: JsonPath) -> JsonPath:
        parts = (written_key(part) if isinstance(part, str) else part for part in path)
        return (*self.place, *parts)

    def _with_slots(self, new: Json, written: Json, actual: Json) -> Json:
        """Keep each `{{name}}` of the old text whose value stands whole in the new one."""
        if not isinstance(new, str) or not isinstance(written, str):
            return new
        for name in sorted(slots_in(written)):
            whole = rf"(?<![^\W_]){re.escape(as_text(self.case.variables[name]))}(?![^\W_])"
            candidate, count = re.subn(whole, "{{" + name + "}}", new)
            is_sound = count == 1 and slots_in(candidate) <= self.case.variables.keys()
            if is_sound and fill(candidate, self.case.variables) == actual:
                new = candidate
        return new


def _are_lists_of_one_length(written: Json, actual: Json) -> bool:
    return isinstance(written, list) and isinstance(actual, list) and len(written) == len(actual)
