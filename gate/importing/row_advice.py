"""Refuse records whose fields were not found, and suggest the `--map` that may find them."""

import re
import shlex
from collections.abc import Iterator

from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem, did_you_mean
from gate.core.figures import listed
from gate.suite.rows.cells import unpacked
from gate.suite.rows.fields import EXPECTING, Fields, are_definitions, field_named

_SAMPLED_RECORDS = 50
_DEEPEST = 4
_TOOL_NAME = re.compile(r"[A-Za-z][\w.-]*([,;|] ?[\w.-]+)*")
_ABOUT_PROMPTS = re.compile(r"(?i)quest|prompt|quer|input|user|message|utter|ask|text|task|instr")
_ABOUT_TOOLS = re.compile(r"(?i)tool|call|func|action")
_ABOUT_EXPECTING = re.compile(r"(?i)expect|gold|truth|target|ref|ideal|correct|label|answer|want")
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
        bool(_ABOUT_PROMPTS.search(path)) and not _ABOUT_EXPECTING.search(path),
        is_sentence,
        len(str(value).split()),
    )


def _as_calls(path: str) -> tuple[bool, bool]:
    return bool(_ABOUT_TOOLS.search(path)), bool(_ABOUT_EXPECTING.search(path))


def _may_be_calls(value: Json) -> bool:
    if isinstance(value, list):
        return bool(value) and not are_definitions(value) and all(map(_may_be_calls, value))
    if isinstance(value, dict):
        return not value.keys().isdisjoint(("name", "tool", "tool_name", "toolName", "function"))
    return isinstance(value, str) and bool(_TOOL_NAME.fullmatch(value))
