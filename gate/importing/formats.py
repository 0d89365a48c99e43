"""The formats that can be imported, and what the importer of each must do.

Every command reads this list as it starts, so an importer is loaded only when it is used.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from pathlib import Path

    from gate.core.chat import Json, JsonObject
    from gate.importing.gathering import Gathering
    from gate.suite.formats.document import Location

FORMATS = {
    "chat": "gate.importing.logs.chat:ChatImporter",
    "otel": "gate.importing.traces.otel:OtelImporter",
    "langsmith": "gate.importing.traces.langsmith:LangSmithImporter",
    "langfuse": "gate.importing.traces.langfuse:LangfuseImporter",
    "promptfoo": "gate.importing.suites.promptfoo:PromptfooImporter",
    "adk": "gate.importing.suites.adk:AdkImporter",
    "deepeval": "gate.importing.suites.deepeval:DeepEvalImporter",
    "bfcl": "gate.importing.suites.bfcl:BfclImporter",
    "json": "gate.importing.suites.rows:RowsImporter",
    "csv": "gate.importing.suites.rows:RowsImporter",
    "xlsx": "gate.importing.suites.rows:RowsImporter",
}


class Importer(Protocol):
    """Turns one format into cases. To add a format, subclass this and list it in `FORMATS`.

    The methods are called in the order in which they stand. An importer needs `convert`, and
    either `entries_in` or `split`.
    """

    # Which of `--trace`, `--limit` and `--map` the format supports. The others are refused.
    takes: frozenset[str] = frozenset()

    def entries_in(self, path: Path, gathering: Gathering) -> Iterator[tuple[Json, Location]]:
        """Yield the entries of one file, each with its location."""
        yield from self.split(gathering.read(path), gathering)

    def split(self, top: Location, gathering: Gathering) -> list[tuple[Json, Location]]:
        """Return the entries of a file that was read whole. By default it is one entry."""
        return [(top.document.data, top)]

    def combine(self, found: Iterator[tuple[Json, Location]]) -> Iterator[tuple[Json, Location]]:
        """Join the entries that belong together. `found` runs through all the files, once."""
        return found

    def convert(
        self, entry: Json, location: Location, gathering: Gathering
    ) -> Iterator[JsonObject]:
        """Yield the cases of one entry, or raise `Unusable` to skip it."""

    def finish(self, cases: list[JsonObject]) -> list[str]:
        """Make any last change to the cases, and return comments for the top of their file."""
        return []


def importer_for(format_name: str) -> Importer:
    importer_class: type[Importer] = pkgutil.resolve_name(FORMATS[format_name])
    return importer_class()
