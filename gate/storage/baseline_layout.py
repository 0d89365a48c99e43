"""Lay out a baseline's JSON so that git can merge changes to different entries."""

import json
from collections.abc import Iterator

from gate.core.chat import Json, JsonObject
from gate.storage.records import fields_of

_flat = json.JSONEncoder(ensure_ascii=False, default=fields_of).encode
_indented = json.JSONEncoder(ensure_ascii=False, default=fields_of, indent=2).encode


class Entries(JsonObject):
    """A mapping whose entries different branches may add, edit or remove.

    Git cannot merge changes to lines that touch. Each comma therefore has a line of its own, so
    that adding an entry changes no line of its neighbours.
    """


class Section(JsonObject):
    """A mapping with fixed keys, which may hold `Entries`."""


class OneLine(JsonObject):
    """A mapping whose values belong together, so that git must never merge two versions of it."""


def lay_out(top: Section) -> str:
    return "".join(_pieces(top, "\n")) + "\n"


def _pieces(value: Json, margin: str) -> Iterator[str]:
    inner = margin + "  "
    if isinstance(value, OneLine):
        yield "{" + inner + _flat(value)[1:-1] + margin + "}"
    elif value and isinstance(value, Entries | Section):
        comma = inner + "," if isinstance(value, Entries) else ","
        separator = "{"
        for key, item in value.items():
            yield f"{separator}{inner}{_flat(key)}: "
            yield from _pieces(item, inner)
            separator = comma
        yield margin + "}"
    else:
        yield _indented(value).replace("\n", margin)
