"""Strict JSON: parse it, compare it by type, and show it."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import NoReturn

from gate.core.chat import Json, JsonObject

MAX_DEPTH = 100
JsonPath = tuple[str | int, ...]


class RepeatedKey(ValueError):
    def __init__(self, key: str) -> None:
        super().__init__(f"the key {dumps(key)} appears twice")


def loads(text: str) -> Json:
    """Parse `text`, refusing repeated keys, NaN, Infinity and very deep nesting."""
    return _bounded(_STRICT, text)


def loads_verbatim(text: str) -> Json:
    """Parse so that `dumps` gives repeated keys and NaN back, for the grader to see."""
    return _bounded(_VERBATIM, text)


def dumps(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)


def as_text(value: Json) -> str:
    """Return a string as it is, and any other value as JSON."""
    return value if isinstance(value, str) else dumps(value)


def encode(text: str) -> bytes:
    """Encode as UTF-8, writing a lone surrogate as its JSON escape."""
    return text.encode("utf-8", "backslashreplace")


def digest(value: Json) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def is_number(value: Json) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_blank(value: Json) -> bool:
    return isinstance(value, str) and not value.strip()


def equal(left: Json, right: Json) -> bool:
    """Compare as JSON does: 5 equals 5.0, but true does not equal 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(equal(v, right[k]) for k, v in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(equal, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def type_name(value: Json) -> str:
    for kind, name in _TYPE_NAMES:
        if isinstance(value, kind):
            return name
    return "null"


def clip(text: str, limit: int) -> str:
    """Shorten `text` at a word's edge: half an address or key would slip past the mask."""
    if len(text) <= limit:
        return text
    end = limit
    while end and _JOINS_A_WORD.match(text, end - 1):
        end -= 1
    return text[:end].rstrip(_IN_A_NUMBER) + "…"


def show(value: Json, limit: int = 300) -> str:
    return clip(dumps(value), limit)


def describe(value: Json) -> str:
    """Show a value with its type, as in `string "5000"`."""
    return "null" if value is None else f"{type_name(value)} {show(value)}"


def path_text(path: JsonPath) -> str:
    text = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return text.removeprefix(".")


def depth(value: Json) -> int:
    """Count how many objects and arrays are nested inside one another."""
    level, deepest = [value], 0
    while True:
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return deepest
        deepest += 1
        level = []
        for container in containers:
            level.extend(container.values() if isinstance(container, dict) else container)


_TYPE_NAMES: tuple[tuple[type, str], ...] = (
    (bool, "boolean"),
    (int, "integer"),
    (float, "number"),
    (str, "string"),
    (list, "array"),
    (dict, "object"),
)
_IN_A_NUMBER = "0123456789０１２３４５６７８９ -+().\u00a0\u2009\u202f\u3000\u2010\u2011\u2013"
# Scripts written without spaces are left out, so that their text can be cut anywhere.
_JOINS_A_WORD = re.compile(r"[0-9A-Za-z_@.%+=/\u00c0-\u052f-]")


def _bounded(decoder: json.JSONDecoder, text: str) -> Json:
    try:
        value = decoder.decode(text)
        too_deep = text.count("{") + text.count("[") > MAX_DEPTH and depth(value) > MAX_DEPTH
    except RecursionError:
        too_deep = True
    if too_deep:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    return value


def without_repeats(pairs: list[tuple[str, Json]]) -> JsonObject:
    built = dict(pairs)
    if len(built) < len(pairs):
        raise RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return built


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a JSON number")


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text[:30]} is too large a number")
    return number


class _WithRepeats(JsonObject):
    def __init__(self, pairs: list[tuple[str, Json]]) -> None:
        super().__init__(pairs)
        self._pairs = pairs

    def items(self) -> list[tuple[str, Json]]:  # type: ignore[override]
        return self._pairs


def _keep_repeats(pairs: list[tuple[str, Json]]) -> JsonObject:
    built = dict(pairs)
    return built if len(built) == len(pairs) else _WithRepeats(pairs)


_STRICT = json.JSONDecoder(
    object_pairs_hook=without_repeats, parse_constant=_refuse_constant, parse_float=_finite
)
_VERBATIM = json.JSONDecoder(object_pairs_hook=_keep_repeats)


def differences(old: Json, new: Json, path: JsonPath = ()) -> Iterator[tuple[JsonPath, Json, Json]]:
    """Yield the smallest places at which two values differ. A missing key counts as None."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in new | old:
            yield from differences(old.get(key), new.get(key), (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, item in enumerate(new):
            yield from differences(old[index], item, (*path, index))
    elif old != new:
        yield path, old, new
