"""Turn the fields of a home-made record into the steps that it expects."""

import re

from gate.core.chat import Json, JsonObject
from gate.core.jsontext import show
from gate.protocols.parts import calls_within
from gate.suite.formats.document import Location
from gate.suite.formats.writing import expectation
from gate.suite.tables import cells
from gate.suite.tables.fields import Fields, field_resembled
from gate.suite.tables.records import Reading, Unusable

_NO_CALL = ("none", "null", "nocall", "notool", "notools", "notoolcall")
_UNDECIDED = re.compile(r"(?i)n/?a|nan|tbd|any|true|false|yes|no")
_TOOL_NAME = re.compile(r"(?=.*[^\W\d_])[\w.:/*?-]+")
_ABOUT_WHETHER = re.compile("should|must|expect|call|forbid|absent|negat|count|times|max")
_EITHER = re.compile(r"\s+or\s+", re.I)
_THEN = re.compile(r"\s*(?:->|→)\s*")


def read_calls(value: Json, location: Location, reading: Reading) -> list[JsonObject]:
    """Read the calls of one field. The list is empty only if the field says that there is none."""
    if value == {}:
        raise Unusable("its expected call is an empty object")
    written = cells.written_calls(value)
    if len(written) == 1 and cells.plain_name(written[0].call["tool"]) in _NO_CALL:
        return []
    for each in written:
        name = each.call["tool"]
        is_a_word = _UNDECIDED.fullmatch(name) or cells.plain_name(name) in _NO_CALL
        if is_a_word or not _TOOL_NAME.fullmatch(name):
            raise Unusable(f"{show(name, 60)} is not the name of a tool")
    if not written and _is_plain_text(value) and value.strip():
        raise Unusable(f"{show(value, 60)} is not the name of a tool")
    return [_with_its_conditions(each, location, reading) for each in written]


def _with_its_conditions(
    written: cells.WrittenCall, location: Location, reading: Reading
) -> JsonObject:
    """Keep a call that may be left out, or must not be made, from becoming a required one."""
    call = dict(written.call)
    for key, value in written.unread.items():
        name = cells.plain_name(key)
        if name in ("optional", "required"):
            if cells.unless_blank(value) is not None and cells.flag(key, value) == (
                name == "optional"
            ):
                call["optional"] = True
        elif _ABOUT_WHETHER.search(name) and (isinstance(value, bool) or value == 0):
            raise Unusable(f"`{key}` may say that the call to `{call['tool']}` is not wanted")
        else:
            reading.lose(location, f"`{key}` of an expected call")
    return call


def _check_no_call(fields: Fields, location: Location, reading: Reading) -> None:
    """Raise if the record has an empty `expected_tool`, but another field speaks of a call."""
    values = fields.values
    if cells.flag("no_call", values.get("no_call")):
        return
    if values.get("no_call") not in (None, ""):
        raise Unusable("it names no tool, but its `no_call` says that a call is expected")
    for key, value in fields.others.items():
        says_something = cells.yes_or_no(cells.unpacked(value)) is not False
        if says_something and field_resembled(key) == "expected_tool":
            raise Unusable(
                f"its `expected_tool` is empty, but `{key}` speaks of a call; "
                "rename that field, or add `no_call`"
            )
    if values.get("expected_tool") in (None, ""):
        message = "`expected_tool` is empty here, so the case expects no call"
        reading.loading.notice(location, message, "name the tool, or write `none`")


def expected_steps(fields: Fields, location: Location, reading: Reading) -> list[JsonObject]:
    """Return the steps that follow one user message, or none if the fields expect nothing."""
    rounds = _rounds(fields, location, reading)
    if rounds is None:
        return _steps_of_one_round(fields, location, reading)
    if fields.has_any(("expected_args", "acceptable_tools", "result")):
        raise Unusable("its calls come in replies or rounds, so each must have its own arguments")
    steps = []
    for number, calls in enumerate(rounds, 1):
        values = (
            fields.values if number == len(rounds) else {"ordered": fields.values.get("ordered")}
        )
        one = Fields(values | {"expected_tool": calls})
        steps += _steps_of_one_round(one, location, reading)
    if any("no_call" in step["expect"] for step in steps[:-1]):
        raise Unusable("one of its rounds has no call, and another follows it")
    return steps


def _rounds(fields: Fields, location: Location, reading: Reading) -> list[Json] | None:
    """Give the calls of each reply, if the field holds messages or lists of calls."""
    written = cells.unpacked(fields.values.get("expected_tool"))
    groups = written if isinstance(written, list) else [written]
    if groups and all(isinstance(each, dict) and "role" in each for each in groups):
        if any(each["role"] not in ("assistant", "tool") for each in groups):
            raise Unusable("its expected messages are not all the assistant's")
        if any(each["role"] == "tool" for each in groups):
            reading.lose(location, "the tools' results between its expected messages")
        return [_calls_in(each) for each in groups if each["role"] == "assistant"]
    if not groups or not all(isinstance(each, list) for each in groups):
        return None
    if "expected_tool" not in fields.mapped:
        flag = f"--map expected_tool={fields.keys['expected_tool'][0]}"
        raise Unusable(f"its lists of calls may be rounds or alternatives; for rounds, add {flag}")
    return groups


