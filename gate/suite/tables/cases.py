"""Make a case from one record: a row of a sheet, or an object of a home-made suite."""

from gate.core.chat import Json, JsonObject
from gate.core.figures import listed
from gate.suite.formats.document import Location
from gate.suite.tables import cells
from gate.suite.tables.expectations import expected_steps, phrases
from gate.suite.tables.fields import EXPECTING, Fields, fields_of, is_prompt
from gate.suite.tables.records import Reading, Unusable

_OF_A_TURN = (
    *("prompt", "expected_tool", "expected_args", "acceptable_tools", "no_call"),
    *("result", "contains", "not_contains", "ordered"),
)


def case_of(
    record: Json, mapping: dict[str, str], location: Location, reading: Reading
) -> JsonObject:
    """Return the case, or raise `Unusable` or `InvalidInput`."""
    fields = _fields(record, mapping)
    values, turns, metadata = fields.values, turns_of(fields), fields.others
    # Nothing follows the call, so no result is sent. Such a column often says "pass" or "fail".
    if not phrases(values) and (result := values.pop("result", None)):
        metadata[fields.keys["result"][0]] = result
    case = _settings(values)
    if turns and not is_prompt(turns):
        if values.get("prompt") or expected_steps(fields, location, reading):
            reading.lose(location, "a prompt or expected calls beside `turns`")
        steps = [s for turn in turns for s in _turn(_fields(turn, mapping), location, reading)]
    else:
        case = _with_messages(case, turns or values.get("prompt"))
        steps = expected_steps(fields, location, reading)
    if steps:
        case = with_steps(case, steps)
    elif not case.get("forbid"):
        raise Unusable("it has no `expected_tool`; write `none` to expect no call")
    if phrases(values) and not any("text" in step["expect"] for step in steps):
        metadata |= phrases(values)
        if not steps:
            reading.lose(location, "phrases in a case that only forbids")
    return case | {"metadata": metadata} if metadata else case


def _fields(record: Json, mapping: dict[str, str]) -> Fields:
    record = cells.unpacked(record)
    if not isinstance(record, dict):
        raise Unusable("it is not a record with named fields")
    fields = fields_of(record, mapping)
    for ours, keys in fields.keys.items():
        if len(keys) > 1 and ours != "tags":
            advice = f"rename one, or import with --map {ours}=KEY"
            raise Unusable(f"{listed(keys)} hold the same thing; {advice}")
    return fields


def _turn(fields: Fields, location: Location, reading: Reading) -> list[JsonObject]:
    for key, value in (fields.others | fields.values).items():
        if key not in _OF_A_TURN and value not in (None, "", [], {}):
            reading.lose(location, f"`{key}` of a turn")
    if not fields.has_prompt:
        raise Unusable("a turn has no `prompt`; rename its key, or import with --map prompt=KEY")
    steps = expected_steps(fields, location, reading)
    if not steps:
        raise Unusable("a turn does not say which call to expect")
    return [{"user": fields.values["prompt"]} | steps[0], *steps[1:]]


def with_steps(case: JsonObject, steps: list[JsonObject]) -> JsonObject:
    if not steps:
        raise Unusable("it has no answer to expect")
    prompt = {"prompt": steps[0].pop("user")} if "user" in steps[0] else {}
    return case | prompt | (steps[0] if len(steps) == 1 else {"steps": steps})


def from_messages(earlier: list[JsonObject], last: JsonObject) -> JsonObject:
    """Return the `system`, `history` and `prompt` of a case that asks `last` after `earlier`."""
    if last["role"] != "user":
        raise Unusable("its messages do not end with the user's")
    case: JsonObject = {}
    if system := "\n\n".join(m["content"] for m in earlier if m["role"] == "system"):
        case["system"] = system
    if history := [m for m in earlier if m["role"] != "system"]:
        case["history"] = history
    case["prompt"] = last["content"]
    return case


def turns_of(fields: Fields) -> list[Json]:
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
    skip = values.get("skip")
    if (answer := cells.yes_or_no(skip)) is not None:
        skip = "its row says to skip it" if answer else None
    settings = {
        "id": str(values["id"]) if values.get("id") is not None else None,
        "description": values.get("description"),
        "system": values.get("system"),
        "history": cells.unpacked(values.get("history")),
        "tools": cells.unpacked(values.get("tools")),
        "mandatory": cells.flag("mandatory", values.get("mandatory")),
        "critical": cells.flag("critical", values.get("critical")),
        "skip": skip,
        "forbid": [each.call["tool"] for each in _forbidden(values.get("forbid"))],
        "tags": [tag for v in values.get("tags", ()) for tag in cells.items(cells.unpacked(v))],
    }
    return {key: value for key, value in settings.items() if value}


def _forbidden(value: Json) -> list[cells.WrittenCall]:
    answer = cells.yes_or_no(value)
    if answer is False:
        return []
    if answer:
        raise Unusable("its `forbid` says yes, and must name the tools")
    written = cells.written_calls(value)
    if any("arguments" in each.call for each in written):
        raise Unusable("it forbids a call by its arguments, and only tools can be forbidden")
    return written
