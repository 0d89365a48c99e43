"""Find our fields in a home-made record, by their usual names or where `--map` says."""

import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import lru_cache

from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem, did_you_mean
from gate.suite.tables.cells import plain_name, unpacked

# Each field's other names. If a record has two of a field's names, they clash.
_NAMES = {
    "id": "test_id",
    "prompt": "query input",
    "turns": "",
    "system": "system_prompt",
    "history": "",
    "tools": "available_tools",
    "expected_tool": "expected_tools",
    "expected_args": "expected_arguments arguments params",
    "acceptable_tools": "alternative_tools any_of",
    "no_call": "expect_no_tool",
    "result": "tool_result mock_result",
    "contains": "expected_phrases must_contain",
    "not_contains": "must_not_contain",
    "ordered": "",
    "mandatory": "",
    "critical": "",
    "skip": "",
    "forbid": "forbidden_tools must_not_call",
    "tags": "category",
    "description": "",
}
# These count only in a record that has none of the field's names above.
_LESSER_NAMES = {
    "prompt": "question user messages",
    "expected_tool": "expected_calls expected_call expected_tool_calls tool_sequence",
    "expected_args": "args",
}
_EXPECTATIONS = ("expected", "expect")
_IN_WORDS = ("clarification", "refusal", "text", "nocall", "none")  # as in `expect: clarification`
# Names that are none of the above, but would leave a check undone if they were taken for notes.
_LOOKS_LIKE = {
    "expected_tool": r"(expect|should|must|require|need|optional|allowed|gold|correct)(?!(ed|s)?no)"
    r".*(tool|call|function).*|(tool|function)(name|calls?)?",
    "expected_args": r"(expect.*|gold|required|tool|call|function)?"
    r"((kw)?args|arguments?|param(eter)?s?)(json|values)?",
    "forbid": r".*(forbid|disallow|prohibit|banned).*|.*(not|never)(be)?call.*",
}
_GRADING = ("expected_tool", "expected_args", "mandatory", "critical", "forbid", "skip")
ASKING = ("prompt", "turns")
EXPECTING = ("expected_tool", "acceptable_tools", "no_call", "forbid", "turns")
CASES = "cases"  # for `--map`, the list that holds the records


def _by_name(table: dict[str, str]) -> dict[str, str]:
    return {plain_name(name): ours for ours, names in table.items() for name in names.split()}


_FIELDS = _by_name({ours: f"{ours} {names}" for ours, names in _NAMES.items()})
_LESSER_FIELDS = _by_name(_LESSER_NAMES)


def field_named(key: str) -> str:
    """Return the field that a key usually stands for, or ""."""
    return _FIELDS.get(plain_name(key)) or _LESSER_FIELDS.get(plain_name(key), "")


@lru_cache(maxsize=1024)
def field_resembled(key: str) -> str:
    """Return the grading field that an unknown key was probably meant for, or ""."""
    name = plain_name(key)
    close = get_close_matches(name, [k for k, ours in _FIELDS.items() if ours in _GRADING], 1, 0.85)
    if close:
        return _FIELDS[close[0]]
    return next((ours for ours, names in _LOOKS_LIKE.items() if re.fullmatch(names, name)), "")


def checked_mapping(mapping: dict[str, str]) -> dict[str, str]:
    """Key a `--map` by our fields' own names. Raise if it names a field that we do not have."""
    checked = {}
    for name, path in mapping.items():
        ours = CASES if name == CASES else field_named(name)
        if not ours:
            advice = did_you_mean(name, [*_NAMES, CASES])
            if "?" not in advice:
                advice = f"write --map FIELD=PATH, with one of: {', '.join([*_NAMES, CASES])}"
            raise InvalidInput(Problem(f"--map: `{name}` is not a field of a case", advice))
        checked[ours] = path
    return checked


def parts_of(path: str) -> list[str]:
    return [part for part in re.split(r"[.\[\]]", path) if part]


