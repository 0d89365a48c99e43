"""What the importers of traces share: their spans, and how those become exchanges."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import chain
from pathlib import Path
from typing import Protocol

from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem
from gate.importing.gathering import Gathering
from gate.importing.logs.chat import ChatImporter
from gate.importing.logs.exchanges import Exchange
from gate.importing.logs.rebuilding import Rebuilder
from gate.suite.formats.document import Location
from gate.suite.tables.records import Unusable

MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError, RecursionError)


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


class TraceImporter(ChatImporter, SpanReader):
    """A subclass finds the spans of a file, and reads the model call in one of them."""

    takes = ChatImporter.takes | {"--trace"}

    def __init__(self) -> None:
        super().__init__()
        self._gathering = Gathering()

    def records_in(self, path: Path, gathering: Gathering) -> Iterator[tuple[Json, Location]]:
        raise NotImplementedError

    def spans_in(self, record: Json) -> Iterator[Span]:
        raise NotImplementedError

    def entries_in(self, path: Path, gathering: Gathering) -> Iterator[tuple[Json, Location]]:
        self._gathering = gathering
        wanted = gathering.asked.trace
        for record, location in self.records_in(path, gathering):
            try:
                for span in self.spans_in(record):
                    if wanted is None or _plain_id(span.trace) == _plain_id(wanted):
                        yield span, location
            except MISSHAPEN as error:
                gathering.skip(location, f"it is not a record of this format: {why_skipped(error)}")

    def combine(self, found: Iterator[tuple[Json, Location]]) -> Iterator[tuple[Json, Location]]:
        first = next(found, None)
        wanted = self._gathering.asked.trace
        if first is None:
            if wanted is not None:
                raise InvalidInput(Problem(f"no trace has the id `{wanted}`", "check --trace"))
            return
        try:
            # The spans wait in a temporary file, since any of them may continue any other.
            with closing(sqlite3.connect("")) as database:
                rebuilder = Rebuilder(self, database, self._gathering)
                for span, location in chain([first], found):
                    rebuilder.add(span, location)
                yield from rebuilder.conversations()
        except sqlite3.OperationalError as error:
            message = f"cannot keep the spans in a temporary file: {error}"
            raise InvalidInput(Problem(message, "set TMPDIR to a folder with room")) from None

    def convert(
        self, entry: Json, location: Location, gathering: Gathering
    ) -> Iterator[JsonObject]:
        history = entry.pop("inherited", None)
        for case in super().convert(entry, location, gathering):
            if history:
                case["history"] = history
                if history[-1]["role"] == "tool":
                    del case["prompt"]  # it is in the history, and the model answers a result
            yield case


def _plain_id(trace: str) -> str:
    return trace.lower().removeprefix("trace-").removeprefix("0x").replace("-", "")
