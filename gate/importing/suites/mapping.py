"""Refuse records whose fields are not where they are looked for, with a `--map` that was tried."""

import re
import shlex
from collections.abc import Iterator
from itertools import product

from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem, did_you_mean
from gate.core.figures import listed
from gate.importing.gathering import MISSHAPEN, Gathering
from gate.importing.trying import fault_of
from gate.suite.formats.document import FLAGS
from gate.suite.tables.cases import case_of, turns_of
from gate.suite.tables.cells import unpacked
from gate.suite.tables.fields import (
    CASES,
    EXPECTING,
    are_definitions,
    field_resembled,
    fields_of,
    value_at,
)
from gate.suite.tables.records import Unusable

Mapping = dict[str, str]
_SAMPLED_RECORDS, _MOST_CANDIDATES, _DEEPEST = 20, 6, 4
# Almost any text would do as a prompt, and any word as a tool, so a key's name must suggest it.
_HINTS = {
    "prompt": re.compile(r"(?i)quest|prompt|quer|input|user|message|utter|ask|say|text|instr"),
    "expected_tool": re.compile(
        r"(?i)expect|gold|truth|target|referen|label|tool|call|func|fn|action"
    ),
    "expected_args": re.compile(r"(?i)(args|arguments|params|parameters)$"),
}
_UNLIKELY = re.compile(r"(?i)system|actual|forbid|available|(^|[._])id$")


def require_fields(records: list[JsonObject], mapping: Mapping, file: str, cases: str = "") -> None:
    """Raise if no record has a prompt, or none says what it expects, or a `--map` finds nothing.

    `cases` is the path of the records, if the import needs to be told that.
    """
    read = [fields_of(record, mapping) for record in records]
    turns = [turn for fields in read for turn in turns_of(fields) if isinstance(turn, dict)]
    read += [fields_of(turn, mapping) for turn in turns]
    missing = []
    if not any(fields.has_prompt for fields in read):
        missing.append("prompt")
    if not any(fields.has_any(EXPECTING) for fields in read):
        missing.append("expected_tool")
    unused = [ours for ours in mapping if not any(ours in fields.values for fields in read)]
    if not missing and not unused:
        return
    given = {CASES: cases} | mapping if cases else mapping
    if len(records) == 1 and not cases and (path := _list_in(records[0])):
        require_fields(value_at(records[0], path), mapping, file, path)
        advice = f"say where they are, with {_flags({CASES: path} | mapping)}"
        raise InvalidInput(Problem("the records were not found", advice, file))
    sample = records[:_SAMPLED_RECORDS]
    values = {path: value for record in sample for path, value in _paths(record) if value}
    keys = listed([path for path, value in values.items() if not isinstance(value, dict)], 30)
    if unused:
        ours, path = unused[0], mapping[unused[0]]
        message = f"--map {ours}={path} finds nothing; the keys here are {keys}"
        raise InvalidInput(Problem(message, did_you_mean(path, values), file))
    wanted = " or ".join(f"`{ours}`" for ours in missing)
    message = f"no record here has a usable {wanted}; the keys here are {keys}"
    best = max(_candidates(missing, values), key=lambda each: _worth(sample, mapping | each))
    if not _worth(sample, mapping | best)[0]:
        raise InvalidInput(Problem(message, f"say where, with --map {missing[0]}=KEY", file))
    raise InvalidInput(
        Problem(message, f"say where each is, probably with {_flags(given | best)}", file)
    )


def advice_on_metadata(record: Json, mapping: Mapping) -> str:
    fields = fields_of(unpacked(record), mapping)
    for key in fields.others:
        ours = field_resembled(key.rpartition(".")[2])
        if ours and ours not in fields.values and _worth([record], mapping | {ours: key})[0]:
            return f"if `{key}` should count, add {_flags({ours: key})}"
    return "if one should count, name its field with --map FIELD=KEY"


def _list_in(value: JsonObject) -> str:
    """Give the path of the longest list of several records below a file's top, or ""."""
    lists = {
        path: len(inner)
        for path, inner in _paths(value)
        if isinstance(inner, list) and len(inner) > 1 and "*" not in path
        if all(isinstance(each, dict) and "role" not in each for each in inner)
        if not are_definitions(inner) and "." in path
    }
    return max(lists, key=lists.__getitem__, default="")


def _flags(mapping: Mapping) -> str:
    return " ".join(f"--map {shlex.quote(f'{ours}={path}')}" for ours, path in mapping.items())


def _paths(value: Json, path: str = "") -> Iterator[tuple[str, Json]]:
    value = unpacked(value)
    if path:
        yield path, value
    if path.count(".") >= _DEEPEST or are_definitions(value):
        return
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _paths(inner, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        lists = ((key, inner) for key, inner in value[0].items() if isinstance(inner, list))
        yield from ((f"{path}.*.{key}", inner) for key, inner in lists)


def _candidates(missing: list[str], values: JsonObject) -> Iterator[Mapping]:
    """Yield the mappings worth trying, the likeliest first."""
    paths = [path for path in values if not _UNLIKELY.search(path)]
    definitions = [{"tools": path} for path, value in values.items() if are_definitions(value)]

    def places(ours: str) -> list[str]:
        hint = _HINTS[ours]
        found = [path for path in paths if hint.search(path) and not are_definitions(values[path])]
        found.sort(key=lambda path: -len(hint.findall(path)))
        return found[:_MOST_CANDIDATES]

    yield {}
    for chosen in product(*map(places, missing)):
        if len(set(chosen)) == len(chosen):
            mapping = dict(zip(missing, chosen, strict=True)) | next(iter(definitions), {})
            if "expected_tool" in missing:
                yield from (mapping | {"expected_args": path} for path in places("expected_args"))
            yield mapping


def _worth(records: list[JsonObject], mapping: Mapping) -> tuple[int, int]:
    """Count the records that become sound cases, and then the words of their prompts."""
    cases = []
    for record in records:
        try:
            case = case_of(record, mapping, FLAGS, Gathering())
        except (Unusable, InvalidInput, *MISSHAPEN):
            continue
        if not fault_of(case | {"id": "tried"}, FLAGS):
            cases.append(case)
    return len(cases), sum(len(str(case.get("prompt")).split()) for case in cases)
