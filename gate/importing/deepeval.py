"""DeepEval's goldens."""

from collections.abc import Iterator

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.importing.formats import Importer
from gate.importing.gathering import Gathering, Unusable, entries, snake_keys
from gate.suite.formats.document import Location
from gate.suite.formats.writing import expectation, literal

_HANDLED = ("input", "name", "id", "comments", "expected_tools", "expected_output")
_METADATA = ("additional_metadata", "custom_column_key_values")


class DeepEvalImporter(Importer):
    def split(self, top: Location, gathering: Gathering) -> list[tuple[Json, Location]]:
        return entries(top, "goldens")

    def convert(
        self, entry: Json, location: Location, gathering: Gathering
    ) -> Iterator[JsonObject]:
        golden = snake_keys(entry)
        if "scenario" in golden:
            raise Unusable("it is a scenario for a simulated user, with no fixed prompt")
        gathering.lose_others(golden, (*_HANDLED, *_METADATA), location)
        tools, answer = _cell(golden.get("expected_tools")), golden.get("expected_output")
        if tools is None and not answer:
            raise Unusable("it has neither `expected_tools` nor `expected_output`")
        expect = expectation([_call(tool) for tool in tools or ()])
        metadata = {k: v for key in _METADATA for k, v in (_cell(golden.get(key)) or {}).items()}
        if answer and tools is None:
            expect = {"text": {"judge": f"It says the same as: {answer}"}}
        elif answer:
            gathering.lose(location, "matching against `expected_output`; it is kept in `metadata`")
            metadata["expected_output"] = answer
        about = {"description": golden.get("comments"), "metadata": metadata}
        case = {
            "id": golden.get("name") or golden.get("id"),
            "prompt": golden["input"],
            "expect": expect,
        }
        yield case | {key: value for key, value in about.items() if value}


def _cell(value: Json) -> Json:
    """Parse a field that a CSV file holds as JSON text."""
    if not isinstance(value, str):
        return value
    return jsontext.loads(value) if value else None


def _call(written: Json) -> JsonObject:
    tool = {"name": written} if isinstance(written, str) else snake_keys(written)
    call = {"tool": tool["name"], "arguments": literal(tool.get("input_parameters"))}
    return call if tool.get("output") is None else call | {"result": tool["output"]}