def _calls_in(message: JsonObject) -> list[JsonObject]:
    calls = [{"name": call.name, "arguments": call.arguments} for call in calls_within(message)]
    others = [key for key, value in message.items() if value and key not in ("role", "content")]
    if not calls and (others or not isinstance(message.get("content"), str)):
        raise Unusable("its expected message has neither plain text nor a call that can be read")
    if len(calls) < len(message.get("tool_calls") or ()):
        raise Unusable("a call of its expected message cannot be read")
    return calls


def _steps_of_one_round(fields: Fields, location: Location, reading: Reading) -> list[JsonObject]:
    values = fields.values
    ways = _ways(values, location, reading)
    if not ways:
        return []
    if not any(ways):
        _check_no_call(fields, location, reading)
    is_ordered = cells.flag("ordered", values.get("ordered")) or _has_arrows(values)
    text = phrases(values)
    options = []
    for calls in ways:
        option: JsonObject = {"text": text} if text and not calls else expectation(calls)
        if is_ordered and len(calls) > 1:
            option["ordered"] = True
        options.append(option)
    steps = [{"expect": options[0] if len(options) == 1 else {"any_of": options}}]
    if text and any(ways):
        # Without the tools' results, a right model could not say what they hold.
        if all(calls and all("result" in call for call in calls) for calls in ways):
            steps.append({"expect": {"text": text}})
        else:
            reading.lose(location, "phrases after a call that has no `result`")
    return steps


def phrases(values: JsonObject) -> JsonObject:
    """Return what the answer must and must not contain. A comma may be a part of a phrase."""
    text = {}
    for key in ("contains", "not_contains"):
        written = cells.unpacked(values.get(key))
        if isinstance(written, str):
            written = re.split(r"[;|\n]", written)
        listed = cells.items(written)
        if any(isinstance(phrase, list | dict) for phrase in listed):
            raise Unusable(f"its `{key}` is not a plain list of phrases")
        if found := [str(phrase).strip() for phrase in listed if str(phrase).strip()]:
            text[key] = found
    return text


def _has_arrows(values: JsonObject) -> bool:
    written: Json = values.get("expected_tool")
    return _is_plain_text(written) and bool(_THEN.search(written))


def _is_plain_text(value: Json) -> bool:
    return isinstance(value, str) and not value.lstrip().startswith(("[", "{"))


def _ways(values: JsonObject, location: Location, reading: Reading) -> list[list[JsonObject]]:
    """List each set of calls that is right. An empty set stands for no call."""
    written: Json = values.get("expected_tool")
    acceptable = _acceptable(values.get("acceptable_tools"), location, reading)
    says_no_call = cells.flag("no_call", values.get("no_call"))
    if cells.unpacked(written) in (None, "", []):
        is_denied = values.get("no_call") not in (None, "") and not says_no_call
        is_blank = "expected_tool" in values and not acceptable and not is_denied
        ways: list[list[JsonObject]] = [[]] if says_no_call or is_blank else []
    elif _is_plain_text(written):
        options = [_THEN.sub(",", option) for option in _EITHER.split(written)]
        if len(options) > 1 and any(len(cells.items(option)) > 1 for option in options):
            raise Unusable(f"{show(written, 60)} can be read in two ways")
        if "|" in written:
            message = "`|` between tools is read as expecting all of them"
            reading.loading.notice(
                location, message, "write `a, b` for all, or `a or b` for either"
            )
        ways = [read_calls(option, location, reading) for option in options]
    else:
        ways = [read_calls(written, location, reading)]
    if says_no_call and any(ways):
        raise Unusable("it expects both a call and no call")
    if acceptable and any(len(calls) > 1 for calls in ways):
        raise Unusable("it does not say which of its calls the acceptable tools may replace")
    ways = [_completed(calls, values) for calls in ways or acceptable]
    names = [[call["tool"] for call in calls] for calls in ways]
    return ways + [calls for calls in acceptable if [call["tool"] for call in calls] not in names]


def _acceptable(value: Json, location: Location, reading: Reading) -> list[list[JsonObject]]:
    value = cells.unless_blank(value)  # a lone `none` says that there is no alternative
    if cells.holds_objects(value):
        value = cells.parsed(value.strip(), "the acceptable calls")
    elif _is_plain_text(value):
        value = _EITHER.sub(",", value)
    return [read_calls(each, location, reading) for each in cells.items(cells.unpacked(value))]


def _completed(calls: list[JsonObject], values: JsonObject) -> list[JsonObject]:
    for call, given in zip(calls, _arguments(values.get("expected_args"), calls), strict=True):
        if given and call.setdefault("arguments", given) != given:
            raise Unusable(f"the arguments of `{call['tool']}` are given twice, and differ")
    result = cells.unpacked(values.get("result"))
    if result in (None, ""):
        return calls
    if len(calls) != 1:
        raise Unusable(f"it has one `result` for {len(calls)} calls")
    return [calls[0] | {"result": result}]


def _arguments(value: Json, calls: list[JsonObject]) -> list[Json]:
    """Return each call's share of the arguments that stand in a field of their own."""
    names = [call["tool"] for call in calls]
    if isinstance(value, str):
        value = value.strip() and cells.parsed(value.strip(), "the expected arguments")
    if not value:
        return [None] * len(names)
    if isinstance(value, dict) and len(names) == 1:
        return [value]
    if isinstance(value, list) and len(value) == len(names):
        return value
    if isinstance(value, dict) and len(set(names)) == len(names) and value.keys() <= set(names):
        return [value.get(name) for name in names]
    raise Unusable(
        f"its arguments do not fit {len(names)} expected tools; "
        "give an object for one tool, or a list with an object for each"
    )
