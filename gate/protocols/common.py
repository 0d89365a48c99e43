"""What every wire format needs in order to read a body that it cannot trust."""

from collections.abc import Collection
from typing import TypeVar

from gate.core import jsontext
from gate.core.chat import Call, Json, JsonObject, Reply, Usage
from gate.core.errors import NoAnswer
from gate.core.kinds import FindingKind

T = TypeVar("T")


class OffProtocol(Exception):
    """The reply breaks its wire format in a way that has no single reading."""


def field(holder: Json, key: str, kind: type[T]) -> T:
    """`holder[key]`; empty if it is absent or null."""
    if not isinstance(holder, dict):
        raise OffProtocol(f"expected an object with `{key}`, got {jsontext.describe(holder)}")
    value = holder.get(key)
    if value is None:
        return kind()
    if not isinstance(value, kind):
        wanted = jsontext.type_name(kind())
        raise OffProtocol(f"`{key}` should be {wanted}, and is {jsontext.describe(value)}")
    return value


def label(holder: JsonObject, key: str) -> str:
    """A field that only informs, so that a strange value is no reason to fail."""
    value = holder.get(key)
    return value[:200] if isinstance(value, str) else ""


def usage_of(usage: Json, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> Usage:
    counts = usage if isinstance(usage, dict) else {}

    def total(keys: tuple[str, ...]) -> int:
        values = (counts.get(key) for key in keys)
        return sum(n for n in values if type(n) is int and 0 <= n < 10**9)

    return Usage(total(inputs), total(outputs))


def call_with_text(name: str, arguments: Json, call_id: str, reply: Reply) -> Call:
    """A call in a format whose arguments should be JSON inside a string."""
    if arguments is None or arguments == "":
        reply.warn("a call's arguments are empty, and were read as {}")
        arguments = "{}"
    elif not isinstance(arguments, str):
        reply.warn("a call's arguments are a JSON value, not a string")
        arguments = jsontext.dumps(arguments)
    return Call(name, arguments, call_id)


def is_json(text: str) -> bool:
    try:
        jsontext.loads_verbatim(text)
    except ValueError:
        return False
    return True


def cut_stream() -> NoAnswer:
    return NoAnswer("the stream stopped before its end, so a call may be lost: try again", "retry")


def note_ending(
    reply: Reply,
    *,
    legal: Collection[str],
    truncated: Collection[str],
    refused: Collection[str],
    bad: Collection[str] = (),
) -> None:
    """`legal` are the endings of a whole reply with these calls, or with none."""
    reason = reply.finish_reason
    if reason in truncated:
        reply.fail(
            FindingKind.TRUNCATED, f"the reply was cut off: it ended with {reason}; raise the limit"
        )
    elif reason in refused:
        reply.fail(
            FindingKind.REFUSED, f"the provider refused to answer: the reply ended with {reason}"
        )
    elif reason in bad:
        reply.fail(
            FindingKind.MALFORMED_CALL, f"the provider could not read the model's call: {reason}"
        )
    elif not reason:
        reply.warn("the reply has no finish reason")
    elif reason not in legal:
        what = "calls" if reply.calls else "no call"
        reply.warn(f"a reply with {what} ended with {jsontext.clip(reason, 40)}")


def merged(body: JsonObject, params: JsonObject) -> JsonObject:
    """`params` laid over `body`, at every depth. A null removes a key that we would send."""
    result = dict(body)
    for key, value in params.items():
        if value is None and key in body:
            del result[key]
        elif isinstance(value, dict) and isinstance(body.get(key), dict):
            result[key] = merged(body[key], value)
        else:
            result[key] = value
    return result
