"""Home-made suites in JSON, YAML, CSV or a workbook: one record for each case."""

import re
from collections.abc import Iterator
from pathlib import Path

from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem
from gate.core.figures import listed
from gate.importing.footers import without_footer
from gate.importing.formats import Importer
from gate.importing.gathering import Gathering, Unusable, entries, from_messages, with_steps
from gate.importing.row_advice import require_fields
from gate.importing.row_expectations import expected_steps, phrases, unless_blank
from gate.importing.row_fields import (
    ASKING,
    CASES,
    EXPECTING,
    Fields,
    are_definitions,
    checked_mapping,
    field_named,
    fields_of,
    is_prompt,
    parts_of,
    value_at,
)
from gate.importing.row_files import is_table, read_tables
from gate.suite import cells, columns
from gate.suite.formats.document import Location

Entries = list[tuple[Json, Location]]
_ABOUT_EXPECTING = re.compile(r"(?i)expect|gold|truth|tool")
_OF_A_TURN = (
    *("prompt", "expected_tool", "expected_args", "acceptable_tools", "no_call"),
    *("result", "contains", "not_contains", "ordered"),
)


class RowsImporter(Importer):
    takes = frozenset({"--map"})

    def __init__(self) -> None:
        self._mapping: dict[str, str] = {}

    def entries_in(self, path: Path, gathering: Gathering) -> Iterator[tuple[Json, Location]]:
        self._mapping = checked_mapping(gathering.asked.mapping)
        list_path = self._mapping.pop(CASES, "")
        if is_table(path, gathering):
            for rows in read_tables(path, gathering, self._is_known):
                yield from without_footer(rows, self._mapping)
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
            turns = [turn for fields in read for turn in _turns(fields) if isinstance(turn, dict)]
            read += [fields_of(turn, self._mapping) for turn in turns]
            require_fields(records, read, self._mapping, everything[0][1].document.name)
        return iter(everything)

    def convert(
        self, entry: Json, location: Location, gathering: Gathering
    ) -> Iterator[JsonObject]:
        if isinstance(entry, Unusable):
            raise entry
        fields = self._fields(entry)
        values, turns = fields.values, _turns(fields)
        case = _settings(values)
        if turns and not is_prompt(turns):
            if values.get("prompt") or expected_steps(fields, location, gathering):
                gathering.lose(location, "a prompt or expected calls beside `turns`")
            steps = [step for turn in turns for step in self._turn(turn, location, gathering)]
        else:
            case = _with_messages(case, turns or values.get("prompt"))
            steps = expected_steps(fields, location, gathering)
        if steps:
            case = with_steps(case, steps)
        elif not case.get("forbid"):
            raise Unusable("it has no `expected_tool`; give it an empty one to expect no call")
        metadata = dict(fields.others)
        if metadata:
            message, advice = columns.metadata_notice(list(metadata))
            gathering.loading.notice(location, message, advice or "--map can name a field for one")
        if phrases(values) and not any("text" in step["expect"] for step in steps):
            metadata |= phrases(values)
            if not steps:
                gathering.lose(location, "phrases in a case that only forbids; see `metadata`")
        yield case | {"metadata": metadata} if metadata else case

    def _fields(self, record: Json) -> Fields:
        record = cells.unpacked(record)
        if not isinstance(record, dict):
            raise Unusable("it is not a record with named fields")
        fields = fields_of(record, self._mapping)
        for ours, keys in fields.clashes.items():
            raise Unusable(f"{listed(keys)} hold the same thing; pick one with --map {ours}=KEY")
        return fields

    def _turn(self, turn: Json, location: Location, gathering: Gathering) -> list[JsonObject]:
        fields = self._fields(turn)
        unread = fields.others | {k: v for k, v in fields.values.items() if k not in _OF_A_TURN}
        gathering.lose_others(unread, (), location)
        if not fields.has_prompt:
            raise Unusable("a turn has no user message; name its key with --map prompt=KEY")
        steps = expected_steps(fields, location, gathering)
        if not steps:
            raise Unusable("a turn does not say which call to expect")
        return [{"user": fields.values["prompt"]} | steps[0], *steps[1:]]

    def _is_known(self, column: str) -> bool:
        paths = self._mapping.values()
        return bool(field_named(column)) or any(column in (p, *parts_of(p)[:1]) for p in paths)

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


def _turns(fields: Fields) -> list[Json]:
    turns = cells.unpacked(fields.values.get("turns"))
    if turns in (None, ""):
        return []
    if not isinstance(turns, list):
        return [turns]
    if is_prompt(turns) and all(turn["role"] == "user" and _expects(turn) for turn in turns):
        return [
            {"prompt" if key == "content" else key: v for key, v in turn.items() if key != "role"}
            for turn in turns
        ]
    return turns


def _expects(message: JsonObject) -> bool:
    return fields_of(message, {}).has_any(EXPECTING)


def _with_messages(case: JsonObject, prompt: Json) -> JsonObject:
    """Add the prompt, which is a user's text or a conversation that ends with it."""
    if isinstance(messages := cells.unpacked(prompt), list) and is_prompt(messages):
        prompt = messages
    if not is_prompt(prompt):
        raise Unusable("it has no prompt, or one that is not text")
    if not isinstance(prompt, list):
        return case | {"prompt": prompt}
    if any(map(_expects, prompt)):
        raise Unusable("its messages expect calls; write them as `turns` with a `user`")
    asked = from_messages(prompt[:-1], prompt[-1])
    if twice := [key for key in asked if key in case and case[key] != asked[key]]:
        raise Unusable(f"it has `{twice[0]}` both in its messages and beside them")
    return case | asked


def _settings(values: JsonObject) -> JsonObject:
    """Return the keys of a case that need no more than reading."""
    skip = unless_blank(values.get("skip"))
    if (answer := cells.yes_or_no(skip)) is not None:
        skip = "it was skipped in the imported suite" if answer else None
    settings = {
        "id": str(values["id"]) if values.get("id") is not None else None,
        "description": values.get("description"),
        "system": values.get("system"),
        "history": cells.unpacked(values.get("history")),
        "tools": cells.unpacked(values.get("tools")),
        "mandatory": cells.flag("mandatory", unless_blank(values.get("mandatory"))),
        "critical": cells.flag("critical", unless_blank(values.get("critical"))),
        "skip": skip,
        "forbid": [each.call["tool"] for each in _forbidden(values.get("forbid"))],
        "tags": [tag for v in values.get("tags", ()) for tag in cells.items(cells.unpacked(v))],
    }
    return {key: value for key, value in settings.items() if value}


def _forbidden(value: Json) -> list[cells.WrittenCall]:
    answer = cells.yes_or_no(unless_blank(value))
    if answer is False:
        return []
    if answer:
        raise Unusable("its `forbid` says yes, and must name the tools")
    written = cells.written_calls(value)
    if any("arguments" in each.call for each in written):
        raise Unusable("it forbids a call by its arguments, and only tools can be forbidden")
    return written
