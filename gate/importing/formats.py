"""The formats that can be imported, and what the importer of each must do.

Every command reads this list as it starts, so an importer is loaded only when it is used.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from gate.core.chat import Json, JsonObject
    from gate.importing.gathering import Gathering
    from gate.suite.formats.document import Location

FORMATS = {
    "chat": "gate.importing.chat:ChatImporter",
    "promptfoo": "gate.importing.promptfoo:PromptfooImporter",
    "adk": "gate.importing.adk:AdkImporter",
    "deepeval": "gate.importing.deepeval:DeepEvalImporter",
    "bfcl": "gate.importing.bfcl:BfclImporter",
    "json": "gate.importing.rows:RowsImporter",
    "csv": "gate.importing.rows:RowsImporter",
}


class Importer(Protocol):
    """Turns one format into cases. To add a format, subclass this and list it in `FORMATS`.

    The methods are called in the order in which they stand. `combine` and `finish` are optional.
    """

    def split(self, top: Location, gathering: Gathering) -> list[tuple[Json, Location]]:
        """Return the entries of one file, each with its location."""

    def combine(self, found: list[tuple[Json, Location]]) -> list[tuple[Json, Location]]:
        """Join the entries that belong together, once all the files have been split."""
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
