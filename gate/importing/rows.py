"""Home-made JSON and CSV: one record for each case, with the usual column names."""

from collections.abc import Iterator

from gate.core.chat import Json, JsonObject
from gate.importing.formats import Importer
from gate.importing.gathering import Gathering, entries
from gate.suite import columns
from gate.suite.formats.document import Location


class RowsImporter(Importer):
    def split(self, top: Location, gathering: Gathering) -> list[tuple[Json, Location]]:
        data = top.document.data
        if not isinstance(data, dict) or "prompt" in map(columns.role_of, data):
            return entries(top)
        lists = [
            key for key, v in data.items() if isinstance(v, list) and v and isinstance(v[0], dict)
        ]
        lists.sort(key=lambda key: "prompt" not in map(columns.role_of, data[key][0]))
        gathering.lose_others(data, lists[:1], top)
        return entries(top, *lists[:1])

    def convert(
        self, entry: Json, location: Location, gathering: Gathering
    ) -> Iterator[JsonObject]:
        if others := columns.check_columns(entry.keys()):
            gathering.loading.notice(location, *columns.metadata_notice(others))
        yield columns.case_of(entry)
