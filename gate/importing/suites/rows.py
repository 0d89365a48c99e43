"""Home-made suites in JSON, YAML, CSV or a workbook: one record for each case."""

import re
from collections.abc import Iterator
from pathlib import Path

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem
from gate.importing.formats import Importer
from gate.importing.gathering import Gathering, entries
from gate.importing.sample import steps_of
from gate.importing.suites.mapping import advice_on_metadata, require_fields
from gate.suite.formats.document import Location
from gate.suite.tables import cells
from gate.suite.tables.cases import case_of
from gate.suite.tables.fields import (
    ASKING,
    CASES,
    EXPECTING,
    are_definitions,
    checked_mapping,
    field_named,
    fields_of,
    parts_of,
    value_at,
)
from gate.suite.tables.records import is_table
from gate.suite.tables.sheets import case_rows, kept_as_metadata

Entries = list[tuple[Json, Location]]
_ABOUT_EXPECTING = re.compile(r"(?i)expect|gold|truth|tool")


class RowsImporter(Importer):
    takes = frozenset({"--map"})

    def __init__(self) -> None:
        self._mapping: dict[str, str] = {}
        self._list_path = ""

    def entries_in(self, path: Path, gathering: Gathering) -> Iterator[tuple[Json, Location]]:
        self._mapping = checked_mapping(gathering.asked.mapping)
        self._list_path = self._mapping.pop(CASES, "")
        if is_table(path):
            yield from case_rows(path, self._mapping, gathering)
        elif self._list_path:
            yield from _entries_at(gathering.read(path), self._list_path)
        else:
            yield from self.split(gathering.read(path), gathering)

    def split(self, top: Location, gathering: Gathering) -> Entries:
        data = top.document.data
        if _is_by_column(data):
            rows = next(iter(data.values()))
            return [({column: data[column][row] for column in data}, top) for row in rows]
        if found := self._records_in(data, top, gathering):
            return found
        if not isinstance(data, dict):
            return entries(top)
        lists = [key for key, value in data.items() if _lists_records(value)]
        return entries(top, *sorted(lists, key=lambda key: -len(data[key])))

    def combine(self, found: Iterator[tuple[Json, Location]]) -> Iterator[tuple[Json, Location]]:
        """Refuse the files as a whole if their fields are not where they are looked for."""
        everything = list(found)
        records = [entry for entry, _ in everything if isinstance(entry, dict)]
        if records:
            require_fields(records, self._mapping, everything[0][1].document.name, self._list_path)
        return iter(everything)

    def convert(
        self, entry: Json, location: Location, gathering: Gathering
    ) -> Iterator[JsonObject]:
        case = case_of(entry, self._mapping, location, gathering)
        if "metadata" in case:
            advice = advice_on_metadata(entry, self._mapping)
            gathering.loading.notice(location, kept_as_metadata(case["metadata"]), advice)
        note_doubts(case, location, gathering)
        yield case

    def _records_in(self, data: Json, location: Location, gathering: Gathering) -> Entries:
        """Find the records in a value, which may hold them in groups or under their ids."""
        if isinstance(data, list):
            found: Entries = []
            has_records = False
            for index, item in enumerate(data):
                inner = self._records_in(item, location.at(index), gathering)
                has_records = has_records or bool(inner)
                found += inner or [(item, location.at(index))]  # so that it counts as skipped
            return found if has_records else []
        if not isinstance(data, dict):
            return []
        fields = fields_of(data, self._mapping)
        if fields.has_any(ASKING) and fields.has_any(EXPECTING):
            return [(data, location)]
        groups = {
            key: self._records_in(value, location.at(key), gathering)
            for key, value in data.items()
            if isinstance(value, dict | list)
            and not field_named(key)
            and not are_definitions(value)
        }
        groups = {key: group for key, group in groups.items() if self._expects_something(group)}
        if not groups:
            return [(data, location)] if fields.has_any(ASKING) else []
        shared = {key: value for key, value in data.items() if _is_shared(key, value)}
        found = []
        for key, group in groups.items():
            for record, place in group:
                if record is data[key] and "id" not in fields_of(record, self._mapping).values:
                    record = {"id": key} | record
                found.append((_inheriting(record, shared), place))
        for key, value in data.items():
            if key in groups or key in shared:
                continue
            if strays := self._records_in(value, location.at(key), gathering):
                found += strays
            elif _lists_records(value) and any(map(_ABOUT_EXPECTING.search, value[0])):
                # These look like cases in other words, so each is to count as skipped.
                found += [(each, location.at(key, index)) for index, each in enumerate(value)]
            else:
                gathering.lose_others({key: value}, (), location)
        return found

    def _expects_something(self, group: Entries) -> bool:
        records = (record for record, _ in group if isinstance(record, dict))
        return any(fields_of(record, self._mapping).has_any(EXPECTING) for record in records)


def note_doubts(case: JsonObject, location: Location, gathering: Gathering) -> None:
    """Name what its source may have meant in another way."""
    expected = [step.get("expect", {}) for step in steps_of(case)]
    if any("calls" in each and not each.get("ordered") for each in expected):
        message = "the order of these calls is not kept, so any order will pass"
        gathering.loading.notice(location, message, "if it matters, add `ordered: true`")
    for key in dict.fromkeys(re.findall(r'"\$(\$\w+)":', jsontext.dumps(expected))):
        message = f"`{key}` is not carried over as a matcher, and is expected as a key"
        gathering.loading.notice(location, message, "if it is a matcher, see docs/matchers.md")


def _entries_at(top: Location, path: str) -> Entries:
    try:
        records = cells.unpacked(value_at(top.document.data, path))
    except LookupError:
        records = None
    if not isinstance(records, list):
        message = f"--map {CASES}={path} finds no list"
        raise InvalidInput(Problem(message, "check the path", top.document.name))
    return [(record, top.at(*parts_of(path), index)) for index, record in enumerate(records)]


def _is_by_column(data: Json) -> bool:
    """Recognise what a data frame's `to_json` writes: each column, with its values by row."""
    if not isinstance(data, dict) or len(data) < 2:
        return False
    first = next(iter(data.values()))
    if not isinstance(first, dict) or not first or not all(map(str.isdecimal, first)):
        return False
    if any(isinstance(cell, dict) for cell in first.values()):
        return False  # these are groups of numbered records
    return all(isinstance(each, dict) and each.keys() == first.keys() for each in data.values())


def _lists_records(value: Json) -> bool:
    if not isinstance(value, list) or not value or are_definitions(value):
        return False
    return isinstance(value[0], dict)


def _is_shared(key: str, value: Json) -> bool:
    """Say whether a key above the records holds for each of them."""
    ours = field_named(key)
    if ours == "tools":
        return are_definitions(value)
    return ours in ("system", "tags", "forbid", "skip", "critical", "mandatory")


def _inheriting(record: Json, shared: JsonObject) -> Json:
    if not isinstance(record, dict):
        return record
    own = set(map(field_named, record))
    return {key: value for key, value in shared.items() if field_named(key) not in own} | record
