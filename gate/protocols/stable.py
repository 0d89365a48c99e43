"""The parts of an application's request that say the same thing from one run to the next."""

from collections.abc import Iterable

from gate.core import patterns
from gate.core.chat import Json, JsonObject, Request

_IN_PLACE_OF_VOLATILE = "…"
# These label a request for the provider's logs, and cannot change its answer.
_LABELS = ("user", "metadata", "prompt_cache_key", "safety_identifier", "requestMetadata", "labels")
TOOL_LISTS = {"tools", "toolConfig", "functions", "functionDeclarations", "function_declarations"}
_NOT_SETTINGS = (
    *("model", "messages", "input", "contents", "instructions", "system", "tools", "functions"),
    *("systemInstruction", "system_instruction", "stream", "stream_options", "temperature"),
    *("previous_response_id", "conversation", *_LABELS),
)


def without_volatile(value: Json, volatile: Iterable[str]) -> Json:
    if isinstance(value, dict):
        return {key: without_volatile(item, volatile) for key, item in value.items()}
    if isinstance(value, list):
        return [without_volatile(item, volatile) for item in value]
    if isinstance(value, str):
        for pattern in volatile:
            value = patterns.substitute(pattern, _IN_PLACE_OF_VOLATILE, value)
    return value


def stable_body(body: JsonObject, volatile: Iterable[str]) -> Json:
    stable = without_volatile({k: v for k, v in body.items() if k not in _LABELS}, volatile)
    return _with_tools_sorted(stable)


def _with_tools_sorted(holder: Json) -> Json:
    """Some frameworks keep their tools in a set, and so list them in another order each time."""
    if not isinstance(holder, dict):
        return holder
    result = dict(holder)
    for key in holder.keys() & TOOL_LISTS:
        if isinstance(holder[key], list):
            result[key] = sorted(map(_with_tools_sorted, holder[key]), key=repr)
        else:
            result[key] = _with_tools_sorted(holder[key])
    return result


def settings_of(request: Request) -> JsonObject:
    """Give what a decoded request sets besides its model, conversation, tools and temperature."""
    assert request.native
    settings = {}
    for key, value in request.native.value.items():
        if isinstance(value, dict):
            value = {k: v for k, v in value.items() if k not in ("temperature", "tools")}
        if key not in _NOT_SETTINGS and value not in (None, {}, []):
            settings[key] = value
    return settings
