"""What the codecs share in reading the parts of a message: calls, reasoning and the unknown."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from gate.core import jsontext
from gate.core.chat import Call, Json, JsonObject, Message, Native, Reply

_ARGUMENT_KEYS = ("arguments", "input", "args", "parameters")
_NAME_KEYS = ("name", "toolName", "tool_name")
# The keys and types by which any protocol marks a call, and those that lead from a body to a part.
_CALL_MARKS = (
    *("tool_calls", "toolCalls", "tool_call", "tool_use", "toolUse"),
    *("function_call", "functionCall", "function_calls"),
)
_HOLDERS = ("choices", "candidates", "output", "message", "delta", "content", "parts")


def arguments_text(arguments: Json) -> str:
    """Arguments as JSON text, whether they came as that or as a value."""
    return "{}" if arguments is None else jsontext.as_text(arguments)


def calls_within(value: Json) -> Iterator[Call]:
    """Find whatever is shaped like a call, at any depth, in a part that we do not know."""
    if isinstance(value, list):
        for item in value:
            yield from calls_within(item)
    elif isinstance(value, dict):
        name = next((value[key] for key in _NAME_KEYS if isinstance(value.get(key), str)), "")
        key = next((key for key in _ARGUMENT_KEYS if key in value), "")
        kind = str(value.get("type"))
        if name and (key or "call" in kind or "tool" in kind):
            yield Call(name, arguments_text(value.get(key)), kind="unknown")
        else:
            yield from calls_within(list(value.values()))


def note_unknown(kind: str, part: Json, reply: Reply) -> None:
    """Say that a part was not understood. Anything in it that looks like a call is counted."""
    kind = jsontext.clip(kind, 40) or "none"
    reply.unread.append(kind)
    reply.warn(f"the reply has a part of type `{kind}`, which the gate cannot classify")
    reply.calls += [replace(call, hosted=True) for call in calls_within(part)]


def note_other_candidates(calls: list[Call], reply: Reply) -> None:
    if calls:
        reply.stray_calls += calls
        reply.warn("another candidate of the reply has calls: only `forbid` was checked on them")


def note_misplaced_calls(body: JsonObject, reply: Reply) -> None:
    """Count the calls that stand where the protocol has none, unless they are copies."""
    seen = {call.name for call in (*reply.calls, *reply.stray_calls)}
    for mark, value in _marked_as_calls(body):
        if unseen := [call for call in calls_within(value) if call.name not in seen]:
            seen.update(call.name for call in unseen)
            reply.unread.append(mark)
            reply.warn(f"the reply has `{mark}` in a place where its protocol has none")
            reply.calls += [replace(call, hosted=True) for call in unseen]


def _marked_as_calls(value: Json) -> Iterator[tuple[str, Json]]:
    if isinstance(value, list):
        for item in value:
            yield from _marked_as_calls(item)
    elif isinstance(value, dict):
        if value.get("type") in _CALL_MARKS:
            yield value["type"], value
        for key, item in value.items():
            if key in _CALL_MARKS:
                yield key, item
            elif key in _HOLDERS:
                yield from _marked_as_calls(item)


def as_message(turn: Reply, native: Native) -> Message:
    """An assistant's turn in a request, which is read just as it would be in a reply."""
    return Message(
        "assistant",
        turn.text,
        tuple(turn.calls),
        native=native,
        reasoning=turn.reasoning or None,
        unread=tuple(turn.unread),
    )


def linked(messages: Iterable[Message]) -> list[Message]:
    """Point each tool result at the call that it answers.

    A decoder leaves in `answers` only the id or name that the result gave. One that matches no
    waiting call keeps that, with the kind `unknown`.
    """
    waiting: list[Call] = []
    result = []
    for message in messages:
        given = message.answers
        if message.role == "assistant" and message.calls:
            waiting = [call for call in message.calls if not call.hosted]
        elif given:
            found = next((call for call in waiting if _is_answered_by(call, given)), None)
            if found:
                waiting.remove(found)
            message = replace(message, answers=found or replace(given, kind="unknown"))
        result.append(message)
    return result


def _is_answered_by(call: Call, given: Call) -> bool:
    if call.id and given.id:
        return call.id == given.id
    return given.name in ("", call.name)


def result_of(call_id: str, name: str = "") -> Call:
    """What a tool result says of its call, for `linked` to complete."""
    return Call(name, "{}", call_id)


def text_and_unread(content: Json) -> tuple[str, tuple[str, ...]]:
    """Read content that is text, or a list of parts. Give its text, and the other parts' types."""
    if content is None or isinstance(content, str):
        return content or "", ()
    if not isinstance(content, list):
        return jsontext.dumps(content), ()
    texts, unread = [], []
    for part in content:
        if isinstance(part, dict) and isinstance(part.get("text"), str):
            texts.append(part["text"])
        elif isinstance(part, dict) and "json" in part:
            texts.append(jsontext.dumps(part["json"]))
        elif isinstance(part, dict):
            unread.append(type_of(part))
        else:
            texts.append(jsontext.as_text(part))
    return "".join(texts), tuple(kind for kind in unread if kind != "cachePoint")


def type_of(part: Json) -> str:
    """A part's `type`, or in the protocols that have none, its first key."""
    return str(part.get("type") or next(iter(part), ""))


def fragments(text: str) -> list[str]:
    """Cut text into short pieces for a stream, so that a client has to join them."""
    return [text[start : start + 7] for start in range(0, len(text), 7)]
