"""Write results and traces as JSON that reads and diffs well."""

import json
from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import lru_cache
from typing import Any

from gate.core.results import BaselineCase, Exchange, Trial

_ON_ONE_LINE = (Trial, BaselineCase, Exchange)


def fields_of(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in record.__slots__}


_flat = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=fields_of).encode
# Most values are one of a few scalars, and the encoder takes long to set up for each.
_scalar = lru_cache(maxsize=4096, typed=True)(_flat)


def render(record: Any) -> Iterator[str]:
    """Yield the record as indented JSON, in pieces, with each trial or case on one line."""
    yield from _pieces(record, "\n")
    yield "\n"


def _pieces(value: Any, margin: str) -> Iterator[str]:
    if isinstance(value, str | int | float | None):
        yield _scalar(value)
        return
    if is_dataclass(value) and not isinstance(value, _ON_ONE_LINE):
        value = fields_of(value)
    inner = margin + "  "
    if value and isinstance(value, list):
        separator = "["
        for item in value:
            yield separator + inner
            yield from _pieces(item, inner)
            separator = ","
        yield margin + "]"
    elif value and isinstance(value, dict):
        separator = "{"
        for key, item in value.items():
            yield f"{separator}{inner}{_scalar(key)}: "
            yield from _pieces(item, inner)
            separator = ","
        yield margin + "}"
    else:
        yield _flat(value)
