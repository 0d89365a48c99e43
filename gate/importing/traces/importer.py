"""What the importers of traces share."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem
from gate.importing.gathering import MISSHAPEN, Gathering
from gate.importing.logs.chat import ChatImporter
from gate.importing.logs.rebuilding import Rebuilder
from gate.importing.traces.spans import Span, SpanReader, why_skipped
from gate.suite.formats.document import Location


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
