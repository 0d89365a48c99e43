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


def required(holder: Json, key: str, kind: type[T]) -> T:
    value = field(holder, key, kind)
    if holder.get(key) is None:
        raise OffProtocol(f"`{key}` is missing")
    return value


def number_in(holder: JsonObject, *keys: str) -> Json:
    """The first of these settings that is a number, or None."""
    return next((holder[key] for key in keys if jsontext.is_number(holder.get(key))), None)


_CACHE_WRITES = (
    *("prompt_tokens_details.cache_write_tokens", "input_tokens_details.cache_write_tokens"),
    *("cache_creation_input_tokens", "cacheWriteInputTokens"),
)


def usage_of(
    usage: Json, inputs: tuple[str, ...], outputs: tuple[str, ...], cached: tuple[str, ...] = ()
) -> Usage:
    """Add up the named counts. A name may have a dot, and the first cached count is the one."""

    def count(path: str) -> int:
        value = usage
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value if type(value) is int and 0 <= value < 10**9 else 0

    asked = sum(map(count, inputs))
    from_cache = next(filter(None, map(count, cached)), 0)
    from_cache = min(from_cache, asked)
    written = min(sum(map(count, _CACHE_WRITES)), asked - from_cache)
    return Usage(asked, sum(map(count, outputs)), from_cache, written)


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
