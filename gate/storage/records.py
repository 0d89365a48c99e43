"""Write results and traces as JSON that reads and diffs well."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import is_dataclass
from functools import cache, lru_cache
from typing import Any

from gate.core.baseline import BaselineCase
from gate.core.trials import Exchange, Trial

_ON_ONE_LINE = (Trial, BaselineCase, Exchange)
_SCALARS = (str, int, float, type(None))


def fields_of(record: Any) -> dict[str, Any]:
    kind: type = type(record)
    return {name: getattr(record, name) for name in _names_in_order(kind)}


@cache
def _names_in_order(kind: Any) -> list[str]:
    """A judgement's conclusions come before the run that they are about, where people look."""
    names = list(kind.__dataclass_fields__)
    inherited = list(getattr(kind.__base__, "__dataclass_fields__", ()))
    return list(dict.fromkeys([names[0], *names[len(inherited) :], *names]))


_flat = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=fields_of).encode
# Most values are one of a few scalars, and the encoder takes long to set up for each.
_scalar = lru_cache(maxsize=4096, typed=True)(_flat)


def render(record: Any) -> Iterator[str]:
    """Yield the record as indented JSON, in pieces, with each trial or case on one line."""
    yield from _pieces(record, "\n")
    yield "\n"


def _pieces(value: Any, margin: str) -> Iterator[str]:
    if is_dataclass(value) and not isinstance(value, _ON_ONE_LINE):
        value = fields_of(value)
    inner = margin + "  "
    members: Iterable[tuple[str, Any]]
    if value and isinstance(value, list):
        opening, closing = "[]"
        members = (("", item) for item in value)
    elif value and isinstance(value, dict):
        opening, closing = "{}"
        members = ((f"{_scalar(key)}: ", item) for key, item in value.items())
    else:
        yield _flat(value)
        return
    # Simple members are gathered, since each piece has to pass through every level above it.
    text, separator = "", opening
    for label, item in members:
        text += separator + inner + label
        separator = ","
        if isinstance(item, _SCALARS):
            text += _scalar(item)
        elif item == []:
            text += "[]"
        else:
            yield text
            yield from _pieces(item, inner)
            text = ""
    yield text + margin + closing
