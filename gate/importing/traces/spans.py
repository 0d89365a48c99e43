"""A span of a trace, in the same terms whichever tracer wrote it."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Protocol

from gate.core.chat import Json, JsonObject
from gate.importing.logs.exchanges import Exchange
from gate.suite.tables.records import Unusable


class Kind(IntEnum):
    OTHER = 0
    MODEL = 1
    EVENT = 2  # a message that was logged apart from its span
    SUMMARY = 3  # it is read only if its trace has no model call


@dataclass(frozen=True, slots=True)
class Span:
    trace: str
    id: str
    parent: str | None
    kind: Kind
    data: JsonObject


class SpanReader(Protocol):
    def exchange_in(self, data: JsonObject, events: list[JsonObject]) -> Exchange:
        """Read the model call in a span's data, or raise `Unusable`."""

    def failed(self, data: JsonObject, events: list[JsonObject]) -> bool:
        """Say whether the tracer marked the span as failed."""


def span_of(trace: Json, span: Json, parent: Json, kind: Kind, data: JsonObject) -> Span:
    """Build a span from ids as a file has them, which need not be text."""
    if not trace or not span:
        raise KeyError("id")
    built = Span(_as_id(trace), _as_id(span), None, kind, data)
    return replace(built, parent=_as_id(parent)) if parent else built


def _as_id(value: Json) -> str:
    return str(value).encode(errors="replace").decode()


def why_skipped(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it has no {error}"
    if isinstance(error, Unusable):
        return str(error)
    return f"its shape was not understood ({error})"
