"""Read a case's `history`, which is written in OpenAI's chat format."""

from gate.core import jsontext
from gate.core.chat import Call, Json, JsonObject, Message
from gate.core.errors import InvalidInput, did_you_mean
from gate.suite.formats.document import Location

_ROLES = ("system", "developer", "user", "assistant", "tool")
_KEYS = ("role", "content", "tool_calls", "tool_call_id", "name", "refusal", "annotations")


def read_history(written: list[JsonObject], location: Location) -> tuple[Message, ...]:
    messages: list[Message] = []
    waiting: list[Call] = []
    for index, entry in enumerate(written):
        here, role = location.at(index), entry.get("role", "")
        if role not in _ROLES:
            message = f"unknown role {jsontext.show(role)}"
            raise InvalidInput(here.problem(message, did_you_mean(str(role), _ROLES)))
        if stray := [key for key, value in entry.items() if key not in _KEYS and value]:
            message = f"unknown key `{stray[0]}` in a message"
            raise InvalidInput(here.at(stray[0]).problem(message, did_you_mean(stray[0], _KEYS)))
        text = _text(entry.get("content"), role == "tool", here)
        if role == "tool":
            wanted = entry.get("tool_call_id")
            call = next((call for call in waiting if wanted in (None, call.id)), None)
            if call is None:
                advice = "its `tool_call_id` must be the `id` of a call just above"
                raise InvalidInput(here.problem("this tool message answers no call", advice))
            waiting.remove(call)
            messages.append(Message("tool", text, answers=call))
            continue
        _require_answered(waiting, here)
        calls = entry.get("tool_calls") or []
        calls = calls if isinstance(calls, list) else [calls]
        # Nine letters or digits: the one form of id that every provider takes.
        waiting = [_call(call, f"h{index:04}{n:04}", here) for n, call in enumerate(calls)]
        speaker: Json = "system" if role == "developer" else role
        messages.append(Message(speaker, text or entry.get("refusal") or "", tuple(waiting)))
    _require_answered(waiting, location)
    return tuple(messages)


def _require_answered(waiting: list[Call], location: Location) -> None:
    if waiting:
        message = f"the call to `{waiting[0].name}` in `history` has no result"
        raise InvalidInput(location.problem(message, "follow it with a `role: tool` message"))


def _text(content: Json, may_be_data: bool, location: Location) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and content:
        texts = [part.get("text") if isinstance(part, dict) else None for part in content]
        if all(isinstance(text, str) for text in texts):
            return "\n".join(map(str, texts))
    if may_be_data or jsontext.is_number(content):
        return jsontext.dumps(content)
    raise InvalidInput(
        location.problem("`content` must be text", "images and audio are not supported")
    )


def _call(written: Json, spare_id: str, location: Location) -> Call:
    function = written.get("function", written) if isinstance(written, dict) else None
    if not isinstance(function, dict) or not isinstance(function.get("name"), str):
        advice = "write {id: ..., function: {name: ..., arguments: ...}}"
        raise InvalidInput(location.problem("a call in `history` has no name", advice))
    arguments = function.get("arguments") or "{}"
    text = arguments if isinstance(arguments, str) else jsontext.dumps(arguments)
    try:
        if not isinstance(jsontext.loads(text), dict):
            raise ValueError("they are not an object")
    except ValueError as error:
        message = f"the arguments of `{function['name']}` in `history` are not JSON: {error}"
        raise InvalidInput(location.problem(message, "providers refuse such a history")) from None
    return Call(function["name"], text, str(written.get("id") or spare_id))
