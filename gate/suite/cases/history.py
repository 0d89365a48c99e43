"""Read a case's `history`, which is written in OpenAI's chat format with some shorthand."""

from dataclasses import replace

from gate.core import jsontext
from gate.core.chat import Call, Json, JsonObject, Message
from gate.core.errors import InvalidInput, did_you_mean
from gate.protocols.codec import codec_of
from gate.suite.formats.document import Location

_ROLES = ("system", "developer", "user", "assistant", "tool")
_KEYS = (
    *("role", "content", "tool_calls", "tool_call_id", "name", "refusal", "annotations"),
    "reasoning_content",
)
_ASSISTANTS_KEYS = ("tool_calls", "refusal", "reasoning_content")


def read_history(written: list[JsonObject], location: Location) -> tuple[Message, ...]:
    if not written:
        return ()
    entries = [_in_full(entry, index, location.at(index)) for index, entry in enumerate(written)]
    messages = codec_of("openai-chat").read_messages(entries)
    _require_results(messages, location)
    # With no native form, a message is written anew for each target, with ids that it takes.
    # Empty reasoning is kept too, since some providers require the key.
    return tuple(
        replace(message, native=None, reasoning=entry.get("reasoning_content"))
        for message, entry in zip(messages, entries, strict=True)
    )


def _in_full(entry: JsonObject, index: int, location: Location) -> JsonObject:
    """Check a message, and spell out what a case may leave out or write as data."""
    _check_keys(entry, location)
    role = entry["role"]
    message = {"role": role, "content": _text(entry.get("content"), role == "tool", location)}
    if role == "tool" and entry.get("tool_call_id") is not None:
        message["tool_call_id"] = str(entry["tool_call_id"])
    if role == "assistant":
        calls = entry.get("tool_calls") or []
        calls = calls if isinstance(calls, list) else [calls]
        # Nine letters or digits: the one form of id that every provider takes.
        message["tool_calls"] = [
            _call(call, f"h{index:04}{n:04}", location) for n, call in enumerate(calls)
        ]
        for key in ("refusal", "reasoning_content"):
            if not isinstance(entry.get(key), str | None):
                problem = location.at(key).problem(f"`{key}` must be text", "put it in quotes")
                raise InvalidInput(problem)
            message[key] = entry.get(key)
    return message


def _check_keys(entry: JsonObject, location: Location) -> None:
    role = entry.get("role", "")
    if role not in _ROLES:
        message = f"unknown role {jsontext.show(role)}"
        raise InvalidInput(location.problem(message, did_you_mean(str(role), _ROLES)))
    for key in (key for key, value in entry.items() if value):
        if key not in _KEYS:
            message = f"unknown key `{key}` in a message"
            raise InvalidInput(location.at(key).problem(message, did_you_mean(key, _KEYS)))
        if key in _ASSISTANTS_KEYS and role != "assistant":
            message = f"only an assistant's message can have `{key}`"
            raise InvalidInput(location.at(key).problem(message, "move it, or correct the role"))


def _require_results(messages: list[Message], location: Location) -> None:
    """Each call needs its result before anyone speaks again, and each result needs its call."""
    waiting: list[Call] = []
    for index, message in enumerate(messages):
        if message.answers is None:
            _require_answered(waiting, location.at(index))
            waiting = list(message.calls)
        elif message.answers in waiting:
            waiting.remove(message.answers)
        else:
            advice = "its `tool_call_id` must be the `id` of a call just above"
            problem = location.at(index).problem("this tool message answers no call", advice)
            raise InvalidInput(problem)
    _require_answered(waiting, location)


def _require_answered(waiting: list[Call], location: Location) -> None:
    if waiting:
        message = f"the call to `{waiting[0].name}` in `history` has no result"
        raise InvalidInput(location.problem(message, "follow it with a `role: tool` message"))


def _text(content: Json, may_be_data: bool, location: Location) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and content and all(map(_is_text_part, content)):
        return "\n".join(part["text"] for part in content)
    if may_be_data or jsontext.is_number(content):
        return jsontext.dumps(content)
    raise InvalidInput(
        location.problem("`content` must be text", "images and audio are not supported")
    )


def _is_text_part(part: Json) -> bool:
    return isinstance(part, dict) and isinstance(part.get("text"), str)


def _call(written: Json, spare_id: str, location: Location) -> JsonObject:
    function = written.get("function", written) if isinstance(written, dict) else None
    if not isinstance(function, dict) or not isinstance(function.get("name"), str):
        advice = "write {id: ..., function: {name: ..., arguments: ...}}"
        raise InvalidInput(location.problem("a call in `history` has no name", advice))
    text = jsontext.as_text(function.get("arguments") or "{}")
    try:
        if not isinstance(jsontext.loads(text), dict):
            raise ValueError("they are not an object")
    except ValueError as error:
        message = f"the arguments of `{function['name']}` in `history` are not JSON: {error}"
        raise InvalidInput(location.problem(message, "providers refuse such a history")) from None
    call_id = str(written.get("id") or spare_id)
    return {"id": call_id, "function": {"name": function["name"], "arguments": text}}
