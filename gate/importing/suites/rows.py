"""Home-made suites in JSON, YAML, CSV or a workbook: one record for each case."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem, did_you_mean
from gate.core.figures import listed
from gate.importing.formats import Importer
from gate.importing.gathering import Gathering, entries
from gate.suite.formats.document import Location
from gate.suite.tables import cells
from gate.suite.tables.cases import case_of, turns_of
from gate.suite.tables.cells import unpacked
from gate.suite.tables.fields import (
    ASKING,
    CASES,
    EXPECTING,
    Fields,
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

    def entries_in(self, path: Path, gathering: Gathering) -> Iterator[tuple[Json, Location]]:
        self._mapping = checked_mapping(gathering.asked.mapping)
        list_path = self._mapping.pop(CASES, "")
        if is_table(path):
            yield from case_rows(path, self._mapping, gathering)
        elif list_path:
            yield from _entries_at(gathering.read(path), list_path)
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
            read = [fields_of(record, self._mapping) for record in records]
            turns = [turn for fields in read for turn in turns_of(fields) if isinstance(turn, dict)]
            read += [fields_of(turn, self._mapping) for turn in turns]
            require_fields(records, read, self._mapping, everything[0][1].document.name)
        return iter(everything)

    def convert(
        self, entry: Json, location: Location, gathering: Gathering
    ) -> Iterator[JsonObject]:
        case = case_of(entry, self._mapping, location, gathering)
        if "metadata" in case:
            advice = "--map can name a field for one"
            gathering.loading.notice(location, kept_as_metadata(case["metadata"]), advice)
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


_SAMPLED_RECORDS = 50
_DEEPEST = 4
_TOOL_NAME = re.compile(r"[A-Za-z][\w.-]*([,;|] ?[\w.-]+)*")
_ABOUT_PROMPTS = re.compile(r"(?i)quest|prompt|quer|input|user|message|utter|ask|text|task|instr")
_ABOUT_TOOLS = re.compile(r"(?i)tool|call|func|action")
_LIKE_AN_EXPECTATION = re.compile(
    r"(?i)expect|gold|truth|target|ref|ideal|correct|label|answer|want"
)
_ABOUT_ARGUMENTS = re.compile(r"(?i)arg|param")
_ABOUT_OTHER_THINGS = re.compile(r"(?i)system|actual|forbid|available|(^|[._])id$")


def require_fields(
    records: list[JsonObject], read: list[Fields], mapping: dict[str, str], file: str
) -> None:
    """Raise if no record has a prompt, or none says what it expects, or a `--map` finds nothing."""
    missing = []
    if not any(fields.has_prompt for fields in read):
        missing.append("prompt")
    if not any(fields.has_any(EXPECTING) for fields in read):
        missing.append("expected_tool")
    unused = [ours for ours in mapping if not any(ours in fields.values for fields in read)]
    if not missing and not unused:
        return
    samples: JsonObject = {}
    for record in records[:_SAMPLED_RECORDS]:
        for path, value in _paths(record):
            samples[path] = samples.get(path) or value
    keys = listed([path for path, value in samples.items() if not isinstance(value, dict)], 30)
    if unused:
        ours, path = unused[0], mapping[unused[0]]
        message = f"--map {ours}={path} finds nothing; the keys here are {keys}"
        raise InvalidInput(Problem(message, did_you_mean(path, samples), file))
    wanted = " or ".join(f"`{ours}`" for ours in missing)
    message = f"no record here has a usable {wanted}; the keys here are {keys}"
    proposed = mapping | _proposal(missing, samples)
    flags = " ".join(f"--map {shlex.quote(f'{ours}={path}')}" for ours, path in proposed.items())
    raise InvalidInput(Problem(message, f"say where each is, probably with {flags}", file))


def _paths(value: Json, path: str = "") -> Iterator[tuple[str, Json]]:
    value = unpacked(value)
    if path:
        yield path, value
    if isinstance(value, dict) and path.count(".") < _DEEPEST:
        for key, inner in value.items():
            yield from _paths(inner, f"{path}.{key}" if path else key)


def _proposal(missing: list[str], samples: JsonObject) -> dict[str, str]:
    paths = [
        path
        for path, value in samples.items()
        if value and not _ABOUT_OTHER_THINGS.search(path) and not _is_another_field(path, missing)
    ]
    proposed = {}
    if "prompt" in missing:
        texts = [path for path in paths if isinstance(samples[path], str | list)]
        proposed["prompt"] = max(texts, key=lambda p: _as_prompt(p, samples[p]), default="KEY")
    if "expected_tool" in missing:
        calls = [p for p in paths if p != proposed.get("prompt") and _may_be_calls(samples[p])]
        best = max(calls, key=_as_calls, default="KEY")
        proposed["expected_tool"] = best
        apart = (p for p in paths if _ABOUT_ARGUMENTS.search(p) and not p.startswith(f"{best}."))
        arguments = next((p for p in apart if isinstance(samples[p], dict)), "")
        if arguments and not field_named(arguments):
            proposed["expected_args"] = arguments
    return proposed


def _is_another_field(path: str, missing: list[str]) -> bool:
    return field_named(path.partition(".")[0]) not in ("", "turns", *missing)


def _as_prompt(path: str, value: Json) -> tuple[bool, bool, bool, int]:
    """Rank a key as the prompt: by its name first, then by how many words it holds."""
    is_sentence = isinstance(value, str) and not _TOOL_NAME.fullmatch(value)
    return (
        field_named(path.rpartition(".")[2]) == "prompt",
        bool(_ABOUT_PROMPTS.search(path)) and not _LIKE_AN_EXPECTATION.search(path),
        is_sentence,
        len(str(value).split()),
    )


def _as_calls(path: str) -> tuple[bool, bool]:
    return bool(_ABOUT_TOOLS.search(path)), bool(_LIKE_AN_EXPECTATION.search(path))


def _may_be_calls(value: Json) -> bool:
    if isinstance(value, list):
        return bool(value) and not are_definitions(value) and all(map(_may_be_calls, value))
    if isinstance(value, dict):
        return not value.keys().isdisjoint(("name", "tool", "tool_name", "toolName", "function"))
    return isinstance(value, str) and bool(_TOOL_NAME.fullmatch(value))
