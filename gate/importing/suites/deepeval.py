"""DeepEval's goldens."""

from collections.abc import Iterator
from pathlib import Path

from gate.core.chat import Json, JsonObject
from gate.importing.formats import Importer
from gate.importing.gathering import Gathering, entries, snake_keys
from gate.importing.suites.rows import note_doubts
from gate.suite.formats.document import Location
from gate.suite.formats.writing import expectation
from gate.suite.tables.cells import unpacked
from gate.suite.tables.expectations import read_calls
from gate.suite.tables.records import Unusable, is_table, read_records

_HANDLED = ("input", "name", "id", "comments", "expected_tools", "expected_output")
_METADATA = ("additional_metadata", "custom_column_key_values")


class DeepEvalImporter(Importer):
    def __init__(self) -> None:
        self._is_about_tools = False

    def entries_in(self, path: Path, gathering: Gathering) -> Iterator[tuple[Json, Location]]:
        found: list[tuple[Json, Location]]
        if is_table(path):
            found = read_records(path, gathering, _field_of)
        else:
            found = entries(gathering.read(path), "goldens")
        goldens = (_golden(entry) for entry, _ in found if isinstance(entry, dict))
        if any(unpacked(g.get(key)) for g in goldens for key in ("expected_tools", "tools_called")):
            self._is_about_tools = True
        yield from found

    def convert(
        self, entry: Json, location: Location, gathering: Gathering
    ) -> Iterator[JsonObject]:
        golden = _golden(entry)
        if "scenario" in golden:
            raise Unusable("it is a scenario for a simulated user, with no fixed prompt")
        if not golden.get("input"):
            raise Unusable("it has no `input`")
        gathering.lose_others(golden, (*_HANDLED, *_METADATA), location)
        tools, answer = golden.get("expected_tools"), golden.get("expected_output")
        metadata = {k: v for key in _METADATA for k, v in (unpacked(golden.get(key)) or {}).items()}
        # DeepEval saves an empty cell for a golden that says nothing about tools.
        if tools in (None, ""):
            if self._is_about_tools or not answer:
                raise Unusable("it has no `expected_tools`; write [] to expect no call")
            message = "this has only `expected_output`, so it now expects text and no call"
            advice = "if a call is right here, write it under `expect`"
            gathering.loading.notice(location, message, advice)
            expect: JsonObject = {"text": {"judge": f"It says the same as: {answer}"}}
        else:
            expect = expectation(read_calls(tools, location, gathering))
        if answer and "text" not in expect:
            gathering.lose(location, "matching against `expected_output`; it is kept in `metadata`")
            metadata["expected_output"] = answer
        about = {"description": golden.get("comments"), "metadata": metadata}
        case = {
            "id": golden.get("name") or golden.get("id"),
            "prompt": golden["input"],
            "expect": expect,
        }
        note_doubts(case, location, gathering)
        yield case | {key: value for key, value in about.items() if value}


def _golden(entry: JsonObject) -> JsonObject:
    return {_key(key): value for key, value in snake_keys(entry).items()}


def _field_of(column: str) -> str:
    return _key(column) if _key(column) in _HANDLED else ""


def _key(column: str) -> str:
    return "_".join(column.lower().split())