def value_at(value: Json, path: str) -> Json:
    """Follow a path such as `messages.0.content` or `rounds.*.calls`, even into JSON text.

    Raise `LookupError` if it leads nowhere.
    """
    if isinstance(value, dict) and path in value:
        return value[path]
    parts = parts_of(path)
    for depth, part in enumerate(parts, 1):
        value = unpacked(value)
        if isinstance(value, dict):
            value = value[part]
        elif isinstance(value, list) and part == "*":
            return [value_at(item, ".".join(parts[depth:])) for item in value]
        elif isinstance(value, list) and re.fullmatch(r"-?\d+", part):
            value = value[int(part)]
        else:
            raise KeyError(part)
    return value


@dataclass(slots=True)
class Fields:
    """One record, sorted into our fields and the rest."""

    values: JsonObject = field(default_factory=dict)
    others: JsonObject = field(default_factory=dict)
    keys: dict[str, list[str]] = field(default_factory=dict)  # where each field was found
    mapped: frozenset[str] = frozenset()  # the fields whose place the user gave

    def has_any(self, names: tuple[str, ...]) -> bool:
        return any(name in self.values for name in names)

    @property
    def has_prompt(self) -> bool:
        return bool(self.values.get("turns")) or is_prompt(self.values.get("prompt"))


def is_prompt(value: Json) -> bool:
    """Say whether a value is a user's text, or a list of messages."""
    if isinstance(value, list):
        return bool(value) and all(isinstance(each, dict) and "role" in each for each in value)
    return isinstance(value, str | int | float) and bool(str(value).strip())


def fields_of(record: JsonObject, mapping: dict[str, str]) -> Fields:
    fields = Fields(mapped=frozenset(mapping))
    used = set()
    for ours, path in mapping.items():
        try:
            value = value_at(record, path)
        except LookupError:
            continue
        fields.values[ours], fields.keys[ours] = [value] if ours == "tags" else value, [path]
        used |= {path, ".".join(parts_of(path)).partition(".*")[0]}
    flat = {key: value for key, value in _flattened(record).items() if key not in used}
    for table in (_FIELDS, _LESSER_FIELDS):
        taken = {"", *mapping, *fields.keys}
        for key in list(flat):
            if (ours := _field_of(key, flat[key], table)) in taken:
                continue
            fields.keys.setdefault(ours, []).append(key)
            value = flat.pop(key)
            fields.values[ours] = [*fields.values.get(ours, ()), value] if ours == "tags" else value
            if plain_name(key).endswith("sequence"):
                fields.values.setdefault("ordered", True)
    for key, value in flat.items():
        if value not in ("", None, [], {}) and not _is_read_whole(key, value, used):
            fields.others[key] = value
    return fields


def _is_read_whole(key: str, value: Json, used: set[str]) -> bool:
    value = unpacked(value)
    return isinstance(value, dict) and all(f"{key}.{inner}" in used for inner in value)


def _flattened(record: JsonObject) -> JsonObject:
    """Lift the keys out of an object such as `expected`, as `expected.tools`."""
    flat: JsonObject = {}
    for key, value in record.items():
        if plain_name(key) in _EXPECTATIONS and isinstance(inner := unpacked(value), dict):
            flat |= {f"{key}.{name}": each for name, each in inner.items()}
        elif plain_name(key) == "expect" and plain_name(str(value)) in _IN_WORDS and value:
            flat[f"{key}.no_call"] = True
        else:
            flat[key] = value
    return flat


def _field_of(key: str, value: Json, table: dict[str, str]) -> str:
    outer, _, inner = key.partition(".")
    if inner and plain_name(outer) in _EXPECTATIONS:
        if ours := table.get(plain_name(f"expected {inner}")):
            return ours
        ours = table.get(plain_name(inner), "")
        return "" if ours in (*ASKING, "id", "tools") else ours
    ours = table.get(plain_name(key), "")
    # A list of names under `tools` may be those offered or those expected.
    return "" if ours == "tools" and not are_definitions(value) else ours


def are_definitions(value: Json) -> bool:
    """Say whether a value lists tools with their schemas, and not calls or names."""
    tools = unpacked(value)
    if not isinstance(tools, list) or not tools:
        return False
    for tool in tools:
        if isinstance(tool, dict):
            tool = tool.get("function", tool)
        if not isinstance(tool, dict):
            return False
        schemas = [tool.get(key) for key in ("parameters", "input_schema", "inputSchema")]
        if not any(isinstance(schema, dict) and "type" in schema for schema in schemas):
            return False
    return True
