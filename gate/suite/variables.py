"""Fill `{{name}}` from `vars`, and `${NAME}` from the environment."""

import os
import re
from collections.abc import Callable

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem, did_you_mean, nearest

_SLOT = re.compile(r"(\\?)\{\{\s*([A-Za-z_][\w.-]*)\s*\}\}")
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")


def map_strings(value: Json, change: Callable[[str], Json]) -> Json:
    if isinstance(value, dict):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def fill_text(text: str, variables: JsonObject) -> str:
    def replace(slot: re.Match[str]) -> str:
        if slot[1]:
            return slot[0][1:]
        if slot[2] not in variables:
            if nearest(slot[2], variables):
                advice = did_you_mean(slot[2], variables)
            else:
                advice = f"add it to `vars`, or write \\{slot[0]} for the text"
            raise InvalidInput(Problem(f"{slot[0]} has no value", advice))
        value = variables[slot[2]]
        return value if isinstance(value, str) else jsontext.dumps(value)

    return _SLOT.sub(replace, text) if "{{" in text else text


def fill(value: Json, variables: JsonObject) -> Json:
    """Fill every string. One that is only a slot takes the variable's own type."""

    def change(text: str) -> Json:
        slot = _SLOT.fullmatch(text)
        if slot and not slot[1] and slot[2] in variables:
            return variables[slot[2]]
        return fill_text(text, variables)

    return map_strings(value, change)


def slots_in(value: Json) -> set[str]:
    names: set[str] = set()
    map_strings(value, lambda text: names.update(s[2] for s in _SLOT.finditer(text) if not s[1]))
    return names


def escape_slots(value: Json) -> Json:
    """Escape each `{{name}}` in `value`, so that `fill` keeps it as text."""
    return map_strings(
        value, lambda text: _SLOT.sub(lambda s: f"{s[1]}\\{s[0][len(s[1]) :]}", text)
    )


def expand_environment(value: Json, used: dict[str, str | None]) -> Json:
    """Expand each `${NAME}`. Note in `used` the value of each, or None if it is not set."""

    def replace(match: re.Match[str]) -> str:
        found = os.environ.get(match[1], "").strip() or None
        if found is None and match[2] is not None:
            return match[2]
        used[match[1]] = found
        return match[0] if found is None else found

    return map_strings(value, lambda text: _VARIABLE.sub(replace, text))
