"""Keep a reply that was cut off, or whose call was not read, from becoming an expectation."""

import re

from gate.core.chat import Json, JsonObject
from gate.importing.gathering import Unusable
from gate.protocols.parts import calls_within

_ENDING_KEYS = (
    "finish_reason",
    "finishReason",
    "stop_reason",
    "stopReason",
    "done_reason",
    "status",
)
_CUT_OFF = (
    *("length", "max_tokens", "incomplete", "in_progress", "error", "failed"),
    *("content_filter", "safety", "refusal", "malformed_function_call"),
)
_CALLED = ("tool_calls", "tool_use", "function_call")
_NAMES_CALLS = re.compile(
    r"(?i)(tool|function)[_-]?(calls?|uses?|invocations?|name)?|calls?|actions?|tools_(called|used)"
)


def require_whole(written: JsonObject, *, has_calls: bool) -> None:
    """Raise `Unusable` if a reply's own fields show that there is more to it than was read."""
    for key in _ENDING_KEYS:
        ending = str(written.get(key)).lower().replace("-", "_")
        if ending in _CUT_OFF:
            raise Unusable(f"a reply ended with `{ending}`, so it is not whole")
        if ending in _CALLED and not has_calls:
            raise Unusable(f"a reply ended with `{ending}`, but its call was not found")
    if written.get("refusal"):
        raise Unusable("a reply is a refusal")
    if not has_calls:
        require_no_call(written)
        require_no_key_for_calls(written)


def require_no_call(written: Json) -> None:
    if call := next(calls_within(written), None):
        raise Unusable(f"it has a call to `{call.name}` in a place that was not understood")


def require_no_key_for_calls(written: JsonObject) -> None:
    for key, value in written.items():
        if value and _NAMES_CALLS.fullmatch(key):
            raise Unusable(f"`{key}` may hold a call, in a shape that was not understood")
