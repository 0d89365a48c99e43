"""Check stored data as it is loaded, so that no later step has to doubt it."""

from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator

from gate.core.chat import Json, JsonObject, Tool
from gate.core.errors import InvalidInput
from gate.core.jsontext import JsonPath, path_text
from gate.core.snapshot import Piece, Snapshot
from gate.schema.matchers.comparing import ABSENT, value_at
from gate.suite.formats.document import Location

Checked = TypeVar("Checked")
_LARGEST_NUMBER = 10**15  # beyond any count, time or cost, and safe to add and multiply


def validated(kind: type[Checked], data: Json) -> Checked:
    """Build a record from its JSON, or raise pydantic's `ValidationError`."""
    key: type = kind
    record: Checked = _validator(key).validate_python(data)
    return record


def require_sound(setup: Snapshot, target: Location, advice: str) -> None:
    """Check what a setup keeps as plain JSON: its tools, and the names of its pieces."""

    def refusal(message: str, *path: str | int) -> InvalidInput:
        # A piece is stored in the target, in its setup, or once for all targets.
        holders = (target, target.at("setup"), Location(target.document))
        data, piece = target.document.data, path[:2]
        held = (h.at(*path) for h in holders if value_at(data, (*h.path, *piece)) is not ABSENT)
        return InvalidInput(next(held, target).problem(f"`{path_text(path)}` {message}", advice))

    for part, names in (("system", setup.system), ("digests", setup.digests)):
        for name in names:
            try:
                Piece.parse(name)
            except ValueError:
                raise refusal("is no part of a setup", part, name) from None
    for label, definition in setup.tools.items():
        if flaw := _flaw_in(definition):
            raise refusal(f"is wrong: {flaw[1]}", "tools", label, *flaw[0])


def _flaw_in(definition: JsonObject) -> tuple[JsonPath, str] | None:
    try:
        validated(Tool, {"description": "", **definition})
        Tool.from_definition(definition)
    except ValidationError as error:
        first = error.errors()[0]
        return first["loc"], first["msg"]
    except TypeError:
        return ("native",), "it is not as the gate writes it"
    return None


@cache
def _validator(kind: type) -> SchemaValidator:
    return SchemaValidator(_bounded(TypeAdapter(kind).core_schema))


def _bounded(schema: Any) -> Any:
    """Copy a pydantic schema, with limits on every number that it types."""
    if isinstance(schema, list):
        return [_bounded(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if schema.get("type") in ("int", "float"):
        return {"ge": -_LARGEST_NUMBER, "le": _LARGEST_NUMBER, **schema}
    return {key: _bounded(value) for key, value in schema.items()}
